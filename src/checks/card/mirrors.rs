//! The 0.3 fields that dual-version servers add to a card after signing it. They are harmless only
//! while they repeat 1.0 fields, whose own coverage is checked.

use super::schema::{CARD, MessageType, SCHEME, SKILL};
use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

/// Each kind of security scheme, with its `type` in 0.3.
const SCHEME_TYPES: &[(&str, &str)] = &[
    ("apiKeySecurityScheme", "apiKey"),
    ("httpAuthSecurityScheme", "http"),
    ("oauth2SecurityScheme", "oauth2"),
    ("openIdConnectSecurityScheme", "openIdConnect"),
    ("mtlsSecurityScheme", "mutualTLS"),
];

/// Whether `name`, a member of `parent` that 1.0 does not know, only repeats its siblings.
pub(super) fn is_faithful(
    parent: &Object,
    message: &MessageType,
    name: &str,
    value: &Value,
) -> bool {
    match name {
        "security" if message.is(&CARD) || message.is(&SKILL) => *value == security(parent),
        _ if message.is(&CARD) => mirrors_card(parent, name, value),
        _ if message.is(&SCHEME) => mirrors_scheme(parent, name, value),
        _ => false,
    }
}

fn list<'a>(parent: &'a Object, name: &str) -> &'a [Value] {
    parent.get(name).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn mirrors_card(card: &Object, name: &str, value: &Value) -> bool {
    // Each mirror is searched for among the interfaces, which would otherwise be quadratic.
    const MAX_INTERFACES: usize = 64;
    let interfaces = list(card, "supportedInterfaces");
    let interfaces = interfaces.get(..MAX_INTERFACES).unwrap_or(interfaces);
    let is_declared = |url: Option<&Value>, binding: Option<&Value>| {
        url.is_some()
            && interfaces
                .iter()
                .any(|known| known.get("url") == url && known.get("protocolBinding") == binding)
    };
    match name {
        "url" | "preferredTransport" => {
            is_declared(card.get("url"), card.get("preferredTransport").or(Some(&json!("JSONRPC"))))
        }
        "additionalInterfaces" => value.as_array().is_some_and(|additional| {
            additional
                .iter()
                .filter_map(Value::as_object)
                .filter(|entry| {
                    entry.len() == 2 && is_declared(entry.get("url"), entry.get("transport"))
                })
                .count()
                == additional.len()
        }),
        "protocolVersion" => interfaces.iter().any(|known| {
            // The SDKs take an interface without a version for 0.3, and write that as 0.3 or 0.3.0.
            let version =
                known.get("protocolVersion").and_then(Value::as_str).filter(|v| !v.is_empty());
            let version = version.unwrap_or("0.3");
            value == version || *value == format!("{version}.0")
        }),
        "supportsAuthenticatedExtendedCard" => {
            let signed = card.get("capabilities").and_then(|all| all.get("extendedAgentCard"));
            value == signed.unwrap_or(&json!(false))
        }
        _ => false,
    }
}

/// `securityRequirements` as 0.3 writes them.
fn security(parent: &Object) -> Value {
    let requirement = |requirement: &Value| -> Value {
        let schemes = requirement.get("schemes").and_then(Value::as_object).into_iter().flatten();
        schemes
            .map(|(name, scopes)| (name.clone(), scopes.get("list").cloned().unwrap_or(json!([]))))
            .collect()
    };
    list(parent, "securityRequirements").iter().map(requirement).collect()
}

/// 0.3 puts a scheme's fields beside its `type`, where 1.0 wraps them.
fn mirrors_scheme(scheme: &Object, name: &str, value: &Value) -> bool {
    let Some((inner, type_name)) = SCHEME_TYPES.iter().find_map(|(wrapper, type_name)| {
        Some((scheme.get(*wrapper).filter(|inner| inner.is_object())?, type_name))
    }) else {
        return false;
    };
    match (name, inner.get(if name == "in" { "location" } else { name })) {
        ("type", _) => value == type_name,
        ("flows", Some(flows)) => flows_agree(value, flows),
        (_, signed) => signed == Some(value),
    }
}

/// 0.3 requires `scopes`, so a mirror can have empty ones where the signed flow has none. It also
/// lacks the device flow and `pkceRequired`, which is less than was signed, never other.
pub(super) fn flows_agree(mirror: &Value, signed: &Value) -> bool {
    let flow_agrees = |(kind, flow): (&String, &Value)| match (flow.as_object(), signed.get(kind)) {
        (Some(fields), Some(signed)) => fields.iter().all(|(name, value)| match signed.get(name) {
            Some(signed) => value == signed,
            None => name == "scopes" && value.as_object().is_some_and(Map::is_empty),
        }),
        _ => false,
    };
    mirror.as_object().is_some_and(|flows| flows.iter().all(flow_agrees))
}
