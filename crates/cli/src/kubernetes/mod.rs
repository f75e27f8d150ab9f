//! Kubernetes resources that put the module into Istio or Envoy Gateway, with our services.

mod egress;
pub mod gateway;
pub mod istio;
mod ledger;
mod network;
mod options;
mod sidecars;
mod waypoints;
mod workload;

use crate::draft::Draft;
use a2a_defend::policy::Fleet;
use serde_json::{Value, json};

/// The label that puts a pod under protection.
const AGENT_LABEL: (&str, &str) = ("a2a-defend", "enabled");

/// The name of every resource that is the only one of its kind.
const NAME: &str = "a2a-defend";

const GATEWAY_API: &str = "gateway.networking.k8s.io";

fn agent_labels() -> Value {
    Value::from_iter([AGENT_LABEL])
}

fn resource(api_version: &str, kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    let labels = json!({"app.kubernetes.io/part-of": NAME});
    let mut resource = json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
    });
    if !spec.is_null() {
        resource["spec"] = spec;
    }
    resource
}

fn gateway_api_target(kind: &str, name: &str) -> Value {
    json!({"group": GATEWAY_API, "kind": kind, "name": name})
}

/// The most that any agent's proxy has to hold.
fn buffer_bytes(fleet: &Fleet) -> usize {
    fleet.variants.iter().map(|policy| policy.limits.buffer_bytes()).max().unwrap_or_default()
}

/// The policy as a resource carries it. `kubectl apply` drops nulls, and some of them mean something.
fn plugin_config(draft: &Draft) -> Value {
    let mut document = draft.document().clone();
    a2a_defend::policy::fill_blanks(&mut document);
    document
}

fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}
