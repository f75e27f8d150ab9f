//! Verifies a card against pinned keys (A2A §8.4.3), and that nothing in it is left unsigned.

use super::places::Places;
use super::{Card, Form, canonical, coverage, is_version_03, signatures};
use crate::jose::{self, PublicKey, Signature, SignatureError};
use crate::{Code, Finding};
use serde_json::Value;

/// Rotation needs two or three. Each one costs a check for every candidate key and payload.
const MAX_SIGNATURES: usize = 8;

/// The proof of a card.
#[derive(Clone, Debug)]
pub struct Verified<'k> {
    /// The key that signed it.
    pub key: &'k PublicKey,
    /// The form that was signed.
    pub form: Form,
    /// Findings that do not refuse it.
    pub notes: Vec<Finding>,
}

/// Accepts a card if any one signature is valid and covers it. `now` is in Unix seconds.
pub fn verify<'k>(card: &Card, keys: &'k [PublicKey], now: u64) -> Result<Verified<'k>, Finding> {
    let entries = signatures(card);
    if entries.is_empty() {
        return Err(Code::CardUnsigned.because("the card has no signature"));
    }
    let signatures: Vec<_> =
        entries.iter().take(MAX_SIGNATURES).filter_map(read_signature).collect();
    let mut error = SignatureError::Malformed;
    let mut uncovered = None;
    let mut tried = Vec::new();
    for (form, payload) in canonical::candidates(card) {
        let bytes = canonical::to_bytes(&payload);
        if tried.contains(&bytes) {
            continue;
        }
        let encoded = jose::encode(&bytes);
        let mut results = signatures.iter().map(|signature| signature.verify(&encoded, keys, now));
        if let Some(key) = results.find_map(|result| result.map_err(|e| error = error.max(e)).ok())
        {
            // Read back, so that the comparison sees numbers as they were signed.
            let gaps = coverage::compare(card, &serde_json::from_slice(&bytes).unwrap_or_default());
            if gaps.unsigned.is_empty() {
                let notes = (!gaps.tolerated.is_empty())
                    .then(|| outside(Code::CardUnsignedSecurity, &gaps.tolerated));
                return Ok(Verified { key, form, notes: notes.into_iter().collect() });
            }
            uncovered.get_or_insert_with(|| outside(Code::CardUnsignedContent, &gaps.unsigned));
        }
        tried.push(bytes);
    }
    // Servers convert a signed 1.0 card for 0.3 clients, and keep a signature that no longer fits.
    if uncovered.is_none() && error == SignatureError::Mismatch && is_version_03(card) {
        return Err(Code::CardDowngraded
            .because("the card is in 0.3 form, and its signature is not over that form"));
    }
    Err(uncovered.unwrap_or_else(|| match entries.len() > MAX_SIGNATURES {
        true => Code::CardBadSignature
            .because(format!("{error}; only the first {MAX_SIGNATURES} signatures are tried")),
        false => Code::CardBadSignature.because(error.to_string()),
    }))
}

fn read_signature(entry: &Value) -> Option<Signature<'_>> {
    // Some signers pad, and a second spelling of a card gains nobody anything.
    let value = entry.get("signature")?.as_str()?.trim_end_matches('=');
    Signature::parse(entry.get("protected")?.as_str()?, value)
        .ok()
        .filter(|signature| !signature.header.is_partial)
}

fn outside(code: Code, paths: &Places) -> Finding {
    code.because(format!("the signature does not cover {paths}"))
}
