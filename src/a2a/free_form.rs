//! Data and metadata, which have no schema. Tables of thousands of values come this way, so each
//! value costs as little as it can.

use super::reader::{Key, Reader};
use crate::json::Location;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::borrow::Cow;
use std::fmt;

/// One value. Two words are passed in registers, which is why the depth is the reader's.
pub(super) struct FreeForm<'n, 'a, 'de> {
    pub reader: &'n mut Reader<'a, 'de>,
    pub at: &'n Location<'n>,
}

impl<'de> DeserializeSeed<'de> for FreeForm<'_, '_, 'de> {
    type Value = ();

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for FreeForm<'_, '_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    crate::json::ignore_all_but_text!();

    #[inline(always)]
    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.reader.texts.text(text, self.at);
        Ok(())
    }

    #[inline(never)]
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Self { reader, at: here } = self;
        reader.free_depth = reader.enter(reader.free_depth)?;
        for index in 0.. {
            let at = &Location::Index(here, index);
            if items.next_element_seed(FreeForm { reader, at })?.is_none() {
                break;
            }
        }
        reader.free_depth -= 1;
        Ok(())
    }

    #[inline(never)]
    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let Self { reader, at: here } = self;
        reader.free_depth = reader.enter(reader.free_depth)?;
        let first_key = reader.keys.len();
        let mut key = Cow::Borrowed("");
        while members.next_key_seed(KeyInto(&mut key))?.is_some() {
            let at = &Location::Key(here, &key);
            reader.texts.text(&key, at);
            members.next_value_seed(FreeForm { reader, at })?;
            reader.keys.push(std::mem::take(&mut key));
        }
        reader.free_depth -= 1;
        reader.close_object(first_key, here)
    }
}

/// Reads a key in place. Returning it through serde's layers takes as long as parsing it.
struct KeyInto<'k, 'de>(&'k mut Cow<'de, str>);

impl<'de> DeserializeSeed<'de> for KeyInto<'_, 'de> {
    type Value = ();

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        Key.deserialize(json).map(|key| *self.0 = key)
    }
}
