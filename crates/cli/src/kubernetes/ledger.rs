//! The ledger in Kubernetes: one replica, which makes its key on its volume at first start.

use super::options::Options;
use super::resource;
use super::workload::{CONFIG, Pod, Service, container, restart_on_change, words};
use crate::envoy::LedgerLink;
use anyhow::Result;
use serde_json::{Value, json};

pub const LEDGER: Service = Service { name: "a2a-defend-ledger", port: 9292, port_name: "http" };

/// Where a pod finds the `tls.crt`, `tls.key` and `ca.crt` of its Secret.
pub const TLS: &str = "/etc/a2a-defend-tls";

/// The Secret with the writers' certificate, where no mesh gives them one.
pub const WRITER_SECRET: &str = "a2a-defend-writer";

const STATE: &str = "/var/lib/a2a-defend";

/// How writers prove who they are.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Mesh,
    Certificates,
}

impl Trust {
    /// The options with which `egress-validator` reaches the ledger.
    pub fn writer_options(self, options: &Options) -> String {
        let address = format!("{}:{}", options.host(LEDGER.name), LEDGER.port);
        match self {
            Self::Mesh => format!("--ledger http://{address}"),
            Self::Certificates => format!(
                "--ledger https://{address} --ledger-ca {TLS}/ca.crt \
                 --ledger-cert {TLS}/tls.crt --ledger-key {TLS}/tls.key"
            ),
        }
    }
}

/// How a gateway reaches the ledger.
pub fn link_by_certificate(options: &Options) -> Result<LedgerLink> {
    let url = format!("https://{}:{}", options.host(LEDGER.name), LEDGER.port);
    let [ca, chain, key] =
        ["ca.crt", "tls.crt", "tls.key"].map(|name| format!("{TLS}/{name}").into());
    Ok(LedgerLink::mutual(url.parse().map_err(anyhow::Error::msg)?, ca, (chain, key)))
}

pub fn resources(options: &Options, trust: Trust, writers: &[Value]) -> Vec<Value> {
    let port = LEDGER.port;
    let mut mounts = vec![("state", STATE)];
    let (proof, scheme, secret) = match trust {
        Trust::Mesh => ("--behind-sidecar".to_owned(), "HTTP", None),
        Trust::Certificates => {
            mounts.push(("tls", TLS));
            let files = format!(
                "--tls-cert {TLS}/tls.crt --tls-key {TLS}/tls.key --client-ca {TLS}/ca.crt"
            );
            (files, "HTTPS", Some(LEDGER.name))
        }
    };
    let retain = options.retention.retain.map(|age| format!("--retain {}s", age.as_secs()));
    let retain = retain.unwrap_or_default();
    let command = words(&format!(
        "a2a-defend ledger serve --listen 0.0.0.0:{port} --writers {CONFIG}/writers.json \
         --state-dir {STATE} {proof} {retain}"
    ));
    let readiness = json!({"httpGet": {"path": "/healthz", "port": port, "scheme": scheme}});
    let containers = vec![container(options, "ledger", &command, readiness, &mounts)];
    // Whatever the mesh's default, the header then names the sidecar's own peer and nobody else.
    let proxy = json!({"proxyHeaders": {"forwardedClientCert": "SANITIZE_SET"}});
    let sidecar =
        (trust == Trust::Mesh).then(|| json!({"proxy.istio.io/config": proxy.to_string()}));
    let mut spec = LEDGER.spec(1, Pod { containers, secret }, sidecar);
    spec["serviceName"] = LEDGER.name.into();
    spec["volumeClaimTemplates"] = json!([{
        "metadata": {"name": "state"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": format!("{}Gi", options.ledger_size)}}},
    }]);
    let writers = format!("{:#}\n", json!(writers));
    restart_on_change(&mut spec, "writers", &writers);
    let mut resources = LEDGER.accessories(options, json!({"writers.json": writers}));
    resources.push(resource(
        "apps/v1",
        "StatefulSet",
        &options.services_namespace,
        LEDGER.name,
        spec,
    ));
    resources
}
