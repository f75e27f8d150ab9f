//! A server that Envoy connects to by URL: the agent, or one of our services.

use super::api;
use crate::draft::{Draft, ENDPOINT_LISTS};
use crate::fetch::ca_bundle;
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use url::{Host, Position, Url};

#[derive(clap::Args)]
pub struct UpstreamArgs {
    /// Trust these certificates (PEM) for an https agent [default: $SSL_CERT_FILE, or the system's]
    #[arg(long, value_name = "FILE")]
    upstream_ca: Option<PathBuf>,
    /// The agent's gRPC port, as an http or https URL [default: the upstream; for `serve`, on the
    /// port that the agent's card gives]
    #[arg(long, value_name = "URL")]
    grpc_upstream: Option<Upstream>,
}

impl UpstreamArgs {
    /// The certificates that an https agent is verified against. There is no way to skip that.
    pub fn trusted_ca(&self, upstream: &Upstream) -> Result<Option<PathBuf>> {
        let is_https =
            upstream.is_https() || self.grpc_upstream.as_ref().is_some_and(Upstream::is_https);
        ensure!(is_https || self.upstream_ca.is_none(), "--upstream-ca needs an https upstream");
        is_https.then(|| ca_bundle(self.upstream_ca.clone(), "--upstream-ca")).transpose()
    }

    /// Where gRPC calls go. A card can choose the port, but never the host.
    pub fn grpc(&self, upstream: &Upstream, port_in_card: Option<u16>) -> Result<Upstream> {
        if let Some(given) = &self.grpc_upstream {
            ensure!(given.mount().is_empty(), "--grpc-upstream takes no path");
            return Ok(given.clone());
        }
        let mut url = upstream.0.clone();
        // An http or https URL always takes a port.
        let _ = url.set_port(port_in_card.or(upstream.0.port()));
        Ok(Upstream(url))
    }
}

#[derive(Clone, Debug)]
pub struct Upstream(Url);

impl FromStr for Upstream {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<a2a_defend::checks::card::Origin>()?;
        Url::parse(text).map(Self).map_err(|_| "expected a URL")
    }
}

impl Upstream {
    pub fn url(&self) -> &Url {
        &self.0
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn is_named(&self) -> bool {
        matches!(self.0.host(), Some(Host::Domain(_)))
    }

    /// The name or address, without brackets.
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.0.port_or_known_default().unwrap_or_default()
    }

    pub fn authority(&self) -> &str {
        &self.0[Position::BeforeHost..Position::AfterPort]
    }

    /// The path below which the agent is mounted; empty for the root.
    pub fn mount(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }

    /// A cluster that leads here. An https server must prove its name, by `trusted_ca`.
    pub(super) fn cluster(&self, name: &str, trusted_ca: Option<&Path>) -> Value {
        let host = self.host();
        let mut cluster = api::cluster(name, api::socket(host, self.port()));
        cluster["connect_timeout"] = "10s".into();
        cluster["typed_extension_protocol_options"] = api::http_options(api::http1());
        if self.is_named() {
            cluster["type"] = "LOGICAL_DNS".into();
            cluster["dns_lookup_family"] = "ALL".into();
        }
        if let Some(trusted_ca) = trusted_ca.filter(|_| self.is_https()) {
            let san_type = if self.is_named() { "DNS" } else { "IP_ADDRESS" };
            let mut tls = api::upstream_tls(trusted_ca);
            tls["typed_config"]["common_tls_context"]["validation_context"]["match_typed_subject_alt_names"] =
                json!([{"san_type": san_type, "matcher": {"exact": host}}]);
            if self.is_named() {
                tls["typed_config"]["sni"] = host.into();
            }
            cluster["transport_socket"] = tls;
        }
        cluster
    }

    /// Like [`Self::cluster`], over HTTP/2.
    pub(super) fn grpc_cluster(&self, name: &str, trusted_ca: Option<&Path>) -> Value {
        let mut cluster = self.cluster(name, trusted_ca);
        // The windows bound what Envoy takes from an agent while a slow client is behind.
        let http2 = json!({"initial_stream_window_size": 1 << 20, "initial_connection_window_size": 256 << 20});
        cluster["typed_extension_protocol_options"] =
            api::http_options(json!({"explicit_http_config": {"http2_protocol_options": http2}}));
        if let Some(tls) = cluster.pointer_mut("/transport_socket/typed_config/common_tls_context")
        {
            tls["alpn_protocols"] = json!(["h2"]);
        }
        cluster
    }

    /// A mounted agent is reached both with and without its path, so the filter has to know both.
    pub fn add_endpoints(&self, draft: &mut Draft) {
        if self.mount().is_empty() {
            return;
        }
        for (key, _, default) in ENDPOINT_LISTS {
            draft.extend(&["endpoints", key], default, |listed| {
                let paths = listed.iter().filter_map(Value::as_str);
                paths.map(|path| format!("{}{path}", self.mount()).into()).collect()
            });
        }
    }
}
