use crate::envoy::{Bootstrap, EgressArgs, LedgerArgs, ServiceAddress, Upstream, UpstreamArgs};
use crate::output;
use crate::policy_file::PolicyArgs;
use crate::state::StateDir;
use anyhow::Result;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// A bootstrap file that loads the module into plain Envoy
    Envoy(EnvoyArgs),
}

#[derive(clap::Args)]
pub struct EnvoyArgs {
    /// Where clients connect
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// The agent's http or https URL
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:9999")]
    upstream: Upstream,
    #[command(flatten)]
    upstream_args: UpstreamArgs,
    #[command(flatten)]
    egress: EgressArgs,
    /// Where `a2a-defend egress-validator` listens
    #[arg(long, value_name = "ADDR", default_value = super::egress_validator::DEFAULT_ADDRESS)]
    validator: SocketAddr,
    #[command(flatten)]
    ledger: LedgerArgs,
    /// Where Envoy finds the module
    #[arg(long, value_name = "FILE", default_value = "dist/a2a-defend.wasm")]
    module: PathBuf,
    /// Serve Prometheus metrics at http://ADDR/metrics
    #[arg(long, value_name = "ADDR")]
    metrics_listen: Option<SocketAddr>,
    /// Where Envoy's admin socket goes, if it is to have one
    #[arg(long, value_name = "FILE")]
    admin_socket: Option<PathBuf>,
    /// Print JSON instead of YAML
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    state: StateDir,
}

pub fn run(Command::Envoy(args): Command) -> Result<ExitCode> {
    let mut draft = args.policy.read()?;
    draft.default_issuer(|| Ok(args.state.issuer_key()?.public_key().clone()))?;
    args.upstream.add_endpoints(&mut draft);
    let default_admin = args
        .metrics_listen
        .map(|address| format!("/tmp/a2a-defend-{}.sock", address.port()).into());
    let bootstrap = Bootstrap {
        listen: args.listen,
        upstream: &args.upstream,
        grpc_upstream: args.upstream_args.grpc(&args.upstream, None)?,
        trusted_ca: args.upstream_args.trusted_ca(&args.upstream)?,
        module: args.module,
        admin_socket: args.admin_socket.or(default_admin),
        metrics_listen: args.metrics_listen,
        egress: args.egress.egress(ServiceAddress::Url(
            format!("http://{}", args.validator).parse().map_err(anyhow::Error::msg)?,
        ))?,
        ledger: args.ledger.link()?,
    }
    .render(&draft)?;
    match args.json {
        true => output::line(format_args!("{bootstrap:#}"))?,
        false => {
            output::line(
                "# Written by `a2a-defend manifests envoy`. Needs Envoy 1.36 or later, with V8.",
            )?;
            output::line(serde_saphyr::to_string(&bootstrap)?.trim_end())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
