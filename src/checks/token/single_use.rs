//! The single-use tokens that have been spent, in a fixed set of slots that all workers share.

use super::VerifiedToken;
use crate::checks::ownership::{Key, Spend};
use crate::digest::Digest;
use crate::host::{self, Change, numbered_slot};
use crate::{Code, Finding, Host};

/// Fixed, so that a token keeps its slot when the policy changes.
const SLOTS: usize = 1024;

/// Entries outlive their tokens by this much, so that a worker whose clock reading is a moment
/// older, or a clock that is set back, cannot find a live token forgotten.
const GRACE_SECONDS: u64 = 60;

/// A token's fingerprint, then its expiry in little-endian seconds.
type Entry = [u8; 24];

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SingleUseTable {
    entries_per_slot: usize,
}

impl SingleUseTable {
    pub fn with_capacity(tokens: usize) -> Self {
        Self { entries_per_slot: tokens.div_ceil(SLOTS) }
    }

    /// Refuses a spent token, without spending a fresh one.
    pub fn check(self, token: &VerifiedToken, host: &dyn Host) -> Result<(), Finding> {
        let (slot, fingerprint) = locate(token);
        check_absent(&host.load(&slot).unwrap_or_default().0, &fingerprint)
    }

    /// Spends a token. Of any number of racing calls, one succeeds.
    pub fn spend(self, token: &VerifiedToken, host: &dyn Host, now: u64) -> Result<(), Finding> {
        // A slow body must not carry a token past the time at which its entry may be dropped.
        token.check_current(now)?;
        let (slot, fingerprint) = locate(token);
        let no_room =
            || Err(Code::TokenTableFull.because("there is no room to remember the token"));
        let is_live = |entry: &&Entry| {
            let expires = entry.last_chunk().map_or(u64::MAX, |&time| u64::from_le_bytes(time));
            now < expires.saturating_add(GRACE_SECONDS)
        };
        let spent = host::update(host, &slot, |stored| {
            let live: Vec<Entry> = stored.as_chunks().0.iter().filter(is_live).copied().collect();
            match check_absent(stored, &fingerprint) {
                Ok(()) if live.len() < self.entries_per_slot => {
                    let expires = token.signed_expiry.to_le_bytes();
                    *stored = [live.as_flattened(), &fingerprint, &expires].concat();
                    Change::Made(Ok(()))
                }
                absent => Change::Spared(absent.and_then(|()| no_room())),
            }
        });
        spent.unwrap_or_else(no_room)
    }
}

impl VerifiedToken {
    /// What the ledger needs to spend the token for the whole fleet.
    pub fn to_spend(&self, now: u64) -> Result<Spend, Finding> {
        self.check_current(now)?;
        let forget_at = self.signed_expiry.saturating_add(GRACE_SECONDS);
        Ok(Spend { key: Key(locate(self).1), forget_at })
    }
}

fn locate(token: &VerifiedToken) -> (String, [u8; 16]) {
    let Digest(hash) = Digest::of_names(&[&token.principal.issuer, &token.id]);
    let (fingerprint, [.., high, low]) = (hash.first_chunk().copied().unwrap_or_default(), hash);
    let slot = usize::from(u16::from_be_bytes([high, low])) % SLOTS;
    (numbered_slot("a2a-defend/1/spent/", slot as u64), fingerprint)
}

pub(crate) fn already_used() -> Finding {
    Code::TokenSpent.because("the single-use token has been used")
}

fn check_absent(stored: &[u8], fingerprint: &[u8; 16]) -> Result<(), Finding> {
    if stored.as_chunks().0.iter().any(|entry: &Entry| entry.starts_with(fingerprint)) {
        return Err(already_used());
    }
    Ok(())
}
