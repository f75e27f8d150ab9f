//! Istio's sidecar mode: resources in the root namespace reach every pod with the label.

use super::egress::EGRESS;
use super::istio::{Args, envoy_filter};
use super::options::{Options, Part};
use super::{NAME, agent_labels, buffer_bytes, resource};
use crate::draft::Draft;
use crate::envoy::patches;
use anyhow::Result;
use serde_json::{Value, json};

pub fn resources(args: &Args, draft: &Draft) -> Result<Vec<Value>> {
    let (root, ports) = (&args.root_namespace, &args.options.ports);
    let mut draft = draft.clone();
    // Even without a CLIENT match: a resource that loses its match must not refuse the pod's own calls.
    draft.set(&["direction"], "both".into());
    let fleet = draft.fleet()?;
    let numbers: Value = ports.iter().map(|port| json!({"number": port})).collect();
    let mut traffic = vec![json!({"mode": "SERVER", "ports": numbers})];
    if fleet.variants.iter().any(|policy| !policy.cards.remote.is_empty()) {
        traffic.push(json!({"mode": "CLIENT"}));
    }
    let attachment = json!({"selector": {"matchLabels": agent_labels()}, "match": traffic});
    let mut resources = vec![args.extension(root, NAME, attachment, &draft)];

    let mut changes = patches::sidecar_buffers(buffer_bytes(&fleet), ports);
    if args.options.has(Part::Confinement) {
        changes.push(patches::close_passthrough(ports));
        // The module sees only what the sidecar reads as HTTP. Istio applies a DENY rule to other
        // traffic without its HTTP conditions, and no request has this method.
        let not_http = json!({"to": [{"operation": {"methods": ["A2A-DEFEND-NOT-HTTP"]}}]});
        resources.push(args.deny(root, not_http));
    }
    let spec = json!({"workloadSelector": {"labels": agent_labels()}, "configPatches": changes});
    resources.push(envoy_filter(root, NAME, spec));
    Ok(resources)
}

/// Sends whatever the mesh does not know to the egress proxy, for agents that ignore `HTTPS_PROXY`.
pub fn route_egress(options: &Options, namespace: &str) -> Value {
    let proxy = json!({"host": options.host(EGRESS.name), "port": {"number": EGRESS.port}});
    let spec = json!({
        "workloadSelector": {"labels": agent_labels()},
        "egress": [{"hosts": ["*/*"]}],
        "outboundTrafficPolicy": {"mode": "ALLOW_ANY", "egressProxy": proxy},
    });
    resource("networking.istio.io/v1", "Sidecar", namespace, NAME, spec)
}
