//! The ledger's and the egress proxy's containers, run as the manifests say.

use super::istio;
use super::{Mesh, id, policy};
use crate::support::signer::Signer;
use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::dns::Entry;
use a2a_defend_e2e::http::{self, Message};
use a2a_defend_e2e::ledger::{Chain, Ledger, batch};
use a2a_defend_e2e::manifests::Manifests;
use a2a_defend_e2e::outside::{ALLOWED, CANARY, HOOKS, Outside};
use a2a_defend_e2e::process::{Workdir, free_address};
use a2a_defend_e2e::proxy::{At, Envoy, Guarded};
use a2a_defend_e2e::tls::Authority;
use a2a_defend_e2e::{project, tokens, wait_for};
use serde_json::{Value, json};
use std::net::TcpStream;

#[test]
fn a_mesh_identity_writes_only_for_its_own_agent() {
    let mesh = Mesh::start(Manifests::print(&policy(json!({})), &["istio"]));
    let (billing, search) = (id("shop", "billing"), id("shop", "search"));
    let mut chain = Chain::default();
    let mut next =
        |agent: &'static str| batch("", &[chain.next_with(|entry| entry.agent = agent.into())]);
    let status = |writer: &str, request: &Message| {
        mesh.send(mesh.ledger_sidecar.address, &request.clone().with("x-as", writer)).status()
    };

    let first = next("shop.billing");
    for forged in ["URI=ID", "By=x;URI=ID;Subject=\"", "URI=ID,", "By=\";URI=ID;"] {
        let posing = first.clone().with("x-forwarded-client-cert", forged.replace("ID", &billing));
        assert_eq!(status(&search, &posing), 403, "{forged}");
    }
    assert_eq!(status("spiffe://example.com/ns/shop/sa/billing", &first), 401);
    assert_eq!(status("spiffe://cluster.local/shop.billing", &first), 401);
    assert!(mesh.ledger.lines().is_empty());
    assert_eq!(status(&billing, &first), 200);
    // Nor can another workload add its own records to this one's chain.
    assert_eq!(status(&search, &next("shop.search")), 403);
    assert_eq!(mesh.ledger.lines().len(), 1);
}

#[test]
fn mesh_writers_are_refused_until_the_ledger_is_told_of_its_sidecar() {
    let ledger = Ledger::sqlite();
    let secret = json!({"name": "a", "secret": "0123456789abcdef", "agents": ["*"]});
    let mesh = json!({"name": "mesh", "identity": "spiffe://cluster.local/*", "own_agent": true});
    ledger.dir.write("writers.json", json!([secret, mesh]).to_string());
    let output = ledger.run(&["serve", "--writers", "writers.json"]);
    assert!(output.status == 2 && output.stderr.contains("--behind-sidecar"), "{output:?}");
}

#[test]
fn the_egress_pod_delivers_to_permitted_addresses_only() {
    let narrowed = json!({"webhooks": {"allow_hosts": [HOOKS]}});
    run_egress_pod(json!({"webhooks": narrowed["webhooks"]}), &["istio", "--without", "ledger"]);
    // A gateway has one agent, whose override applies.
    run_egress_pod(
        json!({"agent": "billing", "agents": {"billing": narrowed}}),
        &["envoy-gateway"],
    );
}

fn run_egress_pod(changes: Value, args: &[&str]) {
    let (outside, dir) = (Outside::start(), Workdir::default());
    let written = std::fs::read_to_string(outside.policy(changes)).unwrap();
    let manifests = Manifests::print(&written.parse().unwrap(), args);
    let [proxy, validator, status] = [(); 3].map(|()| free_address());
    let [proxy_port, validator_port, status_port] =
        [proxy, validator, status].map(|a| a.port().to_string());
    let ports = [("15080", &proxy_port), ("9191", &validator_port), ("9192", &status_port)]
        .map(|(old, new)| (format!(":{old}"), format!(":{new}")));
    let ca = outside.ca();
    let mut changes = vec![
        ("\"address\":\"0.0.0.0\"", "\"address\":\"127.0.0.1\""),
        ("/etc/ssl/certs/ca-certificates.crt", &ca),
    ];
    changes.extend(ports.iter().map(|(old, new)| (&**old, &**new)));
    let pod = manifests.named("Deployment", "a2a-defend-egress");
    let [mut envoy, _validator] =
        [0, 1].map(|container| manifests.run(pod, container, &dir, &changes));
    envoy.wait_until(|_| TcpStream::connect(status).ok());
    envoy.wait_until(|_| {
        (http::send(status, &Message::get("/healthz")).status() == 200).then_some(())
    });

    let deliver = |host, address| {
        outside.dns.set(host, Entry::fixed(&[address], 0));
        let target = outside.target(host);
        http::send(
            proxy,
            &Message::post(&format!("https://{target}/hook"), "{}").with("host", target),
        )
    };
    assert_eq!(deliver(HOOKS, CANARY).reason(), Some("webhook.private_address"));
    assert_eq!(deliver("other.example.com", ALLOWED).reason(), Some("webhook.host_not_listed"));
    assert_eq!((deliver(HOOKS, ALLOWED).status(), outside.canary_connections()), (200, 0));
    assert_eq!(outside.receiver.received().len(), 1);
    let metrics = http::send(status, &Message::get("/metrics")).text();
    assert!(metrics.contains(r#"decision="deny",code="webhook.private_address"} 1"#), "{metrics}");
}

/// As `wasmConfig` and `buildJWTAuthn` in envoyproxy/gateway (d32f282) configure it.
#[test]
fn envoy_gateway_guards_a_route_and_ships_by_certificate() {
    const IDP: &str = "https://idp.example.com";
    let (signer, authority, ledger) = (Signer::es256(), Authority::generate(), Ledger::sqlite());
    let writer = "spiffe://example.com/gateway";
    let callers = json!({"envoy_jwt": [{"issuer": IDP, "metadata_key": "provider"}]});
    let args = ["envoy-gateway", "--writer-identity", writer];
    let manifests = Manifests::print(&tokens::policy(json!({"callers": callers})), &args);
    let host = "a2a-defend-ledger.a2a-defend.svc.cluster.local";
    let client = Workdir::default();
    for (dir, name) in [(&ledger.dir, host), (&client, writer)] {
        let identity = authority.issue(name);
        dir.write("tls.crt", identity.certificate.pem());
        dir.write("tls.key", identity.key.serialize_pem());
        dir.write("ca.crt", authority.pem());
    }
    std::fs::remove_file(ledger.dir.path("writers.json")).unwrap();
    let pod = manifests.named("StatefulSet", "a2a-defend-ledger");
    let mut server =
        manifests.run(pod, 0, &ledger.dir, &[("0.0.0.0:9292", &ledger.address.to_string())]);
    server.announced("listening on https://");

    let spec = |kind| manifests.all(kind).next().unwrap()["spec"].clone();
    let patched = spec("EnvoyPatchPolicy")["jsonPatches"][0]["operation"]["value"].to_string();
    let mut to_ledger: Value =
        patched.replace("/etc/a2a-defend-tls", &client.path("")).parse().unwrap();
    to_ledger["load_assignment"]["endpoints"][0]["lb_endpoints"][0]["endpoint"]["address"] =
        istio::socket(ledger.address);
    let policy = spec("EnvoyExtensionPolicy")["wasm"][0]["config"].to_string();
    let code = json!({"local": {"filename": project("dist/a2a-defend.wasm")}});
    let config = json!({"config": {
        "configuration": {"@type": "type.googleapis.com/google.protobuf.StringValue", "value": policy},
        "vm_config": {"vm_id": "envoyextensionpolicy/default/a/wasm/0", "runtime": "envoy.wasm.runtime.v8", "code": code},
    }});
    let filters = [
        istio::jwt_authn(IDP, signer.jwk(), "provider"),
        istio::extension("wasm", "filters.http.wasm.v3.Wasm", config),
    ];
    let limit = spec("ClientTrafficPolicy")["connection"]["bufferLimit"].clone();
    let kib: usize = limit.as_str().unwrap().strip_suffix("Ki").unwrap().parse().unwrap();
    let listener = json!({
        "name": "gateway",
        "address": istio::socket(free_address()),
        "per_connection_buffer_limit_bytes": kib << 10,
        "filter_chains": [{"filters": [istio::manager(istio::to("agent"), &filters)]}],
    });
    let agent = MockAgent::start();
    let clusters = [istio::cluster("agent", istio::socket(agent.address())), to_ledger];
    let bootstrap = json!({"static_resources": {"listeners": [listener], "clusters": clusters}});
    let guarded = Guarded { envoy: Envoy::start(bootstrap, 2), agent, holds_headers: false };

    let call = Wire::Rpc1
        .send(&"word ".repeat(400_000))
        .with("x-a2a-capability", tokens::token(json!({})));
    let jwt = signer.jwt(&json!({"iss": IDP, "sub": "alice", "exp": tokens::now() + 600}));
    guarded.refuses(
        &Wire::Rpc1.send("hi"),
        "auth.missing_credentials",
        At::Headers,
        &call.bearer(&jwt),
    );
    let trace = || {
        ledger.dir.stdout(&[
            "ledger",
            "trace",
            "--state-dir",
            "state",
            "--principal",
            "alice",
            "--json",
        ])
    };
    wait_for(|| trace().contains(IDP).then_some(())).expect("the record reaches the ledger");
}
