//! Private keys. The filter never holds one; this is for the CLI and for programs that issue tokens.

use super::key::Material;
use super::key_file::{KeyFile, jwks};
use super::{Algorithm, KeyError, PublicKey, encode, jwk};
use ed25519_compact::{KeyPair, Seed};
use serde_json::json;

/// An Ed25519 private key.
pub struct SigningKey {
    pair: KeyPair,
    public: PublicKey,
}

impl SigningKey {
    /// The key for 32 secret random bytes.
    pub fn ed25519(seed: [u8; 32]) -> Result<Self, KeyError> {
        KeyPair::try_from_seed(Seed::new(seed)).map(Self::of).map_err(|_| KeyError::Invalid("seed"))
    }

    fn of(pair: KeyPair) -> Self {
        Self { public: PublicKey::new(Material::Ed25519(pair.pk)), pair }
    }

    /// Reads a PKCS #8 PEM file, a JWK, or a JWKS with one private key.
    pub fn from_file(file: &[u8]) -> Result<Self, KeyError> {
        match KeyFile::parse(file)? {
            KeyFile::Pem(blocks) => {
                let block =
                    only(blocks.iter().filter(|block| block.tag().ends_with("PRIVATE KEY")))?;
                KeyPair::from_der(block.contents()).map(Self::of).map_err(|_| KeyError::Unsupported)
            }
            KeyFile::Json(value) => {
                let jwk = only(jwks(&value)?.into_iter().filter(|jwk| jwk.contains_key("d")))?;
                let public = PublicKey::from_jwk(jwk)?;
                let seed = jwk::bytes(jwk, "d")?.try_into().map_err(|_| KeyError::Invalid("d"))?;
                let key = Self::ed25519(seed)?;
                if !key.public.is_same(&public) {
                    return Err(KeyError::Invalid("d"));
                }
                Ok(Self { public, ..key })
            }
        }
    }

    /// The public half.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// The private key in PEM.
    pub fn private_pem(&self) -> String {
        self.pair.sk.to_pem()
    }

    /// The public key in PEM.
    pub fn public_pem(&self) -> String {
        self.pair.pk.to_pem()
    }

    /// Signs `payload` as a compact JWS whose header has this `typ`.
    pub fn sign(&self, typ: &str, payload: &[u8]) -> String {
        let header = json!({"alg": Algorithm::EdDsa, "typ": typ, "kid": self.public.id()});
        let input = format!("{}.{}", encode(header.to_string()), encode(payload));
        format!("{input}.{}", encode(*self.pair.sk.sign(&input, None)))
    }
}

fn only<T>(mut keys: impl Iterator<Item = T>) -> Result<T, KeyError> {
    match (keys.next(), keys.next()) {
        (Some(key), None) => Ok(key),
        (None, _) => Err(KeyError::Public),
        (Some(_), Some(_)) => Err(KeyError::Format("it holds several private keys".to_owned())),
    }
}
