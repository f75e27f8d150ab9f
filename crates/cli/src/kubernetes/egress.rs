//! The egress proxy in Kubernetes: Envoy and the validator, in a pod apart from any agent, because
//! a NetworkPolicy cannot tell a pod's containers apart.

use super::ledger::{LEDGER, TLS, Trust, WRITER_SECRET};
use super::options::Options;
use super::workload::{CONFIG, Pod, Service, container, restart_on_change, words};
use super::{plugin_config, resource};
use crate::draft::Draft;
use crate::envoy::Egress;
use anyhow::Result;
use serde_json::{Value, json};
use std::net::Ipv4Addr;

pub const EGRESS: Service = Service { name: "a2a-defend-egress", port: 15_080, port_name: "tcp" };

/// Serves the validator's `/healthz` and `/metrics`. Its gRPC stays on loopback.
pub const STATUS_PORT: u16 = 9192;

const VALIDATOR_PORT: u16 = 9191;

pub struct EgressProxy<'a> {
    pub options: &'a Options,
    /// Under which name its decisions are recorded.
    pub agent: &'a str,
    /// The ranges that may connect, unless the policy lists its own.
    pub clients: &'a [&'a str],
    pub ledger: Option<Trust>,
    pub is_in_mesh: bool,
}

impl EgressProxy<'_> {
    pub fn resources(&self, policy: &Draft) -> Result<Vec<Value>> {
        let mut draft = policy.clone();
        draft.set(&["agent_from"], Value::Null);
        // A mesh's agents share the proxy, so no one's override applies.
        if self.is_in_mesh {
            draft.set(&["agents"], Value::Null);
        }
        if self.ledger.is_none() {
            draft.remove("ledger");
        }
        draft.set(&["agent"], self.agent.into());
        if self.is_in_mesh || draft.document()["egress"]["clients"].is_null() {
            draft.set(&["egress", "clients"], json!(self.clients));
        }
        let proxy =
            Egress::in_container(EGRESS.port, (Ipv4Addr::LOCALHOST, VALIDATOR_PORT).into())?;
        let envoy = proxy.standalone(&draft.compile()?, STATUS_PORT)?.to_string();

        let mut spec = EGRESS.spec(2, self.pod(), self.is_in_mesh.then(sidecar_annotations));
        restart_on_change(&mut spec, "envoy", &envoy);
        let annotations = &mut spec["template"]["metadata"]["annotations"];
        annotations["prometheus.io/scrape"] = "true".into();
        annotations["prometheus.io/port"] = STATUS_PORT.to_string().into();
        let files =
            json!({"envoy.json": envoy, "policy.json": format!("{:#}\n", plugin_config(&draft))});
        let mut resources = EGRESS.accessories(self.options, files);
        let namespace = &self.options.services_namespace;
        resources.push(resource("apps/v1", "Deployment", namespace, EGRESS.name, spec));
        Ok(resources)
    }

    fn pod(&self) -> Pod {
        let ledger =
            self.ledger.map(|trust| trust.writer_options(self.options)).unwrap_or_default();
        let validator = words(&format!(
            "a2a-defend egress-validator --listen 127.0.0.1:{VALIDATOR_PORT} \
             --policy {CONFIG}/policy.json {ledger}"
        ));
        let envoy =
            words(&format!("envoy -c {CONFIG}/envoy.json --disable-hot-restart --concurrency 2"));
        let readiness = json!({"httpGet": {"path": "/healthz", "port": STATUS_PORT}});
        let secret = (self.ledger == Some(Trust::Certificates)).then_some(WRITER_SECRET);
        let mounts: Vec<_> = secret.iter().map(|_| ("tls", TLS)).collect();
        let mut containers = vec![
            container(self.options, "envoy", &envoy, readiness.clone(), &[]),
            container(self.options, "validator", &validator, readiness, &mounts),
        ];
        if self.is_in_mesh {
            // Istio does not capture this group. Otherwise a tunnel to the ledger's port on any
            // public host could be routed to the ledger, under this pod's identity.
            containers[0]["securityContext"]["runAsGroup"] = 1337.into();
        }
        Pod { containers, secret }
    }
}

/// The sidecar carries only the records. Given a delivery, it might route by name and undo the pin.
fn sidecar_annotations() -> Value {
    json!({
        "traffic.sidecar.istio.io/includeOutboundIPRanges": "",
        "traffic.sidecar.istio.io/includeOutboundPorts": LEDGER.port.to_string(),
    })
}
