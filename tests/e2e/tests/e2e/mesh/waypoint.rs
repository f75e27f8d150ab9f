//! An ambient waypoint: mTLS ends on one listener, and the module runs on an internal one.

use super::istio::{self, Discovery, extension};
use super::{Mesh, id, mtls_server, policy};
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::manifests::Manifests;
use a2a_defend_e2e::process::free_address;
use a2a_defend_e2e::proxy::At;
use serde_json::{Value, json};

/// `buildConnectTerminateListener`, which hands the peer on in filter state.
fn connect_terminate(mesh: &Mesh) -> (Value, Value) {
    let peer = json!({"on_request_headers": [{
        "object_key": "io.istio.peer_principal",
        "factory_key": "envoy.string",
        "format_string": {"text_format_source": {"inline_string": "%DOWNSTREAM_PEER_URI_SAN%"}},
        "shared_with_upstream": "ONCE",
    }]});
    let tunnel = json!({"cluster": "main_internal", "upgrade_configs": [{"upgrade_type": "CONNECT", "connect_config": {}}]});
    let manager = istio::manager(
        json!({"match": {"connect_matcher": {}}, "route": tunnel}),
        &[extension("connect_authority", "filters.http.set_filter_state.v3.Config", peer)],
    );
    let chain = json!({"transport_socket": mtls_server(&mesh.authority), "filters": [manager]});
    let address = json!({"envoy_internal_address": {"server_listener_name": "main_internal"}});
    let mut cluster = istio::cluster("main_internal", address);
    let raw = extension("raw", "transport_sockets.raw_buffer.v3.RawBuffer", json!({}));
    cluster["transport_socket"] = extension(
        "internal",
        "transport_sockets.internal_upstream.v3.InternalUpstreamTransport",
        json!({"transport_socket": raw}),
    );
    let address = istio::socket(free_address());
    (json!({"name": "connect_terminate", "address": address, "filter_chains": [chain]}), cluster)
}

#[test]
fn a_waypoint_guards_a_service_under_its_own_name() {
    let args = ["istio", "--service", "shop/billing", "--service", "shop/search"];
    let overrides = json!({"agents": {"shop.search": {"mode": "permissive"}}});
    let (mesh, discovery) =
        (Mesh::start(Manifests::print(&policy(overrides), &args)), Discovery::default());
    let resource = mesh.manifests.named("WasmPlugin", "a2a-defend-billing");
    assert_eq!(
        resource["spec"]["targetRefs"],
        json!([{"group": "", "kind": "Service", "name": "billing"}])
    );
    // `buildWaypointHTTPFilters` asks with port 0.
    assert!(istio::is_attached(resource, "SERVER", 0));
    let manager = istio::manager(istio::to("agent"), &[discovery.filter(resource)]);
    let mut main = json!({
        "name": "main_internal",
        "traffic_direction": "INBOUND",
        "internal_listener": {},
        "filter_chains": [{"filters": [manager]}],
    });
    assert_eq!(istio::patch(&mut main, &mesh.manifests), 2);
    let (terminate, internal) = connect_terminate(&mesh);
    let guarded = mesh.proxy("waypoint", &[terminate, main], &[internal]);
    let send = |request: &Message| {
        let mut tunnel = mesh.connect(guarded.envoy.address, request);
        tunnel.write(b"CONNECT billing:8080 HTTP/1.1\r\nhost: billing:8080\r\n\r\n");
        assert_eq!(tunnel.read_head().unwrap().status(), 200);
        tunnel.exchange(request)
    };

    let hello = Wire::Rpc1.send("hi");
    assert_eq!(
        guarded.passes_by(&hello, send).header("x-a2a-caller"),
        Some(&*id("shop", "planner"))
    );
    guarded.passes_by(&Wire::Rest1.send(&"word ".repeat(400_000)), send);
    let stranger = hello.clone().with("x-as", id("shop", "stranger"));
    guarded.refuses_by(&stranger, "token.missing", At::Headers, &hello, send);
    let records = mesh.records(|records| records.iter().any(|record| record["decision"] == "deny"));
    assert!(records.iter().all(|record| record["agent"] == "shop.billing"));
}
