//! Pods with a sidecar, under the one resource in the root namespace.

use super::istio::{self, Discovery};
use super::{Mesh, id, mtls_server, policy};
use crate::cards::{assert_withheld, card, signed};
use crate::support::signer::Signer;
use a2a_defend_e2e::calls::{CARD_PATH, Wire};
use a2a_defend_e2e::http::{self, Message};
use a2a_defend_e2e::manifests::Manifests;
use a2a_defend_e2e::process::free_address;
use a2a_defend_e2e::proxy::{At, Guarded};
use a2a_defend_e2e::tokens::{self, key, now};
use a2a_defend_e2e::wait_for;
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

const IDP: &str = "https://idp.example.com";

/// The ports of a pod. Only the first two are named to `manifests`.
#[derive(Clone, Copy)]
struct Ports {
    a2a: SocketAddr,
    in_no_service: SocketAddr,
    other: SocketAddr,
    outbound: SocketAddr,
}

impl Ports {
    fn free() -> Self {
        let [a2a, in_no_service, other, outbound] = [(); 4].map(|()| free_address());
        Self { a2a, in_no_service, other, outbound }
    }

    fn manifests(self, policy: &Value, api: &str) -> Manifests {
        let ports = format!("{},{}", self.a2a.port(), self.in_no_service.port());
        Manifests::print(policy, &["istio", "--api", api, "--port", &ports])
    }
}

fn plugin(manifests: &Manifests) -> &Value {
    let plugins: Vec<_> =
        manifests.all("WasmPlugin").chain(manifests.all("TrafficExtension")).collect();
    assert_eq!((plugins.len(), &plugins[0]["metadata"]["namespace"]), (1, &json!("istio-system")));
    plugins[0]
}

fn sidecar(
    mesh: &Mesh,
    discovery: &Discovery,
    account: &str,
    ports: Ports,
    before: &[Value],
) -> Guarded {
    let resource = plugin(&mesh.manifests);
    let module = discovery.filter(resource);
    let manager = |mode, port| {
        let module = istio::is_attached(resource, mode, port).then(|| module.clone());
        istio::manager(
            istio::to("agent"),
            &before.iter().cloned().chain(module).collect::<Vec<_>>(),
        )
    };
    let tls = mtls_server(&mesh.authority);
    let by_port = |address: SocketAddr| {
        json!({
            "filter_chain_match": {"destination_port": address.port()},
            "transport_socket": tls,
            "filters": [manager("SERVER", address.port())],
        })
    };
    let catch_all = json!({"name": "virtualInbound-catchall-http", "transport_socket": tls, "filters": [manager("SERVER", 0)]});
    let further =
        [ports.in_no_service, ports.other].map(|at| json!({"address": istio::socket(at)}));
    let mut inbound = json!({
        "name": "virtualInbound",
        "traffic_direction": "INBOUND",
        "address": istio::socket(ports.a2a),
        "additional_addresses": further,
        "filter_chains": [by_port(ports.a2a), by_port(ports.other), catch_all],
    });
    assert_eq!(istio::patch(&mut inbound, &mesh.manifests), 3);
    // The same mock stands in for the pod's own destinations.
    let outbound = json!({
        "name": "outbound",
        "traffic_direction": "OUTBOUND",
        "address": istio::socket(ports.outbound),
        "filter_chains": [{"filters": [manager("CLIENT", 80)]}],
    });
    mesh.proxy(account, &[inbound, outbound], &[])
}

#[test]
fn each_workload_is_its_own_agent_and_mesh_callers_need_no_token() {
    let (signer, ports, discovery) = (Signer::es256(), Ports::free(), Discovery::default());
    let issuer =
        json!({"name": "ops", "keys": [key(1).public_key().to_jwk()], "subjects_of": [IDP]});
    let mut policy = policy(json!({
        "callers": {"envoy_jwt": [{"issuer": IDP}]},
        "tokens": {"issuers": [issuer]},
        "agents": {"shop.search": {"mode": "permissive"}},
    }));
    policy["grants"][0]["callers"] = json!([id("shop", "planner"), id("istio-system", "*")]);
    let mesh = Mesh::start(ports.manifests(&policy, "wasm-plugin"));
    let jwt_authn = [istio::jwt_authn(IDP, signer.jwk(), "payload")];
    let billing = sidecar(&mesh, &discovery, "billing", ports, &jwt_authn);
    let send = |request: &Message| mesh.send(ports.a2a, request);

    let hello = Wire::Rpc1.send("hi");
    assert_eq!(
        billing.passes_by(&hello, send).header("x-a2a-caller"),
        Some(&*id("shop", "planner"))
    );
    // Over Envoy's default buffer, which the EnvoyFilter raises.
    billing.passes_by(&Wire::Rest1.send(&"word ".repeat(400_000)), send);

    let from = |namespace, account| hello.clone().with("x-as", id(namespace, account));
    let user = |subject: &str| {
        let jwt = signer.jwt(&json!({"iss": IDP, "sub": subject, "exp": now() + 600}));
        from("istio-system", "gateway").bearer(&jwt)
    };
    let for_agent = |name: &str| {
        let token = tokens::token(json!({"resource": format!("a2a://{name}/*")}));
        user("alice").with("x-a2a-capability", token)
    };
    assert_eq!(
        billing.passes_by(&for_agent("shop.billing"), send).header("x-a2a-caller"),
        Some("alice")
    );
    for (request, code, at) in [
        (from("shop", "stranger"), "token.missing", At::Headers),
        (from("istio-system", "gateway"), "auth.missing_credentials", At::Headers),
        (user(&id("shop", "planner")), "token.missing", At::Headers),
        (for_agent("shop.search"), "token.resource_denied", At::Headers),
        (Message::request("POST", "/tasks/t1:cancel"), "token.action_denied", At::Headers),
        (Wire::Rpc1.send_webhook("https://hooks.example.com/"), "token.action_denied", At::Body),
    ] {
        billing.refuses_by(&request, code, at, &hello, send);
    }

    let unguarded =
        |address, request: &Message| billing.passes_by(request, |r| mesh.send(address, r));
    unguarded(ports.other, &Message::get("/anything").with("x-as", id("shop", "stranger")));
    billing.passes_by(&Message::get("/anything"), |request| http::send(ports.outbound, request));
    let (label, request) = billing.label(&hello);
    let mut closed = mesh.connect(ports.in_no_service, &request).into_inner();
    let _ = std::io::Write::write_all(&mut closed, &request.encode());
    assert_eq!(std::io::Read::read(&mut closed, &mut [0]).unwrap_or(0), 0);
    assert!(billing.agent.find(&label).is_none());
    mesh.records(|records| records.iter().any(|record| record["agent"] == "shop.billing"));
    drop(billing);

    let search = sidecar(&mesh, &discovery, "search", ports, &jwt_authn);
    search.passes_by(&from("shop", "stranger"), send);
    mesh.records(|records| {
        records
            .iter()
            .any(|r| r["agent"] == "shop.search" && r["codes"] == json!(["token.missing"]))
    });
}

#[test]
fn a_policy_update_under_load_fails_no_request_and_keeps_one_chain_for_both_directions() {
    let (provider, ports, discovery) = (Signer::es256(), Ports::free(), Discovery::default());
    let version = |newcomer: &str| {
        let remote = json!([{"host": "agent.example.com", "keys": [provider.jwk()]}]);
        let mut policy = policy(json!({"cards": {"remote": remote}}));
        policy["grants"][0]["callers"] = json!([id("shop", "planner"), id("shop", newcomer)]);
        ports.manifests(&policy, "traffic-extension")
    };
    let mesh = Mesh::start(version("v1"));
    let guarded = sidecar(&mesh, &discovery, "billing", ports, &[]);
    let hello = http::addressed(ports.a2a, &Wire::Rpc1.send("hi"));
    let (calls, is_done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let call_as = |account: &str| {
        calls.fetch_add(1, SeqCst);
        mesh.send(ports.a2a, &hello.clone().with("x-as", id("shop", account)))
    };

    std::thread::scope(|scope| {
        let load = || {
            let mut connection = mesh.connect(ports.a2a, &hello);
            for _ in (0..8000).take_while(|_| !is_done.load(SeqCst)) {
                let reply = connection.exchange(&hello);
                assert_eq!((reply.status(), reply.reason()), (200, None), "{}", reply.text());
                calls.fetch_add(1, SeqCst);
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            assert!(is_done.load(SeqCst), "the load ended before the updates");
        };
        (0..4).for_each(|_| drop(scope.spawn(load)));
        for (number, is_local) in [(2, false), (3, false), (4, true)] {
            let (old, new) = (format!("v{}", number - 1), format!("v{number}"));
            assert_eq!(call_as(&new).reason(), Some("token.missing"));
            discovery.publish(plugin(&version(&new)), number, is_local);
            wait_for(|| (call_as(&new).status() == 200).then_some(())).expect("the update applies");
            wait_for(|| call_as(&old).reason().map(drop)).expect("the old grant ends");
            // The new version takes the shipping over.
            let so_far = calls.load(SeqCst);
            mesh.records(|records| records.len() > so_far);
        }
        is_done.store(true, SeqCst);
    });

    let fetch_card = |signer| {
        guarded.agent.reply_with(Message::reply(200).json(signed(card(), signer, json!({}))));
        http::send(ports.outbound, &Message::get(CARD_PATH).with("host", "agent.example.com"))
    };
    assert_eq!(fetch_card(&provider).value()["name"], "Echo");
    assert_withheld(&guarded, &fetch_card(&Signer::es256()), "card.bad_signature");
    guarded.passes_by(&Message::get("/anything"), |request| http::send(ports.outbound, request));

    let records =
        mesh.records(|all| all.iter().any(|r| r["codes"] == json!(["card.bad_signature"])));
    let requests = records.iter().filter(|record| record["direction"] == "request").count();
    assert_eq!(requests, calls.load(SeqCst));
    let epoch = records[0]["id"].as_str().unwrap().trim_end_matches('1');
    for (index, record) in records.iter().enumerate() {
        assert_eq!(record["id"], format!("{epoch}{}", index + 1), "{record}");
    }
    mesh.ledger.stdout(&["verify", "--state-dir", "state"]);
}
