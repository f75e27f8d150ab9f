//! The fields of a message as they lie on the wire. Generated decoders would hide what matters
//! here: repeats, unknown fields and odd encodings.

use super::Error;
use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};
use serde::de::Error as _;

/// A 32-bit number needs no more. protobuf.js skips five further bytes whatever they hold, and so
/// would find other fields than we do.
const MAX_SHORT_VARINT_BYTES: usize = 5;

#[derive(Clone, Copy, Debug)]
pub enum Payload<'a> {
    /// `is_odd`: longer than a 32-bit number, yet shorter than a negative one.
    Varint {
        value: u64,
        is_odd: bool,
    },
    Fixed64([u8; 8]),
    Fixed32,
    Bytes(&'a [u8]),
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub number: u32,
    pub payload: Payload<'a>,
    /// The field with its key.
    pub encoded: &'a [u8],
}

/// What is left of a message.
#[derive(Clone, Copy, Debug)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    /// Free-form data is a mass of short fields, whose key and length take a byte each.
    #[inline(always)]
    pub fn next_field(&mut self) -> Result<Option<Field<'a>>, Error> {
        match *self.0 {
            [] => Ok(None),
            [key @ 8..128, length @ ..128, ref rest @ ..]
                if key & 7 == WireType::LengthDelimited as u8
                    && let Some((bytes, rest)) = rest.split_at_checked(length.into()) =>
            {
                let encoded = std::mem::replace(&mut self.0, rest).get(..2 + bytes.len());
                let (number, payload) = (u32::from(key >> 3), Payload::Bytes(bytes));
                Ok(encoded.map(|encoded| Field { number, payload, encoded }))
            }
            _ => self.any_field(),
        }
    }

    fn any_field(&mut self) -> Result<Option<Field<'a>>, Error> {
        let start = self.0;
        let (number, wire_type) = self.short(decode_key)?;
        let payload = match wire_type {
            WireType::LengthDelimited => {
                let length = self.short(decode_varint)?;
                Payload::Bytes(self.take(length)?)
            }
            WireType::Varint => {
                let before = self.0.len();
                let value = decode_varint(&mut self.0).map_err(Error::custom)?;
                let is_odd = (MAX_SHORT_VARINT_BYTES + 1..10).contains(&(before - self.0.len()));
                Payload::Varint { value, is_odd }
            }
            WireType::SixtyFourBit => {
                Payload::Fixed64(self.take(8)?.try_into().unwrap_or_default())
            }
            WireType::ThirtyTwoBit => self.take(4).map(|_| Payload::Fixed32)?,
            WireType::StartGroup | WireType::EndGroup => {
                return Err(Error::custom("the message has a group, which proto3 lacks"));
            }
        };
        let encoded = start.get(..start.len() - self.0.len()).unwrap_or_default();
        Ok(Some(Field { number, payload, encoded }))
    }

    #[inline]
    fn short<T>(
        &mut self,
        decode: impl FnOnce(&mut &'a [u8]) -> Result<T, prost::DecodeError>,
    ) -> Result<T, Error> {
        let before = self.0.len();
        let value = decode(&mut self.0).map_err(Error::custom)?;
        match before - self.0.len() {
            ..=MAX_SHORT_VARINT_BYTES => Ok(value),
            _ => Err(Error::custom("a key or length is padded beyond five bytes")),
        }
    }

    #[inline]
    fn take(&mut self, length: u64) -> Result<&'a [u8], Error> {
        let taken = usize::try_from(length).ok().and_then(|length| self.0.split_off(..length));
        taken.ok_or_else(|| Error::custom("a field runs past the end of its message"))
    }
}

/// Copies a message, with what `edit` writes in place of each field.
pub fn rewrite<'a>(
    message: &'a [u8],
    mut edit: impl FnMut(Field<'a>, &mut Vec<u8>) -> Result<(), Error>,
) -> Result<Vec<u8>, Error> {
    let (mut fields, mut rewritten) = (Fields(message), Vec::new());
    while let Some(field) = fields.next_field()? {
        edit(field, &mut rewritten)?;
    }
    Ok(rewritten)
}

pub fn put_bytes(number: u32, bytes: impl AsRef<[u8]>, message: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, message);
    encode_varint(bytes.as_ref().len() as u64, message);
    message.extend_from_slice(bytes.as_ref());
}

/// Zero is the default, and is left out.
pub fn put_number(number: u32, value: u64, message: &mut Vec<u8>) {
    if value != 0 {
        encode_key(number, WireType::Varint, message);
        encode_varint(value, message);
    }
}
