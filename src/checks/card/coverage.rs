//! Compares a card as served with the payload that verified, since clients act on the former.

use super::places::Places;
use super::schema::{CARD, Kind, MessageType, Presence, REQUIREMENT, SCHEME, STRING_LIST};
use super::{Card, mirrors};
use crate::json::Location;
use serde_json::{Map, Number, Value};

/// The JSON paths of content that the signature does not cover.
#[derive(Default)]
pub(super) struct Gaps {
    /// Could have been added by anyone.
    pub unsigned: Places,
    /// Security entries that the SDKs drop for being empty, and that can only ask more of a caller.
    pub tolerated: Places,
}

pub(super) fn compare(served: &Card, signed: &Card) -> Gaps {
    let mut walk = Walk { card: served, gaps: Gaps::default() };
    walk.message(served, signed, &CARD, &Location::Root);
    walk.gaps
}

struct Walk<'a> {
    card: &'a Card,
    gaps: Gaps,
}

impl Walk<'_> {
    fn message(
        &mut self,
        served: &Map<String, Value>,
        signed: &Map<String, Value>,
        message: &MessageType,
        here: &Location<'_>,
    ) {
        for (name, value) in served {
            let at = &Location::Key(here, name);
            match (signed.get(name), message.field(name)) {
                _ if message.is(&CARD) && name == "signatures" => {}
                (_, Some(_)) if value.is_null() => {}
                (Some(signed), field) => {
                    self.value(
                        value,
                        signed,
                        field.map_or(Kind::Struct, |(_, field_type)| field_type),
                        at,
                    );
                }
                (None, Some((presence, field_type))) if presence != Presence::Choice => {
                    self.absent(value, field_type, at);
                }
                (None, None) if mirrors::is_faithful(served, message, name, value) => {}
                (None, _) => self.gaps.unsigned.push(at),
            }
        }
    }

    fn value(&mut self, served: &Value, signed: &Value, value_type: Kind, here: &Location<'_>) {
        let inner = match value_type {
            Kind::List(inner) | Kind::Map(inner) => *inner,
            _ => Kind::Struct,
        };
        match (served, signed) {
            (Value::Object(served), Value::Object(signed)) => match value_type {
                Kind::Message(message) => self.message(served, signed, message, here),
                _ => self.entries(served, signed, inner, here),
            },
            (Value::Array(served), Value::Array(signed)) if served.len() == signed.len() => {
                for (index, (served, signed)) in served.iter().zip(signed).enumerate() {
                    self.value(served, signed, inner, &Location::Index(here, index));
                }
            }
            (Value::Number(served), Value::Number(signed)) if same_number(served, signed) => {}
            _ if served == signed => {}
            _ => self.gaps.unsigned.push(here),
        }
    }

    /// In a map the key is content, so an unsigned entry is never merely empty.
    fn entries(
        &mut self,
        served: &Map<String, Value>,
        signed: &Map<String, Value>,
        entry_type: Kind,
        here: &Location<'_>,
    ) {
        for (key, entry) in served {
            let at = &Location::Key(here, key);
            match (signed.get(key), entry_type) {
                (Some(signed), _) => self.value(entry, signed, entry_type, at),
                (None, Kind::Message(message)) if message.is(&SCHEME) && is_bare_mtls(entry) => {
                    self.gaps.tolerated.push(at);
                }
                (None, _) => self.gaps.unsigned.push(at),
            }
        }
    }

    /// A schema field that the payload lacks: fine if there is nothing in it.
    fn absent(&mut self, served: &Value, field_type: Kind, at: &Location<'_>) {
        match (served, field_type) {
            _ if *served == field_type.default_value() => {}
            (Value::Object(_), Kind::Message(_) | Kind::Map(_) | Kind::Struct) => {
                self.value(served, &Value::Object(Map::new()), field_type, at);
            }
            (Value::Array(items), Kind::List(Kind::Message(message)))
                if message.is(&REQUIREMENT) && items.iter().all(|item| self.is_scopeless(item)) =>
            {
                self.gaps.tolerated.push(at);
            }
            _ => self.gaps.unsigned.push(at),
        }
    }

    /// A requirement for declared schemes, without scopes. One that names none would offer
    /// anonymous access.
    fn is_scopeless(&self, requirement: &Value) -> bool {
        let is_declared =
            |name| self.card.get("securitySchemes").is_some_and(|all| all.get(name).is_some());
        sole_member(requirement, "schemes").and_then(Value::as_object).is_some_and(|schemes| {
            !schemes.is_empty()
                && schemes
                    .iter()
                    .all(|(name, scopes)| is_declared(name) && is_blank(scopes, &STRING_LIST))
        })
    }
}

/// RFC 8785 rounds integers to doubles, but Python and Go clients can read all their digits.
fn same_number(served: &Number, signed: &Number) -> bool {
    let exact = |number: &Number| number.as_i128().or(number.as_f64().map(|float| float as i128));
    served.as_f64() == signed.as_f64()
        && served.as_i128().is_none_or(|integer| {
            Some(integer) == exact(signed)
                || served.as_f64().is_some_and(|float| float as i128 == integer)
        })
}

fn sole_member<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.as_object().filter(|members| members.len() == 1)?.get(name)
}

/// Whether a message has only schema fields with default values.
fn is_blank(value: &Value, message: &MessageType) -> bool {
    value.as_object().is_some_and(|members| {
        members.iter().all(|(name, value)| {
            message.field(name).is_some_and(|(_, field_type)| {
                value.is_null() || *value == field_type.default_value()
            })
        })
    })
}

fn is_bare_mtls(scheme: &Value) -> bool {
    const MTLS: &str = "mtlsSecurityScheme";
    scheme.as_object().is_some_and(|members| {
        members.get(MTLS).is_some_and(|inner| is_blank(inner, &super::schema::MUTUAL_TLS))
            && members.iter().all(|(name, value)| {
                name == MTLS || mirrors::is_faithful(members, &SCHEME, name, value)
            })
    })
}
