//! The ledger as a service: by itself, or inside `serve`.

use super::Location;
use crate::input;
use crate::output::{self, notice};
use crate::{policy_file, service, state};
use a2a_defend::jose;
use a2a_defend_ledger::{Listener, Server, Writer, Writers, tls_acceptor};
use anyhow::{Context, Result, anyhow, ensure};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, UnixListener};

#[derive(clap::Args)]
pub struct RetentionArgs {
    /// Prune records older than this, such as 90d [default: keep everything]
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    pub retain: Option<Duration>,
}

#[derive(clap::Args)]
pub struct ServeArgs {
    /// Where writers connect
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9292")]
    listen: SocketAddr,
    /// A YAML or JSON list of writers: name, agents, and secret or identity
    #[arg(long, value_name = "FILE")]
    writers: PathBuf,
    /// The Ed25519 key that signs checkpoints [default: ledger.pem in the state directory]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Serve TLS with this certificate chain (PEM)
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key (PEM)
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Verify writers' client certificates against these (PEM)
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    client_ca: Option<PathBuf>,
    /// Take writers' identities from the mesh sidecar that ends mTLS in this pod
    #[arg(long, conflicts_with = "tls_cert")]
    behind_sidecar: bool,
    #[command(flatten)]
    retention: RetentionArgs,
    #[command(flatten)]
    location: Location,
}

#[derive(clap::Args)]
pub struct PruneArgs {
    /// The age from which records go, such as 90d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    older_than: Duration,
    /// The key that signs checkpoints [default: ledger.pem in the state directory]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    #[command(flatten)]
    location: Location,
}

async fn start(
    location: &Location,
    key: Option<&Path>,
    writers: Writers,
    retention: &RetentionArgs,
    poll: Duration,
) -> Result<Arc<Server>> {
    let (store, signer) = location.writable(key).await?;
    let server = Server::new(store, signer, writers, poll, |warning| {
        notice(format_args!("warning: {warning}"))
    });
    if let Some(age) = retention.retain {
        tokio::spawn(Arc::clone(&server).retain(age));
    }
    Ok(server)
}

/// Serde quotes a value of the wrong type, which here may be a secret or a key.
fn without_value(error: serde_json::Error) -> anyhow::Error {
    let message = error.to_string();
    match message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid type")) {
        Some((_, expected)) => anyhow!("a value has the wrong type: expected {expected}"),
        None => error.into(),
    }
}

pub async fn serve(args: ServeArgs) -> Result<ExitCode> {
    let stop = service::start()?;
    let writers = policy_file::parse(&input::read(&args.writers)?).map_err(|why| anyhow!(why));
    let writers = writers
        .and_then(|list| Writers::new(serde_json::from_value(list).map_err(without_value)?))
        .with_context(|| args.writers.display().to_string())?
        .behind_sidecar(args.behind_sidecar);
    ensure!(
        !writers.use_identities() || args.client_ca.is_some() || args.behind_sidecar,
        "writers with an identity need --client-ca or --behind-sidecar"
    );
    let tls = args
        .tls_cert
        .zip(args.tls_key)
        .map(|(certificate, key)| tls_acceptor(&certificate, &key, args.client_ca.as_deref()));
    let tls = tls.transpose().context("cannot use the TLS files")?;
    let server = start(
        &args.location,
        args.key.as_deref(),
        writers,
        &args.retention,
        Duration::from_secs(5),
    )
    .await?;
    let listener = TcpListener::bind(args.listen)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    notice(format_args!(
        "The ledger is listening on {}://{}",
        if tls.is_some() { "https" } else { "http" },
        listener.local_addr()?
    ));
    tokio::select! {
        () = Arc::clone(&server).serve(Listener::Tcp(listener, tls)) => {}
        () = stop => {}
    }
    server.store.close().await;
    Ok(ExitCode::SUCCESS)
}

pub async fn prune(args: PruneArgs) -> Result<ExitCode> {
    // Fails if there is no ledger or no key, rather than making one.
    args.location.snapshot().await?;
    let (store, signer) = args.location.writable(args.key.as_deref()).await?;
    output::line(format_args!(
        "{} lines were pruned.",
        store.prune(args.older_than, &signer).await?
    ))?;
    store.close().await;
    Ok(ExitCode::SUCCESS)
}

/// The ledger of one `serve`, which only its own Envoy and validator can reach.
pub struct Embedded {
    server: Arc<Server>,
    pub secret: String,
}

impl Embedded {
    pub async fn start(
        location: &Location,
        retention: &RetentionArgs,
        agent: &str,
        socket: &Path,
    ) -> Result<Self> {
        let secret = jose::encode(state::random::<32>()?);
        let writer = Writer {
            name: "serve".to_owned(),
            secret: Some(secret.clone()),
            identity: None,
            agents: vec![agent.to_owned()],
            own_agent: false,
        };
        let server = start(
            location,
            None,
            Writers::new(vec![writer])?,
            retention,
            Duration::from_millis(200),
        )
        .await?;
        tokio::spawn(Arc::clone(&server).serve(Listener::Unix(UnixListener::bind(socket)?)));
        Ok(Self { server, secret })
    }

    /// Has the writers ship everything and end their epochs.
    pub async fn close_epochs(&self, writers: usize) {
        if tokio::time::timeout(Duration::from_secs(20), self.server.close_epochs(writers))
            .await
            .is_err()
        {
            notice(
                "warning: the last records did not reach the ledger, which will show this run as unclosed",
            );
        }
    }

    pub async fn stop(self) {
        self.server.store.close().await;
    }
}
