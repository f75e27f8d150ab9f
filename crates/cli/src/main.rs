//! The `a2a-defend` command.

mod captured;
mod commands;
mod draft;
mod envoy;
mod fetch;
mod input;
mod kubernetes;
mod ledger;
mod output;
mod policy_file;
mod serve;
mod service;
mod service_log;
mod state;

use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// The security layer for the Agent2Agent (A2A) protocol.
///
/// Exit status: 0 for allow or warn, 1 for a refusal or a failed check, 2 for usage or I/O errors.
#[derive(Parser)]
#[command(name = "a2a-defend", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, for a moment")]
enum Command {
    /// Run Envoy with the filter in front of one agent
    Serve(serve::Args),
    /// Run the service that pins the addresses of webhook deliveries
    EgressValidator(commands::egress_validator::Args),
    /// Print a capability token
    Token(commands::token::Args),
    /// Make an Ed25519 key and print its public half
    Keygen(commands::keygen::Args),
    /// Give the filter's verdict on a request, offline
    Inspect(commands::inspect::Args),
    /// Give the filter's verdict on a webhook or file URL, offline
    CheckUrl(commands::check_url::Args),
    /// Look for covert channels in messages and conversations, offline
    Scan(commands::scan::Args),
    /// Verify and sign Agent Cards
    #[command(subcommand)]
    Card(commands::card::Command),
    /// Fetch an agent's card and report what is wrong or risky in it
    Audit(commands::audit::Args),
    /// Keep, verify and search the evidence
    #[command(subcommand)]
    Ledger(ledger::Command),
    /// Work with policy files
    #[command(subcommand)]
    Policy(commands::policy::Command),
    /// Print deployment files
    #[command(subcommand)]
    Manifests(commands::manifests::Command),
    /// Print a shell's completion script
    Completions(commands::completions::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Serve(args) => serve::run(args),
        Command::EgressValidator(args) => commands::egress_validator::run(args),
        Command::Token(args) => commands::token::run(args),
        Command::Keygen(args) => commands::keygen::run(args),
        Command::Inspect(args) => commands::inspect::run(args),
        Command::CheckUrl(args) => commands::check_url::run(args),
        Command::Scan(args) => commands::scan::run(args),
        Command::Card(command) => commands::card::run(command),
        Command::Audit(args) => commands::audit::run(args),
        Command::Ledger(command) => ledger::run(command),
        Command::Policy(command) => commands::policy::run(command),
        Command::Manifests(command) => commands::manifests::run(command),
        Command::Completions(args) => commands::completions::run(args),
    };
    result.unwrap_or_else(|error| {
        output::notice(format_args!("error: {error:#}"));
        ExitCode::from(2)
    })
}
