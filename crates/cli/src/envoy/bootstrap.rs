//! Envoy's bootstrap configuration, for `serve` and for `envoy/envoy.yaml`.

use super::api::{MAX_CONNECTIONS, cluster, extension, http_listener};
use super::{Egress, LedgerLink, Upstream};
use crate::draft::Draft;
use a2a_defend::policy::LEDGER_CLUSTER;
use anyhow::Result;
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::path::PathBuf;

pub(super) const GRPC_CLUSTER: &str = "agent_grpc";

pub struct Bootstrap<'a> {
    pub listen: SocketAddr,
    pub upstream: &'a Upstream,
    pub grpc_upstream: Upstream,
    /// Set for an https upstream.
    pub trusted_ca: Option<PathBuf>,
    pub module: PathBuf,
    /// Never a TCP port: the admin interface can stop Envoy, and the agent could reach it.
    pub admin_socket: Option<PathBuf>,
    /// Needs the admin socket.
    pub metrics_listen: Option<SocketAddr>,
    pub egress: Option<Egress>,
    pub ledger: Option<LedgerLink>,
}

impl Bootstrap<'_> {
    pub fn render(&self, draft: &Draft) -> Result<Value> {
        let mut draft = draft.clone();
        draft.set_default(&["envoy", "holds_headers"], json!(true));
        draft.use_ledger(self.ledger.is_some())?;
        let policy = draft.compile()?;
        let buffer_bytes = policy.limits.buffer_bytes();
        let filter = self.filter(draft.document(), policy.holds_headers);
        let mut listeners = vec![self.agent_listener(filter, buffer_bytes)];
        let mut clusters = vec![self.upstream.cluster("agent", self.trusted_ca.as_deref())];
        clusters.extend(self.ledger.iter().map(|ledger| ledger.cluster(LEDGER_CLUSTER)));
        clusters.push(self.grpc_upstream.grpc_cluster(GRPC_CLUSTER, self.trusted_ca.as_deref()));
        let mut metrics_routes = vec![metrics_route("/metrics", "admin", "/stats/prometheus")];
        if let Some(egress) = &self.egress {
            listeners.push(egress.listener(&policy)?);
            clusters.extend(egress.clusters());
            metrics_routes.push(metrics_route("/metrics/egress", Egress::VALIDATOR, "/metrics"));
        }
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
                listeners.push(http_listener(
                    "metrics",
                    address,
                    metrics_routes.into(),
                    &[],
                    json!({}),
                ));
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
        let to = |cluster, upstream: &Upstream| json!({"cluster": cluster, "timeout": "0s", "host_rewrite_literal": upstream.authority()});
        let mut route = to("agent", self.upstream);
        let mut routes = vec![
            json!({"match": {"prefix": "/", "grpc": {}}, "route": to(GRPC_CLUSTER, &self.grpc_upstream)}),
        ];
        let mount = self.upstream.mount();
        if !mount.is_empty() {
            routes.push(json!({"match": {"path_separated_prefix": mount}, "route": route}));
            route["prefix_rewrite"] = format!("{mount}/").into();
        }
        routes.push(json!({"match": {"prefix": "/"}, "route": route}));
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
            // Keeps x-forwarded-proto, or a card would send clients round a TLS terminator, in clear.
            "xff_num_trusted_hops": 1,
            "server_header_transformation": "PASS_THROUGH",
            "request_headers_timeout": "30s",
            "request_timeout": "300s",
            "stream_idle_timeout": "86400s",
            // The window is also an HTTP/2 stream's buffer limit.
            "http2_protocol_options": {"initial_stream_window_size": buffer_bytes, "max_concurrent_streams": 128},
        });
        for route in &mut routes {
            // Envoy fills it from x-forwarded-for, which a client can forge.
            route["request_headers_to_remove"] = json!(["x-envoy-external-address"]);
        }
        let mut listener = http_listener("a2a", self.listen, routes.into(), &[filter], manager);
        listener["per_connection_buffer_limit_bytes"] = buffer_bytes.into();
        listener
    }
}

fn metrics_route(path: &str, cluster: &str, target: &str) -> Value {
    json!({"match": {"path": path}, "route": {"cluster": cluster, "prefix_rewrite": target}})
}
