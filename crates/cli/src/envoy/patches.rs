//! Changes to the listeners that Istio writes, as an EnvoyFilter's `configPatches`.

use super::api;
use serde_json::{Value, json};

fn patch(apply_to: &str, listener: Value, operation: &str, value: Value) -> Value {
    // Istio patches a waypoint's listeners in this context too.
    let matcher = json!({"context": "SIDECAR_INBOUND", "listener": listener});
    json!({"applyTo": apply_to, "match": matcher, "patch": {"operation": operation, "value": value}})
}

/// An HTTP/1 stream can hold as much as its listener's buffer, and an HTTP/2 stream its window.
fn buffers(listener: &str, bytes: usize, ports: &[Option<u16>]) -> Vec<Value> {
    let window =
        api::manager(json!({"http2_protocol_options": {"initial_stream_window_size": bytes}}));
    let widen = |port: &Option<u16>| {
        let mut chain =
            json!({"name": listener, "filterChain": {"filter": {"name": window["name"]}}});
        if let Some(port) = *port {
            chain["portNumber"] = port.into();
        }
        patch("NETWORK_FILTER", chain, "MERGE", window.clone())
    };
    let limit = json!({"per_connection_buffer_limit_bytes": bytes});
    let whole = patch("LISTENER", json!({"name": listener}), "MERGE", limit);
    [whole].into_iter().chain(ports.iter().map(widen)).collect()
}

pub fn sidecar_buffers(bytes: usize, ports: &[u16]) -> Vec<Value> {
    let ports: Vec<_> = ports.iter().copied().map(Some).collect();
    [buffers("virtualInbound", bytes, &ports), ambient_buffers(bytes)].concat()
}

/// For the listener behind ambient mode's tunnel, in a waypoint or a sidecar.
pub fn ambient_buffers(bytes: usize) -> Vec<Value> {
    buffers("main_internal", bytes, &[None])
}

/// A port that no Service lists is served by a catch-all chain, to which Istio attaches no plugin
/// that names ports. This closes the agents' ports there.
pub fn close_passthrough(ports: &[u16]) -> Value {
    let permissions: Value = ports.iter().map(|port| json!({"destination_port": port})).collect();
    let closed = json!({"permissions": permissions, "principals": [{"any": true}]});
    let rules = json!({"action": "DENY", "policies": {"unguarded": closed}});
    let chain = json!({"filterChain": {"name": "virtualInbound-catchall-http"}});
    patch("NETWORK_FILTER", chain, "INSERT_FIRST", api::network_rbac("a2a_defend", rules))
}
