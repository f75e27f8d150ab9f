//! `ledger …`, and the ledger inside `serve`.

mod evidence;
mod recorder;
mod service;
mod trace;

pub use recorder::{EgressJournal, Recorder};
pub use service::{Embedded, RetentionArgs};

use crate::input;
use crate::state::StateDir;
use a2a_defend_ledger::{Signer, Snapshot, Store, Verifier};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Ends with the option that adds one.
pub const WITHOUT_LEDGER: &str = "warning: with no ledger, task owners, spent tokens and records last \
only as long as one Envoy process; for several, or across restarts, give";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take records from proxies and validators, and sign checkpoints over them
    Serve(service::ServeArgs),
    /// Check a ledger, an export or a proof, offline
    Verify(evidence::VerifyArgs),
    /// Print a header with the checkpoints, and then one JSON record a line
    Export(Location),
    /// Print the newest checkpoint, to keep somewhere else
    Checkpoint(Location),
    /// Find who did what
    Trace(trace::Args),
    /// Write one self-contained HTML page
    Report(evidence::ReportArgs),
    /// Remove old records, and leave the rest verifiable
    Prune(service::PruneArgs),
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Serve(args) => service::serve(args).await,
        Command::Verify(args) => evidence::verify(args).await,
        Command::Export(location) => evidence::export(location).await,
        Command::Checkpoint(location) => evidence::checkpoint(location).await,
        Command::Trace(args) => trace::run(args).await,
        Command::Report(args) => evidence::report(args).await,
        Command::Prune(args) => service::prune(args).await,
    }
}

#[derive(clap::Args)]
pub struct Location {
    /// The ledger: a postgres:// URL, or an SQLite file [default: ledger.db in the state directory]
    #[arg(long, value_name = "URL", env = "A2A_DEFEND_DATABASE", hide_env_values = true)]
    database: Option<String>,
    #[command(flatten)]
    pub state: StateDir,
}

impl Location {
    fn database(&self) -> String {
        self.database
            .clone()
            .unwrap_or_else(|| self.state.path.join("ledger.db").to_string_lossy().into_owned())
    }

    async fn snapshot(&self) -> Result<Snapshot> {
        Store::open(&self.database()).await?.snapshot().await
    }

    async fn writable(&self, key: Option<&Path>) -> Result<(Store, Signer)> {
        if self.database.is_none() {
            self.state.create()?;
        }
        let own_key = self.state.ledger_key_path();
        if key.is_none() && !own_key.exists() && Store::open(&self.database()).await.is_ok() {
            // Looked for again: a `serve` beside this one may just have made both.
            ensure!(
                own_key.exists(),
                "{} is missing, and the ledger has a key already; name that key or its --state-dir",
                own_key.display()
            );
        }
        let signer =
            Signer::new(key.map_or_else(|| self.state.ledger_key(), input::read_signing_key)?)?;
        Ok((Store::create(&self.database(), &signer).await?, signer))
    }
}

#[derive(clap::Args)]
struct PublicKeyArg {
    /// The ledger's public key [default: ledger.pub.pem in the state directory]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

impl PublicKeyArg {
    fn verifier(&self, state: &StateDir) -> Result<Verifier> {
        let keys = match &self.key {
            Some(path) => input::read_public_keys(path)?,
            None => input::read_public_keys(&state.ledger_public_key_path())
                .context("give the ledger's public key with --key")?,
        };
        ensure!(keys.len() == 1, "the key file must hold one key");
        Verifier::new(&keys[0])
    }
}
