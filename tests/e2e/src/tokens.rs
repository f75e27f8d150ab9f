//! Capability tokens for tests.

use a2a_defend::jose::SigningKey;
use serde_json::{Value, json};

pub fn key(seed: u8) -> SigningKey {
    SigningKey::ed25519([seed; 32]).unwrap()
}

pub fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

/// Lays `changes` over `base`. Objects merge, and null removes.
pub fn merged(mut base: Value, changes: Value) -> Value {
    let (Some(members), Value::Object(changes)) = (base.as_object_mut(), &changes) else {
        return changes;
    };
    for (name, change) in changes {
        let old = members.remove(name).unwrap_or_default();
        if !change.is_null() {
            members.insert(name.clone(), merged(old, change.clone()));
        }
    }
    base
}

/// A policy that trusts `key(1)` as the issuer `ops`, with `changes`. Tasks that no call has made,
/// such as `t1`, are open under it.
pub fn policy(changes: Value) -> Value {
    merged(
        json!({"tokens": {"issuers": [{"name": "ops", "keys": [key(1).public_key().to_jwk()]}]}, "tasks": {"ownership": "adopt"}}),
        changes,
    )
}

/// The changes that give [`policy`] the default rule for tasks, and then `changes`.
pub fn owning(changes: Value) -> Value {
    merged(json!({"tasks": {"ownership": "enforce"}}), changes)
}

/// The claims of a token that lets `alice` do everything, with `changes`.
pub fn claims(changes: Value) -> Value {
    let base = json!({
        "iss": "ops", "sub": "alice", "resource": "a2a://server/*", "actions": ["a2a.*"],
        "jti": format!("id-{:x}", fastrand::u64(..)), "iat": now(), "exp": now() + 3600,
    });
    merged(base, changes)
}

pub fn signed_by(key: &SigningKey, changes: Value) -> String {
    key.sign("a2a-cap+jwt", claims(changes).to_string().as_bytes())
}

pub fn token(changes: Value) -> String {
    signed_by(&key(1), changes)
}
