//! A serde deserializer that presents a message as ProtoJSON would, without building it.
//!
//! It differs in that enums are numbers, timestamps are null, bytes stay raw, and unknown fields are
//! listed under `unknownFields`, where the checks see their text.

use super::wire::{Fields, Payload};
use super::{Error, Field, Kind, MessageType};
use crate::Code;
use prost::encoding::WireType;
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};

/// As in serde_json, for visitors that have no limit of their own.
const MAX_DEPTH: u8 = 128;

#[derive(Clone, Copy)]
enum Source<'a> {
    One(Kind, Payload<'a>),
    /// Every field with this number.
    List(&'static Kind, u32, Fields<'a>),
    Map(&'static Kind, u32, Fields<'a>),
    /// Every field that this message does not have.
    Unknown(&'static MessageType, Fields<'a>),
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    source: Source<'a>,
    /// The nearest field's name, for errors.
    name: &'static str,
    depth: u8,
}

impl<'a> View<'a> {
    pub fn of(message: &'static MessageType, bytes: &'a [u8]) -> Self {
        let source = Source::One(Kind::Message(message), Payload::Bytes(bytes));
        Self { source, name: "the message", depth: 0 }
    }

    fn with(self, source: Source<'a>) -> Self {
        Self { source, ..self }
    }

    fn deeper(self) -> Result<Self, Error> {
        match self.depth {
            MAX_DEPTH.. => Err(Code::TooDeep.because("the message nests too deeply").into()),
            depth => Ok(Self { depth: depth + 1, ..self }),
        }
    }

    /// Some decoders skip such a field, and others read it as its number says.
    #[cold]
    fn wrong_type(self) -> Error {
        Code::WrongType.because(format!("{} is not encoded as its type is", self.name)).into()
    }

    /// Some decoders merge the two, and others keep the last.
    #[cold]
    fn repeated(self) -> Error {
        Code::DuplicateKey.because(format!("{} is given twice", self.name)).into()
    }

    #[inline(always)]
    fn text(self, bytes: &'a [u8]) -> Result<&'a str, Error> {
        simdutf8::basic::from_utf8(bytes).map_err(|_| not_utf8(self.name))
    }

    fn visit_one<V: Visitor<'a>>(
        self,
        kind: Kind,
        payload: Payload<'a>,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match (kind, payload) {
            (Kind::Text, Payload::Bytes(bytes)) => visitor.visit_borrowed_str(self.text(bytes)?),
            (Kind::Bytes, Payload::Bytes(bytes)) => visitor.visit_borrowed_bytes(bytes),
            (Kind::Time, Payload::Bytes(_)) => visitor.visit_unit(),
            (Kind::Int, Payload::Varint { value, is_odd: false }) => {
                visitor.visit_i32(value as i32)
            }
            // Decoders differ on which bits of a larger number count.
            (Kind::Bool, Payload::Varint { value: value @ (0 | 1), is_odd: false }) => {
                visitor.visit_bool(value == 1)
            }
            (Kind::Struct, Payload::Bytes(bytes)) => {
                self.with(Source::Map(&Kind::Value, 1, Fields(bytes))).deserialize_any(visitor)
            }
            (Kind::Value, Payload::Bytes(bytes)) => self.visit_value(Fields(bytes), visitor),
            (Kind::Message(message), Payload::Bytes(bytes)) => visitor.visit_map(Members {
                message,
                rest: Fields(bytes),
                seen: 0,
                value: self.deeper()?,
            }),
            _ => Err(self.wrong_type()),
        }
    }

    /// A `google.protobuf.Value`. Tables are made of these, so the usual encodings come first.
    #[inline(always)]
    fn visit_value<V: Visitor<'a>>(
        self,
        mut fields: Fields<'a>,
        visitor: V,
    ) -> Result<V::Value, Error> {
        const NUMBER_KEY: u8 = 2 << 3 | WireType::SixtyFourBit as u8;
        const BOOL_KEY: u8 = 4 << 3 | WireType::Varint as u8;
        match *fields.0 {
            [NUMBER_KEY, ref rest @ ..] if let Ok(bytes) = rest.try_into() => {
                return visitor.visit_f64(f64::from_le_bytes(bytes));
            }
            [BOOL_KEY, value @ (0 | 1)] => return visitor.visit_bool(value == 1),
            _ => {}
        }
        let Some(field) = fields.next_field()? else { return visitor.visit_unit() };
        match (field.number, field.payload) {
            _ if !fields.0.is_empty() => Err(self.repeated()),
            (1, Payload::Varint { is_odd: false, .. }) => visitor.visit_unit(),
            (2, Payload::Fixed64(bytes)) => visitor.visit_f64(f64::from_le_bytes(bytes)),
            (3, Payload::Bytes(bytes)) => visitor.visit_borrowed_str(self.text(bytes)?),
            (4, payload) => self.visit_one(Kind::Bool, payload, visitor),
            (5, payload) => self.visit_one(Kind::Struct, payload, visitor),
            (6, Payload::Bytes(bytes)) => {
                self.with(Source::List(&Kind::Value, 1, Fields(bytes))).deserialize_any(visitor)
            }
            _ => Err(self.wrong_type()),
        }
    }

    /// The next element of a list or entry of a map.
    #[inline(always)]
    fn next_item(&mut self) -> Result<Option<Payload<'a>>, Error> {
        let (Source::List(kind, number, rest) | Source::Map(kind, number, rest)) = &mut self.source
        else {
            return Ok(None);
        };
        while let Some(field) = rest.next_field()? {
            if field.number == *number {
                return Ok(Some(field.payload));
            }
            // A Struct or ListValue has no other field, and none is listed as unknown.
            if matches!(kind, Kind::Value) {
                return Err(self.wrong_type());
            }
        }
        Ok(None)
    }
}

#[cold]
fn not_utf8(name: &str) -> Error {
    Error::custom(format_args!("{name} is not UTF-8"))
}

impl<'a> Deserializer<'a> for View<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.source {
            Source::One(kind, payload) => self.visit_one(kind, payload, visitor),
            Source::List(..) | Source::Unknown(..) => visitor.visit_seq(self.deeper()?),
            Source::Map(kind, ..) => {
                visitor.visit_map(Entries { map: self.deeper()?, kind: *kind, value: None })
            }
        }
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'a> SeqAccess<'a> for View<'a> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let source = match &mut self.source {
            Source::List(kind, ..) => {
                let kind = **kind;
                self.next_item()?.map(|payload| Source::One(kind, payload))
            }
            Source::Unknown(message, rest) => next_unknown(message, rest)?,
            _ => None,
        };
        source.map(|source| seed.deserialize(self.with(source))).transpose()
    }
}

/// An unknown field's text, or `true` for one that is not text.
fn next_unknown<'a>(
    message: &MessageType,
    rest: &mut Fields<'a>,
) -> Result<Option<Source<'a>>, Error> {
    while let Some(field) = rest.next_field()? {
        if message.fields.iter().all(|known| known.number != field.number) {
            return Ok(Some(match field.payload {
                text @ Payload::Bytes(bytes) if str::from_utf8(bytes).is_ok() => {
                    Source::One(Kind::Text, text)
                }
                _ => Source::One(Kind::Bool, Payload::Varint { value: 1, is_odd: false }),
            }));
        }
    }
    Ok(None)
}

/// The fields of a message. A repeated one comes whole, where it first appears.
struct Members<'a> {
    message: &'static MessageType,
    rest: Fields<'a>,
    /// By position in the message's table; the next bit stands for all unknown fields.
    seen: u64,
    value: View<'a>,
}

impl<'a> MapAccess<'a> for Members<'a> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        loop {
            let (from_here, known) = (self.rest, self.message.fields);
            let Some(field) = self.rest.next_field()? else { return Ok(None) };
            let position = known.iter().take_while(|known| known.number != field.number).count();
            let (name, source) = match known.get(position) {
                Some(&Field { number, name, kind: Kind::List(kind), .. }) => {
                    (name, Source::List(kind, number, from_here))
                }
                Some(&Field { number, name, kind: Kind::Map(kind), .. }) => {
                    (name, Source::Map(kind, number, from_here))
                }
                Some(&Field { name, kind, .. }) => (name, Source::One(kind, field.payload)),
                None => ("unknownFields", Source::Unknown(self.message, from_here)),
            };
            self.value = View { source, name, ..self.value };
            if self.seen & 1 << position == 0 {
                self.seen |= 1 << position;
                return seed.deserialize(BorrowedStrDeserializer::new(name)).map(Some);
            }
            if matches!(source, Source::One(..)) {
                return Err(self.value.repeated());
            }
        }
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.value)
    }
}

struct Entries<'a> {
    map: View<'a>,
    kind: Kind,
    value: Option<Payload<'a>>,
}

impl<'a> MapAccess<'a> for Entries<'a> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let mut entry = match self.map.next_item()? {
            None => return Ok(None),
            Some(Payload::Bytes(entry)) => Fields(entry),
            Some(_) => return Err(self.map.wrong_type()),
        };
        let mut key = None;
        self.value = None;
        while let Some(field) = entry.next_field()? {
            let is_repeat = match (field.number, field.payload) {
                (1, Payload::Bytes(bytes)) => key.replace(bytes).is_some(),
                (2, payload) => self.value.replace(payload).is_some(),
                _ => return Err(self.map.wrong_type()),
            };
            if is_repeat {
                return Err(self.map.repeated());
            }
        }
        let key = self.map.text(key.unwrap_or_default())?;
        seed.deserialize(BorrowedStrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let payload = self.value.unwrap_or(Payload::Bytes(&[]));
        seed.deserialize(self.map.with(Source::One(self.kind, payload)))
    }
}
