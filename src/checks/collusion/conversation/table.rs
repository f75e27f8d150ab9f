//! The pairs, in a fixed set of slots that all workers share.
//!
//! Pairs that share a slot keep their own records, and a live record is never evicted. So no caller
//! can add to another's evidence or flush it; the worst that a crowd can do is leave no room.

use super::Pair;
use crate::Host;
use crate::checks::auth::Principal;
use crate::digest::Digest;
use crate::host::{SWAP_ATTEMPTS, numbered_slot};
use bytemuck::{Zeroable, bytes_of, pod_read_unaligned};

const SLOTS: u16 = 8192;
const PAIRS_PER_SLOT: usize = 8;
const PAIR_BYTES: usize = size_of::<Pair>();

/// Applies `change` to a pair's record, again if another worker got in between. `None` if there is
/// no room for it.
pub(super) fn update<T>(
    host: &impl Host,
    agent: &str,
    principal: &Principal,
    now_ms: u64,
    change: impl Fn(&mut Pair) -> T,
) -> Option<T> {
    let (slot, fingerprint) = locate(agent, principal);
    for _ in 0..SWAP_ATTEMPTS {
        let (stored, version) = host.load(&slot).unzip();
        let mut stored = stored.unwrap_or_default();
        let (records, _) = stored.as_chunks::<PAIR_BYTES>();
        let known = records.iter().position(|record| record.starts_with(&fingerprint));
        let lapsed = || {
            records.iter().position(|record| pod_read_unaligned::<Pair>(record).has_lapsed(now_ms))
        };
        let index = known.or_else(lapsed).unwrap_or(records.len());
        if index >= PAIRS_PER_SLOT {
            return None;
        }
        let mut pair = match known.and_then(|index| records.get(index)) {
            Some(record) => pod_read_unaligned(record),
            None => Pair { fingerprint, ..Pair::zeroed() },
        };
        let result = change(&mut pair);
        stored.resize(records.len().max(index + 1) * PAIR_BYTES, 0);
        stored.as_chunks_mut::<PAIR_BYTES>().0.get_mut(index)?.copy_from_slice(bytes_of(&pair));
        if host.swap(&slot, &stored, version) {
            return Some(result);
        }
    }
    None
}

fn locate(agent: &str, principal: &Principal) -> (String, [u8; 16]) {
    // No name can hold a NUL.
    let Digest(hash) =
        Digest::of([agent, &principal.issuer, &principal.subject].join("\0").as_bytes());
    let slot = u16::from_be_bytes([hash[30], hash[31]]) % SLOTS;
    (
        numbered_slot("a2a-defend/1/pair/", slot.into()),
        hash.first_chunk().copied().unwrap_or_default(),
    )
}
