//! The one JWS verifier. It uses pinned keys only: `jku`, `jwk` and `x5u` are never read.

use super::{Algorithm, PublicKey, decode};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use std::fmt;

/// The members of a protected header that we act on.
#[derive(Debug, Deserialize)]
pub struct JwsHeader {
    alg: String,
    /// The name of the signing key.
    pub kid: Option<String>,
    typ: Option<String>,
    #[serde(default, rename = "crit", deserialize_with = "is_present")]
    has_crit: bool,
    /// Set by `card sign` on a signature that covers less than the card, and is only for the SDKs.
    #[serde(default, rename = "a2a-defend/partial")]
    pub is_partial: bool,
}

fn is_present<'de, D: serde::Deserializer<'de>>(member: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(member).map(|_| true)
}

impl JwsHeader {
    /// Whether `typ` marks a JWT that is made for another purpose than access (RFC 8725 §3.11).
    pub fn has_other_purpose(&self) -> bool {
        let is_explicit = |typ: &str| typ.to_ascii_lowercase().ends_with("+jwt");
        self.typ.as_deref().is_some_and(is_explicit) && !self.has_type("at+jwt")
    }

    /// Whether `typ` is this media type, compared as RFC 7515 §4.1.9 says.
    pub fn has_type(&self, expected: &str) -> bool {
        let typ = self.typ.as_deref().unwrap_or_default().to_ascii_lowercase();
        typ.strip_prefix("application/").unwrap_or(&typ) == expected
    }
}

/// Why a signature did not verify.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SignatureError {
    /// It is not base64url and JSON.
    Malformed,
    /// Its `alg` is not one that we verify.
    Algorithm,
    /// It has a `crit` header; we know no extensions.
    Critical,
    /// No pinned key has its `kid` and algorithm.
    UnknownKey,
    /// It does not match the content.
    Mismatch,
    /// It matches, under a key that has expired.
    ExpiredKey,
}

impl fmt::Display for SignatureError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Malformed => "the signature or its header is malformed",
            Self::Algorithm => "the algorithm is not permitted",
            Self::Critical => "the header has an unknown critical extension",
            Self::UnknownKey => "no pinned key has the signature's kid and algorithm",
            Self::Mismatch => "the signature does not match the content under any pinned key",
            Self::ExpiredKey => "the signing key has expired or is revoked",
        })
    }
}

/// A signature and its header, not yet verified.
#[derive(Debug)]
pub struct Signature<'a> {
    /// The protected header.
    pub header: JwsHeader,
    protected: &'a str,
    value: &'a str,
}

impl<'a> Signature<'a> {
    /// Takes the two base64url members of a JWS.
    pub fn parse(protected: &'a str, value: &'a str) -> Result<Self, SignatureError> {
        Ok(Self {
            header: decode_object(protected).ok_or(SignatureError::Malformed)?,
            protected,
            value,
        })
    }

    /// Finds the key that signed `payload`, which is in base64url.
    pub fn verify<'k>(
        &self,
        payload: &str,
        keys: &'k [PublicKey],
        now: u64,
    ) -> Result<&'k PublicKey, SignatureError> {
        let algorithm = Algorithm::from_name(&self.header.alg).ok_or(SignatureError::Algorithm)?;
        if self.header.has_crit {
            return Err(SignatureError::Critical);
        }
        // With padding, which RFC 7515 §2 leaves out, anyone could respell a token.
        let signature = decode(self.value).filter(|_| !self.value.ends_with('='));
        let signature = signature.ok_or(SignatureError::Malformed)?;
        let input = [self.protected, ".", payload].concat();
        let kid = self.header.kid.as_deref();
        // A key from a PEM file has no name of its own, so it is tried under any that no key claims.
        let claimed = kid.filter(|kid| keys.iter().any(|key| key.is_named(kid)));
        let is_candidate = |key: &&PublicKey| {
            key.permits(algorithm)
                && claimed.map_or(kid.is_none() || key.kid.is_none(), |kid| key.is_named(kid))
        };
        let mut error = SignatureError::UnknownKey;
        for key in keys.iter().filter(is_candidate) {
            error = error.max(match key.verifies(algorithm, input.as_bytes(), &signature) {
                true if key.is_expired(now) => SignatureError::ExpiredKey,
                true => return Ok(key),
                false => SignatureError::Mismatch,
            });
        }
        Err(error)
    }
}

/// A JWT in compact form, not yet verified.
#[derive(Debug)]
pub struct Jwt<'a> {
    /// Its signature and header.
    pub signature: Signature<'a>,
    /// Its claims, in base64url.
    pub payload: &'a str,
}

impl<'a> Jwt<'a> {
    /// Splits a token and reads its header.
    pub fn parse(token: &'a [u8]) -> Option<Self> {
        let (protected, rest) = str::from_utf8(token).ok()?.split_once('.')?;
        let (payload, value) = rest.split_once('.')?;
        Some(Self { signature: Signature::parse(protected, value).ok()?, payload })
    }

    /// The claims. They mean nothing until the signature is verified.
    pub fn claims<T: DeserializeOwned>(&self) -> Option<T> {
        decode_object(self.payload)
    }
}

fn decode_object<T: DeserializeOwned>(text: &str) -> Option<T> {
    // Serde would also fill a struct from an array.
    let json = decode(text).filter(|json| json.trim_ascii_start().starts_with(b"{"))?;
    serde_json::from_slice(&json).ok()
}

/// The `aud` claim (RFC 7519 §4.1.3).
#[derive(Deserialize)]
#[serde(untagged)]
pub(crate) enum Audience {
    One(String),
    Many(Vec<String>),
}

impl Audience {
    pub fn includes(&self, name: &str) -> bool {
        match self {
            Self::One(audience) => audience == name,
            Self::Many(audiences) => audiences.iter().any(|audience| audience == name),
        }
    }
}

/// When a verified JWT counts. It is kept with the cached result and checked on every use.
#[derive(Clone, Copy, Debug)]
pub struct Validity {
    not_before: u64,
    expires: u64,
}

/// Why a JWT does not count now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValidityError {
    /// It, or its key, has expired.
    Expired,
    /// Its time has not come.
    NotYetValid,
}

impl Validity {
    /// An issuer's clock may run this far ahead. Expiry gets no such grace.
    const SKEW_SECONDS: u64 = 30;

    /// From a JWT's claims and the key that signed it.
    pub fn new(not_before: u64, expires: u64, key: &PublicKey) -> Self {
        Self { not_before, expires: expires.min(key.expires.unwrap_or(u64::MAX)) }
    }

    /// Checks the time, in seconds since the Unix epoch.
    pub fn check(self, now: u64) -> Result<(), ValidityError> {
        if now >= self.expires {
            Err(ValidityError::Expired)
        } else if now.saturating_add(Self::SKEW_SECONDS) < self.not_before {
            Err(ValidityError::NotYetValid)
        } else {
            Ok(())
        }
    }
}
