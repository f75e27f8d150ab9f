//! Signs a card so that the specification's verifier and the SDKs' all accept it.

use super::{Card, Form, is_version_03, signatures};
use crate::jose::SigningKey;
use serde_json::{Value, json};

/// Returns the card in the specification's form, with one signature for each distinct payload.
/// With `append` its old signatures stay, for a rotation.
pub fn sign(card: &Card, key: &SigningKey, append: bool) -> Result<Card, &'static str> {
    if is_version_03(card) {
        return Err(
            "this is a 0.3 card, whose url the SDKs' form would leave unsigned; give it supportedInterfaces",
        );
    }
    let mut payloads = vec![Form::Specification.payload(card), Form::Sdk.payload(card)];
    payloads.dedup();
    let mut entries: Vec<Value> = if append { signatures(card).to_vec() } else { Vec::new() };
    entries.extend(payloads.iter().map(|payload| {
        let jws = key.sign("JOSE", payload);
        json!({"protected": jws.split('.').next(), "signature": jws.rsplit('.').next()})
    }));
    // Serving exactly what was signed leaves verifiers nothing to disagree on.
    let signed = payloads.first().and_then(|payload| serde_json::from_slice::<Card>(payload).ok());
    let mut signed = signed.ok_or("the card has no canonical form")?;
    signed.insert("signatures".to_owned(), entries.into());
    Ok(signed)
}
