//! JWS signatures from another library than the one that verifies them.

use a2a_defend::jose::encode;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeySize, PublicKeyComponents};
use aws_lc_rs::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair};
use serde_json::{Value, json};

pub enum Signer {
    EdDsa(Ed25519KeyPair),
    Es256(EcdsaKeyPair),
    Rs256(RsaKeyPair),
}

impl Signer {
    pub fn es256() -> Self {
        Self::Es256(EcdsaKeyPair::generate(&signature::ECDSA_P256_SHA256_FIXED_SIGNING).unwrap())
    }

    pub fn of_each_kind() -> [Self; 3] {
        [
            Self::EdDsa(Ed25519KeyPair::generate().unwrap()),
            Self::es256(),
            Self::Rs256(RsaKeyPair::generate(KeySize::Rsa2048).unwrap()),
        ]
    }

    fn algorithm(&self) -> &'static str {
        match self {
            Self::EdDsa(_) => "EdDSA",
            Self::Es256(_) => "ES256",
            Self::Rs256(_) => "RS256",
        }
    }

    pub fn jwk(&self) -> Value {
        let mut jwk = match self {
            Self::EdDsa(key) => {
                json!({"kty": "OKP", "crv": "Ed25519", "x": encode(key.public_key())})
            }
            Self::Es256(key) => {
                let point = key.public_key().as_ref();
                json!({"kty": "EC", "crv": "P-256", "x": encode(&point[1..33]), "y": encode(&point[33..])})
            }
            Self::Rs256(key) => {
                let PublicKeyComponents::<Vec<u8>> { n, e } = key.public_key().into();
                json!({"kty": "RSA", "n": encode(n), "e": encode(e)})
            }
        };
        (jwk["kid"], jwk["alg"]) = (self.algorithm().into(), self.algorithm().into());
        jwk
    }

    /// A compact JWS, with `extra` in its header.
    pub fn sign(&self, extra: Value, payload: &[u8]) -> String {
        let header = a2a_defend_e2e::tokens::merged(
            json!({"alg": self.algorithm(), "kid": self.algorithm()}),
            extra,
        );
        let input = format!("{}.{}", encode(header.to_string()), encode(payload));
        let signature = match self {
            Self::EdDsa(key) => key.sign(input.as_bytes()).as_ref().to_vec(),
            Self::Es256(key) => {
                key.sign(&SystemRandom::new(), input.as_bytes()).unwrap().as_ref().to_vec()
            }
            Self::Rs256(key) => {
                let mut signature = vec![0; key.public_modulus_len()];
                key.sign(
                    &signature::RSA_PKCS1_SHA256,
                    &SystemRandom::new(),
                    input.as_bytes(),
                    &mut signature,
                )
                .unwrap();
                signature
            }
        };
        format!("{input}.{}", encode(signature))
    }

    pub fn jwt(&self, claims: &Value) -> String {
        self.sign(json!({"typ": "JWT"}), claims.to_string().as_bytes())
    }
}
