//! The policy's JSON Schema, for editors. Its keys and types come from the document's own types.

use super::agents::OVERRIDABLE;
use super::compile::{AGENT_SOURCES, DIRECTIONS, WHEN_FULL};
use super::document::Document;
use crate::checks::ownership::Ownership;
use crate::checks::token::Actions;
use crate::verdict::{Mode, Phase};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::fmt::Display;

/// A type that can stand in the document. Every key may be left blank, which is null.
pub(super) trait Described {
    fn schema() -> Value;
}

macro_rules! described {
    ($($type:ty $(where $item:ident)? => $schema:tt,)*) => {$(
        impl$(<$item: Described>)? Described for $type {
            fn schema() -> Value {
                json!($schema)
            }
        }
    )*};
}

described! {
    String => {"type": ["string", "null"]},
    bool => {"type": ["boolean", "null"]},
    usize => {"type": ["integer", "null"], "minimum": 0},
    u16 => {"type": "integer", "minimum": 0, "maximum": u16::MAX},
    Value => {"type": ["string", "object"], "description": "A JWK, a JWKS, a PEM string, or {file: PATH}"},
    Map<String, Value> => {"type": ["object", "null"]},
    Option<T> where T => (T::schema()),
    Vec<T> where T => {"type": ["array", "null"], "items": T::schema()},
    BTreeMap<String, T> where T => {"type": ["object", "null"], "additionalProperties": T::schema()},
}

pub(super) fn section(properties: Value) -> Value {
    json!({"type": ["object", "null"], "properties": properties, "additionalProperties": false})
}

fn one_of(choices: &[impl Display]) -> Value {
    let names = choices.iter().map(|choice| Value::from(choice.to_string()));
    json!({"enum": names.chain([Value::Null]).collect::<Value>()})
}

/// A JSON Schema (draft 7) of the policy's shape. Only loading a policy checks its values in full.
pub fn json_schema() -> Value {
    let mut schema = Document::schema();
    let phases = Phase::ALL.iter().map(|phase| (phase.name(), one_of(Mode::ALL)));
    for (pointer, narrower) in [
        ("agent_from", one_of(AGENT_SOURCES)),
        ("direction", one_of(DIRECTIONS)),
        ("mode", one_of(Mode::ALL)),
        ("phases", section(phases.collect())),
        ("tasks/properties/ownership", one_of(Ownership::ALL)),
        ("ledger/properties/when_full", one_of(WHEN_FULL)),
        (
            "grants/items/properties/actions/items",
            one_of(&Actions::names().split(", ").collect::<Vec<_>>()),
        ),
    ] {
        if let Some(wider) = schema.pointer_mut(&format!("/properties/{pointer}")) {
            *wider = narrower;
        }
    }
    let overrides =
        OVERRIDABLE.iter().map(|&key| (key, json!({"$ref": format!("#/properties/{key}")})));
    if let Some(entry) = schema.pointer_mut("/properties/agents/additionalProperties") {
        *entry = section(overrides.collect());
    }
    if let Some(root) = schema.as_object_mut() {
        root.insert("$schema".to_owned(), "http://json-schema.org/draft-07/schema#".into());
        root.insert("title".to_owned(), "a2a-defend policy".into());
    }
    schema
}
