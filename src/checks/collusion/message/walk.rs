//! Hands free-form JSON to a [`Scanner`], for documents that are no A2A message.

use super::Scanner;
use crate::json::Location;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use std::borrow::Cow;

pub(super) fn walk<'de, D: Deserializer<'de>>(
    json: D,
    sink: &mut Scanner,
    at: &Location<'_>,
) -> Result<(), D::Error> {
    Walk { sink, at }.deserialize(json)
}

struct Walk<'a> {
    sink: &'a mut Scanner,
    at: &'a Location<'a>,
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    crate::json::ignore_all_but_text!();

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.sink.text(text, self.at);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for index in 0.. {
            let at = &Location::Index(self.at, index);
            if items.next_element_seed(Walk { sink: self.sink, at })?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let mut keys = Vec::new();
        while let Some(key) = members.next_key::<Cow<'_, str>>()? {
            let at = &Location::Key(self.at, &key);
            self.sink.text(&key, at);
            members.next_value_seed(Walk { sink: self.sink, at })?;
            keys.push(key);
        }
        self.sink.key_order(&keys);
        Ok(())
    }
}
