use crate::draft::Draft;
use crate::envoy::LedgerArgs;
use crate::ledger::{EgressJournal, Recorder};
use crate::output::notice;
use crate::policy_file;
use crate::service;
use a2a_defend::Policy;
use a2a_defend_egress::{Listener, Validator};
use anyhow::{Context, Result, ensure};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:9191";

#[derive(clap::Args)]
pub struct Args {
    /// Where Envoy's gRPC checks, /healthz and /metrics are served
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: SocketAddr,
    /// The policy; it is read again when it changes, and on SIGHUP
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    ledger: LedgerArgs,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<ExitCode> {
    let (stop, hangup) = (service::start()?, signal(SignalKind::hangup())?);
    let content = args.policy.as_deref().and_then(|path| std::fs::read(path).ok());
    let draft = args.policy.as_deref().map_or_else(|| Ok(Draft::default()), policy_file::read)?;
    let link = args.ledger.link()?;
    let policy = compile(draft, link.is_some())?;
    let (recorder, shipping) = Recorder::start(&policy, link.as_ref())?.unzip();
    let validator =
        Validator::new(policy, EgressJournal { recorder: recorder.clone(), json: true });
    let validator = Arc::new(validator.map_err(anyhow::Error::from_boxed)?);
    let listener = TcpListener::bind(args.listen)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    notice(format_args!("The egress validator is listening on http://{}", listener.local_addr()?));
    if let Some(path) = args.policy {
        tokio::spawn(follow_policy(path, content, link.is_some(), Arc::clone(&validator), hangup));
    }
    a2a_defend_egress::serve(validator, Listener::Tcp(listener), stop).await?;
    crate::service_log::flush().await;
    if let Some((recorder, shipping)) = recorder.zip(shipping) {
        recorder.close();
        tokio::time::timeout(Duration::from_secs(10), shipping)
            .await
            .context("the last records did not reach the ledger")??;
    }
    Ok(ExitCode::SUCCESS)
}

fn compile(mut draft: Draft, has_ledger: bool) -> Result<Policy> {
    draft.use_ledger(has_ledger)?;
    draft.compile_without_tokens()
}

/// Polls by content, which also catches the way Kubernetes swaps a ConfigMap's links.
async fn follow_policy(
    path: PathBuf,
    mut loaded: Option<Vec<u8>>,
    has_ledger: bool,
    validator: Arc<Validator>,
    mut hangup: Signal,
) {
    let mut previous = loaded.clone();
    loop {
        let asked = tokio::time::timeout(Duration::from_secs(1), hangup.recv()).await.is_ok();
        let content = std::fs::read(&path).ok();
        // Half of a file that is being written can be a valid and laxer policy, so it has to settle.
        if asked || (content != loaded && content == previous) {
            match validator.reload(reread(&path, has_ledger).map_err(Into::into)) {
                Ok(()) => notice("The policy was reloaded."),
                Err(error) => {
                    notice(format_args!("warning: the old policy stays in force: {error:#}"))
                }
            }
            loaded.clone_from(&content);
        }
        previous = content;
    }
}

fn reread(path: &Path, has_ledger: bool) -> Result<Policy> {
    let draft = policy_file::read(path)?;
    ensure!(!draft.is_blank(), "{} is empty", path.display());
    compile(draft, has_ledger)
}
