//! The options that Istio and Envoy Gateway share.

use crate::draft::Draft;
use crate::ledger::RetentionArgs;
use crate::output::notice;
use crate::policy_file::PolicyArgs;
use crate::state::StateDir;
use anyhow::{Result, ensure};
use serde_json::json;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PLACEHOLDER_REGISTRY: &str = "registry.example.com";

#[derive(clap::Args)]
pub struct Options {
    /// A port on which agents' pods serve A2A; may be repeated
    #[arg(long = "port", value_name = "PORT", default_value = "8080", value_delimiter = ',', value_parser = clap::value_parser!(u16).range(1..))]
    pub ports: Vec<u16>,
    /// Where you pushed the images a2a-defend and a2a-defend-wasm
    #[arg(long, value_name = "HOST[/PATH]", default_value = PLACEHOLDER_REGISTRY)]
    registry: String,
    /// The module's oci://, https:// or http:// URL [default: its image in the registry]
    #[arg(long, value_name = "URL", value_parser = module_url)]
    module: Option<String>,
    /// Pin the module by its image's digest, or by the file's SHA-256
    #[arg(long, value_name = "HEX", value_parser = sha256)]
    pub sha256: Option<String>,
    /// Where the ledger and the egress proxy run
    #[arg(long, value_name = "NAME", default_value = super::NAME, value_parser = dns_label)]
    pub services_namespace: String,
    /// The cluster's DNS domain
    #[arg(long, value_name = "DOMAIN", default_value = "cluster.local", value_parser = dns_name)]
    cluster_domain: String,
    /// The size of the ledger's volume. A GiB holds about 800,000 calls
    #[arg(long, value_name = "GIB", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    pub ledger_size: u32,
    #[command(flatten)]
    pub retention: RetentionArgs,
    /// Leave a part out; may be repeated
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    without: Vec<Part>,
    /// Print one JSON list instead of YAML
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    state: StateDir,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Part {
    /// The ledger, and shipping to it
    Ledger,
    /// The egress proxy, and the rules that make it the only way out
    Egress,
    /// Every rule that blocks traffic whatever the policy's mode: for the start of a roll-out
    Confinement,
}

impl Options {
    pub fn has(&self, part: Part) -> bool {
        !self.without.contains(&part)
    }

    pub fn image(&self) -> String {
        format!("{}/a2a-defend:{VERSION}", self.registry.trim_end_matches('/'))
    }

    pub fn module(&self) -> String {
        let registry = self.registry.trim_end_matches('/');
        self.module.clone().unwrap_or_else(|| format!("oci://{registry}/a2a-defend-wasm:{VERSION}"))
    }

    pub fn host(&self, service: &str) -> String {
        format!("{service}.{}.svc.{}", self.services_namespace, self.cluster_domain)
    }

    /// The policy, for a proxy that cannot hold headers and reaches the ledger by `cluster`.
    pub fn draft(&self, cluster: Option<&str>) -> Result<Draft> {
        let mut draft = self.policy.read()?;
        draft.default_issuer(|| Ok(self.state.issuer_key()?.public_key().clone()))?;
        let written = draft.document();
        ensure!(
            written["ledger"]["secret"].is_null(),
            "ledger.secret would stand in the manifest; remove it, since proxies prove themselves by certificate"
        );
        ensure!(
            written["envoy"]["holds_headers"] != true,
            "this proxy cannot hold headers, and calls would hang; remove envoy.holds_headers"
        );
        match cluster {
            Some(cluster) => draft.set(&["ledger", "cluster"], json!(cluster)),
            None => ensure!(
                written.get("ledger").is_none_or(|ledger| !ledger["cluster"].is_null()),
                "the policy has a ledger section, but these manifests have no ledger; \
                 name your own in ledger.cluster"
            ),
        }
        if self.registry == PLACEHOLDER_REGISTRY {
            notice(
                "warning: the images are named by a placeholder; give --registry before you apply this",
            );
        }
        notice(format_args!(
            "A2A is taken to be on these ports of the pods only: {}. Name others with --port.",
            self.ports.iter().map(u16::to_string).collect::<Vec<_>>().join(", ")
        ));
        Ok(draft)
    }
}

pub fn dns_label(text: &str) -> Result<String, &'static str> {
    let is_valid = (1..=63).contains(&text.len())
        && text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
        && text.trim_matches('-') == text;
    is_valid
        .then(|| text.to_owned())
        .ok_or("expected up to 63 lower-case letters, digits and inner '-'")
}

pub fn dns_name(text: &str) -> Result<String, &'static str> {
    text.split('.').try_for_each(|label| dns_label(label).map(drop)).map(|()| text.to_owned())
}

fn module_url(text: &str) -> Result<String, &'static str> {
    let url = url::Url::parse(text).ok().filter(|url| url.has_host() && url.password().is_none());
    url.filter(|url| ["oci", "https", "http"].contains(&url.scheme()))
        .map(|_| text.to_owned())
        .ok_or("expected an oci://, https:// or http:// URL without a password")
}

fn sha256(text: &str) -> Result<String, &'static str> {
    let hex = text.strip_prefix("sha256:").unwrap_or(text).to_ascii_lowercase();
    let is_valid = hex.len() == 64 && hex.bytes().all(|b| b.is_ascii_hexdigit());
    is_valid.then_some(hex).ok_or("expected 64 hexadecimal digits")
}
