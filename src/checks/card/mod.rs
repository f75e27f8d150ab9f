//! Agent Cards: signatures (A2A §8.4), and the addresses that a card gives out.

mod canonical;
mod coverage;
mod interfaces;
mod mirrors;
mod schema;
mod verify;

pub use canonical::Form;
pub use interfaces::{Interface, Origin, interfaces};
pub use verify::{Verified, verify};

use crate::cache::Cache;
use crate::digest::Digest;
use crate::jose::PublicKey;
use crate::{Code, Finding, json};
use serde_json::{Map, Value};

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

/// The policy's `cards` section.
#[derive(Clone, Debug, Default)]
pub struct CardRules {
    /// When not empty, a card must be signed by one of these.
    pub keys: Vec<PublicKey>,
    /// The address that unsigned cards give out, if not the one that the client asked for.
    pub public_url: Option<Origin>,
}

/// What is known of a card whatever the request.
#[derive(Clone)]
pub struct Assessment {
    /// What the card phase has to say.
    pub findings: Vec<Finding>,
    /// The interfaces of a signed card. An unsigned one's are rewritten instead.
    pub signed_interfaces: Option<Vec<Interface>>,
    /// When the key that verified it expires.
    expires: Option<u64>,
}

pub(crate) type CardCache = Cache<Assessment>;

impl CardRules {
    /// Anyone may ask for the card, so the same bytes must not cost a signature check twice.
    pub(crate) fn assess_cached(
        &self,
        card: &[u8],
        digest: Digest,
        cache: &CardCache,
        now: u64,
    ) -> Assessment {
        let cached = cache.get(&digest.0).filter(|known| known.expires.is_none_or(|end| now < end));
        cached.unwrap_or_else(|| {
            let assessment = self.assess(card, now);
            cache.insert(&digest.0, assessment.clone(), card.len());
            assessment
        })
    }

    /// Judges a card. `now` is in Unix seconds.
    pub fn assess(&self, bytes: &[u8], now: u64) -> Assessment {
        let card = parse(bytes);
        let signed_interfaces = card.as_ref().is_ok_and(is_signed).then(|| interfaces(bytes));
        let verified = card.and_then(|card| match self.keys.as_slice() {
            [] => Err(Code::CardUnverified.because("no key is pinned for the card")),
            keys => verify(&card, keys, now),
        });
        let (findings, expires) = match verified {
            Ok(verified) => (verified.notes, verified.key.expires()),
            Err(finding) => (vec![finding], None),
        };
        Assessment { findings, signed_interfaces, expires }
    }
}

pub(crate) use interfaces::rewrite;
