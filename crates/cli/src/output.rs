//! Everything that is printed. Results go to standard output and remarks to standard error.

pub use a2a_defend::json::printable;
use a2a_defend::{Decision, Verdict};
use anyhow::{Context, Result};
use std::fmt::Display;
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
