//! Signs a card so that the specification's verifier and the SDKs' all accept it.

use super::{Card, Form, canonical, coverage, is_version_03, signatures};
use crate::jose::SigningKey;
use serde_json::{Map, json};

/// What [`sign`] makes.
#[derive(Debug)]
pub struct Signed {
    /// The card in the specification's form, so that verifiers have nothing to disagree on.
    pub card: Card,
    /// The paths that the SDKs' form leaves out, and whose removal the SDKs would not notice.
    pub outside_sdk_form: Option<String>,
}

/// Makes one signature for each distinct payload. With `append` the old ones stay, for a rotation.
pub fn sign(card: &Card, key: &SigningKey, append: bool) -> Result<Signed, &'static str> {
    if is_version_03(card) {
        return Err(
            "this is a 0.3 card, whose url the 1.0 SDKs' form would leave unsigned; give it supportedInterfaces",
        );
    }
    let entry = |payload: &[u8], is_partial: bool| {
        let members = [("typ", json!("JOSE"))]
            .into_iter()
            .chain(is_partial.then_some(("a2a-defend/partial", json!(true))));
        let jws = key.sign_with(
            Map::from_iter(members.map(|(name, value)| (name.to_owned(), value))),
            payload,
        );
        json!({"protected": jws.split('.').next(), "signature": jws.rsplit('.').next()})
    };
    let (whole, for_sdks) = (Form::Specification.payload(card), Form::Sdk.payload(card));
    let mut signed: Card =
        serde_json::from_slice(&whole).map_err(|_| "the card has no canonical form")?;
    let gaps = coverage::compare(&signed, &canonical::sdk_form(&signed));
    let lists = [gaps.unsigned, gaps.tolerated].into_iter().filter(|places| !places.is_empty());
    let outside_sdk_form =
        lists.map(|places| places.to_string()).reduce(|a, b| format!("{a}, {b}"));
    let mut entries = vec![entry(&whole, false)];
    // Unmarked, it would vouch for a copy of the card from which those parts were removed.
    entries.extend((for_sdks != whole).then(|| entry(&for_sdks, outside_sdk_form.is_some())));
    // The old ones come last, since a verifier tries only so many.
    entries.extend(signatures(card).iter().filter(|_| append).cloned());
    signed.insert("signatures".to_owned(), entries.into());
    Ok(Signed { card: signed, outside_sdk_form })
}
