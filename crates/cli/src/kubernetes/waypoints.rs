//! Istio's ambient mode. A waypoint ignores selectors and serves many Services under an identity
//! of its own, so each Service gets a resource that names its agent.

use super::istio::{Args, envoy_filter};
use super::ledger::LEDGER;
use super::options::{Part, dns_label};
use super::{NAME, buffer_bytes, gateway_api_target, network};
use crate::draft::Draft;
use crate::envoy::patches;
use anyhow::Result;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::str::FromStr;

/// A Service, and the waypoint in its namespace that it uses.
#[derive(Clone)]
pub struct Target {
    pub namespace: String,
    service: String,
    waypoint: String,
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (service, waypoint) = text.split_once('@').unwrap_or((text, "waypoint"));
        let (namespace, service) = service.split_once('/').ok_or("expected NAMESPACE/NAME")?;
        Ok(Self {
            namespace: dns_label(namespace)?,
            service: dns_label(service)?,
            waypoint: dns_label(waypoint)?,
        })
    }
}

impl Target {
    fn agent(&self) -> String {
        format!("{}.{}", self.namespace, self.service)
    }
}

/// The agents behind each waypoint, by its namespace and name.
fn by_waypoint(targets: &[Target]) -> BTreeMap<(&str, &str), Vec<String>> {
    let mut waypoints = BTreeMap::<_, Vec<_>>::new();
    for target in targets {
        waypoints.entry((&*target.namespace, &*target.waypoint)).or_default().push(target.agent());
    }
    waypoints
}

/// Istio gives a waypoint a service account of the same name.
fn principal(args: &Args, (namespace, waypoint): (&str, &str)) -> String {
    format!("{}/ns/{namespace}/sa/{waypoint}", args.trust_domain)
}

pub fn pods(targets: &[Target]) -> Vec<Value> {
    let pods = |(namespace, name)| {
        network::pods(Some(namespace), json!({"gateway.networking.k8s.io/gateway-name": name}))
    };
    by_waypoint(targets).into_keys().map(pods).collect()
}

/// A waypoint writes to the ledger for the Services that it guards.
pub fn writers(args: &Args, targets: &[Target]) -> Vec<Value> {
    let writer = |(waypoint, agents)| {
        let identity = format!("spiffe://{}", principal(args, waypoint));
        json!({"name": identity, "identity": identity, "agents": agents})
    };
    by_waypoint(targets).into_iter().map(writer).collect()
}

pub fn resources(args: &Args, targets: &[Target], draft: &Draft) -> Result<Vec<Value>> {
    let (options, mut resources) = (&args.options, Vec::new());
    for target in targets {
        let mut draft = draft.clone();
        draft.set(&["agent_from"], Value::Null);
        draft.set(&["agent"], target.agent().into());
        // No match on ports: at a waypoint Istio would then attach the module nowhere.
        let attachment =
            json!({"targetRefs": [{"group": "", "kind": "Service", "name": target.service}]});
        let name = format!("{NAME}-{}", target.service);
        resources.push(args.extension(&target.namespace, &name, attachment, &draft));
    }
    let changes = patches::ambient_buffers(buffer_bytes(&draft.fleet()?));
    let mut principals = BTreeMap::<_, Vec<_>>::new();
    for waypoint @ (namespace, name) in by_waypoint(targets).into_keys() {
        let spec =
            json!({"targetRefs": [gateway_api_target("Gateway", name)], "configPatches": changes});
        let mut filter = envoy_filter(namespace, &format!("{NAME}-{name}"), spec);
        if options.has(Part::Ledger) {
            // A waypoint gets a cluster only for a service that something refers to.
            let ledger = format!("{}/{}", options.services_namespace, options.host(LEDGER.name));
            filter["metadata"]["annotations"] =
                json!({"envoyfilter.istio.io/referenced-services": ledger});
        }
        resources.push(filter);
        principals.entry(namespace).or_default().push(principal(args, waypoint));
    }
    if options.has(Part::Confinement) {
        // A call to a pod's own address, or from an ingress gateway, does not pass the waypoint.
        resources.extend(principals.into_iter().map(|(namespace, waypoints)| {
            args.deny(
                namespace,
                json!({"from": [{"source": {"notPrincipals": waypoints}}], "to": [{}]}),
            )
        }));
    }
    Ok(resources)
}
