//! One value of a request, held to the shape that the schema gives it.

use super::free_form::FreeForm;
use super::reader::{Found, Key, Reader};
use super::shape::{Role, Shape};
use super::{rules, schema};
use crate::Code;
use crate::json::Location;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::fmt;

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
