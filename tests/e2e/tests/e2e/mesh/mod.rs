//! What the manifests do to real Envoy, configured as Istio and Envoy Gateway would configure it.

mod commands;
mod istio;
mod services;
mod sidecar;
mod waypoint;

use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::http::{Connection, Message, configured};
use a2a_defend_e2e::ledger::Ledger;
use a2a_defend_e2e::manifests::Manifests;
use a2a_defend_e2e::process::{Process, free_address};
use a2a_defend_e2e::proxy::{Envoy, Guarded};
use a2a_defend_e2e::tls::Authority;
use a2a_defend_e2e::wait_for;
use serde_json::{Value, json};
use std::net::{SocketAddr, TcpStream};

const LEDGER_CLUSTER: &str = "outbound|9292||a2a-defend-ledger.a2a-defend.svc.cluster.local";

fn id(namespace: &str, account: &str) -> String {
    format!("spiffe://cluster.local/ns/{namespace}/sa/{account}")
}

/// A policy under which `shop/planner` may send to the agents of `shop`, with `changes`.
fn policy(changes: Value) -> Value {
    let grant =
        json!({"callers": [id("shop", "planner")], "agents": ["shop.*"], "actions": ["a2a.send"]});
    let base =
        json!({"callers": {"mtls": {"trust_domains": ["cluster.local"]}}, "grants": [grant]});
    a2a_defend_e2e::tokens::merged(base, changes)
}

/// A certificate authority, and the ledger's pod: its container as the manifests run it, and a sidecar.
struct Mesh {
    authority: Authority,
    manifests: Manifests,
    ledger: Ledger,
    ledger_sidecar: Envoy,
    _ledger_process: Process,
}

impl Mesh {
    fn start(manifests: Manifests) -> Self {
        let (authority, mut ledger) = (Authority::generate(), Ledger::sqlite());
        std::fs::remove_file(ledger.dir.path("writers.json")).unwrap();
        ledger.database = ledger.dir.path("state/ledger.db");
        let pod = manifests.named("StatefulSet", "a2a-defend-ledger");
        let listen = ledger.address.to_string();
        let changes = [("0.0.0.0:9292", &*listen)];
        let mut process = manifests.run(pod, 0, &ledger.dir, &changes);
        process.announced("listening on http://");
        // With the mesh's default of appending to a client's header, which is the harder case.
        let chain = json!({
            "transport_socket": mtls_server(&authority),
            "filters": [istio::manager(istio::to("ledger"), &[])],
        });
        let listener = json!({"name": "in", "address": istio::socket(free_address()), "filter_chains": [chain]});
        let cluster = istio::cluster("ledger", istio::socket(ledger.address));
        let sidecar = istio::bootstrap("a2a-defend", "a2a-defend-ledger", &[listener], &[cluster]);
        let ledger_sidecar = Envoy::start(sidecar, 1);
        Self { authority, manifests, ledger, ledger_sidecar, _ledger_process: process }
    }

    /// A proxy of `shop`, with the clusters `agent` and the ledger's besides those given.
    fn proxy(&self, account: &str, listeners: &[Value], clusters: &[Value]) -> Guarded {
        let agent = MockAgent::start();
        let mut ledger = istio::cluster(LEDGER_CLUSTER, istio::socket(self.ledger_sidecar.address));
        ledger["transport_socket"] = istio::mtls("Upstream", &self.authority, &id("shop", account));
        let own = [istio::cluster("agent", istio::socket(agent.address())), ledger];
        let bootstrap = istio::bootstrap("shop", account, listeners, &[&own, clusters].concat());
        Guarded { envoy: Envoy::start(bootstrap, 2), agent, holds_headers: false }
    }

    /// Sends by mTLS as the identity in the request's `x-as`, or else as `shop/planner`.
    fn send(&self, address: SocketAddr, request: &Message) -> Message {
        self.connect(address, request).exchange(request)
    }

    fn connect(
        &self,
        address: SocketAddr,
        request: &Message,
    ) -> Connection<impl std::io::Read + std::io::Write + use<>> {
        let caller = request.header("x-as").map_or_else(|| id("shop", "planner"), str::to_owned);
        let stream = configured(TcpStream::connect(address).unwrap());
        self.authority.connect(stream, "localhost", Some(&self.authority.issue(&caller)))
    }

    /// The ledger's records, once there are `enough`.
    fn records(&self, enough: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        wait_for(|| {
            let records: Vec<Value> =
                self.ledger.lines().iter().map(|line| line.parse().unwrap()).collect();
            enough(&records).then_some(records)
        })
        .expect("the records reach the ledger")
    }
}

/// The tests' client checks a name, which a SPIFFE certificate does not have.
fn mtls_server(authority: &Authority) -> Value {
    istio::mtls("Downstream", authority, "localhost")
}
