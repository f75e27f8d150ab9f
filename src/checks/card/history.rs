//! The last card seen from each source, in a fixed set of slots that all workers share.

use super::{Card, Form};
use crate::digest::Digest;
use crate::{Code, Finding, Host};

const SLOTS_PER_GROUP: u8 = 64;
const SOURCES_PER_SLOT: usize = 16;

/// A source's fingerprint, then its card's.
type Entry = [u8; 32];

/// A card's content. Signatures are left out, because some servers sign afresh for each request.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edition {
    content: Digest,
    /// Servers give 0.3 and 1.0 clients different views of one card.
    is_for_03: bool,
}

impl Edition {
    pub fn of(card: &Card) -> Self {
        Self {
            content: Digest::of(&Form::Specification.payload(card)),
            is_for_03: card.contains_key("url"),
        }
    }

    /// Remembers this edition, and says if `source` last served another. Clients choose unlisted
    /// sources, so those have their own slots and cannot push out the rest.
    pub fn note_change(self, source: &str, is_listed: bool, host: &dyn Host) -> Option<Finding> {
        let Digest(source) = Digest::of(format!("{source} {}", self.is_for_03).as_bytes());
        let slot =
            format!("a2a-defend/1/cards/{}/{}", u8::from(is_listed), source[31] % SLOTS_PER_GROUP);
        let (source, content) = (source.first_chunk::<16>()?, self.content.0.first_chunk::<16>()?);
        let (stored, version) = host.load(&slot).unzip();
        let stored = stored.unwrap_or_default();
        let (known, others): (Vec<Entry>, Vec<Entry>) =
            stored.as_chunks().0.iter().partition(|entry| entry.starts_with(source));
        if known.iter().any(|entry| entry.ends_with(content)) {
            return None;
        }
        let kept = others.get(..SOURCES_PER_SLOT - 1).unwrap_or(&others);
        // If another worker got there first, the next request notes the change again. That loses nothing.
        host.swap(&slot, &[source, content, kept.as_flattened()].concat(), version);
        (!known.is_empty()).then(|| {
            Code::CardChanged.because("the card differs from the last one that was served")
        })
    }
}
