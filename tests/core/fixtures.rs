//! What most tests start from.

use a2a_defend::jose::SigningKey;
use a2a_defend::{Guard, LocalHost, Policy};
use serde_json::{Value, json};
use std::time::{Duration, UNIX_EPOCH};

pub const NOW: u64 = 1_800_000_000;

pub fn vectors(name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(format!("tests/vectors/{name}")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn traffic() -> Vec<Value> {
    [vectors("traffic.jsonl"), vectors("grpc-traffic.jsonl")].concat()
}

pub fn key() -> SigningKey {
    SigningKey::ed25519([1; 32]).unwrap()
}

pub fn policy_with(mut document: Value) -> Value {
    document["tokens"]["issuers"] = json!([{"name": "ops", "keys": [key().public_key().to_jwk()]}]);
    document
}

pub fn guard(document: Value) -> Guard {
    Guard::new(Policy::from_value(policy_with(document)).unwrap())
}

pub fn host() -> LocalHost {
    LocalHost::at(UNIX_EPOCH + Duration::from_secs(NOW))
}

/// An `Authorization` value for everything.
pub fn bearer(id: &str, expires: u64, once: bool) -> String {
    let claims = json!({
        "iss": "ops", "sub": "alice", "resource": "a2a://server/*", "actions": ["a2a.*"],
        "jti": id, "iat": NOW, "exp": expires, "once": once,
    });
    format!("Bearer {}", key().sign("a2a-cap+jwt", claims.to_string().as_bytes()))
}
