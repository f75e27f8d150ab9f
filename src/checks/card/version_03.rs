//! Cards of A2A 0.3, as its Python SDK signs them: without its model's defaults, which it does serve.

use super::Card;
use super::schema::{CARD, MessageType, SCHEME};
use serde_json::{Map, Value};

const DEFAULTS: [(&str, &str); 2] =
    [("preferredTransport", "JSONRPC"), ("protocolVersion", "0.3.0")];

/// The `type` of a security scheme, by the member that only such a scheme has.
const SCHEME_TYPES: [(&str, &str); 4] = [
    ("in", "apiKey"),
    ("scheme", "http"),
    ("flows", "oauth2"),
    ("openIdConnectUrl", "openIdConnect"),
];

/// Whether the card has only the shape of A2A 0.3.
pub(super) fn is_version_03(card: &Card) -> bool {
    card.contains_key("url") && !card.contains_key("supportedInterfaces")
}

pub(super) fn without_defaults(card: &Card) -> Card {
    let mut payload = card.clone();
    payload.retain(|name, value| name != "signatures" && !is_implied(card, &CARD, name, value));
    let schemes = payload.get_mut("securitySchemes").and_then(Value::as_object_mut);
    for scheme in schemes.into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut) {
        scheme.remove("type");
    }
    payload
}

/// Whether a member of `parent` says only what its absence, or its siblings, would.
pub(super) fn is_implied(
    parent: &Map<String, Value>,
    message: &MessageType,
    name: &str,
    value: &Value,
) -> bool {
    match name {
        "type" if message.is(&SCHEME) => {
            let mut kinds = SCHEME_TYPES.iter().filter(|(member, _)| parent.contains_key(*member));
            let is_bare = parent.keys().all(|key| key == "type" || key == "description");
            match (kinds.next(), kinds.next()) {
                (Some((_, kind)), None) => value == kind,
                _ => is_bare && value == "mutualTLS",
            }
        }
        "security" | "additionalInterfaces" => value.as_array().is_some_and(Vec::is_empty),
        _ => message.is(&CARD) && DEFAULTS.iter().any(|&(key, text)| key == name && value == text),
    }
}
