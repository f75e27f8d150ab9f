//! What the ledger's and the egress proxy's pods have in common.

use super::options::Options;
use super::resource;
use a2a_defend::digest::Digest;
use serde_json::{Value, json};

/// Where a pod finds the files of its ConfigMap.
pub const CONFIG: &str = "/etc/a2a-defend";

/// The image's own user.
const USER: u32 = 10_001;

pub struct Service {
    pub name: &'static str,
    pub port: u16,
    /// Istio reads the protocol from it.
    pub port_name: &'static str,
}

impl Service {
    pub fn labels(&self) -> Value {
        json!({"app.kubernetes.io/name": self.name})
    }

    /// Its ServiceAccount, its ConfigMap with `files`, and its Service.
    pub fn accessories(&self, options: &Options, files: Value) -> Vec<Value> {
        let core = |kind, spec| resource("v1", kind, &options.services_namespace, self.name, spec);
        let mut config = core("ConfigMap", Value::Null);
        config["data"] = files;
        let ports = json!([{"name": self.port_name, "port": self.port}]);
        let service = core("Service", json!({"selector": self.labels(), "ports": ports}));
        vec![core("ServiceAccount", Value::Null), config, service]
    }

    /// The `spec` of a Deployment or StatefulSet. `in_mesh` holds annotations for Istio's sidecar.
    pub fn spec(&self, replicas: u32, pod: Pod, in_mesh: Option<Value>) -> Value {
        let mut metadata = json!({"labels": self.labels()});
        if let Some(annotations) = in_mesh {
            metadata["labels"]["sidecar.istio.io/inject"] = "true".into();
            metadata["labels"]["istio.io/dataplane-mode"] = "none".into();
            metadata["annotations"] = annotations;
        }
        let mut volumes = vec![json!({"name": "config", "configMap": {"name": self.name}})];
        volumes
            .extend(pod.secret.map(|name| json!({"name": "tls", "secret": {"secretName": name}})));
        let spec = json!({
            "serviceAccountName": self.name,
            "automountServiceAccountToken": false,
            "securityContext": {"fsGroup": USER, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": pod.containers,
            "volumes": volumes,
        });
        json!({
            "replicas": replicas,
            "selector": {"matchLabels": self.labels()},
            "template": {"metadata": metadata, "spec": spec},
        })
    }
}

/// Has a change to a file that is read only once replace the pods.
pub fn restart_on_change(spec: &mut Value, name: &str, file: &str) {
    spec["template"]["metadata"]["annotations"][format!("a2a-defend/{name}-digest")] =
        Digest::of(file.as_bytes()).to_string().into();
}

pub struct Pod {
    pub containers: Vec<Value>,
    /// The Secret behind the volume `tls`.
    pub secret: Option<&'static str>,
}

/// `mounts` pairs further volumes with their paths.
pub fn container(
    options: &Options,
    name: &str,
    command: &[String],
    readiness: Value,
    mounts: &[(&str, &str)],
) -> Value {
    let mount = |(name, path): &(&str, &str)| json!({"name": name, "mountPath": path});
    let mounts: Value = [("config", CONFIG)].iter().chain(mounts).map(mount).collect();
    json!({
        "name": name,
        "image": options.image(),
        "command": command,
        "readinessProbe": readiness,
        "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}},
        "volumeMounts": mounts,
        "securityContext": {
            "runAsNonRoot": true,
            "runAsUser": USER,
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
    })
}

/// For a command whose arguments hold no spaces.
pub fn words(command: &str) -> Vec<String> {
    command.split_whitespace().map(str::to_owned).collect()
}
