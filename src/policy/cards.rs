//! The policy's `cards` section.

use super::{PolicyErrors, document, identity};
use crate::a2a::Endpoints;
use crate::checks::card::{CardRules, RemoteAgent};
use crate::jose::PublicKey;
use serde_json::Value;

pub(super) fn compile(written: &document::Cards, errors: &mut PolicyErrors) -> CardRules {
    let mut rules = CardRules {
        keys: written
            .keys
            .as_ref()
            .map(|keys| identity::keys("cards.keys", keys, errors))
            .unwrap_or_default(),
        public_url: written
            .public_url
            .as_ref()
            .and_then(|url| errors.check("cards.public_url", url.parse())),
        remote: Vec::new(),
    };
    for (index, agent) in written.remote.iter().enumerate() {
        let at = |key| format!("cards.remote[{index}].{key}");
        let host = errors.check(&at("host"), agent.host.parse());
        let path =
            errors.check(&at("path"), Endpoints::normal_path(agent.path.as_deref().unwrap_or("/")));
        let keys = identity::keys(&at("keys"), &agent.keys, errors);
        if let Some((host, path)) = host.zip(path.as_deref().map(crate::a2a::loose_path)) {
            if rules.remote.iter().any(|known| known.host == host && known.path == path) {
                errors.add(&at("host"), "is listed twice; put all its keys in one entry");
            }
            rules.remote.push(RemoteAgent { host, path, keys });
        }
    }
    for (index, id) in written.revoked_keys.iter().enumerate() {
        let named: Vec<_> = pinned(&rules).filter(|key| key.is_named(id)).cloned().collect();
        if named.is_empty() {
            errors.add(
                &format!("cards.revoked_keys[{index}]"),
                "is not the kid or thumbprint of a pinned key",
            );
        }
        revoke(&mut rules, &named);
    }
    rules
}

/// The keys that a document revokes, which no override of it can bring back.
pub(super) fn revoked(document: &Value) -> Vec<PublicKey> {
    // Its faults are reported where it is compiled whole.
    let errors = &mut PolicyErrors::default();
    let written = document::read(document.clone(), errors);
    pinned(&compile(&written.cards, errors)).filter(|key| key.is_expired(0)).cloned().collect()
}

fn pinned(rules: &CardRules) -> impl Iterator<Item = &PublicKey> {
    rules.keys.iter().chain(rules.remote.iter().flat_map(|agent| &agent.keys))
}

/// Removing the last key instead would switch verification off.
pub(super) fn revoke(rules: &mut CardRules, revoked: &[PublicKey]) {
    let keys =
        rules.keys.iter_mut().chain(rules.remote.iter_mut().flat_map(|agent| &mut agent.keys));
    keys.filter(|key| revoked.iter().any(|revoked| revoked.is_same(key)))
        .for_each(PublicKey::revoke);
}
