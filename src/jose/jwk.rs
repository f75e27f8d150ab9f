//! Public keys to and from JWK (RFC 7517, 7518 §6, 8037).

use super::key::Material;
use super::{Algorithm, KeyError, PublicKey, decode, encode};
use rsa::BoxedUint;
use rsa::traits::PublicKeyParts as _;
use serde_json::{Map, Value, json};

impl Material {
    /// The members that RFC 7638 hashes.
    pub(super) fn to_jwk(&self) -> Value {
        let curve_point = |curve: &str, sec1: &[u8]| {
            let coordinates = sec1.get(1..).unwrap_or_default();
            let (x, y) = coordinates.split_at(coordinates.len() / 2);
            json!({"kty": "EC", "crv": curve, "x": encode(x), "y": encode(y)})
        };
        match self {
            Self::Ed25519(key) => json!({"kty": "OKP", "crv": "Ed25519", "x": encode(**key)}),
            Self::P256(key) => curve_point("P-256", key.to_sec1_point(false).as_bytes()),
            Self::P384(key) => curve_point("P-384", key.to_sec1_point(false).as_bytes()),
            Self::Rsa(key) => json!({
                "kty": "RSA",
                "n": encode(key.n().to_be_bytes_trimmed_vartime()),
                "e": encode(key.e().to_be_bytes_trimmed_vartime()),
            }),
        }
    }

    /// Refuses keys under which anyone could forge a signature.
    pub(super) fn checked(self) -> Result<Self, KeyError> {
        match &self {
            Self::Ed25519(key) if key.validate().is_err() => Err(KeyError::Invalid("x")),
            Self::Rsa(key) if key.n().bit_width() < 2048 => Err(KeyError::WeakRsa),
            _ => Ok(self),
        }
    }
}

pub(super) fn bytes(jwk: &Map<String, Value>, name: &'static str) -> Result<Vec<u8>, KeyError> {
    jwk.get(name).and_then(Value::as_str).and_then(decode).ok_or(KeyError::Invalid(name))
}

fn read_material(jwk: &Map<String, Value>) -> Result<Material, KeyError> {
    let text = |name| jwk.get(name).and_then(Value::as_str);
    let point = || Ok([vec![4], bytes(jwk, "x")?, bytes(jwk, "y")?].concat());
    let integer = |name| Ok(BoxedUint::from_be_slice_vartime(&bytes(jwk, name)?));
    let material = match (text("kty"), text("crv")) {
        (Some("OKP"), Some("Ed25519")) => {
            ed25519_compact::PublicKey::from_slice(&bytes(jwk, "x")?).ok().map(Material::Ed25519)
        }
        (Some("EC"), Some("P-256")) => {
            p256::ecdsa::VerifyingKey::from_sec1_bytes(&point()?).ok().map(Material::P256)
        }
        (Some("EC"), Some("P-384")) => {
            p384::ecdsa::VerifyingKey::from_sec1_bytes(&point()?).ok().map(Material::P384)
        }
        (Some("RSA"), _) => {
            rsa::PublicKey::new(integer("n")?, integer("e")?).ok().map(Material::Rsa)
        }
        _ => return Err(KeyError::Unsupported),
    };
    material.ok_or(KeyError::Invalid("key material"))?.checked()
}

impl PublicKey {
    /// Reads the public members of a JWK, with its `kid`, `alg` and `exp`.
    pub(super) fn from_jwk(jwk: &Map<String, Value>) -> Result<Self, KeyError> {
        // RFC 7517 §4.2 and §4.3. A private key's file lists only "sign".
        let signs = |operations: &Vec<Value>| {
            operations.iter().any(|name| name == "verify" || name == "sign")
        };
        if jwk.get("use").is_some_and(|purpose| purpose != "sig")
            || jwk
                .get("key_ops")
                .is_some_and(|operations| !operations.as_array().is_some_and(signs))
        {
            return Err(KeyError::Unsupported);
        }
        let mut key = Self::new(read_material(jwk)?);
        if let Some(kid) = jwk.get("kid") {
            key.kid = Some(kid.as_str().ok_or(KeyError::Invalid("kid"))?.to_owned());
        }
        if let Some(name) = jwk.get("alg") {
            let algorithm =
                name.as_str().and_then(Algorithm::from_name).ok_or(KeyError::Unsupported)?;
            key.algorithm =
                Some(Some(algorithm).filter(|&a| key.permits(a)).ok_or(KeyError::Invalid("alg"))?);
        }
        if let Some(expires) = jwk.get("exp") {
            key.expires = Some(expires.as_u64().ok_or(KeyError::Invalid("exp"))?);
        }
        Ok(key)
    }

    /// The key as a JWK, for a policy.
    pub fn to_jwk(&self) -> Value {
        let mut jwk = self.material.to_jwk();
        let optional = [
            ("kid", json!(self.kid)),
            ("alg", json!(self.algorithm)),
            ("exp", json!(self.expires)),
        ];
        if let Some(members) = jwk.as_object_mut() {
            let set = optional.into_iter().filter(|(_, value)| !value.is_null());
            members.extend(set.map(|(name, value)| (name.to_owned(), value)));
        }
        jwk
    }
}
