//! Key files: PEM, JWK or JWKS.

use super::PublicKey;
use super::key::Material;
use crate::json;
use rsa::pkcs1::DecodeRsaPublicKey as _;
use rsa::pkcs8::DecodePublicKey as _;
use serde_json::{Map, Value};
use std::fmt;

/// Why a key cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyError {
    /// It is not PEM, JWK or JWKS.
    Format(String),
    /// The named member is missing or wrong.
    Invalid(&'static str),
    /// Its type, purpose or algorithm is not one that we use.
    Unsupported,
    /// An RSA modulus is too short (RFC 7518 §3.3).
    WeakRsa,
    /// A private key stands where a public one belongs.
    Private,
    /// A public key stands where a private one belongs.
    Public,
    /// A PS256 key was given for signing.
    VerifyOnly,
    /// A certificate stands where a key belongs.
    Certificate,
}

impl fmt::Display for KeyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Format(why) => return write!(f, "not a PEM, JWK or JWKS key: {why}"),
            Self::Invalid(member) => return write!(f, "the key's {member} is missing or invalid"),
            Self::Unsupported => "not a signing key for EdDSA, ES256, ES384, RS256 or PS256",
            Self::WeakRsa => "an RSA key needs at least 2048 bits",
            Self::Private => "this is a private key; give its public half (openssl pkey -pubout)",
            Self::Public => "this is a public key; signing needs the private one",
            Self::VerifyOnly => {
                "PS256 is verified but not signed; use an RS256, ES256, ES384 or EdDSA key"
            }
            Self::Certificate => {
                "this is a certificate; give its key (openssl x509 -pubkey -noout)"
            }
        })
    }
}

impl std::error::Error for KeyError {}

pub(super) enum KeyFile {
    Pem(Vec<pem::Pem>),
    Json(Value),
}

impl KeyFile {
    pub fn parse(bytes: &[u8]) -> Result<Self, KeyError> {
        let format = |why: &dyn fmt::Display| KeyError::Format(why.to_string());
        let text = str::from_utf8(json::without_bom(bytes))
            .map_err(|_| format(&"it is not UTF-8 text"))?;
        if text.trim_start().starts_with('{') {
            return json::parse(text.as_bytes()).map(Self::Json).map_err(|error| format(&error));
        }
        match pem::parse_many(text) {
            Ok(blocks) if blocks.is_empty() => {
                Err(format(&"no BEGIN and END lines, and no JSON object"))
            }
            Ok(blocks) => Ok(Self::Pem(blocks)),
            Err(error) => Err(format(&error)),
        }
    }
}

/// Reads every public key in a file.
pub fn public_keys(file: &[u8]) -> Result<Vec<PublicKey>, KeyError> {
    match KeyFile::parse(file)? {
        KeyFile::Pem(blocks) => blocks.iter().map(from_pem).collect(),
        KeyFile::Json(value) => public_keys_from_json(&value),
    }
}

/// Reads a JWK, a JWKS, or a string that holds a key file.
pub fn public_keys_from_json(value: &Value) -> Result<Vec<PublicKey>, KeyError> {
    if let Some(file) = value.as_str() {
        return public_keys(file.as_bytes());
    }
    let read = |jwk: &Map<String, Value>| match jwk.contains_key("d") || jwk.contains_key("k") {
        true => Err(KeyError::Private),
        false => PublicKey::from_jwk(jwk),
    };
    // Identity providers list encryption keys too; RFC 7517 §5 says to skip what is not understood.
    let keys =
        jwks(value)?.into_iter().map(read).filter(|key| !matches!(key, Err(KeyError::Unsupported)));
    Some(keys.collect::<Result<Vec<_>, _>>()?)
        .filter(|keys| !keys.is_empty())
        .ok_or(KeyError::Unsupported)
}

/// The keys of a JWKS, or a JWK by itself.
pub(super) fn jwks(value: &Value) -> Result<Vec<&Map<String, Value>>, KeyError> {
    let keys = value
        .get("keys")
        .and_then(Value::as_array)
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    let keys = keys.iter().map(|key| key.as_object().filter(|jwk| jwk.contains_key("kty")));
    keys.collect::<Option<_>>().ok_or(KeyError::Invalid("kty"))
}

fn from_pem(block: &pem::Pem) -> Result<PublicKey, KeyError> {
    let der = block.contents();
    let material = match block.tag() {
        "PUBLIC KEY" => (ed25519_compact::PublicKey::from_der(der).ok().map(Material::Ed25519))
            .or_else(|| {
                p256::ecdsa::VerifyingKey::from_public_key_der(der).ok().map(Material::P256)
            })
            .or_else(|| {
                p384::ecdsa::VerifyingKey::from_public_key_der(der).ok().map(Material::P384)
            })
            .or_else(|| rsa::PublicKey::from_public_key_der(der).ok().map(Material::Rsa)),
        "RSA PUBLIC KEY" => rsa::PublicKey::from_pkcs1_der(der).ok().map(Material::Rsa),
        "CERTIFICATE" => return Err(KeyError::Certificate),
        tag if tag.ends_with("PRIVATE KEY") || tag == "EC PARAMETERS" => {
            return Err(KeyError::Private);
        }
        _ => None,
    };
    Ok(PublicKey::new(material.ok_or(KeyError::Unsupported)?.checked()?))
}
