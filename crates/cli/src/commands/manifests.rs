use crate::envoy::{Bootstrap, EgressArgs, LedgerArgs, ServiceAddress, Upstream, UpstreamArgs};
use crate::kubernetes::{gateway, istio};
use crate::ledger::WITHOUT_LEDGER;
use crate::output;
use crate::policy_file::PolicyArgs;
use crate::state::StateDir;
use anyhow::Result;
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, for a moment")]
pub enum Command {
    /// A bootstrap file that loads the module into plain Envoy
    Envoy(EnvoyArgs),
    /// Resources that guard every labelled workload of an Istio mesh
    Istio(istio::Args),
    /// Resources that guard one route of an Envoy Gateway
    EnvoyGateway(gateway::Args),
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
    #[arg(long, value_name = "HOST:PORT", default_value = super::egress_validator::DEFAULT_ADDRESS, value_parser = |text: &str| ServiceAddress::tcp(text))]
    validator: ServiceAddress,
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

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Envoy(args) => envoy(args),
        Command::Istio(args) => print_resources(
            "istio`. Needs Istio 1.28 or later",
            &istio::resources(&args)?,
            args.options.json,
        ),
        Command::EnvoyGateway(args) => print_resources(
            "envoy-gateway`. Needs Envoy Gateway 1.8 or later",
            &gateway::resources(&args)?,
            args.options.json,
        ),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn envoy(args: EnvoyArgs) -> Result<()> {
    let mut draft = args.policy.read()?;
    draft.default_issuer(|| Ok(args.state.issuer_key()?.public_key().clone()))?;
    args.upstream.add_endpoints(&mut draft);
    let default_admin = args
        .metrics_listen
        .map(|address| format!("/tmp/a2a-defend-{}.sock", address.port()).into());
    let ledger = args.ledger.link()?;
    if ledger.is_none() {
        output::notice(format_args!("{WITHOUT_LEDGER} --ledger"));
    }
    let bootstrap = Bootstrap {
        listen: args.listen,
        upstream: &args.upstream,
        grpc_upstream: args.upstream_args.grpc(&args.upstream, None)?,
        trusted_ca: args.upstream_args.trusted_ca(&args.upstream)?,
        module: args.module,
        admin_socket: args.admin_socket.or(default_admin),
        metrics_listen: args.metrics_listen,
        egress: args.egress.egress(args.validator)?,
        ledger,
    }
    .render(&draft)?;
    match args.json {
        true => output::line(format_args!("{bootstrap:#}")),
        false => print_yaml("envoy`. Needs Envoy 1.36 or later, with V8", &[bootstrap]),
    }
}

fn print_resources(heading: &str, resources: &[Value], json: bool) -> Result<()> {
    if !json {
        return print_yaml(heading, resources);
    }
    output::line(format_args!(
        "{:#}",
        json!({"apiVersion": "v1", "kind": "List", "items": resources})
    ))
}

fn print_yaml(heading: &str, documents: &[Value]) -> Result<()> {
    let documents: Vec<String> =
        documents.iter().map(serde_saphyr::to_string).collect::<Result<_, _>>()?;
    output::line(format_args!("# Written by `a2a-defend manifests {heading}."))?;
    output::line(documents.join("---\n").trim_end())
}
