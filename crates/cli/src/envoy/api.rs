//! Pieces of Envoy's v3 API that several listeners and clusters share.

use serde_json::{Value, json};
use std::net::SocketAddr;
use std::path::Path;

pub const MAX_CONNECTIONS: u32 = 50_000;

/// An extension of Envoy, with its configuration of type `envoy.extensions.KIND`.
pub fn extension(name: &str, kind: &str, config: Value) -> Value {
    json!({"name": name, "typed_config": typed(kind, config)})
}

fn typed(kind: &str, mut config: Value) -> Value {
    config["@type"] = format!("type.googleapis.com/envoy.extensions.{kind}").into();
    config
}

pub fn socket(host: impl ToString, port: u16) -> Value {
    json!({"socket_address": {"address": host.to_string(), "port_value": port}})
}

pub fn cluster(name: &str, address: Value) -> Value {
    let endpoints = json!([{"lb_endpoints": [{"endpoint": {"address": address}}]}]);
    without_default_limits(
        json!({"name": name, "load_assignment": {"cluster_name": name, "endpoints": endpoints}}),
    )
}

/// Envoy's default stops at 1,024, and every stream or tunnel keeps a connection.
pub fn without_default_limits(mut cluster: Value) -> Value {
    let limits = ["max_connections", "max_pending_requests", "max_requests"]
        .map(|limit| (limit, MAX_CONNECTIONS));
    cluster["circuit_breakers"] = json!({"thresholds": [Value::from_iter(limits)]});
    cluster
}

/// A cluster's `typed_extension_protocol_options`.
pub fn http_options(options: Value) -> Value {
    json!({"envoy.extensions.upstreams.http.v3.HttpProtocolOptions": typed("upstreams.http.v3.HttpProtocolOptions", options)})
}

/// HTTP/1.1. Uvicorn and Node close idle connections after five seconds; reusing one just then fails.
pub fn http1() -> Value {
    json!({"common_http_protocol_options": {"idle_timeout": "4s"}, "explicit_http_config": {"http_protocol_options": {}}})
}

/// TLS to a server with a certificate from `trusted_ca`. The caller adds which name it must have.
pub fn upstream_tls(trusted_ca: &Path) -> Value {
    let context = json!({
        "tls_params": {"tls_maximum_protocol_version": "TLSv1_3"},
        "validation_context": {"trusted_ca": {"filename": trusted_ca}},
    });
    extension(
        "envoy.transport_sockets.tls",
        "transport_sockets.tls.v3.UpstreamTlsContext",
        json!({"common_tls_context": context}),
    )
}

pub fn http_manager(name: &str, routes: Value, filters: &[Value], mut config: Value) -> Value {
    let router = extension(
        "envoy.filters.http.router",
        "filters.http.router.v3.Router",
        json!({"suppress_envoy_headers": true}),
    );
    config["stat_prefix"] = name.into();
    config["route_config"] =
        json!({"virtual_hosts": [{"name": name, "domains": ["*"], "routes": routes}]});
    config["http_filters"] = [filters, &[router]].concat().into();
    manager(config)
}

pub fn manager(config: Value) -> Value {
    extension(
        "envoy.filters.network.http_connection_manager",
        "filters.network.http_connection_manager.v3.HttpConnectionManager",
        config,
    )
}

pub fn network_rbac(stat_prefix: &str, rules: Value) -> Value {
    let config = json!({"stat_prefix": stat_prefix, "rules": rules});
    extension("envoy.filters.network.rbac", "filters.network.rbac.v3.RBAC", config)
}

pub fn listener(name: &str, address: SocketAddr, filter_chains: Value) -> Value {
    json!({
        "name": name,
        "address": socket(address.ip(), address.port()),
        // Otherwise a second proxy on the same port would start, and take half of the calls.
        "enable_reuse_port": false,
        "connection_balance_config": {"exact_balance": {}},
        "filter_chains": filter_chains,
    })
}

pub fn http_listener(
    name: &str,
    address: SocketAddr,
    routes: Value,
    filters: &[Value],
    manager: Value,
) -> Value {
    listener(name, address, json!([{"filters": [http_manager(name, routes, filters, manager)]}]))
}
