//! `manifests istio`: what sidecars and waypoints have in common.

use super::egress::{EGRESS, EgressProxy};
use super::ledger::{self, LEDGER, Trust};
use super::options::{Options, Part, dns_label, dns_name};
use super::waypoints::{self, Target};
use super::workload::Service;
use super::{NAME, agent_labels, network, plugin_config, resource, sidecars};
use crate::draft::Draft;
use crate::output::notice;
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::collections::BTreeSet;

#[derive(clap::Args)]
pub struct Args {
    /// The resource that loads the module. traffic-extension needs Istio 1.30
    #[arg(long, default_value = "wasm-plugin")]
    api: Api,
    /// A namespace whose agents to confine; may be repeated. Those that the policy names are added
    #[arg(long = "namespace", value_name = "NAME", value_delimiter = ',', value_parser = dns_label)]
    namespaces: Vec<String>,
    /// Ambient mode: guard this Service at its waypoint, instead of sidecars; may be repeated
    #[arg(long = "service", value_name = "NAMESPACE/NAME[@WAYPOINT]")]
    services: Vec<Target>,
    /// The mesh's root namespace
    #[arg(long, value_name = "NAME", default_value = "istio-system", value_parser = dns_label)]
    pub(super) root_namespace: String,
    /// The mesh's trust domain
    #[arg(long, value_name = "DOMAIN", default_value = "cluster.local", value_parser = dns_name)]
    pub(super) trust_domain: String,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Api {
    WasmPlugin,
    TrafficExtension,
}

pub fn resources(args: &Args) -> Result<Vec<Value>> {
    let (options, draft) = (&args.options, args.draft()?);
    let mut resources = args.services(&draft)?;
    resources.extend(match args.services.as_slice() {
        [] => sidecars::resources(args, &draft)?,
        targets => waypoints::resources(args, targets, &draft)?,
    });
    if options.has(Part::Egress) && options.has(Part::Confinement) {
        let namespaces = args.agent_namespaces(&draft);
        let also = network::mesh_destinations(
            options,
            &args.root_namespace,
            &waypoints::pods(&args.services),
        );
        for namespace in &namespaces {
            resources.extend(
                args.services.is_empty().then(|| sidecars::route_egress(options, namespace)),
            );
            resources.push(network::confine_agents(options, namespace, &also));
        }
        notice(format_args!(
            "Egress is confined in these namespaces only: {}. Name others with --namespace.",
            Vec::from_iter(namespaces).join(", ")
        ));
    }
    Ok(resources)
}

impl Args {
    fn draft(&self) -> Result<Draft> {
        let options = &self.options;
        let cluster = format!("outbound|{}||{}", LEDGER.port, options.host(LEDGER.name));
        let mut draft = options.draft(options.has(Part::Ledger).then_some(&cluster))?;
        if !draft.document()["agent"].is_null() {
            notice(
                "The policy's agent is not used: in a mesh, each agent is named after its workload.",
            );
        }
        draft.name_by_workload();
        if draft.document().get("callers").is_none() {
            let mtls = json!({"trust_domains": [self.trust_domain]});
            draft.set(&["callers"], json!({"token": true, "mtls": mtls}));
        }
        ensure!(
            !draft.fleet()?.own.is_outbound,
            "these manifests guard agents; remove direction, and cards.remote still applies to their calls"
        );
        // After that check, so that a grant to the whole mesh still needs its author's own list.
        let gateways = [self.root_namespace.as_str(), "istio-ingress"]
            .map(|namespace| format!("spiffe://{}/ns/{namespace}/*", self.trust_domain));
        draft.add_gateways(&gateways);
        Ok(draft)
    }

    fn agent_namespaces(&self, draft: &Draft) -> BTreeSet<String> {
        let policy = draft.document();
        let overridden =
            policy["agents"].as_object().into_iter().flatten().map(|(name, _)| &**name);
        let granted = (policy["grants"].as_array().into_iter().flatten())
            .flat_map(|grant| grant["agents"].as_array().into_iter().flatten())
            .filter_map(Value::as_str);
        let named =
            overridden.chain(granted).filter_map(|agent| dns_label(agent.split_once('.')?.0).ok());
        let mut namespaces: BTreeSet<_> = named
            .chain(self.namespaces.iter().cloned())
            .chain(self.services.iter().map(|target| target.namespace.clone()))
            .collect();
        if namespaces.is_empty() {
            namespaces.insert("default".to_owned());
        }
        namespaces
    }

    /// The ledger and the egress proxy, which take only mTLS, and only from guarded pods.
    fn services(&self, draft: &Draft) -> Result<Vec<Value>> {
        let (options, mut resources) = (&self.options, Vec::new());
        let (namespace, agents) =
            (&options.services_namespace, network::pods(None, agent_labels()));
        if options.has(Part::Ledger) {
            let mut writers = waypoints::writers(self, &self.services);
            let identity = format!("spiffe://{}/*", self.trust_domain);
            writers.push(json!({"name": "mesh", "identity": identity, "own_agent": true}));
            resources.extend(ledger::resources(options, Trust::Mesh, &writers));
            let mut clients = waypoints::pods(&self.services);
            clients.extend([agents.clone(), network::own_pods(options, &EGRESS)]);
            resources.push(network::admit_only(options, &LEDGER, &clients));
        }
        if options.has(Part::Egress) {
            let proxy = EgressProxy {
                options,
                agent: &format!("{namespace}.{}", EGRESS.name),
                // The pod's own sidecar connects from here.
                clients: &["127.0.0.6"],
                ledger: options.has(Part::Ledger).then_some(Trust::Mesh),
                is_in_mesh: true,
            };
            resources.extend(proxy.resources(draft)?);
            resources.push(network::admit_only(options, &EGRESS, &[agents]));
        }
        if !resources.is_empty() {
            let strict = |service: &Service| {
                let spec = json!({"selector": {"matchLabels": service.labels()}, "mtls": {"mode": "STRICT"}});
                resource(
                    "security.istio.io/v1",
                    "PeerAuthentication",
                    namespace,
                    service.name,
                    spec,
                )
            };
            resources.extend([strict(&LEDGER), strict(&EGRESS)]);
            resources.insert(0, super::namespace(namespace));
        }
        Ok(resources)
    }

    /// The resource that loads the module. `attachment` says where.
    pub(super) fn extension(
        &self,
        namespace: &str,
        name: &str,
        attachment: Value,
        draft: &Draft,
    ) -> Value {
        let mut module = json!({
            "url": self.options.module(),
            "failStrategy": "FAIL_RELOAD",
            "pluginConfig": plugin_config(draft),
        });
        if let Some(sha256) = &self.options.sha256 {
            module["sha256"] = sha256.as_str().into();
        }
        let (kind, mut spec) = match self.api {
            Api::WasmPlugin => ("WasmPlugin", module),
            Api::TrafficExtension => ("TrafficExtension", json!({"wasm": module})),
        };
        // After Istio's JWT validation and its AuthorizationPolicies, and before its metrics.
        spec["phase"] = "STATS".into();
        for (key, value) in attachment.as_object().into_iter().flatten() {
            spec[key] = value.clone();
        }
        resource("extensions.istio.io/v1alpha1", kind, namespace, name, spec)
    }

    /// Refuses connections to the agents' ports that match `rule`.
    pub(super) fn deny(&self, namespace: &str, mut rule: Value) -> Value {
        rule["to"][0]["operation"]["ports"] =
            self.options.ports.iter().map(u16::to_string).collect();
        let spec =
            json!({"selector": {"matchLabels": agent_labels()}, "action": "DENY", "rules": [rule]});
        resource("security.istio.io/v1", "AuthorizationPolicy", namespace, NAME, spec)
    }
}

pub(super) fn envoy_filter(namespace: &str, name: &str, spec: Value) -> Value {
    resource("networking.istio.io/v1alpha3", "EnvoyFilter", namespace, name, spec)
}
