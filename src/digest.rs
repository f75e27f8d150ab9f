//! The one hash behind body digests and the chain: SHA-512/256, which is faster than SHA-256
//! where there are no SHA instructions, as in Wasm.

use sha2::{Digest as _, Sha512_256};
use std::{fmt, str::FromStr};

/// A SHA-512/256 value. Its text form is lower-case hex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha512_256::digest(bytes).into())
    }

    /// Hashes several names as one. None of them can hold a NUL.
    pub(crate) fn of_names(names: &[&str]) -> Self {
        Self::of(names.join("\0").as_bytes())
    }

    pub(crate) fn hex<'a>(&self, buffer: &'a mut [u8; 64]) -> &'a str {
        base16ct::lower::encode_str(&self.0, buffer).unwrap_or_default()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.hex(&mut [0; 64]))
    }
}

impl FromStr for Digest {
    type Err = &'static str;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        let mut bytes = [0; 32];
        match base16ct::lower::decode(hex, &mut bytes).map(<[u8]>::len) {
            Ok(32) => Ok(Self(bytes)),
            _ => Err("expected 64 lower-case hex digits"),
        }
    }
}

impl serde::Serialize for Digest {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.hex(&mut [0; 64]))
    }
}

impl<'de> serde::Deserialize<'de> for Digest {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
