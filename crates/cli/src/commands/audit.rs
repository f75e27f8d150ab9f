use super::card::read_keys;
use crate::policy_file::PolicyArgs;
use crate::{fetch, output};
use a2a_defend::checks::card::Audit;
use a2a_defend::net::Authority;
use a2a_defend::{Code, Finding, Policy, Verdict};
use a2a_defend_egress::{Validator, Way};
use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::UNIX_EPOCH;
use url::{Position, Url};

#[derive(clap::Args)]
pub struct Args {
    /// The agent's origin, or its card's URL
    #[arg(value_parser = web_url)]
    url: Url,
    /// The provider's public keys (PEM, JWK or JWKS); may be repeated [default: from cards.remote]
    #[arg(long, value_name = "FILE")]
    key: Vec<PathBuf>,
    /// Permit a non-public range, for the fetch and in the card; may be repeated
    #[arg(long, value_name = "CIDR")]
    allow_cidr: Vec<String>,
    /// Ask this DNS server instead of the system's; may be repeated
    #[arg(long, value_name = "IP:PORT")]
    nameserver: Vec<SocketAddr>,
    /// Trust these certificates (PEM) [default: $SSL_CERT_FILE, or the system's]
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArgs,
}

fn web_url(text: &str) -> Result<Url> {
    let url: Url =
        if text.contains("://") { text.parse()? } else { format!("https://{text}").parse()? };
    ensure!(matches!(url.scheme(), "http" | "https"), "expected an http or https URL");
    Ok(url)
}

impl Args {
    fn policy(&self) -> Result<Policy> {
        let mut draft = self.policy.read()?;
        draft.extend(&["webhooks", "allow_cidrs"], &[], |_| {
            self.allow_cidr.iter().map(|range| range.as_str().into()).collect()
        });
        draft.extend(&["egress", "nameservers"], &[], |_| {
            self.nameserver.iter().map(|server| server.to_string().into()).collect()
        });
        // The user chose this host and scheme. Plain http is reported rather than refused.
        draft.set(&["webhooks", "allow_hosts"], Value::Array(Vec::new()));
        draft.set(&["webhooks", "allow_http"], true.into());
        draft.compile_without_tokens()
    }
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<ExitCode> {
    let (policy, url) = (args.policy()?, &args.url);
    let given_keys = read_keys(&args.key)?;
    let host = Authority::parse(url.authority()).map_err(|why| anyhow!(why))?.host;
    let mut verdict = Verdict::new(policy.modes);
    let address = match pin(&policy, url, &host).await? {
        Ok(address) => address,
        Err(finding) if matches!(finding.code, Code::NameNotFound | Code::DnsFailed) => {
            return Err(finding).with_context(|| format!("cannot resolve {host}"));
        }
        Err(Finding { code, detail }) => {
            let is_local = matches!(code, Code::PrivateAddress | Code::PrivateHost);
            let hint = if is_local {
                "; to audit a local agent, pass its range with --allow-cidr"
            } else {
                ""
            };
            verdict.add(code.because(format!("the card was not fetched: {detail}{hint}")));
            output::verdict(&verdict, args.json)?;
            return Ok(ExitCode::FAILURE);
        }
    };
    let trusted_ca =
        (url.scheme() == "https").then(|| fetch::ca_bundle(args.ca.clone(), "--ca")).transpose()?;
    // The URL keeps its host name, so TLS is verified against that.
    let client = fetch::client(trusted_ca.as_deref())?
        .resolve(url.host_str().unwrap_or_default(), address)
        .build()?;
    let card = fetch::card(&client, url, policy.limits.max_card_bytes)
        .await
        .context("cannot fetch the card")?;

    let pinned = policy.cards.keys_of(policy.cards.provider(&host, url.path()));
    let audit = Audit {
        origin: &url[..Position::BeforePath].parse().map_err(|why| anyhow!("{why}"))?,
        keys: if given_keys.is_empty() { pinned } else { &given_keys },
        destinations: &policy.webhooks,
        now: UNIX_EPOCH.elapsed()?.as_secs(),
    };
    verdict.extend(audit.run(&card));
    output::verdict(&verdict, args.json)
}

/// The address to dial, by the egress validator's own decision.
async fn pin(
    policy: &Policy,
    url: &Url,
    host: &a2a_defend::net::HostName,
) -> Result<Result<SocketAddr, Finding>> {
    let mut policy = policy.clone();
    // With a local range allowed, a local name may be looked up; its addresses are still checked.
    if !policy.webhooks.ranges.is_empty() {
        policy.webhooks.hosts.push(a2a_defend::net::HostPattern::Exact(host.clone()));
    }
    let way = if url.scheme() == "https" { Way::Https } else { Way::Http };
    let validator = Validator::new(policy, ()).map_err(anyhow::Error::from_boxed)?;
    Ok(validator.decide(way, url.authority()).await)
}
