//! Keys and signatures (RFC 7515, 7517, 7519), for tokens, bearer JWTs and cards alike.

mod jwk;
mod jws;
mod key;
mod key_file;
mod signing;

pub(crate) use jws::Audience;
pub use jws::{JwsHeader, Jwt, Signature, SignatureError, Validity, ValidityError};
pub use key::{Algorithm, PublicKey};
pub use key_file::{KeyError, public_keys, public_keys_from_json};
pub use signing::SigningKey;

use base64::Engine as _;
use base64::engine::general_purpose::{URL_SAFE_NO_PAD, URL_SAFE_NO_PAD_INDIFFERENT};

/// Unpadded base64url, as JOSE writes it.
pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

fn decode(text: impl AsRef<[u8]>) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD_INDIFFERENT.decode(text).ok()
}
