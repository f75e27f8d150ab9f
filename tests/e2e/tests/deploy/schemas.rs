//! The manifests against the schemas of Istio's and Envoy Gateway's CRDs, in `$A2A_DEFEND_SCHEMAS`.

use a2a_defend_e2e::manifests::Manifests;
use a2a_defend_e2e::{project, tokens};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::Path;

/// Kinds whose schemas the folder does not hold: Kubernetes' own, and Envoy Gateway's lesser ones.
const WITHOUT_SCHEMA: &str = "BackendTrafficPolicy ClientTrafficPolicy ConfigMap Deployment \
    EnvoyPatchPolicy EnvoyProxy Namespace NetworkPolicy Service ServiceAccount StatefulSet";

/// Makes an unknown field an error wherever Kubernetes would drop it.
fn close(schema: &mut Value) {
    let Some(members) = schema.as_object_mut() else { return };
    if members.contains_key("properties")
        && !members.contains_key("x-kubernetes-preserve-unknown-fields")
    {
        members.entry("additionalProperties").or_insert(false.into());
    }
    for (key, member) in members {
        match (key.as_str(), member) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(close),
            ("items" | "additionalProperties", member) => close(member),
            _ => {}
        }
    }
}

/// `None` if there is no schema for the resource.
fn validate(resource: &Value) -> Option<Result<(), String>> {
    let folder = std::env::var("A2A_DEFEND_SCHEMAS").expect("tools/test-deploy names the folder");
    let version = resource["apiVersion"].as_str()?.rsplit('/').next()?;
    let file = format!("{}_{version}.json", resource["kind"].as_str()?.to_lowercase());
    let schema: Value =
        std::fs::read_to_string(Path::new(&folder).join(file)).ok()?.parse().unwrap();
    let mut schema = schema["properties"]["spec"].clone();
    close(&mut schema);
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.set_default_draft(boon::Draft::V4);
    compiler.add_resource("crd.json", schema).unwrap();
    let compiled = compiler.compile("crd.json", &mut schemas).unwrap();
    Some(schemas.validate(&resource["spec"], compiled).map_err(|error| format!("{error:#}")))
}

#[test]
fn every_manifest_fits_its_schema() {
    let mut resources: Vec<Value> = Vec::new();
    for example in ["istio/sidecars", "istio/waypoints", "envoy-gateway/route"] {
        let text = std::fs::read_to_string(project(&format!("envoy/{example}.yaml"))).unwrap();
        resources.extend(serde_saphyr::from_multiple::<Value>(&text).unwrap());
    }
    let remote = json!([{"host": "a.example.com", "keys": [tokens::key(2).public_key().to_jwk()]}]);
    let (policy, digest) = (tokens::policy(json!({"cards": {"remote": remote}})), "ab".repeat(32));
    for args in [
        "istio --api traffic-extension --port 80,9000 --namespace a,b",
        "istio --permissive --without ledger,egress,confinement",
        "istio --service a/x --service a/y@other --service b/x",
        "envoy-gateway --writer-identity spiffe://example.com/gateway",
        "envoy-gateway --module https://example.com/a2a-defend.wasm",
    ] {
        let args: Vec<&str> = args.split(' ').chain(["--sha256", &digest]).collect();
        resources.extend(Manifests::print(&policy, &args).0);
    }

    let mut unchecked = BTreeSet::new();
    for resource in &resources {
        let Some(result) = validate(resource) else {
            unchecked.insert(resource["kind"].as_str().unwrap());
            continue;
        };
        assert_eq!(result, Ok(()), "{resource:#}");
        let misspelt = tokens::merged(resource.clone(), json!({"spec": {"misspelt": 1}}));
        assert!(validate(&misspelt).unwrap().is_err_and(|why| why.contains("misspelt")));
    }
    assert!(unchecked.is_subset(&WITHOUT_SCHEMA.split_whitespace().collect()), "{unchecked:?}");
}
