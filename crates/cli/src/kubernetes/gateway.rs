//! `manifests envoy-gateway`: one agent behind one route.

use super::egress::{EGRESS, EgressProxy};
use super::ledger::{self, LEDGER, TLS, Trust, WRITER_SECRET};
use super::options::{Options, Part, dns_label, dns_name};
use super::{NAME, agent_labels, gateway_api_target, network, plugin_config, resource};
use crate::draft::Draft;
use crate::ledger::WITHOUT_LEDGER;
use crate::output::notice;
use a2a_defend::policy::LEDGER_CLUSTER;
use anyhow::{Result, ensure};
use serde_json::{Value, json};

/// Where clusters put their pods. The NetworkPolicy narrows that to the agents.
const POD_RANGES: &[&str] = &["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"];

#[derive(clap::Args)]
pub struct Args {
    /// The namespace of the Gateway, the route and the agent
    #[arg(long, value_name = "NAME", default_value = "default", value_parser = dns_label)]
    namespace: String,
    /// The Gateway
    #[arg(long, value_name = "NAME", default_value = "eg", value_parser = dns_name)]
    gateway: String,
    /// The HTTPRoute that leads to the agent
    #[arg(long, value_name = "NAME", default_value = "agent", value_parser = dns_name)]
    route: String,
    /// The namespace of the Gateway's pods
    #[arg(long, value_name = "NAME", default_value = "envoy-gateway-system", value_parser = dns_label)]
    proxy_namespace: String,
    /// Add the ledger. This is the URI SAN of the certificate with which proxies write to it
    #[arg(long, value_name = "URI")]
    writer_identity: Option<url::Url>,
    #[command(flatten)]
    pub options: Options,
}

pub fn resources(args: &Args) -> Result<Vec<Value>> {
    let options = &args.options;
    let writer = args.writer_identity.as_ref().filter(|_| options.has(Part::Ledger));
    let draft = options.draft(writer.map(|_| LEDGER_CLUSTER))?;
    let policy = draft.compile()?;
    if options.has(Part::Ledger) && policy.ledger.is_none() {
        notice(format_args!("{WITHOUT_LEDGER} --writer-identity"));
    }
    ensure!(!policy.is_outbound, "these manifests guard an agent; remove direction");

    let mut resources = Vec::new();
    if writer.is_some() || options.has(Part::Egress) {
        resources.push(super::namespace(&options.services_namespace));
    }
    if let Some(identity) = writer {
        let writer =
            json!({"name": "gateway", "identity": identity.as_str(), "agents": [policy.agent]});
        resources.extend(ledger::resources(options, Trust::Certificates, &[writer]));
        let clients = [args.proxy_pods(), network::own_pods(options, &EGRESS)];
        resources.push(network::admit_only(options, &LEDGER, &clients));
        resources.extend(args.ledger_cluster()?);
    }
    if options.has(Part::Egress) {
        let proxy = EgressProxy {
            options,
            agent: &policy.agent,
            clients: POD_RANGES,
            ledger: writer.map(|_| Trust::Certificates),
            is_in_mesh: false,
        };
        resources.extend(proxy.resources(&draft)?);
        let agents = network::pods(Some(&args.namespace), agent_labels());
        resources.push(network::admit_only(options, &EGRESS, &[agents]));
    }
    resources.push(args.extension(&draft));
    resources.extend(args.traffic_policies(policy.limits.buffer_bytes()));
    if options.has(Part::Confinement) {
        resources.push(network::behind_gateway(options, &args.namespace, args.proxy_pods()));
        let confined = || network::confine_agents(options, &args.namespace, &[]);
        resources.extend(options.has(Part::Egress).then(confined));
    }
    Ok(resources)
}

impl Args {
    fn resource(&self, kind: &str, owner: &str, spec: Value) -> Value {
        let name = format!("{NAME}-{owner}");
        resource("gateway.envoyproxy.io/v1alpha1", kind, &self.namespace, &name, spec)
    }

    fn proxy_pods(&self) -> Value {
        let labels = json!({
            "gateway.envoyproxy.io/owning-gateway-name": self.gateway,
            "gateway.envoyproxy.io/owning-gateway-namespace": self.namespace,
        });
        network::pods(Some(&self.proxy_namespace), labels)
    }

    fn extension(&self, draft: &Draft) -> Value {
        let module = self.options.module();
        let (kind, url) =
            module.strip_prefix("oci://").map_or(("HTTP", &*module), |image| ("Image", image));
        let mut source = json!({"url": url});
        if let Some(sha256) = &self.options.sha256 {
            source["sha256"] = sha256.as_str().into();
        }
        let spec = json!({
            "targetRefs": [gateway_api_target("HTTPRoute", &self.route)],
            "wasm": [{
                "name": NAME,
                "code": {"type": kind, kind.to_lowercase(): source},
                "failOpen": false,
                "config": plugin_config(draft),
            }],
        });
        self.resource("EnvoyExtensionPolicy", &self.route, spec)
    }

    /// By default the gateway holds 32 KiB of a body, and cuts a stream after 15 s.
    fn traffic_policies(&self, buffer_bytes: usize) -> [Value; 2] {
        let size = format!("{}Ki", buffer_bytes.div_ceil(1024));
        let clients = json!({
            "targetRefs": [gateway_api_target("Gateway", &self.gateway)],
            "connection": {"bufferLimit": size},
            "http2": {"initialStreamWindowSize": size},
        });
        let backend = json!({
            "targetRefs": [gateway_api_target("HTTPRoute", &self.route)],
            "timeout": {"http": {"requestTimeout": "0s", "streamIdleTimeout": "24h"}},
        });
        [
            self.resource("ClientTrafficPolicy", &self.gateway, clients),
            self.resource("BackendTrafficPolicy", &self.route, backend),
        ]
    }

    /// Envoy Gateway makes clusters only for routes, so the ledger's is patched in.
    fn ledger_cluster(&self) -> Result<[Value; 2]> {
        let cluster = ledger::link_by_certificate(&self.options)?.cluster(LEDGER_CLUSTER);
        let patch = json!({
            "targetRef": gateway_api_target("Gateway", &self.gateway),
            "type": "JSONPatch",
            "jsonPatches": [{
                "type": "type.googleapis.com/envoy.config.cluster.v3.Cluster",
                "name": LEDGER_CLUSTER,
                "operation": {"op": "add", "path": "", "value": cluster},
            }],
        });
        let pods = json!({
            "pod": {"volumes": [{"name": WRITER_SECRET, "secret": {"secretName": WRITER_SECRET}}]},
            "container": {"volumeMounts": [{"name": WRITER_SECRET, "mountPath": TLS, "readOnly": true}]},
        });
        let proxy =
            json!({"provider": {"type": "Kubernetes", "kubernetes": {"envoyDeployment": pods}}});
        Ok([
            self.resource("EnvoyPatchPolicy", &self.gateway, patch),
            self.resource("EnvoyProxy", &self.gateway, proxy),
        ])
    }
}
