//! Public keys, and the algorithms that each may verify.

use crate::verdict::named_enum;
use p256::ecdsa::signature::Verifier as _;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

named_enum! {
    /// The signature algorithms that we verify. `none` and HMAC are deliberately absent.
    Algorithm {
        /// Ed25519.
        EdDsa = "EdDSA",
        /// ECDSA on P-256.
        Es256 = "ES256",
        /// ECDSA on P-384.
        Es384 = "ES384",
        /// RSA with PKCS #1 v1.5 padding.
        Rs256 = "RS256",
        /// RSA with PSS padding.
        Ps256 = "PS256",
    }
}

impl Algorithm {
    /// Reads an `alg` value. `Ed25519` is RFC 9864's name for `EdDSA`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = if name == "Ed25519" { "EdDSA" } else { name };
        Self::ALL.iter().copied().find(|algorithm| algorithm.name() == name)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Material {
    Ed25519(ed25519_compact::PublicKey),
    P256(p256::ecdsa::VerifyingKey),
    P384(p384::ecdsa::VerifyingKey),
    Rsa(rsa::PublicKey),
}

/// A pinned key.
#[derive(Clone, Debug)]
pub struct PublicKey {
    pub(super) material: Material,
    pub(super) thumbprint: String,
    pub(super) kid: Option<String>,
    pub(super) algorithm: Option<Algorithm>,
    pub(super) expires: Option<u64>,
}

impl PublicKey {
    pub(super) fn new(material: Material) -> Self {
        let members = serde_jcs::to_vec(&material.to_jwk()).unwrap_or_default();
        let thumbprint = super::encode(Sha256::digest(members));
        Self { material, thumbprint, kid: None, algorithm: None, expires: None }
    }

    /// The key's `kid`, or else its thumbprint (RFC 7638).
    pub fn id(&self) -> &str {
        self.kid.as_deref().unwrap_or(&self.thumbprint)
    }

    /// Whether `id` is the key's `kid` or its thumbprint.
    pub fn is_named(&self, id: &str) -> bool {
        self.kid.as_deref() == Some(id) || self.thumbprint == id
    }

    /// Whether both are the same key, under whatever names.
    pub fn is_same(&self, other: &Self) -> bool {
        self.thumbprint == other.thumbprint
    }

    /// When the key stops verifying, in seconds since the Unix epoch.
    pub fn expires(&self) -> Option<u64> {
        self.expires
    }

    /// Makes the key verify nothing, while it still counts as pinned.
    pub(crate) fn revoke(&mut self) {
        self.expires = Some(0);
    }

    /// Whether the key has expired at `now`.
    pub fn is_expired(&self, now: u64) -> bool {
        self.expires.is_some_and(|expires| now >= expires)
    }

    /// Whether the key may verify `algorithm`. The key decides that, never the message.
    pub fn permits(&self, algorithm: Algorithm) -> bool {
        use Algorithm::*;
        self.algorithm.is_none_or(|fixed| fixed == algorithm)
            && matches!(
                (&self.material, algorithm),
                (Material::Ed25519(_), EdDsa)
                    | (Material::P256(_), Es256)
                    | (Material::P384(_), Es384)
                    | (Material::Rsa(_), Rs256 | Ps256)
            )
    }

    pub(super) fn verifies(&self, algorithm: Algorithm, message: &[u8], signature: &[u8]) -> bool {
        match &self.material {
            _ if !self.permits(algorithm) => false,
            Material::Ed25519(key) => ed25519_compact::Signature::from_slice(signature)
                .is_ok_and(|signature| key.verify(message, &signature).is_ok()),
            Material::P256(key) => p256::ecdsa::Signature::from_slice(signature)
                .is_ok_and(|signature| key.verify(message, &signature).is_ok()),
            Material::P384(key) => p384::ecdsa::Signature::from_slice(signature)
                .is_ok_and(|signature| key.verify(message, &signature).is_ok()),
            Material::Rsa(key) if algorithm == Algorithm::Rs256 => {
                let key = rsa::pkcs1v15::VerifyingKey::<Sha256>::new(key.clone());
                signature.try_into().is_ok_and(|signature| key.verify(message, &signature).is_ok())
            }
            Material::Rsa(key) => {
                let key = rsa::pss::VerifyingKey::<Sha256>::new(key.clone());
                signature.try_into().is_ok_and(|signature| key.verify(message, &signature).is_ok())
            }
        }
    }
}
