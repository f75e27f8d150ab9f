//! Bare Envoy, the native chain, ours, and ours shipping to a ledger. They differ only in their HTTP filters and access log.

use a2a_defend_e2e::ledger::{Ledger, SECRET};
use a2a_defend_e2e::process::Workdir;
use a2a_defend_e2e::proxy::{MANAGER, bootstrap, bootstrap_with};
use a2a_defend_e2e::tokens::{key, policy};
use serde_json::{Value, json};

fn extension(name: &str, kind: &str, mut config: Value) -> Value {
    config["@type"] = format!("type.googleapis.com/envoy.extensions.{kind}").into();
    json!({"name": name, "typed_config": config})
}

pub fn all(upstream: &str, logs: &Workdir, ledger: &Ledger) -> [Value; 4] {
    let shipped = bootstrap(&policy(json!({})), upstream);
    let manager = shipped.pointer(MANAGER).unwrap();
    let (ours, router) = (&manager["http_filters"][0], &manager["http_filters"][1]);
    let with = |filters: &[Value], log: Option<(&str, &Value)>| {
        let mut config = shipped.clone();
        let manager = config.pointer_mut(MANAGER).unwrap();
        manager["http_filters"] = filters.iter().chain([router]).cloned().collect();
        let log = log.map(|(name, format)| json!({"path": logs.path(name), "log_format": format}));
        manager["access_log"] = log
            .map(|log| extension("file", "access_loggers.file.v3.FileAccessLog", log))
            .into_iter()
            .collect();
        config
    };
    let native_format = json!({"json_format": {
        "time": "%START_TIME%",
        "principal": "%DYNAMIC_METADATA(envoy.filters.http.jwt_authn:payload:sub)%",
        "token_id": "%DYNAMIC_METADATA(envoy.filters.http.jwt_authn:payload:jti)%",
        "method": "%DYNAMIC_METADATA(envoy.filters.http.a2a:method)%",
        "status": "%RESPONSE_CODE%",
    }});
    let our_format = &manager["access_log"][0]["typed_config"]["log_format"];
    let alone = with(std::slice::from_ref(ours), Some(("ours", our_format)));
    // The ledger has the records then, so there is no access log.
    let mut with_ledger = bootstrap_with(
        &policy(json!({"ledger": {"secret": SECRET}})),
        upstream,
        &["--ledger", &ledger.url()],
    );
    with_ledger.pointer_mut(MANAGER).unwrap()["access_log"] = json!([]);
    [with(&[], None), with(&native_filters(), Some(("native", &native_format))), alone, with_ledger]
}

/// The nearest that Envoy's C++ comes: a cached JWT check, its A2A parser, and a rule on a claim.
fn native_filters() -> [Value; 3] {
    let mut jwk = key(1).public_key().to_jwk();
    jwk["alg"] = "EdDSA".into();
    let jwt = json!({
        "providers": {"ops": {
            "issuer": "ops",
            "local_jwks": {"inline_string": json!({"keys": [jwk]}).to_string()},
            "payload_in_metadata": "payload",
            "jwt_cache_config": {},
        }},
        "rules": [{"match": {"prefix": "/"}, "requires": {"provider_name": "ops"}}],
    });
    let a2a = json!({"traffic_mode": "REJECT", "storage_mode": "DYNAMIC_METADATA", "max_request_body_size": 10 << 20});
    let claim = json!({"sourced_metadata": {"metadata_matcher": {
        "filter": "envoy.filters.http.jwt_authn",
        "path": [{"key": "payload"}, {"key": "sub"}],
        "value": {"string_match": {"exact": "alice"}},
    }}});
    let rbac = json!({"rules": {"policies": {"alice": {"permissions": [{"any": true}], "principals": [claim]}}}});
    [
        extension(
            "envoy.filters.http.jwt_authn",
            "filters.http.jwt_authn.v3.JwtAuthentication",
            jwt,
        ),
        extension("envoy.filters.http.a2a", "filters.http.a2a.v3.A2a", a2a),
        extension("envoy.filters.http.rbac", "filters.http.rbac.v3.RBAC", rbac),
    ]
}
