//! Printing for people. Results go to standard output and remarks to standard error.

use a2a_defend::chain::{Direction, Entry, Link};
pub use a2a_defend::json::printable;
use a2a_defend::{Decision, Verdict};
use a2a_defend_ledger::timestamp;
use anyhow::{Context, Result};
use std::fmt::{Display, Write as _};
use std::io::{Write, stderr, stdout};
use std::process::ExitCode;

/// Prints a result. Unlike `println!`, this does not panic on a closed pipe.
pub fn line(text: impl Display) -> Result<()> {
    writeln!(stdout(), "{text}").context("cannot write to standard output")
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    line(serde_json::to_string(value)?)
}

/// Prints a remark, which may quote a file or an agent.
pub fn notice(text: impl Display) {
    let lines: Vec<String> = text.to_string().lines().map(printable).collect();
    let _ = writeln!(stderr(), "{}", lines.join("\n"));
}

pub fn exit_status(passed: bool) -> ExitCode {
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

pub fn verdict(verdict: &Verdict, json: bool) -> Result<ExitCode> {
    if json {
        self::json(verdict)?;
    } else {
        line(verdict.decision())?;
        for finding in verdict.findings() {
            line(format_args!(
                "  {:<4}  {}",
                finding.code.severity(),
                printable(&finding.to_string())
            ))?;
        }
    }
    Ok(exit_status(verdict.decision() != Decision::Deny))
}

/// A record as one line. `link` is absent for a verdict that was only counted.
pub fn describe(entry: &Entry<'_>, link: Option<&Link>) -> String {
    let operation = printable(entry.operation.as_deref().unwrap_or("-"));
    let what = match entry.direction {
        Direction::Request => operation,
        Direction::Reply => operation + " reply",
        other => other.to_string(),
    };
    let mut line = format!(
        "{} {:<5} {what}",
        timestamp(entry.time_us),
        entry.decision.map_or("-", |decision| decision.name())
    );
    let fields = [
        ("caller", &entry.principal),
        ("tenant", &entry.tenant),
        ("task", &entry.task_id),
        ("context", &entry.context_id),
        ("target", &entry.target),
        ("address", &entry.address),
    ];
    for (name, value) in fields {
        let _ = match value {
            // Quoted, so that a name cannot pose as further fields.
            Some(value) if value.contains([' ', '"']) => write!(line, " {name}={value:?}"),
            Some(value) => write!(line, " {name}={}", printable(value)),
            None => Ok(()),
        };
    }
    entry.codes.iter().for_each(|code| line.extend([" ", &printable(code)]));
    line + &link.map(|link| format!(" record={link}")).unwrap_or_default()
}
