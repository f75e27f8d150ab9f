use super::{Location, PublicKeyArg};
use crate::input;
use crate::output::{self, describe, notice};
use a2a_defend::chain::Entry;
use a2a_defend::digest::Digest;
use a2a_defend_ledger::{Key, Query};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::UNIX_EPOCH;

/// Records that meet all the conditions, the newest last.
#[derive(clap::Args)]
pub struct Args {
    /// The caller's subject
    #[arg(long)]
    principal: Option<String>,
    /// The agent's name
    #[arg(long)]
    agent: Option<String>,
    /// A task id
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// A context id
    #[arg(long, value_name = "ID")]
    context: Option<String>,
    /// A token's jti
    #[arg(long, value_name = "ID")]
    token_id: Option<String>,
    /// The verdict's decision
    #[arg(long, value_parser = ["allow", "warn", "deny"])]
    decision: Option<String>,
    /// From this time: UTC such as 2027-01-02T10:00:00Z or 2027-01-02, or an age such as 15m
    #[arg(long, value_name = "TIME", value_parser = microseconds)]
    since: Option<u64>,
    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = microseconds)]
    until: Option<u64>,
    /// A file with a request's exact body, to find who sent it
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,
    /// Print the inclusion proof of the record with this id
    #[arg(long, value_name = "RECORD")]
    proof: Option<String>,
    /// How many of the newest matches to print
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Print the records themselves
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    key: PublicKeyArg,
    #[command(flatten)]
    location: Location,
}

fn microseconds(text: &str) -> Result<u64> {
    let time = match humantime::parse_duration(text) {
        Ok(age) => UNIX_EPOCH.elapsed()?.saturating_sub(age),
        Err(_) => (humantime::parse_rfc3339_weak(text)
            .or_else(|_| humantime::parse_rfc3339_weak(&format!("{text}T00:00:00")))
            .ok())
        .context("expected a UTC time such as 2027-01-02T10:00:00Z, a date, or an age such as 15m")?
        .duration_since(UNIX_EPOCH)?,
    };
    Ok(time.as_micros() as u64)
}

impl Args {
    fn query(&self) -> Result<Query> {
        let exact = [
            (Key::Id, &self.proof),
            (Key::Token, &self.token_id),
            (Key::Principal, &self.principal),
            (Key::Agent, &self.agent),
            (Key::Decision, &self.decision),
        ];
        let mut keys: Vec<(Key, Vec<String>)> = exact
            .into_iter()
            .filter_map(|(key, value)| Some((key, vec![value.clone()?])))
            .collect();
        // An id may be given as it was sent, or as the digest that records show.
        for (key, id) in [(Key::Task, &self.task), (Key::Context, &self.context)] {
            keys.extend(id.as_ref().map(|id| (key, vec![id.clone(), Entry::id(id).into_owned()])));
        }
        if let Some(path) = &self.body {
            // An editor adds a newline, or a byte order mark.
            let body = input::read_or_stdin(path)?;
            let forms = [&body, a2a_defend::json::without_bom(&body).trim_ascii_end()];
            keys.push((Key::Body, forms.map(|form| Digest::of(form).to_string()).into()));
        }
        keys.iter_mut().for_each(|(_, values)| values.dedup());
        // One more than is printed, to know whether there are more.
        Ok(Query {
            keys,
            time: self.since.unwrap_or(0)..=self.until.unwrap_or(u64::MAX),
            limit: self.limit as usize + 1,
        })
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut snapshot = args.location.snapshot().await?;
    let found = snapshot.trace(&args.query()?).await?;
    let (mut matches, is_sound) = (found.matches, found.edited.is_none());
    if let Some(position) = found.edited {
        notice(format_args!(
            "error: the line at position {position} was edited, and is left out; run `ledger verify`"
        ));
    }
    if matches.is_empty() {
        notice("No record matches.");
        return Ok(output::exit_status(is_sound && args.proof.is_none()));
    }
    if matches.len() > args.limit as usize {
        matches.remove(0);
        notice(format_args!("There are more matches than the newest {}; see --limit.", args.limit));
    }
    for found in matches {
        if args.proof.is_some() {
            output::json(
                &snapshot
                    .prove(found.position, found.line, &args.key.verifier(&args.location.state)?)
                    .await?,
            )?;
        } else if args.json {
            output::line(found.line)?;
        } else {
            output::line(format_args!(
                "{} agent={}",
                describe(&found.record.entry, Some(&found.record.link)),
                output::printable(&found.record.entry.agent)
            ))?;
        }
    }
    Ok(output::exit_status(is_sound))
}
