//! NetworkPolicies. They hold even for an agent that gets round its sidecar.

use super::egress::{EGRESS, STATUS_PORT};
use super::ledger::LEDGER;
use super::options::{Options, Part};
use super::workload::Service;
use super::{agent_labels, resource};
use serde_json::{Value, json};

/// Ambient mode carries every connection over this port.
const HBONE: u16 = 15_008;

/// A sidecar's metrics.
const SIDECAR_STATUS: [u16; 2] = [15_020, 15_090];

/// Pods with these labels, in one namespace or in any.
pub fn pods(namespace: Option<&str>, labels: Value) -> Value {
    let namespaces = namespace
        .map_or(json!({}), |name| json!({"matchLabels": {"kubernetes.io/metadata.name": name}}));
    json!({"namespaceSelector": namespaces, "podSelector": {"matchLabels": labels}})
}

fn tcp(ports: impl IntoIterator<Item = u16>) -> Value {
    ports.into_iter().map(|port| json!({"protocol": "TCP", "port": port})).collect()
}

pub fn to(peer: Value, ports: impl IntoIterator<Item = u16>) -> Value {
    json!({"to": [peer], "ports": tcp(ports)})
}

/// `direction` is `Ingress` or `Egress`.
fn policy(namespace: &str, name: &str, labels: Value, direction: &str, rules: Value) -> Value {
    let mut spec = json!({"podSelector": {"matchLabels": labels}, "policyTypes": [direction]});
    spec[direction.to_lowercase()] = rules;
    resource("networking.k8s.io/v1", "NetworkPolicy", namespace, name, spec)
}

pub fn own_pods(options: &Options, service: &Service) -> Value {
    pods(Some(&options.services_namespace), service.labels())
}

/// Leaves the agents of a namespace DNS, the egress proxy and the rules in `also`.
pub fn confine_agents(options: &Options, namespace: &str, also: &[Value]) -> Value {
    let dns = json!({
        "to": [pods(Some("kube-system"), json!({"k8s-app": "kube-dns"}))],
        "ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}],
    });
    let proxy = to(own_pods(options, &EGRESS), [EGRESS.port, HBONE]);
    let rules = [&[dns, proxy], also].concat();
    policy(namespace, "a2a-defend-egress-only", agent_labels(), "Egress", rules.into())
}

/// What an agent in a mesh needs besides: istiod, the ledger, and other guarded agents.
pub fn mesh_destinations(options: &Options, root: &str, waypoints: &[Value]) -> Vec<Value> {
    let istiod = to(pods(Some(root), json!({"app": "istiod"})), [15_012]);
    let agents = options.ports.iter().copied().chain((!waypoints.is_empty()).then_some(HBONE));
    let mut rules = vec![istiod, to(pods(None, agent_labels()), agents)];
    rules.extend(waypoints.iter().map(|waypoint| to(waypoint.clone(), [HBONE])));
    rules.extend(options.has(Part::Ledger).then(|| to(own_pods(options, &LEDGER), [LEDGER.port])));
    rules
}

/// Opens a service's port to `clients` alone, and its metrics to the cluster.
pub fn admit_only(options: &Options, service: &Service, clients: &[Value]) -> Value {
    let status = [STATUS_PORT].into_iter().chain(SIDECAR_STATUS);
    let rules = json!([
        {"from": clients, "ports": tcp([service.port, HBONE])},
        {"from": [{"namespaceSelector": {}}], "ports": tcp(status)},
    ]);
    policy(&options.services_namespace, service.name, service.labels(), "Ingress", rules)
}

/// Opens the agents' A2A ports to `gateway` alone. Their other ports stay open.
pub fn behind_gateway(options: &Options, namespace: &str, gateway: Value) -> Value {
    let mut bounds: Vec<u32> = options.ports.iter().map(|&port| port.into()).collect();
    bounds.extend([0, 1 << 16]);
    bounds.sort_unstable();
    let between = bounds.array_windows().filter(|[low, high]| high - low > 1);
    let others: Value = between
        .map(|[low, high]| json!({"protocol": "TCP", "port": low + 1, "endPort": high - 1}))
        .chain([json!({"protocol": "UDP"}), json!({"protocol": "SCTP"})])
        .collect();
    let rules = json!([{"from": [gateway], "ports": tcp(options.ports.iter().copied())}, {"ports": others}]);
    policy(namespace, "a2a-defend-gateway-only", agent_labels(), "Ingress", rules)
}
