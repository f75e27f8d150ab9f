//! The policy as it is written. `docs/policy.md` describes each key.

use super::PolicyErrors;
use super::schema::{self, Described};
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};
use serde_path_to_error::Segment;
use std::collections::BTreeMap;
use std::fmt;

/// The keys of a section, each with its type as written below.
type Keys = &'static [(&'static str, &'static str)];

/// Every key has a default, so that reading can go on past an error. `compile` knows what is required.
macro_rules! sections {
    ($($name:ident { $($field:ident: $type:ty,)* })*) => {
        const SECTIONS: &[(&str, Keys)] =
            &[$((stringify!($name), &[$((stringify!($field), stringify!($type)),)*]),)*];

        $(sections!(@one $name { $($field: $type,)* });)*
    };
    (@one $name:ident { $($field:ident: $type:ty,)* }) => {
        #[derive(Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields, remote = "Self")]
        pub(super) struct $name { $(pub $field: $type,)* }

        impl Described for $name {
            fn schema() -> Value {
                schema::section(json!({$(stringify!($field): <$type>::schema(),)*}))
            }
        }

        // The derived code would also fill the fields from a list, by position.
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_map(Self::default())
            }
        }

        impl<'de> Visitor<'de> for $name {
            type Value = Self;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a mapping")
            }

            // Inlined into each other, the sections take 70 KB of the module.
            #[inline(never)]
            fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Self, A::Error> {
                Self::deserialize(MapAccessDeserializer::new(members))
            }
        }
    };
}

sections! {
    Document {
        agent: Option<String>,
        agent_from: Option<String>,
        agents: BTreeMap<String, Map<String, Value>>,
        direction: Option<String>,
        mode: Option<String>,
        phases: BTreeMap<String, String>,
        endpoints: Endpoints,
        callers: Option<Callers>,
        tokens: Tokens,
        grants: Vec<Grant>,
        webhooks: Webhooks,
        files: Files,
        cards: Cards,
        collusion: Collusion,
        tasks: Tasks,
        limits: Limits,
        egress: Egress,
        ledger: Option<Ledger>,
        envoy: Envoy,
    }
    Endpoints {
        jsonrpc: Option<Vec<String>>,
        rest: Option<Vec<String>>,
        rest_tenants: Option<bool>,
        open: Vec<String>,
    }
    Callers {
        token: bool,
        mtls: Option<Mtls>,
        envoy_jwt: Vec<EnvoyJwt>,
        jwt: Vec<Jwt>,
    }
    Mtls {
        trust_domains: Vec<String>,
        gateways: Vec<String>,
        listener_accepts_untrusted: bool,
    }
    EnvoyJwt {
        issuer: String,
        metadata_key: Option<String>,
        claim: Option<String>,
    }
    Jwt {
        issuer: String,
        audience: String,
        keys: Vec<Value>,
    }
    Tokens {
        issuers: Vec<Issuer>,
        revoked: Revoked,
        single_use_capacity: Option<usize>,
    }
    Issuer {
        name: String,
        keys: Vec<Value>,
        subjects: Option<Vec<String>>,
        agents: Option<Vec<String>>,
        subjects_of: Option<Vec<String>>,
        admin: Option<bool>,
    }
    Revoked {
        ids: Vec<String>,
        subjects: Vec<String>,
        keys: Vec<String>,
    }
    Grant {
        callers: Vec<String>,
        agents: Vec<String>,
        actions: Vec<String>,
    }
    Webhooks {
        allow_hosts: Vec<String>,
        allow_cidrs: Vec<String>,
        allow_ports: Vec<u16>,
        allow_http: bool,
    }
    Files {
        schemes: Option<Vec<String>>,
        allow_hosts: Vec<String>,
        allow_cidrs: Vec<String>,
        allow_ports: Vec<u16>,
    }
    Cards {
        keys: Option<Vec<Value>>,
        public_url: Option<String>,
        remote: Vec<RemoteAgent>,
        revoked_keys: Vec<String>,
    }
    RemoteAgent {
        host: String,
        path: Option<String>,
        keys: Vec<Value>,
    }
    Collusion {
        quarantine: Option<Quarantine>,
    }
    Quarantine {
        score: Option<usize>,
        seconds: Option<usize>,
    }
    Tasks {
        ownership: Option<String>,
    }
    Limits {
        max_body_bytes: Option<usize>,
        max_reply_bytes: Option<usize>,
        max_depth: Option<usize>,
        max_card_bytes: Option<usize>,
    }
    Egress {
        nameservers: Vec<String>,
        clients: Vec<String>,
        destinations: Vec<Webhooks>,
    }
    Ledger {
        cluster: Option<String>,
        secret: Option<String>,
        when_full: Option<String>,
        anonymous_per_second: Option<usize>,
    }
    Envoy {
        holds_headers: bool,
    }
}

/// Serde stops at the first error, so each offending value is taken out and the rest read again.
pub(super) fn read(mut value: Value, errors: &mut PolicyErrors) -> Document {
    const MAX_ROUNDS: usize = 500;
    for _ in 0..MAX_ROUNDS {
        let error = match serde_path_to_error::deserialize(&value) {
            Ok(document) => return document,
            Err(error) => error,
        };
        let path: Vec<&Segment> = error.path().iter().collect();
        let shown = if path.is_empty() { String::new() } else { error.path().to_string() };
        let message = error.inner().to_string();
        let message = match shown.rsplit('.').next() {
            // Serde quotes the offending value.
            Some("secret") if path.len() > 1 => "expected a string".to_owned(),
            Some("allow_hosts") if message.starts_with("invalid type") => {
                "expected a list of hosts, or [] for every public host".to_owned()
            }
            _ => without_long_value(message),
        };
        errors.add(&shown, message);
        if take_out(&mut value, &path).is_none() {
            break;
        }
    }
    errors.add("", "it could not be read to the end");
    Document::default()
}

/// A long string in the wrong place may be a private key or a secret.
fn without_long_value(message: String) -> String {
    const MAX_SHOWN: usize = 15;
    let quoted = message.strip_prefix("invalid type: string \"");
    match quoted.and_then(|rest| rest.rsplit_once("\", expected ")) {
        Some((value, expected)) if value.len() > MAX_SHOWN => {
            format!("invalid type: string, expected {expected}")
        }
        _ => message,
    }
}

/// A YAML key with nothing after it is null, and counts as unset. Where being unset would relax a
/// rule that the author began to write, it counts as empty instead, which is an error or admits nothing.
pub fn fill_blanks(document: &mut Value) {
    // At the top, `agents` holds overrides and is no rule. Each has the keys of a document.
    let keys = section_in("Document");
    let mut overrides = document.as_object_mut().and_then(|members| members.remove("agents"));
    fill(document, keys);
    if let Some(Value::Object(entries)) = &mut overrides {
        entries.retain(|_, changes| !changes.is_null());
        entries.values_mut().for_each(|changes| fill(changes, keys));
    }
    if let Some((members, overrides)) = document.as_object_mut().zip(overrides) {
        members.extend((!overrides.is_null()).then(|| ("agents".to_owned(), overrides)));
    }
}

/// The section that a type such as `Option<Mtls>` holds, if any.
fn section_in(kind: &str) -> Option<Keys> {
    let is_held = |name: &str| kind.split(['<', '>', ' ']).any(|word| word == name);
    SECTIONS.iter().find(|(name, _)| is_held(name)).map(|&(_, keys)| keys)
}

fn fill(value: &mut Value, keys: Option<Keys>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, keys)),
        Value::Object(members) => members.retain(|key, member| {
            let kind = keys.map(|keys| keys.iter().find(|(known, _)| known == key));
            match (key.as_str(), &*member) {
                // A misspelt key is left for `read` to report.
                _ if kind == Some(None) => return true,
                ("callers" | "mtls" | "ledger" | "quarantine", Value::Null) => *member = json!({}),
                ("keys" | "subjects" | "agents" | "schemes", Value::Null) => *member = json!([]),
                // So is this, because an empty list admits every host too.
                ("allow_hosts", Value::Null) => return true,
                _ => fill(member, kind.flatten().and_then(|(_, kind)| section_in(kind))),
            }
            !member.is_null()
        }),
        _ => {}
    }
}

fn take_out(value: &mut Value, path: &[&Segment]) -> Option<()> {
    match path {
        [Segment::Map { key }] => value.as_object_mut()?.remove(key).map(drop),
        // Removing an element would renumber the errors after it. One of these stand-ins fits.
        [Segment::Seq { index }] => {
            let element = value.get_mut(index)?;
            let stand_ins = [json!(""), json!({}), json!(0)];
            let next =
                stand_ins.iter().position(|tried| tried == element).map_or(0, |last| last + 1);
            *element = stand_ins.into_iter().cycle().nth(next)?;
            Some(())
        }
        [Segment::Map { key }, rest @ ..] => take_out(value.get_mut(key)?, rest),
        [Segment::Seq { index }, rest @ ..] => take_out(value.get_mut(index)?, rest),
        _ => None,
    }
}
