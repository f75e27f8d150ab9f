//! Where a card strays from the schema, or asks too little of its callers.

use super::places::Places;
use super::schema::{CARD, FLOWS, Kind, MessageType, Presence, SCHEME};
use super::{Card, is_version_03};
use crate::Code;
use crate::json::Location;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// The places at which each kind of fault was found.
#[derive(Default)]
pub(super) struct Faults(pub BTreeMap<Code, Places>);

impl Faults {
    pub fn add(&mut self, code: Code, place: impl std::fmt::Display) {
        self.0.entry(code).or_default().push(place);
    }
}

pub(super) fn check(card: &Card) -> Faults {
    let mut faults = Faults::default();
    check_message(card, &CARD, &Location::Root, &mut faults);
    check_security(card, &mut faults);
    faults
}

fn check_message(
    members: &Map<String, Value>,
    message: &MessageType,
    here: &Location<'_>,
    faults: &mut Faults,
) {
    let given = |name| members.get(name).filter(|value| !value.is_null());
    for (name, presence, field_type) in message.signed_fields() {
        let at = &Location::Key(here, name);
        // ProtoJSON leaves out an empty map, and 0.3 has `url` in place of the interfaces.
        let may_be_empty = matches!(field_type, Kind::Map(_) | Kind::Message(_));
        let may_be_absent = matches!(field_type, Kind::Map(_))
            || (name == "supportedInterfaces" && is_version_03(members));
        match given(name) {
            None if presence == Presence::Required && !may_be_absent => {
                faults.add(Code::AuditSchema, format!("{at} is missing"))
            }
            Some(value)
                if presence == Presence::Required
                    && !may_be_empty
                    && *value == field_type.default_value() =>
            {
                faults.add(Code::AuditSchema, format!("{at} is empty"));
            }
            Some(value) => check_value(value, field_type, at, faults),
            None => {}
        }
    }
    let choices = message
        .signed_fields()
        .filter(|(name, presence, _)| *presence == Presence::Choice && given(name).is_some());
    match choices.count() {
        // A 0.3 scheme has a `type`, and its fields beside that.
        0 if message.is(&SCHEME) && given("type").is_some() => {
            if let Some(flows) = given("flows").and_then(Value::as_object) {
                check_flows(flows, &Location::Key(here, "flows"), faults);
            }
        }
        1 => {}
        _ if message.is(&SCHEME) || message.is(&FLOWS) => {
            faults.add(Code::AuditSchema, format!("{here} needs exactly one kind"))
        }
        _ => {}
    }
    if message.is(&FLOWS) {
        check_flows(members, here, faults);
    }
}

fn check_flows(flows: &Map<String, Value>, here: &Location<'_>, faults: &mut Faults) {
    for name in ["implicit", "password"]
        .into_iter()
        .filter(|name| flows.get(*name).is_some_and(Value::is_object))
    {
        faults.add(Code::AuditDeprecatedFlow, Location::Key(here, name));
    }
}

fn check_value(value: &Value, expected: Kind, here: &Location<'_>, faults: &mut Faults) {
    match (value, expected) {
        (Value::String(_), Kind::Text)
        | (Value::Bool(_), Kind::Bool)
        | (Value::Object(_), Kind::Struct) => {}
        (Value::Object(members), Kind::Message(message)) => {
            check_message(members, message, here, faults)
        }
        (Value::Object(entries), Kind::Map(inner)) => {
            entries.iter().for_each(|(key, entry)| {
                check_value(entry, *inner, &Location::Key(here, key), faults)
            });
        }
        (Value::Array(items), Kind::List(inner)) => {
            items.iter().enumerate().for_each(|(index, item)| {
                check_value(item, *inner, &Location::Index(here, index), faults)
            });
        }
        _ => faults.add(Code::AuditSchema, format!("{here} has the wrong type")),
    }
}

fn check_security(card: &Card, faults: &mut Faults) {
    let is_03 = is_version_03(card);
    let name = if is_03 { "security" } else { "securityRequirements" };
    let list = &Location::Key(&Location::Root, name);
    let requirements = card.get(name).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    if requirements.is_empty() {
        faults.add(Code::AuditNoSecurity, format!("{list} is missing"));
    }
    for (index, requirement) in requirements.iter().enumerate() {
        let at = &Location::Index(list, index);
        let schemes = if is_03 { Some(requirement) } else { requirement.get("schemes") }
            .and_then(Value::as_object);
        if schemes.is_none_or(Map::is_empty) {
            faults.add(Code::AuditNoSecurity, format!("{at} admits anonymous callers"));
        }
        let is_undeclared =
            |name: &&String| card.get("securitySchemes").is_none_or(|all| all.get(name).is_none());
        for name in schemes.into_iter().flat_map(Map::keys).filter(is_undeclared) {
            faults.add(
                Code::AuditSchema,
                format!("{} is not in securitySchemes", Location::Key(at, name)),
            );
        }
    }
}
