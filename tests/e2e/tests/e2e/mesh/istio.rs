//! Envoy's configuration as Istio's source writes it for our resources. The comments name the
//! functions of istio/istio (86c9f01) that each piece follows.

use a2a_defend_e2e::manifests::Manifests;
use a2a_defend_e2e::process::Workdir;
use a2a_defend_e2e::project;
use a2a_defend_e2e::tls::Authority;
use a2a_defend_e2e::tokens::merged;
use serde_json::{Value, json};
use std::net::SocketAddr;

const MANAGER: &str = "envoy.filters.network.http_connection_manager";
const WASM: &str = "type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm";

pub fn extension(name: &str, kind: &str, config: Value) -> Value {
    let kind = json!({"@type": format!("type.googleapis.com/envoy.extensions.{kind}")});
    json!({"name": name, "typed_config": merged(config, kind)})
}

pub fn socket(address: SocketAddr) -> Value {
    json!({"socket_address": {"address": address.ip(), "port_value": address.port()}})
}

pub fn cluster(name: &str, address: Value) -> Value {
    let endpoints = json!([{"lb_endpoints": [{"endpoint": {"address": address}}]}]);
    json!({"name": name, "load_assignment": {"cluster_name": name, "endpoints": endpoints}})
}

/// `side` is `Downstream` or `Upstream`.
pub fn mtls(side: &str, authority: &Authority, identity: &str) -> Value {
    let own = authority.issue(identity);
    let mut context = json!({"common_tls_context": {
        "tls_params": {"tls_minimum_protocol_version": "TLSv1_2", "tls_maximum_protocol_version": "TLSv1_3"},
        "tls_certificates": [{
            "certificate_chain": {"inline_string": own.certificate.pem()},
            "private_key": {"inline_string": own.key.serialize_pem()},
        }],
        "validation_context": {"trusted_ca": {"inline_string": authority.pem()}},
    }});
    if side == "Downstream" {
        context["require_client_certificate"] = true.into();
    }
    extension("tls", &format!("transport_sockets.tls.v3.{side}TlsContext"), context)
}

pub fn to(cluster: &str) -> Value {
    json!({"match": {"prefix": "/"}, "route": {"cluster": cluster, "timeout": "0s"}})
}

/// `buildHTTPConnectionManager` and `buildSidecarInboundHTTPOpts`.
pub fn manager(route: Value, filters: &[Value]) -> Value {
    let router = extension("router", "filters.http.router.v3.Router", json!({}));
    let config = json!({
        "stat_prefix": "mesh",
        "normalize_path": true,
        "use_remote_address": false,
        "stream_idle_timeout": "0s",
        "upgrade_configs": [{"upgrade_type": "websocket"}],
        "forward_client_cert_details": "APPEND_FORWARD",
        "set_current_client_cert_details": {"subject": true, "uri": true, "dns": true},
        "route_config": {"virtual_hosts": [{"name": "all", "domains": ["*"], "routes": [route]}]},
        "http_filters": ([filters, &[router]].concat()),
    });
    extension(MANAGER, "filters.network.http_connection_manager.v3.HttpConnectionManager", config)
}

/// `convertToEnvoyJwtConfig`: a JWT is optional, and its claims go under one key.
pub fn jwt_authn(issuer: &str, key: Value, metadata_key: &str) -> Value {
    let keys = json!({"inline_string": json!({"keys": [key]}).to_string()});
    let any = json!({"requirements": [{"provider_name": "origins-0"}, {"allow_missing": {}}]});
    let config = json!({
        "providers": {"origins-0": {"issuer": issuer, "local_jwks": keys, "payload_in_metadata": metadata_key}},
        "rules": [{"match": {"prefix": "/"}, "requires": {"requires_any": any}}],
    });
    extension("envoy.filters.http.jwt_authn", "filters.http.jwt_authn.v3.JwtAuthentication", config)
}

/// Stands in for istiod's extension discovery (ECDS), by a file for each resource.
#[derive(Default)]
pub struct Discovery(Workdir);

impl Discovery {
    /// `buildWasmConfig`: no `vm_id`, and no holding of headers. Istio passes the resource's version
    /// into the VM only for a local module, and each version then gets a VM of its own.
    pub fn publish(&self, resource: &Value, version: u32, is_local: bool) {
        let module = resource["spec"].get("wasm").unwrap_or(&resource["spec"]);
        let mut vm = json!({
            "runtime": "envoy.wasm.runtime.v8",
            "code": {"local": {"filename": project("dist/a2a-defend.wasm")}},
        });
        if is_local {
            let variables = json!({"ISTIO_META_WASM_PLUGIN_RESOURCE_VERSION": version.to_string()});
            vm["environment_variables"] = json!({"key_values": variables});
        }
        let name = Self::name(resource);
        let config = json!({
            "name": name,
            "configuration": {
                "@type": "type.googleapis.com/google.protobuf.StringValue",
                "value": module["pluginConfig"].to_string(),
            },
            "failure_policy": module["failStrategy"],
            "vm_config": vm,
        });
        let response = json!({"version_info": version.to_string(), "resources": [{
            "@type": "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig",
            "name": name,
            "typed_config": {"@type": WASM, "config": config},
        }]});
        // Envoy watches for a move.
        let written = self.0.write("next", response.to_string());
        std::fs::rename(written, self.0.path(&format!("{name}.json"))).unwrap();
    }

    /// `toEnvoyHTTPTrafficExtension`.
    pub fn filter(&self, resource: &Value) -> Value {
        self.publish(resource, 1, false);
        let name = Self::name(resource);
        let source = json!({"path_config_source": {"path": self.0.path(&format!("{name}.json"))}});
        json!({"name": name, "config_discovery": {"config_source": source, "type_urls": [WASM]}})
    }

    fn name(resource: &Value) -> String {
        ["namespace", "name"].map(|key| resource["metadata"][key].as_str().unwrap()).join(".")
    }
}

/// `matchTrafficExtensionSelectors`. A catch-all chain has port 0.
pub fn is_attached(resource: &Value, mode: &str, port: u16) -> bool {
    resource["spec"]["match"].as_array().is_none_or(|selectors| {
        selectors.iter().any(|selector| {
            let ports = selector["ports"].as_array();
            selector["mode"] == mode
                && ports.is_none_or(|ports| ports.contains(&json!({"number": port})))
        })
    })
}

/// `ApplyListenerPatches`, for the kinds of patch that the manifests hold. Returns how many applied.
pub fn patch(listener: &mut Value, manifests: &Manifests) -> usize {
    let patches = manifests.all("EnvoyFilter").flat_map(|f| f["spec"]["configPatches"].as_array());
    let mut applied = 0;
    for patch in patches.flatten() {
        let (wanted, value) = (&patch["match"]["listener"], &patch["patch"]["value"]);
        let fits = |wanted: &Value, actual: &Value| wanted.is_null() || wanted == actual;
        if !fits(&wanted["name"], &listener["name"]) {
            continue;
        }
        if patch["applyTo"] == "LISTENER" {
            *listener = merged(listener.take(), value.clone());
            applied += 1;
            continue;
        }
        for chain in listener["filter_chains"].as_array_mut().unwrap() {
            if fits(&wanted["portNumber"], &chain["filter_chain_match"]["destination_port"])
                && fits(&wanted["filterChain"]["name"], &chain["name"])
            {
                let filters = chain["filters"].as_array_mut().unwrap();
                if patch["patch"]["operation"] == "INSERT_FIRST" {
                    filters.insert(0, value.clone());
                } else {
                    let name = &wanted["filterChain"]["filter"]["name"];
                    let filter = filters.iter_mut().find(|filter| filter["name"] == *name).unwrap();
                    *filter = merged(filter.take(), value.clone());
                }
                applied += 1;
            }
        }
    }
    applied
}

/// `envoy_bootstrap.json`, with what `extractAttributesMetadata` adds.
pub fn bootstrap(namespace: &str, account: &str, listeners: &[Value], clusters: &[Value]) -> Value {
    let metadata = json!({"NAMESPACE": namespace, "SERVICE_ACCOUNT": account});
    let internal = "bootstrap.internal_listener.v3.InternalListener";
    json!({
        "node": {"id": "proxy", "cluster": account, "metadata": metadata},
        "bootstrap_extensions": [extension("envoy.bootstrap.internal_listener", internal, json!({}))],
        "static_resources": {"listeners": listeners, "clusters": clusters},
    })
}
