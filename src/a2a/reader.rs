//! One pass over a JSON body, led by the schema. It builds no tree and copies only ids and URLs.

use super::node::Node;
use super::shape::{Fields, Object, Scope, Shape, duplicate};
use super::{Binding, Call, rules};
use crate::checks::collusion::Scanner;
use crate::json::{Location, without_bom};
use crate::{Code, Finding, Verdict};
use serde::de::{DeserializeSeed, Deserializer, Error, Visitor};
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
    pub(super) fn breach(&mut self, at: &Location<'_>, fault: &str) {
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
