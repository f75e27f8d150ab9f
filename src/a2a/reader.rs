//! One pass over a JSON body, led by the schema. It builds no tree and copies only ids and URLs.

use super::free_form::FreeForm;
use super::shape::{Fields, Object, Role, Scope, Shape, duplicate};
use super::{Binding, Call, rules, schema};
use crate::checks::collusion::Scanner;
use crate::json::{Location, without_bom};
use crate::{Code, Finding, Verdict};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::fmt;

pub(super) type Json<'de> = serde_json::Deserializer<serde_json::de::StrRead<'de>>;

/// The state of a pass. `'de` is the body.
pub(crate) struct Reader<'a, 'de> {
    pub(super) call: &'a mut Call,
    pub(super) scope: Scope,
    verdict: &'a mut Verdict,
    pub(super) texts: &'a mut Scanner,
    max_depth: usize,
    /// The containers round the free-form value that is being read.
    pub(super) free_depth: usize,
    /// The free-form keys of every object that is still open.
    pub(super) keys: Vec<Cow<'de, str>>,
    /// Why the pass stopped; serde's errors cannot carry it.
    failure: Option<Finding>,
    breaks_schema: bool,
    /// The JSON-RPC id, once the pass has met it.
    pub(super) request_id: Option<&'de RawValue>,
}

/// Decodes `body` and has `read` consume its one JSON value.
pub(super) fn read_document<'a, 'de>(
    body: &'de [u8],
    reader: &mut Reader<'a, 'de>,
    read: impl FnOnce(&mut Reader<'a, 'de>, &mut Json<'de>) -> serde_json::Result<()>,
) -> Result<(), Finding> {
    let text = simdutf8::basic::from_utf8(without_bom(body))
        .map_err(|_| Code::InvalidJson.because("the body is not UTF-8"))?;
    match text.trim_ascii_start().as_bytes().first() {
        Some(b'{') => {}
        Some(b'[') => return Err(Code::Batch.because("the body is an array")),
        _ => return Err(Code::InvalidJson.because("the body is not a JSON object")),
    }
    let mut json = Json::from_str(text);
    read(reader, &mut json).and_then(|()| json.end()).map_err(|error| {
        reader.take_failure().unwrap_or_else(|| Code::InvalidJson.because(error.to_string()))
    })
}

/// What an object's rules need to know of a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Found {
    Null,
    /// An empty name or list, which protobuf cannot tell from an absent one.
    Empty,
    Value,
    /// A part's `kind`, as the field that it names.
    Kind(Fields),
}

impl<'a, 'de> Reader<'a, 'de> {
    pub fn new(
        call: &'a mut Call,
        verdict: &'a mut Verdict,
        texts: &'a mut Scanner,
        max_depth: usize,
    ) -> Self {
        let (scope, keys) = (Scope::ALL, Vec::new());
        Self {
            call,
            scope,
            verdict,
            texts,
            max_depth,
            free_depth: 0,
            keys,
            failure: None,
            breaks_schema: false,
            request_id: None,
        }
    }

    /// Reads a value that lies within `depth` containers.
    pub(super) fn value<D: Deserializer<'de>>(
        &mut self,
        json: D,
        shape: &'static Shape,
        at: &Location<'_>,
        depth: usize,
    ) -> Result<Found, D::Error> {
        json.deserialize_any(Node { reader: self, shape, at, depth })
    }

    /// The depth within a container that lies at `depth`.
    pub(super) fn enter<E: Error>(&mut self, depth: usize) -> Result<usize, E> {
        if depth < self.max_depth { Ok(depth + 1) } else { Err(self.too_deep()) }
    }

    #[cold]
    fn too_deep<E: Error>(&mut self) -> E {
        self.fail(Code::TooDeep.because(format!("the body nests deeper than {}", self.max_depth)))
    }

    /// Stops the pass.
    #[cold]
    pub(super) fn fail<E: Error>(&mut self, finding: Finding) -> E {
        self.failure = Some(finding);
        E::custom("refused")
    }

    pub(super) fn take_failure(&mut self) -> Option<Finding> {
        self.failure.take()
    }

    /// Notes a breach that hides nothing from the other phases, so that the pass goes on.
    #[cold]
    fn breach(&mut self, at: &Location<'_>, fault: &str) {
        if !std::mem::replace(&mut self.breaks_schema, true) {
            self.verdict.add(Code::Schema.because(format!("{at} {fault}")));
        }
    }

    pub(super) fn check_rules(&mut self, object: &Object, present: Fields, at: &Location<'_>) {
        if !self.breaks_schema
            && let Some(fault) = rules::broken_rule(object, self.scope, present)
        {
            self.breach(at, &fault);
        }
    }

    /// Refuses a repeat among the keys pushed since `start`, and pops them.
    #[inline]
    pub(super) fn close_object<E: Error>(
        &mut self,
        start: usize,
        at: &Location<'_>,
    ) -> Result<(), E> {
        if let Some(keys @ [_, _, ..]) = self.keys.get_mut(start..) {
            // A protobuf map has no order that its sender chose.
            if !Scope::ALL.binding(Binding::Grpc).covers(self.scope) {
                self.texts.key_order(keys);
            }
            if let Some(finding) = repeated(keys).map(|key| duplicate(&Location::Key(at, key))) {
                return Err(self.fail(finding));
            }
        }
        self.keys.truncate(start);
        Ok(())
    }
}

fn repeated<'k>(keys: &'k mut [Cow<'_, str>]) -> Option<&'k str> {
    /// Up to here, comparing pairs beats sorting.
    const FEW: usize = 16;
    if keys.len() > FEW {
        keys.sort_unstable_by(|a, b| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
        return keys.array_windows().find(|[a, b]| a == b).map(|[key, _]| &**key);
    }
    // A key whose length and last byte pick a new bit is new.
    let mut seen = 0u64;
    let repeats = |&(index, key): &(usize, &Cow<'_, str>)| {
        let bit = 1 << ((key.len() * 5 + usize::from(key.bytes().next_back().unwrap_or(0))) % 64);
        let may_repeat = seen & bit != 0;
        seen |= bit;
        may_repeat && keys.iter().take(index).any(|earlier| earlier == key)
    };
    keys.iter().enumerate().find(repeats).map(|(_, key)| &**key)
}

/// An object key, borrowed from the body unless it has escapes.
pub(super) struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = Cow<'de, str>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for Key {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, key: &'de str) -> Result<Self::Value, E> {
        Ok(Cow::Borrowed(key))
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(Cow::Owned(key.to_owned()))
    }
}

/// One value, and the shape that it must have.
pub(super) struct Node<'n, 'a, 'de> {
    pub reader: &'n mut Reader<'a, 'de>,
    pub shape: &'static Shape,
    pub at: &'n Location<'n>,
    pub depth: usize,
}

impl<'de> DeserializeSeed<'de> for Node<'_, '_, 'de> {
    type Value = Found;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Found, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'n, 'a, 'de> Node<'n, 'a, 'de> {
    fn free_form(self) -> FreeForm<'n, 'a, 'de> {
        self.reader.free_depth = self.depth;
        FreeForm { reader: self.reader, at: self.at }
    }

    #[cold]
    fn wrong_type<E: Error>(self) -> E {
        let at = self.at;
        self.reader.fail(match self.shape {
            Shape::Foreign => {
                Code::OperationMismatch.because(format!("{at} belongs to another call"))
            }
            shape => Code::WrongType.because(format!("{at} must be {}", shape.expected())),
        })
    }

    fn number<E: Error>(self, value: f64) -> Result<Found, E> {
        match self.shape {
            Shape::Any => {}
            Shape::Integer if f64::from(value as i32) == value => {}
            Shape::Enum(_, numbers) if value == value as u64 as f64 => {
                if !numbers.contains(&(value as u64)) {
                    self.reader.breach(self.at, "is not one of the schema's values");
                }
            }
            _ => return Err(self.wrong_type()),
        }
        Ok(Found::Value)
    }

    fn text<E: Error>(self, role: Role, text: &str) -> Result<Found, E> {
        let Self { reader, at, .. } = self;
        if let Some(fault) = rules::text_fault(role, text) {
            reader.breach(at, fault);
        }
        rules::take_text(reader.call, reader.scope, role, text, at).map_err(|f| reader.fail(f))?;
        let counts_when_empty =
            matches!(role, Role::Plain | Role::Opaque | Role::Base64 | Role::FileUrl);
        Ok(if text.is_empty() && !counts_when_empty { Found::Empty } else { Found::Value })
    }
}

impl<'de> Visitor<'de> for Node<'_, '_, 'de> {
    type Value = Found;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Found, E> {
        Ok(Found::Null)
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<Found, E> {
        match self.shape {
            Shape::Any | Shape::Bool => Ok(Found::Value),
            _ => Err(self.wrong_type()),
        }
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Found, E> {
        self.number(value as f64)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Found, E> {
        self.number(value as f64)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Found, E> {
        self.number(value)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Found, E> {
        match self.shape {
            Shape::Any | Shape::Text(Role::Plain) => self.reader.texts.text(text, self.at),
            _ => self.reader.texts.opaque(text, self.at),
        }
        match self.shape {
            Shape::Any => {}
            Shape::Text(role) => return self.text(*role, text),
            // ProtoJSON allows numbers in quotes.
            Shape::Integer if text.parse::<i32>().is_ok() => {}
            Shape::Enum(names, _) if names.contains(&text) => {}
            Shape::Enum(names, _) => {
                self.reader.breach(self.at, &format!("must be {}", names.join(" or ")))
            }
            Shape::Kind => return Ok(Found::Kind(schema::content_named(text, self.reader.scope))),
            _ => return Err(self.wrong_type()),
        }
        Ok(Found::Value)
    }

    /// Only protobuf has bytes, and only for a file.
    fn visit_bytes<E>(self, _: &[u8]) -> Result<Found, E> {
        Ok(Found::Value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Found, A::Error> {
        let shape = match self.shape {
            Shape::Any => return self.free_form().visit_seq(items).map(|()| Found::Value),
            Shape::List(shape) => shape,
            Shape::Within(dialect, shape) => {
                let Self { reader, at, depth, .. } = self;
                let outer = reader.scope;
                reader.scope = outer.in_dialect(*dialect);
                let found = Node { reader, shape, at, depth }.visit_seq(items);
                reader.scope = outer;
                return found;
            }
            Shape::PartsOfTenantV1 => {
                let Reader { call, scope, .. } = self.reader;
                rules::take_text(call, *scope, Role::TenantHint, "v1", self.at)
                    .map_err(|finding| self.reader.fail(finding))?;
                return Node { shape: &schema::PARTS, ..self }.visit_seq(items);
            }
            _ => return Err(self.wrong_type()),
        };
        let depth = self.reader.enter(self.depth)?;
        let mut count = 0;
        loop {
            let at = &Location::Index(self.at, count);
            match items.next_element_seed(Node { reader: self.reader, shape, at, depth })? {
                Some(Found::Null) => self.reader.breach(at, "is null"),
                Some(_) => {}
                None => {
                    return Ok(if count > 0 { Found::Value } else { Found::Empty });
                }
            }
            count += 1;
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Found, A::Error> {
        let object = match self.shape {
            Shape::Any | Shape::Struct => {
                return self.free_form().visit_map(members).map(|()| Found::Value);
            }
            Shape::Object(object) => *object,
            _ => return Err(self.wrong_type()),
        };
        let depth = self.reader.enter(self.depth)?;
        let Self { reader, at: here, .. } = self;
        let first_key = reader.keys.len();
        let (mut seen, mut present, mut null_data, mut kind) = (0, 0, 0, None);
        while let Some(key) = members.next_key_seed(Key)? {
            let at = &Location::Key(here, &key);
            let field =
                object.field(&key, reader.scope, &mut seen, at).map_err(|f| reader.fail(f))?;
            let Some((bit, shape)) = field else {
                reader.texts.text(&key, at);
                members.next_value_seed(Node { reader, shape: &Shape::Any, at, depth })?;
                reader.keys.push(key);
                continue;
            };
            match members.next_value_seed(Node { reader, shape, at, depth })? {
                Found::Value => present |= bit,
                Found::Kind(named) => kind = Some(named),
                Found::Null if matches!(shape, Shape::Any) => null_data = bit,
                Found::Null | Found::Empty => {}
            }
        }
        reader.close_object(first_key, here)?;
        // `"data": null` is content in 1.0, but beside other content it is only an unset field.
        if present & schema::PART_CONTENT == 0 {
            present |= null_data;
        }
        reader.check_rules(object, present, here);
        if kind.is_some_and(|named| present & named == 0) {
            reader.breach(here, "has a kind that does not match its content");
        }
        Ok(Found::Value)
    }
}
