//! Compares a card as served with the payload that verified, since clients act on the former.

use super::places::Places;
use super::schema::{CARD, Kind, MessageType, Presence, REQUIREMENT, SCHEME, STRING_LIST};
use super::{Card, is_version_03, mirrors, version_03};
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
    let mut walk = Walk { card: served, is_03: is_version_03(served), gaps: Gaps::default() };
    walk.message(served, signed, &CARD, &Location::Root);
    walk.gaps
}

struct Walk<'a> {
    card: &'a Card,
    is_03: bool,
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
                (Some(signed), None)
                    if self.is_03 && name == "flows" && mirrors::flows_agree(value, signed) => {}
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
                (None, None)
                    if self.is_03 && version_03::is_implied(served, message, name, value) => {}
                (None, None)
                    if self.is_03 && name == "security" && self.are_scopeless_03(value) =>
                {
                    self.gaps.tolerated.push(at);
                }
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
                (None, Kind::Message(message))
                    if message.is(&SCHEME)
                        && (is_bare_mtls(entry) || self.is_03 && is_bare_mtls_03(entry)) =>
                {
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
        sole_member(requirement, "schemes").is_some_and(|schemes| {
            self.names_declared(schemes, |scopes| is_blank(scopes, &STRING_LIST))
        })
    }

    fn are_scopeless_03(&self, requirements: &Value) -> bool {
        let is_empty = |scopes: &Value| scopes.as_array().is_some_and(Vec::is_empty);
        (requirements.as_array())
            .is_some_and(|all| all.iter().all(|schemes| self.names_declared(schemes, is_empty)))
    }

    fn names_declared(&self, schemes: &Value, has_no_scopes: fn(&Value) -> bool) -> bool {
        let is_declared =
            |name| self.card.get("securitySchemes").is_some_and(|all| all.get(name).is_some());
        schemes.as_object().is_some_and(|schemes| {
            !schemes.is_empty()
                && schemes.iter().all(|(name, scopes)| is_declared(name) && has_no_scopes(scopes))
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

fn is_bare_mtls_03(scheme: &Value) -> bool {
    sole_member(scheme, "type").is_some_and(|kind| kind == "mutualTLS")
}
