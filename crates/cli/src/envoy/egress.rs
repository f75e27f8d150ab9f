//! The egress listener and its pinned clusters. Envoy resolves nothing here: it dials only the
//! address that the validator names, and only if that also passes its own table of ranges.

use super::ServiceAddress;
use super::api::{self, cluster, extension, http_manager, socket};
use crate::fetch::ca_bundle;
use a2a_defend::a2a::Refusal;
use a2a_defend::net::{AddressTable, IpNet};
use a2a_defend::{Code, Policy};
use a2a_defend_egress::PIN_METADATA;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::path::PathBuf;

/// The filter state from which an `ORIGINAL_DST` cluster takes its address.
const PIN: &str = "envoy.network.transport_socket.original_dst_address";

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

fn http_proxy(policy: &Policy) -> Value {
    let ask_validator = json!({
        "grpc_service": {"envoy_grpc": {"cluster_name": Egress::VALIDATOR}, "timeout": "5s"},
        "status_on_error": {"code": Code::ValidatorUnavailable.status().http},
        // The validator needs the names of the other headers, to remove some, but not credentials.
        "disallowed_headers": {"patterns": [{"exact": "authorization"}, {"exact": "cookie"}, {"exact": "x-a2a-notification-token"}]},
    });
    let pinned = format!("%DYNAMIC_METADATA(envoy.filters.http.ext_authz:{PIN_METADATA})%");
    let pin = json!({"on_request_headers": [{
        "object_key": PIN,
        "format_string": {"text_format_source": {"inline_string": pinned}, "omit_empty_values": true},
        "skip_if_empty": true,
    }]});
    let filters = [
        extension(
            "envoy.filters.http.ext_authz",
            "filters.http.ext_authz.v3.ExtAuthz",
            ask_validator,
        ),
        extension(
            "envoy.filters.http.set_filter_state",
            "filters.http.set_filter_state.v3.Config",
            pin,
        ),
        extension(
            "envoy.filters.http.rbac",
            "filters.http.rbac.v3.RBAC",
            json!({"rules": allow_only(permitted_pins(policy))}),
        ),
    ];
    // No route timeout: the agent's other destinations may stream.
    let to = |cluster| json!({"cluster": cluster, "timeout": "0s"});
    let mut tunnel = to("egress_plain");
    tunnel["upgrade_configs"] = json!([{"upgrade_type": "CONNECT", "connect_config": {}}]);
    let routes = json!([
        {"match": {"connect_matcher": {}}, "route": tunnel},
        {"match": {"prefix": "/", "headers": [{"name": ":scheme", "string_match": {"exact": "https"}}]}, "route": to("egress_tls")},
        {"match": {"prefix": "/"}, "route": to("egress_plain")},
    ]);
    let manager = json!({
        "generate_request_id": false,
        "strip_trailing_host_dot": true,
        "request_headers_timeout": "30s",
        "stream_idle_timeout": "3600s",
        "server_header_transformation": "PASS_THROUGH",
        "upgrade_configs": [{"upgrade_type": "CONNECT"}],
        // Python's own HTTP client opens tunnels with HTTP/1.0.
        "http_protocol_options": {"accept_http_10": true},
        "local_reply_config": {"mappers": own_refusals()},
    });
    http_manager("egress", routes, &filters, manager)
}

/// The second layer: the classifier's ranges, for every rule of the policy together.
fn permitted_pins(policy: &Policy) -> Value {
    let rules = policy.egress.destinations.iter().chain([&policy.webhooks]);
    let table = AddressTable::new(
        &rules.flat_map(|rules| rules.ranges.iter().copied()).collect::<Vec<_>>(),
    );
    let within = |ranges: &[IpNet]| json!({"filter_state": {"key": PIN, "address_match": {"ranges": ranges.iter().map(cidr).collect::<Value>()}}});
    let any_address = [IpNet::V4(Default::default()), IpNet::V6(Default::default())];
    // A missing pin is within no range, so "not within" alone would let it pass.
    let public =
        json!({"and_ids": {"ids": [within(&any_address), {"not_id": within(&table.non_public)}]}});
    let permitted: Value = (!table.allowed.is_empty())
        .then(|| within(&table.allowed))
        .into_iter()
        .chain([public])
        .collect();
    json!({"and_ids": {"ids": [{"not_id": within(&table.never)}, {"or_ids": {"ids": permitted}}]}})
}

/// Gives a reason to the replies that Envoy makes itself. The validator's have theirs already.
fn own_refusals() -> Value {
    let reply = |code: Code, details: &str, what: &str| {
        let refusal = Refusal::of_delivery(&code.because(what));
        let header = |(key, value)| json!({"header": {"key": key, "value": value}, "append_action": "OVERWRITE_IF_EXISTS_OR_ADD"});
        let expression = format!("response.code_details.startsWith('{details}')");
        json!({
            "filter": {"extension_filter": extension("envoy.access_loggers.extension_filters.cel", "access_loggers.filters.cel.v3.ExpressionFilter", json!({"expression": expression}))},
            "headers_to_add": refusal.headers().into_iter().filter(|(name, _)| *name != "content-type").map(header).collect::<Value>(),
            "body": {"inline_string": code.because(what).to_string()},
        })
    };
    json!([
        reply(Code::ValidatorUnavailable, "ext_authz_error", "the validator did not answer"),
        reply(Code::PinRejected, "rbac_access_denied", "the pinned address is not permitted"),
        reply(
            Code::Unreachable,
            "upstream_reset_before_response_started",
            "the connection or its handshake failed"
        ),
    ])
}
