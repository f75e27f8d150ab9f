//! The trust anchors of a policy: who can vouch for callers and issue tokens.

use super::{PolicyErrors, compile, document};
use crate::checks::auth::{Callers, EnvoyJwt, JwtIssuer, is_valid_name};
use crate::checks::token::{Issuer, SingleUseTable, TokenRules};
use crate::jose::{Algorithm, PublicKey, public_keys_from_json};
use serde_json::Value;
use std::sync::Arc;

pub(super) fn keys(path: &str, written: &[Value], errors: &mut PolicyErrors) -> Vec<PublicKey> {
    if written.is_empty() {
        errors.add(path, "needs at least one public key");
    }
    let read = |key: &Value| match key.get("file") {
        Some(_) => {
            Err("the filter cannot read files; `a2a-defend manifests` puts the key inline"
                .to_owned())
        }
        None => public_keys_from_json(key).map_err(|error| error.to_string()),
    };
    errors.each(path, written, read).concat()
}

fn name(path: &str, name: &str, errors: &mut PolicyErrors) -> String {
    if !is_valid_name(name) {
        errors.add(path, "needs a value of 1 to 512 bytes, without control characters");
    }
    name.to_owned()
}

pub(super) fn patterns(path: &str, written: &[String], errors: &mut PolicyErrors) -> Vec<String> {
    errors.each(path, written, |pattern| {
        match pattern.strip_suffix('*').unwrap_or(pattern).contains('*') {
            true => Err("a * may only come last"),
            false => Ok(pattern.clone()),
        }
    })
}

pub(super) fn callers(written: Option<&document::Callers>, errors: &mut PolicyErrors) -> Callers {
    let Some(written) = written else { return Callers { token: true, ..Callers::default() } };
    let mut callers = Callers { token: written.token, ..Callers::default() };
    if let Some(mtls) = &written.mtls {
        if mtls.trust_domains.is_empty() {
            errors.add("callers.mtls.trust_domains", "needs at least one trust domain");
        }
        callers.trust_domains =
            errors.each("callers.mtls.trust_domains", &mtls.trust_domains, |domain| {
                let domain =
                    domain.strip_prefix("spiffe://").unwrap_or(domain).to_ascii_lowercase();
                let valid = !domain.is_empty()
                    && domain.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
                valid.then_some(domain).ok_or("expected a trust domain such as cluster.local")
            });
        errors.each("callers.mtls.gateways", &mtls.gateways, |id| {
            id.starts_with("spiffe://")
                .then_some(())
                .ok_or("expected a SPIFFE id, starting with spiffe://")
        });
        callers.gateways = patterns("callers.mtls.gateways", &mtls.gateways, errors);
        callers.listener_accepts_untrusted = mtls.listener_accepts_untrusted;
    }
    for (index, source) in written.envoy_jwt.iter().enumerate() {
        let path = format!("callers.envoy_jwt[{index}]");
        let mut or_default = |key, written: &Option<String>, default| {
            name(&format!("{path}.{key}"), written.as_deref().unwrap_or(default), errors)
        };
        callers.envoy_jwt.push(EnvoyJwt {
            metadata_key: or_default("metadata_key", &source.metadata_key, "payload"),
            claim: or_default("claim", &source.claim, "sub"),
            issuer: issuer_name(&format!("{path}.issuer"), &source.issuer, errors),
        });
    }
    for (index, source) in written.jwt.iter().enumerate() {
        let path = format!("callers.jwt[{index}]");
        callers.jwt.push(JwtIssuer {
            issuer: issuer_name(&format!("{path}.issuer"), &source.issuer, errors),
            audience: name(&format!("{path}.audience"), &source.audience, errors),
            keys: keys(&format!("{path}.keys"), &source.keys, errors),
        });
    }
    if !written.token
        && written.mtls.is_none()
        && written.envoy_jwt.is_empty()
        && written.jwt.is_empty()
    {
        errors.add("callers", "lists no source: give token, mtls, envoy_jwt or jwt");
    }
    callers
}

fn issuer_name(path: &str, issuer: &str, errors: &mut PolicyErrors) -> String {
    if issuer.starts_with("spiffe://") {
        errors.add(path, "names that start with spiffe:// are kept for mTLS callers");
    }
    name(path, issuer, errors)
}

pub(super) fn tokens(
    written: &document::Tokens,
    callers: &Callers,
    errors: &mut PolicyErrors,
) -> TokenRules {
    let providers = callers.providers();
    let mut issuers: Vec<Arc<Issuer>> = Vec::new();
    let is_sole = written.issuers.len() == 1;
    for (index, written) in written.issuers.iter().enumerate() {
        let path = format!("tokens.issuers[{index}]");
        if providers.contains(&written.name)
            || issuers.iter().any(|known| known.name == written.name)
        {
            errors.add(
                &format!("{path}.name"),
                "is taken by another issuer, whose callers it would merge with",
            );
        }
        issuers.push(Arc::new(issuer(&path, written, &providers, is_sole, errors)));
    }
    let pinned = || issuers.iter().flat_map(|issuer| &issuer.keys);
    let revoked = &written.revoked;
    let capacity = written.single_use_capacity.unwrap_or(1 << 18);
    compile::within("tokens.single_use_capacity", capacity, 1024..=1 << 22, errors);
    // A mistyped id would otherwise leave the key in force.
    let revoked_keys = errors.each("tokens.revoked.keys", &revoked.keys, |id| {
        let named: Vec<PublicKey> = pinned().filter(|key| key.is_named(id)).cloned().collect();
        Some(named)
            .filter(|named| !named.is_empty())
            .ok_or("is not the kid or thumbprint of a key under tokens.issuers")
    });
    TokenRules {
        revoked_ids: revoked.ids.iter().cloned().collect(),
        revoked_subjects: revoked.subjects.iter().cloned().collect(),
        revoked_keys: revoked_keys.concat(),
        single_use: SingleUseTable::with_capacity(capacity),
        issuers,
    }
}

fn issuer(
    path: &str,
    written: &document::Issuer,
    providers: &[String],
    is_sole: bool,
    errors: &mut PolicyErrors,
) -> Issuer {
    let keys = keys(&format!("{path}.keys"), &written.keys, errors);
    if !keys.iter().all(|key| key.permits(Algorithm::EdDsa)) {
        errors.add(&format!("{path}.keys"), "capability tokens need Ed25519 keys");
    }
    let subjects_path = format!("{path}.subjects_of");
    let known = format!("the identity providers are: {}", providers.join(", "));
    let subjects_of = match &written.subjects_of {
        Some(names) => errors.each(&subjects_path, names, |name| {
            providers.contains(name).then(|| name.clone()).ok_or(&known)
        }),
        None if providers.len() > 1 => {
            errors.add(
                &subjects_path,
                format_args!("must say whose subjects its tokens name; {known}"),
            );
            Vec::new()
        }
        None => providers.to_vec(),
    };
    let mut or_any = |key, written: &Option<Vec<String>>| match written {
        Some(written) => patterns(&format!("{path}.{key}"), written, errors),
        None => vec!["*".to_owned()],
    };
    Issuer {
        subjects: or_any("subjects", &written.subjects),
        agents: or_any("agents", &written.agents),
        name: issuer_name(&format!("{path}.name"), &written.name, errors),
        grants_admin: written.admin.unwrap_or(is_sole),
        keys,
        subjects_of,
    }
}
