//! Agent Cards: signatures (A2A §8.4), and the addresses that a card gives out.

mod audit;
mod canonical;
mod conformance;
mod coverage;
mod history;
mod interfaces;
mod mirrors;
mod origin;
mod places;
mod rules;
mod schema;
mod sign;
mod verify;
mod version_03;

pub use audit::Audit;
pub use canonical::Form;
pub(crate) use interfaces::rewrite;
pub use interfaces::{Interface, interfaces};
pub use origin::Origin;
pub(crate) use rules::CardCache;
pub use rules::{Assessment, CardRules, Provider, RemoteAgent};
pub use sign::{Signed, sign};
pub use verify::{Verified, verify};

use crate::{Code, Finding, json};
use serde_json::{Map, Value};
use version_03::is_version_03;

/// A card as a JSON object.
pub type Card = Map<String, Value>;

/// Reads a card, refusing what clients could read in two ways.
pub fn parse(card: &[u8]) -> Result<Card, Finding> {
    match json::parse(card) {
        Ok(Value::Object(card)) => Ok(card),
        Ok(_) => Err(Code::CardUnreadable.because("the card is not a JSON object")),
        Err(error) => {
            Err(Code::CardUnreadable.because(format!("the card is not valid JSON: {error}")))
        }
    }
}

fn signatures(card: &Card) -> &[Value] {
    card.get("signatures").and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Whether the card carries any signature, valid or not. Such a card is never altered.
pub fn is_signed(card: &Card) -> bool {
    !signatures(card).is_empty()
}
