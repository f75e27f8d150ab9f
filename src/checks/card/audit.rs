//! What a card gets wrong or puts at risk, beyond what the filter refuses.

use super::schema::{CARD, FLOWS, MessageType, Presence, SCHEME, Type};
use super::{
    Card, Interface, Origin, canonical, coverage, interfaces, is_signed, is_version_03, listing,
    parse, verify,
};
use crate::checks::collusion::Scanner;
use crate::jose::PublicKey;
use crate::json::Location;
use crate::net::{Authority, Destinations};
use crate::{Code, Finding};
use serde_json::{Map, Value};

/// What an audit judges a card against.
pub struct Audit<'a> {
    /// Where the card came from.
    pub origin: &'a Origin,
    /// The keys that should have signed it, if they are known.
    pub keys: &'a [PublicKey],
    /// Where its interfaces may be.
    pub destinations: &'a Destinations,
    /// Seconds since the Unix epoch.
    pub now: u64,
}

/// The places at which each kind of fault was found.
#[derive(Default)]
struct Faults(std::collections::BTreeMap<Code, Vec<String>>);

impl Faults {
    fn add(&mut self, code: Code, place: impl ToString) {
        self.0.entry(code).or_default().push(place.to_string());
    }
}

impl Audit<'_> {
    /// Every finding, the gravest first.
    pub fn run(&self, bytes: &[u8]) -> Vec<Finding> {
        let card = match parse(bytes) {
            Ok(card) => card,
            Err(finding) => return vec![finding],
        };
        let mut faults = Faults::default();
        check_message(&card, &CARD, &Location::Root, &mut faults);
        check_security(&card, &mut faults);
        if !self.origin.is_https() {
            faults.add(Code::AuditPlainHttp, "the card itself");
        }
        interfaces(bytes).iter().for_each(|interface| self.check_interface(interface, &mut faults));
        let mut findings = self.check_signature(&card);
        findings.extend(faults.0.into_iter().map(|(code, mut places)| {
            places.dedup();
            code.because(listing(&places))
        }));
        let mut scanner = Scanner::default();
        scanner.scan_value(&Value::Object(card), &Location::Root);
        // A description goes into a model's prompt, so even a few are worth a look.
        findings.extend(scanner.findings().map(|finding| match finding.code {
            Code::StrayInvisible => Code::AuditHiddenCharacters.because(finding.detail),
            _ => finding,
        }));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.code.severity()));
        findings
    }

    fn check_signature(&self, card: &Card) -> Vec<Finding> {
        if !self.keys.is_empty() {
            return verify(card, self.keys, self.now)
                .map_or_else(|finding| vec![finding], |verified| verified.notes);
        }
        if !is_signed(card) {
            return vec![Code::AuditUnsigned.because("the card has no signature")];
        }
        let mut findings =
            vec![Code::AuditUnverified.because("the card is signed, but no key was given")];
        let gaps = coverage::compare(card, &canonical::sdk_form(card)).unsigned;
        findings.extend((!gaps.is_empty()).then(|| Code::AuditSdkGaps.because(listing(&gaps))));
        findings
    }

    fn check_interface(&self, interface: &Interface, faults: &mut Faults) {
        let url = interface.absolute_url();
        let is_grpc = interface.binding.eq_ignore_ascii_case("GRPC");
        let authority = match &url {
            Some(url) => Authority::parse(url.authority()),
            None if is_grpc => Authority::parse(&interface.url),
            None => Err("it is not an absolute URL"),
        };
        // Without a query or user name, either of which could be a secret.
        let shown = url.as_ref().map_or_else(
            || format!("{:.100?}", interface.url),
            |url| {
                format!(
                    "{}://{:.200}",
                    url.scheme(),
                    &url[url::Position::BeforeHost..url::Position::AfterPath]
                )
            },
        );
        let authority = match authority {
            Ok(authority) => authority,
            Err(why) => {
                return faults.add(Code::AuditSchema, format!("the interface {shown}: {why}"));
            }
        };
        if url.as_ref().is_some_and(|url| matches!(url.scheme(), "http" | "ws")) {
            faults.add(Code::AuditPlainHttp, &shown);
        }
        let refusal = self.destinations.check(&authority).err().map(|finding| finding.code);
        if matches!(refusal, Some(Code::PrivateAddress | Code::PrivateHost)) {
            faults.add(Code::AuditPrivateInterface, &shown);
        }
        // gRPC usually has a port of its own.
        if !(self.origin.serves(interface) || is_grpc && self.origin.has_host(&authority.host)) {
            faults.add(Code::AuditOtherOrigin, &shown);
        }
    }
}

fn check_message(
    members: &Map<String, Value>,
    message: &MessageType,
    here: &Location<'_>,
    faults: &mut Faults,
) {
    let given = |name| members.get(name).filter(|value| !value.is_null());
    for &(name, presence, field_type) in message.fields {
        let at = &Location::Key(here, name);
        // ProtoJSON leaves out an empty map, and 0.3 has `url` in place of the interfaces.
        let may_be_empty = matches!(field_type, Type::Map(_) | Type::Message(_));
        let may_be_absent = matches!(field_type, Type::Map(_))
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
        .fields
        .iter()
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

fn check_value(value: &Value, expected: Type, here: &Location<'_>, faults: &mut Faults) {
    match (value, expected) {
        (Value::String(_), Type::Text)
        | (Value::Bool(_), Type::Bool)
        | (Value::Object(_), Type::Struct) => {}
        (Value::Object(members), Type::Message(message)) => {
            check_message(members, message, here, faults)
        }
        (Value::Object(entries), Type::Map(inner)) => {
            entries.iter().for_each(|(key, entry)| {
                check_value(entry, *inner, &Location::Key(here, key), faults)
            });
        }
        (Value::Array(items), Type::List(inner)) => {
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
