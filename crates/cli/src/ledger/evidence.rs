//! The commands that read the whole ledger.

use super::{Location, PublicKeyArg};
use crate::input;
use crate::output::{self, printable};
use a2a_defend_ledger::{Header, Line, Proof, Store, Summary, Verification, Verifier, report};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{BufRead, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
struct Source {
    /// An export or an SQLite ledger; - for an export on standard input [default: the --database]
    file: Option<PathBuf>,
    #[command(flatten)]
    key: PublicKeyArg,
    /// A checkpoint that was kept elsewhere, which the ledger must extend
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    location: Location,
}

#[derive(clap::Args)]
pub struct VerifyArgs {
    #[command(flatten)]
    source: Source,
    /// Check this inclusion proof, from `trace --proof`, instead of a ledger
    #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "checkpoint", "json"])]
    proof: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct ReportArgs {
    #[command(flatten)]
    source: Source,
    /// Where to write the page [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Source {
    async fn verify(&self, mut visit: impl FnMut(&Line)) -> Result<Summary> {
        let verifier = self.key.verifier(&self.location.state)?;
        let kept =
            self.checkpoint.as_deref().map(|path| read_checkpoint(path, &verifier)).transpose()?;
        // It draws itself only on a terminal.
        let progress = ProgressBar::no_length().with_style(ProgressStyle::with_template(
            "{wide_bar} {human_pos}/{human_len} lines, {eta} left",
        )?);
        let start = |header: &Header| {
            let verification = Verification::start(header, &verifier, kept);
            progress.set_length(verification.expected_lines());
            verification
        };
        let mut visit = |line: &Line| {
            progress.inc(1);
            visit(line);
        };
        let mut database = self.location.database();
        if let Some(path) = &self.file {
            let mut input = input::open(path)?;
            if !input.fill_buf()?.starts_with(b"SQLite format 3") {
                let header = Header::parse(&next_line(&mut input)?.unwrap_or_default())
                    .with_context(|| path.display().to_string())?;
                let mut verification = start(&header);
                while let Some(line) = next_line(&mut input)?.filter(|_| verification.goes_on()) {
                    verification.push(&line).iter().for_each(&mut visit);
                }
                progress.finish_and_clear();
                return Ok(verification.finish());
            }
            database = path.to_string_lossy().into_owned();
        }
        let mut snapshot = Store::open(&database).await?.snapshot().await?;
        let mut verification = start(&snapshot.header().await?);
        verification.read_store(&mut snapshot, visit).await?;
        progress.finish_and_clear();
        Ok(verification.finish())
    }
}

/// The next line that is not blank. Bytes that are not UTF-8 are an edit, for the verifier to name.
fn next_line(input: &mut impl BufRead) -> Result<Option<String>> {
    const MAX_LINE_BYTES: u64 = 1 << 30;
    let mut line = Vec::new();
    while line.is_empty() {
        if input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        line.truncate(line.trim_ascii_end().len());
    }
    Ok(Some(
        String::from_utf8(line)
            .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned()),
    ))
}

fn read_checkpoint(path: &Path, verifier: &Verifier) -> Result<a2a_defend_ledger::Checkpoint> {
    // It travels by mail and clipboard.
    let text = String::from_utf8_lossy(a2a_defend::json::without_bom(&input::read(path)?))
        .replace("\r\n", "\n");
    verifier.verify(&format!("{}\n", text.trim())).with_context(|| path.display().to_string())
}

pub async fn verify(args: VerifyArgs) -> Result<ExitCode> {
    if let Some(path) = args.proof {
        let proof: Proof =
            serde_json::from_value(a2a_defend::json::parse(&input::read_or_stdin(&path)?)?)
                .context("this is not a proof")?;
        let result = proof.verify(&args.source.key.verifier(&args.source.location.state)?);
        match &result {
            Ok(()) => output::line(format_args!(
                "Verified: the ledger has at position {}\n{}",
                proof.position,
                printable(&proof.record)
            ))?,
            Err(error) => output::line(format_args!("FAILED: {error:#}"))?,
        }
        return Ok(output::exit_status(result.is_ok()));
    }
    let summary = args.source.verify(|_| {}).await?;
    match args.json {
        true => output::json(&summary)?,
        false => summary.describe().iter().try_for_each(|line| output::line(printable(line)))?,
    }
    Ok(output::exit_status(summary.is_sound()))
}

pub async fn report(args: ReportArgs) -> Result<ExitCode> {
    let mut statistics = report::Statistics::default();
    let summary = args.source.verify(|line| statistics.add(line)).await?;
    let page = report::render(&statistics, &summary);
    match args.out {
        Some(path) => std::fs::write(&path, page)
            .with_context(|| format!("cannot write {}", path.display()))?,
        None => output::line(page.trim_end())?,
    }
    Ok(output::exit_status(summary.is_sound()))
}

pub async fn export(location: Location) -> Result<ExitCode> {
    let (mut snapshot, mut out) =
        (location.snapshot().await?, BufWriter::with_capacity(1 << 16, std::io::stdout()));
    writeln!(out, "{}", serde_json::to_string(&snapshot.header().await?)?)?;
    snapshot
        .for_each_line(0..u64::MAX, |_, line| Ok(writeln!(out, "{line}").map(|()| true)?))
        .await?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

pub async fn checkpoint(location: Location) -> Result<ExitCode> {
    let newest = location.snapshot().await?.header().await?.checkpoints.pop().unwrap_or_default();
    output::line(newest.trim_end())?;
    Ok(ExitCode::SUCCESS)
}
