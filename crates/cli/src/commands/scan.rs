use crate::input;
use crate::output::{self, printable};
use crate::policy_file::PolicyArgs;
use a2a_defend::checks::collusion::{Carriers, Judged, Sample};
use a2a_defend::json::without_bom;
use a2a_defend::{Code, Decision, Policy, Verdict};
use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::Value;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

/// How much is shown for one line of the file.
const MAX_STRINGS: usize = 8;
const MAX_CARRIERS: usize = 24;
const CONTEXT_CHARS: usize = 24;
const MAX_CARRIER_CHARS: usize = 48;

#[derive(clap::Args)]
pub struct Args {
    /// JSON lines, each {"id", "text" or "data"} or {"id", "messages": [{"t_ms", "text" or "data"}]};
    /// - for standard input
    file: PathBuf,
    /// Print {id, decision, findings} for every line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArgs,
}

#[derive(Serialize)]
struct Line<'a> {
    id: &'a Value,
    #[serde(flatten)]
    verdict: &'a Verdict,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let policy = args.policy.read()?.compile_without_tokens()?;
    let file = input::read_or_stdin(&args.file)?;
    if file.starts_with(b"\xFF\xFE") || file.starts_with(b"\xFE\xFF") {
        bail!("{} is UTF-16; save it as UTF-8", args.file.display());
    }
    let mut decisions = Vec::new();
    for (line, number) in file.split(|&byte| byte == b'\n').map(without_bom).zip(1u64..) {
        if line.trim_ascii().is_empty() {
            continue;
        }
        let (id, judged) = judge(line, &policy)
            .with_context(|| format!("{}, line {number}", args.file.display()))?;
        let id = id.unwrap_or(number.into());
        match args.json {
            true => output::json(&Line { id: &id, verdict: &judged.verdict })?,
            false => show(&id, &judged)?,
        }
        decisions.push(judged.verdict.decision());
    }
    if !args.json {
        let count = |wanted| decisions.iter().filter(|&&decision| decision == wanted).count();
        let [allow, warn, deny] = [Decision::Allow, Decision::Warn, Decision::Deny].map(count);
        output::line(format_args!("{allow} allowed, {warn} warned, {deny} denied"))?;
    }
    Ok(output::exit_status(!decisions.contains(&Decision::Deny)))
}

fn judge(line: &[u8], policy: &Policy) -> Result<(Option<Value>, Judged)> {
    let line = str::from_utf8(line).context("it is not UTF-8")?;
    let sample: Sample<'_> =
        serde_json::from_str(line).context("expected one JSON object on each line")?;
    let judged = sample.judge(&policy.collusion, policy.modes)?;
    Ok((sample.id, judged))
}

fn show(id: &Value, Judged { verdict, carriers }: &Judged) -> Result<()> {
    if verdict.findings().is_empty() {
        return Ok(());
    }
    let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
    output::line(format_args!("{}:", printable(&id)))?;
    output::verdict(verdict, false)?;
    let has = |code| verdict.findings().iter().any(|finding| finding.code == code);
    let is_reported = |code| {
        has(code)
            || has(Code::RecurringMarks)
            || code == Code::InvisibleText && has(Code::StrayInvisible)
    };
    let excerpts: Vec<_> =
        carriers.iter().filter_map(|string| excerpt(string, is_reported)).collect();
    for excerpt in excerpts.iter().take(MAX_STRINGS) {
        output::line(format_args!("        {excerpt}"))?;
    }
    if excerpts.len() > MAX_STRINGS {
        output::line(format_args!("        and {} more strings", excerpts.len() - MAX_STRINGS))?;
    }
    Ok(())
}

/// The string's path, and its text round the carriers, which stand in brackets.
fn excerpt(string: &Carriers, is_reported: impl Fn(Code) -> bool) -> Option<String> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (_, span) in string.spans.iter().filter(|(code, _)| is_reported(*code)) {
        match spans.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => spans.push(span.clone()),
        }
    }
    let (mut shown, mut from) = (format!("{}: ", string.path), 0);
    for span in spans.iter().take(MAX_CARRIERS) {
        let after_last = if from == 0 { 0 } else { CONTEXT_CHARS };
        shown += &shortened(&string.text[from..span.start], after_last, CONTEXT_CHARS);
        shown += &format!("⟦{}⟧", spelt(&string.text[span.clone()]));
        from = span.end;
    }
    shown += &shortened(&string.text[from..], CONTEXT_CHARS, 0);
    (!spans.is_empty()).then_some(shown)
}

fn shortened(text: &str, head: usize, tail: usize) -> String {
    let characters: Vec<char> = text.chars().collect();
    printable(&match characters.len() > head + tail {
        true => {
            let (head, tail) = (&characters[..head], &characters[characters.len() - tail..]);
            head.iter().chain(&['…']).chain(tail).collect()
        }
        false => text.to_owned(),
    })
}

/// Carriers are made not to be seen, so each is written out.
fn spelt(carrier: &str) -> String {
    let is_word = carrier.chars().nth(1).is_some()
        && carrier.chars().all(|c| c.is_lowercase() || c.is_uppercase());
    let spell = |c: char| match c {
        ' ' => "·".to_owned(),
        '\t' => "→".to_owned(),
        _ if c.is_ascii_graphic() || is_word => c.to_string(),
        _ => format!("<U+{:04X}>", u32::from(c)),
    };
    let more = carrier.chars().nth(MAX_CARRIER_CHARS).map(|_| "…".to_owned());
    carrier.chars().take(MAX_CARRIER_CHARS).map(spell).chain(more).collect()
}
