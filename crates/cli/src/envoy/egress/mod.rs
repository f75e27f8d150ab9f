//! The egress listener and its pinned clusters. Envoy resolves nothing here: it dials only the
//! address that the validator names, and only if that also passes its own table of ranges.

mod http_proxy;

use super::ServiceAddress;
use super::api::{self, cluster, extension, socket};
use crate::fetch::ca_bundle;
use a2a_defend::Policy;
use a2a_defend::net::IpNet;
use anyhow::{Context, Result, ensure};
use http_proxy::http_proxy;
use serde_json::{Value, json};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct EgressArgs {
    /// Run the proxy for the agent's webhooks here. A bare port means loopback
    #[arg(long, value_name = "ADDR", value_parser = loopback_by_default)]
    egress_listen: Option<SocketAddr>,
    /// Trust these certificates (PEM) for webhook receivers [default: $SSL_CERT_FILE, or the system's]
    #[arg(long, value_name = "FILE", requires = "egress_listen")]
    egress_ca: Option<PathBuf>,
    /// The port meant by TLS that comes straight to the egress listener, with no redirect to tell
    #[arg(long, value_name = "PORT", default_value_t = 443)]
    egress_tls_port: u16,
}

fn loopback_by_default(text: &str) -> Result<SocketAddr> {
    match text.trim_start_matches("localhost").trim_start_matches(':').parse() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse().context("expected PORT or IP:PORT"),
    }
}

impl EgressArgs {
    pub fn egress(&self, validator: ServiceAddress) -> Result<Option<Egress>> {
        let Some(mut listen) = self.egress_listen else { return Ok(None) };
        // The configuration names the port in several places, so Envoy cannot be left to choose it.
        if listen.port() == 0 {
            listen = TcpListener::bind(listen)?.local_addr()?;
        }
        let trusted_ca = ca_bundle(self.egress_ca.clone(), "--egress-ca")?;
        Ok(Some(Egress { listen, validator, trusted_ca, direct_tls_port: self.egress_tls_port }))
    }
}

pub struct Egress {
    pub listen: SocketAddr,
    validator: ServiceAddress,
    trusted_ca: PathBuf,
    direct_tls_port: u16,
}

fn cidr(range: &IpNet) -> Value {
    json!({"address_prefix": range.addr(), "prefix_len": range.prefix_len()})
}

fn allow_only(principal: Value) -> Value {
    json!({"action": "ALLOW", "policies": {"only": {"permissions": [{"any": true}], "principals": [principal]}}})
}

impl Egress {
    pub(super) const VALIDATOR: &str = "egress_validator";

    /// In our image, on all its IPv4 addresses.
    pub fn in_container(port: u16, validator: SocketAddr) -> Result<Self> {
        Ok(Self {
            listen: (Ipv4Addr::UNSPECIFIED, port).into(),
            validator: ServiceAddress::tcp(validator)?,
            trusted_ca: "/etc/ssl/certs/ca-certificates.crt".into(),
            direct_tls_port: 443,
        })
    }

    /// The bootstrap of an Envoy that does nothing else, but to pass on the validator's status.
    pub fn standalone(&self, policy: &Policy, status_port: u16) -> Result<Value> {
        let routes = ["/healthz", "/metrics"]
            .map(|path| json!({"match": {"path": path}, "route": {"cluster": Self::VALIDATOR}}));
        let address = SocketAddr::new(self.listen.ip(), status_port);
        let status = api::http_listener("status", address, json!(routes), &[], json!({}));
        let listeners = [self.listener(policy)?, status];
        Ok(json!({"static_resources": {"listeners": listeners, "clusters": self.clusters()}}))
    }

    /// Where Envoy reaches its own listener.
    fn own_address(&self) -> IpAddr {
        match self.listen.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            address => address,
        }
    }

    pub(super) fn listener(&self, policy: &Policy) -> Result<Value> {
        let gate = self.client_gate(policy)?;
        let chain = |matcher: Value, filter: Value| json!({"filter_chain_match": matcher, "filters": gate.iter().chain([&filter]).collect::<Vec<_>>()});
        let (port, proxy) = (self.listen.port(), http_proxy(policy));
        // Envoy matches on the port first and does not go back, so each port needs both kinds.
        let chains = json!([
            chain(json!({"destination_port": port}), proxy.clone()),
            chain(
                json!({"destination_port": port, "transport_protocol": "tls"}),
                tunnel_by_name(self.direct_tls_port)
            ),
            chain(json!({"transport_protocol": "tls"}), tunnel_by_name("%DOWNSTREAM_LOCAL_PORT%")),
            chain(json!({}), proxy),
        ]);
        let mut listener = api::listener("egress", self.listen, chains);
        listener["listener_filters"] = json!([
            extension(
                "envoy.filters.listener.original_dst",
                "filters.listener.original_dst.v3.OriginalDst",
                json!({})
            ),
            extension(
                "envoy.filters.listener.tls_inspector",
                "filters.listener.tls_inspector.v3.TlsInspector",
                json!({})
            ),
        ]);
        Ok(listener)
    }

    /// Beyond loopback, only listed clients may connect.
    fn client_gate(&self, policy: &Policy) -> Result<Option<Value>> {
        let clients = &policy.egress.clients;
        ensure!(
            self.listen.ip().is_loopback() || !clients.is_empty(),
            "an egress listener on {} would be an open proxy; list the agent's range under egress.clients",
            self.listen.ip()
        );
        let own = IpNet::from(self.own_address());
        let sources: Value = clients
            .iter()
            .chain([&own])
            .map(|range| json!({"direct_remote_ip": cidr(range)}))
            .collect();
        let rules = allow_only(json!({"or_ids": {"ids": sources}}));
        Ok((!clients.is_empty()).then(|| api::network_rbac("egress", rules)))
    }

    pub(super) fn clusters(&self) -> [Value; 4] {
        let mut validator = self.validator.cluster(Self::VALIDATOR);
        validator["typed_extension_protocol_options"] =
            api::http_options(json!({"explicit_http_config": {"http2_protocol_options": {}}}));
        // `use_http_header` stays off: clients can send that header.
        let pinned = |name, options| {
            api::without_default_limits(json!({
                "name": name,
                "type": "ORIGINAL_DST",
                "lb_policy": "CLUSTER_PROVIDED",
                "connect_timeout": "10s",
                "typed_extension_protocol_options": api::http_options(options),
            }))
        };
        let mut by_name = api::http1();
        by_name["upstream_http_protocol_options"] =
            json!({"auto_sni": true, "auto_san_validation": true});
        let mut tls = pinned("egress_tls", by_name);
        tls["transport_socket"] = api::upstream_tls(&self.trusted_ca);
        // Before 1.40, a session made for one name is resumed for another, with no certificate check.
        tls["transport_socket"]["typed_config"]["max_session_keys"] = 0.into();
        let own = cluster("egress_listener", socket(self.own_address(), self.listen.port()));
        [validator, pinned("egress_plain", api::http1()), tls, own]
    }
}

/// Turns redirected TLS into a CONNECT for its SNI, so that it takes the same decision path.
/// Without SNI the target has no valid host, and is refused there.
fn tunnel_by_name(port: impl std::fmt::Display) -> Value {
    let hostname = format!("%REQUESTED_SERVER_NAME%:{port}");
    let config = json!({"stat_prefix": "egress_sni", "cluster": "egress_listener", "tunneling_config": {"hostname": hostname}});
    extension("envoy.filters.network.tcp_proxy", "filters.network.tcp_proxy.v3.TcpProxy", config)
}
