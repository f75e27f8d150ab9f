//! Bare Envoy, the native chain and ours. They differ only in their HTTP filters, and in where their
//! records go: the native chain's to an access log, and ours to a ledger.

use crate::{agent, load};
use a2a_defend_e2e::agent::Listener;
use a2a_defend_e2e::ledger::{Ledger, SECRET};
use a2a_defend_e2e::process::{Process, Workdir};
use a2a_defend_e2e::proxy::{Envoy, MANAGER, bootstrap_with, grpc_by_http1};
use a2a_defend_e2e::tokens::{key, owning, policy};
use a2a_defend_e2e::wait_for;
use serde_json::{Value, json};
use std::net::Ipv4Addr;
use std::time::Duration;

/// The proxies share one core. The agent, the ledger and the load have the other.
pub struct Chains {
    pub workers: usize,
    pub bare: Envoy,
    pub native: Envoy,
    pub ours: Envoy,
    _servers: (Listener, Process),
    ledger: Ledger,
}

impl Chains {
    pub fn start(workers: usize) -> Self {
        load::pin_to_core(0);
        let (ledger, agent) = (Ledger::sqlite(), agent::start(Ipv4Addr::LOCALHOST.into()));
        let server = ledger.serve();
        let configurations =
            configurations(&format!("http://{}", agent.address), &ledger.dir, &ledger.url());
        load::pin_to_core(1);
        let [bare, native, ours] = configurations.map(|config| Envoy::start(config, workers));
        load::pin_to_core(0);
        Self { workers, bare, native, ours, _servers: (agent, server), ledger }
    }

    /// The load leaves the ledger little of its core, and it must not work in another chain's round.
    pub fn let_ledger_catch_up(&self) {
        let mut last = String::new();
        wait_for(|| {
            std::thread::sleep(Duration::from_millis(100));
            let checkpoint = self.ledger.stdout(&["checkpoint"]);
            (std::mem::replace(&mut last, checkpoint) == last).then_some(())
        });
    }
}

fn extension(name: &str, kind: &str, mut config: Value) -> Value {
    config["@type"] = format!("type.googleapis.com/envoy.extensions.{kind}").into();
    json!({"name": name, "typed_config": config})
}

pub fn configurations(upstream: &str, logs: &Workdir, ledger: &str) -> [Value; 3] {
    let changes =
        json!({"ledger": {"secret": SECRET}, "cards": {"keys": [key(2).public_key().to_jwk()]}});
    let mut shipped = bootstrap_with(&policy(owning(changes)), upstream, &["--ledger", ledger]);
    grpc_by_http1(&mut shipped);
    let manager = shipped.pointer(MANAGER).unwrap();
    let (ours, router) = (&manager["http_filters"][0], &manager["http_filters"][1]);
    let with = |filters: &[Value], log_format: Option<Value>| {
        let mut config = shipped.clone();
        let manager = config.pointer_mut(MANAGER).unwrap();
        manager["http_filters"] = filters.iter().chain([router]).cloned().collect();
        let log =
            log_format.map(|format| json!({"path": logs.path("native"), "log_format": format}));
        let log = log.map(|log| extension("file", "access_loggers.file.v3.FileAccessLog", log));
        manager["access_log"] = log.into_iter().collect();
        config
    };
    let native_format = json!({"json_format": {
        "time": "%START_TIME%",
        "principal": "%DYNAMIC_METADATA(envoy.filters.http.jwt_authn:payload:sub)%",
        "token_id": "%DYNAMIC_METADATA(envoy.filters.http.jwt_authn:payload:jti)%",
        "method": "%DYNAMIC_METADATA(envoy.filters.http.a2a:method)%",
        "status": "%RESPONSE_CODE%",
    }});
    [
        with(&[], None),
        with(&native_filters(), Some(native_format)),
        with(std::slice::from_ref(ours), None),
    ]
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
