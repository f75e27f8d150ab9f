//! Private keys. The filter never holds one; this is for the CLI and for programs that issue tokens.

use super::key::Material;
use super::key_file::{KeyFile, jwks};
use super::{Algorithm, KeyError, PublicKey, encode, jwk};
use ed25519_compact::{KeyPair, Seed};
use p256::ecdsa::signature::{SignatureEncoding as _, Signer as _};
use rsa::BoxedUint;
use rsa::pkcs1::DecodeRsaPrivateKey as _;
use rsa::pkcs8::DecodePrivateKey as _;
use serde_json::{Map, Value, json};

/// A private key for EdDSA, ES256, ES384 or RS256, none of which needs randomness to sign.
pub struct SigningKey {
    secret: Secret,
    public: PublicKey,
}

enum Secret {
    Ed25519(KeyPair),
    P256(p256::ecdsa::SigningKey),
    P384(p384::ecdsa::SigningKey),
    Rsa(Box<rsa::PrivateKey>),
}

impl Secret {
    fn ed25519(seed: &[u8]) -> Option<Self> {
        KeyPair::try_from_seed(Seed::from_slice(seed).ok()?).ok().map(Self::Ed25519)
    }

    fn rsa<E>(key: Result<rsa::PrivateKey, E>) -> Option<Self> {
        key.ok().map(|key| Self::Rsa(Box::new(key)))
    }

    fn from_pem(block: &pem::Pem) -> Result<Self, KeyError> {
        let der = block.contents();
        let secret = match block.tag() {
            "PRIVATE KEY" => (KeyPair::from_der(der).ok().map(Self::Ed25519))
                .or_else(|| p256::ecdsa::SigningKey::from_pkcs8_der(der).ok().map(Self::P256))
                .or_else(|| p384::ecdsa::SigningKey::from_pkcs8_der(der).ok().map(Self::P384))
                .or_else(|| Self::rsa(rsa::PrivateKey::from_pkcs8_der(der))),
            "EC PRIVATE KEY" => (p256::SecretKey::from_sec1_der(der)
                .ok()
                .map(|key| Self::P256(key.into())))
            .or_else(|| p384::SecretKey::from_sec1_der(der).ok().map(|key| Self::P384(key.into()))),
            "RSA PRIVATE KEY" => Self::rsa(rsa::PrivateKey::from_pkcs1_der(der)),
            "ENCRYPTED PRIVATE KEY" => {
                return Err(KeyError::Format(
                    "it is encrypted; decrypt it with openssl pkey".to_owned(),
                ));
            }
            _ => None,
        };
        secret.ok_or(KeyError::Unsupported)
    }

    fn from_jwk(jwk: &Map<String, Value>, public: &PublicKey) -> Result<Self, KeyError> {
        let d = jwk::bytes(jwk, "d")?;
        let integer = |name| Ok(BoxedUint::from_be_slice_vartime(&jwk::bytes(jwk, name)?));
        let secret = match public.material {
            Material::Ed25519(_) => Self::ed25519(&d),
            Material::P256(_) => p256::ecdsa::SigningKey::from_slice(&d).ok().map(Self::P256),
            Material::P384(_) => p384::ecdsa::SigningKey::from_slice(&d).ok().map(Self::P384),
            Material::Rsa(_) => {
                Self::rsa(rsa::PrivateKey::from_p_q(integer("p")?, integer("q")?, integer("e")?))
            }
        };
        secret.ok_or(KeyError::Invalid("d"))
    }

    fn algorithm(&self) -> Algorithm {
        match self {
            Self::Ed25519(_) => Algorithm::EdDsa,
            Self::P256(_) => Algorithm::Es256,
            Self::P384(_) => Algorithm::Es384,
            Self::Rsa(_) => Algorithm::Rs256,
        }
    }
}

impl SigningKey {
    fn of(secret: Secret) -> Result<Self, KeyError> {
        let material = match &secret {
            Secret::Ed25519(pair) => Material::Ed25519(pair.pk),
            Secret::P256(key) => Material::P256(*key.verifying_key()),
            Secret::P384(key) => Material::P384(*key.verifying_key()),
            Secret::Rsa(key) => Material::Rsa(key.to_public_key()),
        };
        Ok(Self { secret, public: PublicKey::new(material.checked()?) })
    }

    /// The Ed25519 key for 32 secret random bytes.
    pub fn ed25519(seed: [u8; 32]) -> Result<Self, KeyError> {
        Self::of(Secret::ed25519(&seed).ok_or(KeyError::Invalid("seed"))?)
    }

    /// Reads a PEM file, a JWK, or a JWKS with one private key.
    pub fn from_file(file: &[u8]) -> Result<Self, KeyError> {
        match KeyFile::parse(file)? {
            KeyFile::Pem(blocks) => Self::of(Secret::from_pem(only(
                blocks.iter().filter(|block| block.tag().ends_with("PRIVATE KEY")),
            )?)?),
            KeyFile::Json(value) => {
                let jwk = only(jwks(&value)?.into_iter().filter(|jwk| jwk.contains_key("d")))?;
                let public = PublicKey::from_jwk(jwk)?;
                let key = Self::of(Secret::from_jwk(jwk, &public)?)?;
                match (key.public.is_same(&public), public.permits(key.secret.algorithm())) {
                    (true, true) => Ok(Self { public, ..key }),
                    (false, _) => Err(KeyError::Invalid("d")),
                    (_, false) => Err(KeyError::VerifyOnly),
                }
            }
        }
    }

    /// The same key under another `kid`.
    pub fn named(mut self, kid: &str) -> Self {
        self.public.kid = Some(kid.to_owned());
        self
    }

    /// The public half.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// An Ed25519 key in PEM: private, then public. Other kinds are only ever read.
    pub fn to_pem(&self) -> Option<(String, String)> {
        match &self.secret {
            Secret::Ed25519(pair) => Some((pair.sk.to_pem(), pair.pk.to_pem())),
            _ => None,
        }
    }

    /// Signs `payload` as a compact JWS whose header has this `typ`.
    pub fn sign(&self, typ: &str, payload: &[u8]) -> String {
        self.sign_with(Map::from_iter([("typ".to_owned(), json!(typ))]), payload)
    }

    /// Like [`Self::sign`], with any members in the header beside `alg` and `kid`.
    pub fn sign_with(&self, mut header: Map<String, Value>, payload: &[u8]) -> String {
        header.extend([
            ("alg".to_owned(), json!(self.secret.algorithm())),
            ("kid".to_owned(), json!(self.public.id())),
        ]);
        let header = Value::Object(header);
        let input = format!("{}.{}", encode(header.to_string()), encode(payload));
        format!("{input}.{}", encode(self.sign_bytes(input.as_bytes())))
    }

    /// The bare signature of `message`.
    pub fn sign_bytes(&self, message: &[u8]) -> Vec<u8> {
        match &self.secret {
            Secret::Ed25519(pair) => pair.sk.sign(message, None).to_vec(),
            Secret::P256(key) => p256::ecdsa::Signature::to_vec(&key.sign(message)),
            Secret::P384(key) => p384::ecdsa::Signature::to_vec(&key.sign(message)),
            Secret::Rsa(key) => rsa::pkcs1v15::SigningKey::<sha2::Sha256>::new((**key).clone())
                .sign(message)
                .to_vec(),
        }
    }
}

fn only<T>(mut keys: impl Iterator<Item = T>) -> Result<T, KeyError> {
    match (keys.next(), keys.next()) {
        (Some(key), None) => Ok(key),
        (None, _) => Err(KeyError::Public),
        (Some(_), Some(_)) => Err(KeyError::Format("it holds several private keys".to_owned())),
    }
}
