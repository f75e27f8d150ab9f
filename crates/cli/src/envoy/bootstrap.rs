//! Envoy's bootstrap configuration, for `serve` and for `envoy/envoy.yaml`.

use super::Upstream;
use crate::policy_file::Draft;
use anyhow::Result;
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::path::PathBuf;

pub struct Bootstrap<'a> {
    pub listen: SocketAddr,
    pub upstream: &'a Upstream,
    /// Set for an https upstream.
    pub trusted_ca: Option<PathBuf>,
    pub module: PathBuf,
    /// Never a TCP port: the admin interface can stop Envoy, and the agent could reach it.
    pub admin_socket: Option<PathBuf>,
    /// Needs the admin socket.
    pub metrics_listen: Option<SocketAddr>,
}

/// An extension of Envoy, with its configuration of type `envoy.extensions.KIND`.
fn extension(name: &str, kind: &str, config: Value) -> Value {
    json!({"name": name, "typed_config": typed(kind, config)})
}

fn typed(kind: &str, mut config: Value) -> Value {
    config["@type"] = format!("type.googleapis.com/envoy.extensions.{kind}").into();
    config
}

fn socket(host: impl ToString, port: u16) -> Value {
    json!({"socket_address": {"address": host.to_string(), "port_value": port}})
}

fn cluster(name: &str, address: Value) -> Value {
    let endpoints = json!([{"lb_endpoints": [{"endpoint": {"address": address}}]}]);
    json!({"name": name, "load_assignment": {"cluster_name": name, "endpoints": endpoints}})
}

fn http_listener(
    name: &str,
    address: SocketAddr,
    routes: Value,
    filters: &[Value],
    mut manager: Value,
) -> Value {
    let router = extension(
        "envoy.filters.http.router",
        "filters.http.router.v3.Router",
        json!({"suppress_envoy_headers": true}),
    );
    manager["stat_prefix"] = name.into();
    manager["route_config"] =
        json!({"virtual_hosts": [{"name": name, "domains": ["*"], "routes": routes}]});
    manager["http_filters"] = [filters, &[router]].concat().into();
    let manager = extension(
        "envoy.filters.network.http_connection_manager",
        "filters.network.http_connection_manager.v3.HttpConnectionManager",
        manager,
    );
    json!({
        "name": name,
        "address": socket(address.ip(), address.port()),
        // Otherwise a second proxy on the same port would start, and take half of the calls.
        "enable_reuse_port": false,
        "filter_chains": [{"filters": [manager]}],
    })
}

impl Bootstrap<'_> {
    pub fn render(&self, draft: &Draft) -> Result<Value> {
        let mut draft = draft.clone();
        if draft.document()["envoy"]["holds_headers"].is_null() {
            draft.set(&["envoy", "holds_headers"], json!(true));
        }
        let policy = draft.compile()?;
        // Above the policy's limits, so that the filter refuses with a reason before Envoy does.
        let buffer_bytes =
            policy.limits.max_body_bytes.max(policy.limits.max_card_bytes) + (1 << 20);
        let filter = self.filter(draft.document(), policy.holds_headers);
        let mut listeners = vec![self.agent_listener(filter, buffer_bytes)];
        let mut clusters = vec![self.agent_cluster()];
        let label = |name: &str, value: &str| json!({"tag_name": name, "regex": format!(r"^wasmcustom\.a2a_defend\..*?(\.{name}\.({value}))")});
        let mut bootstrap = json!({
            "stats_config": {"stats_tags": [label("decision", "[a-z]+"), label("phase", "[a-z]+"), label("code", ".+")]},
            "overload_manager": {"resource_monitors": [extension(
                "envoy.resource_monitors.global_downstream_max_connections",
                "resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig",
                json!({"max_active_downstream_connections": MAX_CONNECTIONS}),
            )]},
        });
        if let Some(path) = &self.admin_socket {
            let pipe = json!({"pipe": {"path": path}});
            bootstrap["admin"] = json!({"address": {"pipe": {"path": path, "mode": 0o600}}});
            if let Some(address) = self.metrics_listen {
                let route = json!({"cluster": "admin", "prefix_rewrite": "/stats/prometheus"});
                let routes = json!([{"match": {"path": "/metrics"}, "route": route}]);
                listeners.push(http_listener("metrics", address, routes, &[], json!({})));
                clusters.push(cluster("admin", pipe));
            }
        }
        bootstrap["static_resources"] = json!({"listeners": listeners, "clusters": clusters});
        Ok(bootstrap)
    }

    fn filter(&self, policy: &Value, holds_headers: bool) -> Value {
        let config = json!({
            "name": "a2a-defend",
            "configuration": {"@type": "type.googleapis.com/google.protobuf.StringValue", "value": format!("{policy:#}\n")},
            "allow_on_headers_stop_iteration": holds_headers,
            "failure_policy": "FAIL_RELOAD",
            "vm_config": {"vm_id": "a2a-defend", "runtime": "envoy.wasm.runtime.v8", "code": {"local": {"filename": self.module}}},
        });
        extension("envoy.filters.http.wasm", "filters.http.wasm.v3.Wasm", json!({"config": config}))
    }

    fn agent_listener(&self, filter: Value, buffer_bytes: usize) -> Value {
        // No route timeout: a stream lasts as long as its task.
        let route = json!({"cluster": "agent", "timeout": "0s", "host_rewrite_literal": self.upstream.authority()});
        let routes = match self.upstream.mount() {
            "" => json!([{"match": {"prefix": "/"}, "route": route}]),
            mount => {
                let mut below_mount = route.clone();
                below_mount["prefix_rewrite"] = format!("{mount}/").into();
                json!([
                    {"match": {"path_separated_prefix": mount}, "route": route},
                    {"match": {"prefix": "/"}, "route": below_mount},
                ])
            }
        };
        let records = "%FILTER_STATE(wasm.a2a_defend_request:PLAIN)%%FILTER_STATE(wasm.a2a_defend_reply:PLAIN)%\n";
        let access_log = extension(
            "envoy.access_loggers.stdout",
            "access_loggers.stream.v3.StdoutAccessLog",
            json!({"log_format": {"text_format_source": {"inline_string": records}, "omit_empty_values": true}}),
        );
        let manager = json!({
            "access_log": [access_log],
            // Makes this an edge proxy, which drops a client's x-envoy-* headers.
            "use_remote_address": true,
            "server_header_transformation": "PASS_THROUGH",
            "request_headers_timeout": "30s",
            "request_timeout": "300s",
            "stream_idle_timeout": "86400s",
            // The window is also an HTTP/2 stream's buffer limit.
            "http2_protocol_options": {"initial_stream_window_size": buffer_bytes, "max_concurrent_streams": 128},
        });
        let mut listener = http_listener("a2a", self.listen, routes, &[filter], manager);
        listener["per_connection_buffer_limit_bytes"] = buffer_bytes.into();
        listener["connection_balance_config"] = json!({"exact_balance": {}});
        listener
    }

    fn agent_cluster(&self) -> Value {
        let (upstream, host) = (self.upstream, self.upstream.host());
        let mut cluster = cluster("agent", socket(host, upstream.port()));
        cluster["connect_timeout"] = "10s".into();
        // Each stream keeps a connection, and Envoy's default stops at 1,024.
        let limits = ["max_connections", "max_pending_requests", "max_requests"]
            .map(|limit| (limit, MAX_CONNECTIONS));
        cluster["circuit_breakers"] = json!({"thresholds": [Value::from_iter(limits)]});
        cluster["typed_extension_protocol_options"] = json!({
            "envoy.extensions.upstreams.http.v3.HttpProtocolOptions": typed("upstreams.http.v3.HttpProtocolOptions", json!({
                // Uvicorn and Node close idle connections after five seconds; reusing one just then fails.
                "common_http_protocol_options": {"idle_timeout": "4s"},
                "explicit_http_config": {"http_protocol_options": {}},
            })),
        });
        if upstream.is_named() {
            cluster["type"] = "LOGICAL_DNS".into();
            cluster["dns_lookup_family"] = "ALL".into();
        }
        if let Some(trusted_ca) = &self.trusted_ca {
            let san_type = if upstream.is_named() { "DNS" } else { "IP_ADDRESS" };
            let mut tls = json!({"common_tls_context": {
                "tls_params": {"tls_maximum_protocol_version": "TLSv1_3"},
                "validation_context": {
                    "trusted_ca": {"filename": trusted_ca},
                    "match_typed_subject_alt_names": [{"san_type": san_type, "matcher": {"exact": host}}],
                },
            }});
            if upstream.is_named() {
                tls["sni"] = host.into();
            }
            cluster["transport_socket"] = extension(
                "envoy.transport_sockets.tls",
                "transport_sockets.tls.v3.UpstreamTlsContext",
                tls,
            );
        }
        cluster
    }
}

const MAX_CONNECTIONS: u32 = 50_000;
