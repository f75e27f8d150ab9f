//! JSON documents off the request path (policies, keys, cards), and places within JSON.

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use std::fmt;

/// Drops the UTF-8 byte order mark that some editors and clients put first.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)
}

/// Escapes whatever could drive a terminal, or hide from a reader.
pub fn printable(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\'' | '\\' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    text.chars().map(escape).collect()
}

/// Parses JSON, refusing duplicate keys: readers disagree on which one counts.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(without_bom(bytes)).map(|Unique(value)| value)
}

/// Like [`parse`], from another format.
pub(crate) fn read_unique<'de, D: Deserializer<'de>>(document: D) -> Result<Value, D::Error> {
    document.deserialize_any(UniqueVisitor)
}

struct Unique(Value);

impl<'de> Deserialize<'de> for Unique {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_unique(deserializer).map(Unique)
    }
}

struct UniqueVisitor;

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {
        $(fn $visit<E>(self, value: $type) -> Result<Value, E> { Ok(value.into()) })*
    };
}

impl<'de> Visitor<'de> for UniqueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Unique(item)) = seq.next_element()? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            if members.contains_key(&key) {
                let key = Location::Key(&Location::Root, &key);
                return Err(A::Error::custom(format_args!("duplicate key {key}")));
            }
            members.insert(key, map.next_value::<Unique>()?.0);
        }
        Ok(Value::Object(members))
    }
}

/// A place in a JSON document. It lives on the stack, and costs nothing until it is printed.
#[derive(Clone, Copy, Debug)]
pub enum Location<'a> {
    /// The document itself.
    Root,
    /// A member of an object.
    Key(&'a Location<'a>, &'a str),
    /// An element of an array.
    Index(&'a Location<'a>, usize),
}

impl fmt::Display for Location<'_> {
    /// Prints `a.b[0]`. Keys are someone else's text, so odd ones are cut short and escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_KEY_CHARS: usize = 64;
        let (Self::Key(parent, _) | Self::Index(parent, _)) = *self else {
            return f.write_str("the top level");
        };
        let nested = !matches!(parent, Self::Root);
        if nested {
            parent.fmt(f)?;
        }
        let plain = |key: &str| {
            (1..=MAX_KEY_CHARS).contains(&key.len())
                && key.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
        };
        match *self {
            Self::Key(_, key) if plain(key) => write!(f, "{}{key}", if nested { "." } else { "" }),
            Self::Key(_, key) => {
                let key: String = key.chars().take(MAX_KEY_CHARS).collect();
                write!(f, "[\"{}\"]", key.escape_default())
            }
            Self::Index(_, index) => write!(f, "[{index}]"),
            Self::Root => Ok(()),
        }
    }
}

/// The methods of a visitor that has no use for nulls, booleans, numbers and bytes.
macro_rules! ignore_all_but_text {
    () => {
        $crate::json::ignore_all_but_text!(
            visit_unit, visit_bool bool, visit_u64 u64, visit_i64 i64, visit_f64 f64, visit_bytes &[u8]
        );
    };
    ($($visit:ident $($type:ty)?),+) => {
        $(fn $visit<E>(self $(, _: $type)?) -> Result<(), E> { Ok(()) })+
    };
}

pub(crate) use ignore_all_but_text;
