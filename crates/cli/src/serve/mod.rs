//! `serve`: Envoy with the filter, in front of one agent.

mod discovery;
mod verdict_log;

use crate::draft::Draft;
use crate::envoy::LedgerLink;
use crate::envoy::{self, Bootstrap, EgressArgs, Envoy, ServiceAddress, Upstream, UpstreamArgs};
use crate::input;
use crate::ledger::{EgressJournal, Embedded, Location, Recorder, RetentionArgs};
use crate::output::notice;
use crate::policy_file::PolicyArgs;
use crate::service;
use a2a_defend::Policy;
use a2a_defend_egress::{Listener, Validator};
use anyhow::{Context, Result, bail, ensure};
use discovery::{Discovered, Discovery};
use std::fs;
use std::future::pending;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use tokio::net::UnixListener;

const MODULE: &[u8] = include_bytes!(env!("MODULE_PATH"));

#[derive(clap::Args)]
pub struct Args {
    /// Where clients connect, such as 127.0.0.1:8080
    #[arg(long, value_name = "ADDR", value_parser = socket_address)]
    listen: SocketAddr,
    /// The agent's http or https URL
    #[arg(long, value_name = "URL")]
    upstream: Upstream,
    #[command(flatten)]
    upstream_args: UpstreamArgs,
    /// Accept only cards signed by a key in this file (PEM, JWK or JWKS); may be repeated
    #[arg(long, value_name = "FILE")]
    card_public_key: Vec<PathBuf>,
    /// The address that cards give out [default: the one that each client asked for]
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    egress: EgressArgs,
    /// Serve Prometheus metrics at http://ADDR/metrics
    #[arg(long, value_name = "ADDR", value_parser = socket_address)]
    metrics_listen: Option<SocketAddr>,
    /// Envoy's worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    workers: Option<u16>,
    /// The Envoy to run [default: envoy, from PATH]
    #[arg(long, value_name = "PATH", env = "A2A_DEFEND_ENVOY")]
    envoy: Option<PathBuf>,
    /// Print each verdict's record, as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    retention: RetentionArgs,
}

fn socket_address(text: &str) -> Result<SocketAddr> {
    let first = text.to_socket_addrs().ok().and_then(|addresses| addresses.min());
    first.context("expected HOST:PORT, such as 127.0.0.1:8080")
}

impl Args {
    fn draft(&self) -> Result<Draft> {
        let mut draft = self.policy.read()?;
        for file in &self.card_public_key {
            let keys = input::read_public_keys(file)?;
            draft
                .extend(&["cards", "keys"], &[], |_| keys.iter().map(|key| key.to_jwk()).collect());
        }
        if let Some(url) = &self.public_url {
            draft.change(&["cards", "public_url"], |written| *written = url.as_str().into());
        }
        self.upstream.add_endpoints(&mut draft);
        draft.default_issuer(|| Ok(self.location.state.issuer_key()?.public_key().clone()))?;
        Ok(draft)
    }
}

// Two threads, so that a batch in the ledger does not hold up its answers.
#[tokio::main(worker_threads = 2)]
pub async fn run(args: Args) -> Result<ExitCode> {
    let stop_requested = service::start()?;
    tokio::pin!(stop_requested);

    let mut draft = args.draft()?;
    let policy = draft.compile()?;
    ensure!(
        !policy.is_outbound,
        "serve guards an agent; an outbound policy is for the module in a sidecar or gateway"
    );
    let program = envoy::locate(args.envoy)?;
    let trusted_ca = args.upstream_args.trusted_ca(&args.upstream)?;
    let discovery = Discovery::new(&args.upstream, trusted_ca.as_deref(), &policy)?;
    let card = tokio::select! {
        card = discovery.at_start() => card,
        () = &mut stop_requested => return Ok(ExitCode::SUCCESS),
    };

    let run_dir =
        tempfile::Builder::new().prefix("a2a-defend-").permissions(owner_only()).tempdir()?;
    let [module, config, admin_socket, validator_socket] =
        ["module.wasm", "envoy.json", "admin", "validator"].map(|name| run_dir.path().join(name));
    fs::write(&module, MODULE)?;
    let ledger_socket = run_dir.path().join("ledger");
    let ledger =
        Embedded::start(&args.location, &args.retention, &policy.agent, &ledger_socket).await?;
    draft.set(&["ledger", "secret"], ledger.secret.as_str().into());
    let (policy, link) = (draft.compile()?, LedgerLink::local(ledger_socket));
    let mut bootstrap = Bootstrap {
        listen: args.listen,
        upstream: &args.upstream,
        grpc_upstream: args.upstream.clone(),
        trusted_ca,
        module,
        admin_socket: Some(admin_socket.clone()),
        metrics_listen: args.metrics_listen,
        ledger: Some(link.clone()),
        egress: args.egress.egress(ServiceAddress::Unix(validator_socket.clone()))?,
    };
    let egress_listen = bootstrap.egress.as_ref().map(|egress| egress.listen);
    let mut configure = |known: &Discovered| {
        let mut draft = draft.clone();
        known.add_endpoints(&mut draft);
        let grpc_port = known.grpc_port().filter(|&port| port != args.listen.port());
        bootstrap.grpc_upstream = args.upstream_args.grpc(&args.upstream, grpc_port)?;
        let mut rendered = bootstrap.render(&draft)?;
        if card.is_pending {
            envoy::move_to_watched_files(&mut rendered, run_dir.path())?;
        }
        anyhow::Ok(fs::write(&config, rendered.to_string())?)
    };
    configure(&card)?;

    if egress_listen.is_some() {
        start_validator(&policy, &link, &validator_socket, args.json)?;
    }

    let (mut envoy, access_log) = Envoy::start(&program, &config, args.workers)?;
    let printer = tokio::spawn(verdict_log::print(access_log, args.json));
    let (mut is_ready, mut is_pending) = (false, card.is_pending);
    let serving = async {
        let address = envoy.ready(&admin_socket).await?;
        is_ready = true;
        card.warn_if_elsewhere(&policy, address);
        advise_on_egress(egress_listen, &policy);
        notice(format_args!(
            "a2a-defend is listening on http://{address} for a2a://{}, at {}",
            policy.agent,
            args.upstream.url()
        ));
        loop {
            tokio::select! {
                status = envoy.exited() => bail!("Envoy stopped ({})", status?),
                late = discovery.once_answered(), if is_pending => {
                    configure(&late)?;
                    is_pending = false;
                    late.warn_if_elsewhere(&policy, address);
                    notice("The agent has answered.");
                }
            }
        }
    };
    let result = tokio::select! {
        failure = serving => failure,
        () = stop_requested => Ok(ExitCode::SUCCESS),
    };
    if is_ready {
        // If Envoy has died, the validator still has its last records to ship.
        ledger
            .close_epochs(usize::from(result.is_ok()) + usize::from(egress_listen.is_some()))
            .await;
    }
    envoy.stop().await?;
    printer.await?;
    ledger.stop().await;
    crate::service_log::flush().await;
    result
}

fn advise_on_egress(listen: Option<SocketAddr>, policy: &Policy) {
    if let Some(listen) = listen {
        notice(format_args!("Give the agent HTTPS_PROXY=http://{listen} and no other way out."));
    } else if policy.webhooks.hosts.is_empty() {
        notice(
            "Webhook URLs are checked when they are set. To pin their addresses at delivery too, \
             give the agent the proxy of --egress-listen.",
        );
    }
}

/// It runs until the process ends, and so outlasts Envoy, its only client. On a thread of its own, a
/// decision neither waits for a batch in the ledger nor is handed from thread to thread.
fn start_validator(policy: &Policy, ledger: &LedgerLink, socket: &Path, json: bool) -> Result<()> {
    let recorder = Recorder::start(policy, Some(ledger))?.map(|(recorder, _)| recorder);
    let validator = Validator::new(policy.clone(), EgressJournal { recorder, json })
        .map_err(anyhow::Error::from_boxed)?;
    let listener = UnixListener::bind(socket)?.into_std()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let serve = async {
        let listener = Listener::Unix(UnixListener::from_std(listener)?);
        anyhow::Ok(a2a_defend_egress::serve(Arc::new(validator), listener, pending()).await?)
    };
    std::thread::spawn(move || runtime.block_on(serve));
    Ok(())
}

fn owner_only() -> fs::Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(0o700)
}
