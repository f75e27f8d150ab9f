//! The payloads that a card's signer may have signed.

use super::schema::{CARD, Kind, MessageType, Presence};
use super::{Card, is_version_03, version_03};
use crate::verdict::named_enum;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

named_enum! {
    /// A canonical form of a card. Both end in RFC 8785.
    Form {
        /// A2A §8.4.1: default values go, unless the field is required or `optional`.
        Specification = "specification",
        /// The official SDKs': unknown fields and defaults go, and then everything empty.
        Sdk = "sdk",
    }
}

impl Form {
    /// The bytes that a signer signs.
    pub fn payload(self, card: &Card) -> Vec<u8> {
        to_bytes(&match self {
            Self::Specification => Reading { keep_unknown: true, add_required: true }.apply(card),
            Self::Sdk => sdk_form(card),
        })
    }
}

pub(super) fn to_bytes(card: &Card) -> Vec<u8> {
    // A `Value` holds nothing that RFC 8785 cannot write.
    serde_jcs::to_vec(card).unwrap_or_default()
}

/// Each payload worth trying, with its form. Whatever one leaves out is for `coverage` to judge.
pub(super) fn candidates(card: &Card) -> impl Iterator<Item = (Form, Card)> {
    let specification = |keep_unknown, add_required| {
        (Form::Specification, Reading { keep_unknown, add_required }.apply(card))
    };
    (0..6).map(move |attempt| match attempt {
        0 => specification(true, true),
        1 => (Form::Sdk, sdk_form(card)),
        // §8.4.1 is silent on unknown fields, which servers add after signing for 0.3 clients.
        2 => specification(false, true),
        // §8.4.3 has the verifier remove defaults, but not restore required fields.
        3 => specification(true, false),
        4 => specification(false, false),
        // The JS SDK's typed card leaves the schemes out. Trying that lets the refusal say so.
        _ => {
            let mut payload = sdk_form(card);
            payload.remove("securitySchemes");
            (Form::Sdk, payload)
        }
    })
}

pub(super) fn sdk_form(card: &Card) -> Card {
    let known = match is_version_03(card) {
        true => version_03::without_defaults(card),
        false => Reading { keep_unknown: false, add_required: false }.apply(card),
    };
    match without_empty(&Value::Object(known)) {
        Some(Value::Object(card)) => card,
        _ => Card::new(),
    }
}

/// Drops `""`, `[]`, `{}` and null at every level, and whatever is empty after that.
fn without_empty(value: &Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::String(text) if text.is_empty() => None,
        Value::Array(items) => {
            let items: Vec<_> = items.iter().filter_map(without_empty).collect();
            (!items.is_empty()).then_some(items.into())
        }
        Value::Object(members) => {
            let kept = members
                .iter()
                .filter_map(|(key, value)| Some((key.clone(), without_empty(value)?)));
            Some(kept.collect::<Map<_, _>>()).filter(|kept| !kept.is_empty()).map(Value::Object)
        }
        _ => Some(value.clone()),
    }
}

/// One way to apply the presence rules.
#[derive(Clone, Copy)]
struct Reading {
    keep_unknown: bool,
    add_required: bool,
}

impl Reading {
    fn apply(self, card: &Card) -> Card {
        let mut payload = self.message(card, &CARD);
        payload.remove("signatures");
        payload
    }

    fn message(self, members: &Map<String, Value>, message: &MessageType) -> Map<String, Value> {
        let mut kept = Map::new();
        for (name, value) in members {
            let value = match message.field(name) {
                None if self.keep_unknown => value.clone(),
                None => continue,
                Some(_) if value.is_null() => continue,
                Some((Presence::Implicit, field_type)) if *value == field_type.default_value() => {
                    continue;
                }
                Some((_, field_type)) => self.value(value, field_type),
            };
            kept.insert(name.clone(), value);
        }
        for (name, presence, field_type) in message.signed_fields() {
            if self.add_required && presence == Presence::Required {
                kept.entry(name).or_insert_with(|| field_type.default_value());
            }
        }
        kept
    }

    fn value(self, value: &Value, value_type: Kind) -> Value {
        match (value, value_type) {
            (Value::Object(members), Kind::Message(message)) => {
                self.message(members, message).into()
            }
            (Value::Object(entries), Kind::Map(entry_type)) => entries
                .iter()
                .map(|(key, entry)| (key.clone(), self.value(entry, *entry_type)))
                .collect(),
            (Value::Array(items), Kind::List(item_type)) => {
                items.iter().map(|item| self.value(item, *item_type)).collect()
            }
            _ => value.clone(),
        }
    }
}
