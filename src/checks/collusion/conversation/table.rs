//! The pairs, in a fixed set of slots that all workers share.
//!
//! Pairs that share a slot keep their own records, and a live record is never evicted. So no caller
//! can add to another's evidence or flush it; the worst that a crowd can do is leave no room.

use super::Pair;
use crate::Host;
use crate::checks::auth::Principal;
use crate::host::{self, Change, numbered_slot};
use bytemuck::{Zeroable, bytes_of, pod_read_unaligned};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::OnceLock;

const SEED_SLOT: &str = "a2a-defend/2/pair-seed";
const SLOTS: u64 = 8192;
const PAIRS_PER_SLOT: usize = 8;
const PAIR_BYTES: usize = size_of::<Pair>();

/// A worker's way into the table. Slots follow from a secret that the workers share, so that nobody
/// can choose names that crowd another's.
#[derive(Debug, Default)]
pub(crate) struct PairTable {
    seed: OnceLock<Option<Vec<u8>>>,
}

impl PairTable {
    /// Applies `change` to a pair's record, again if another worker got in between. `None` if there
    /// is no room for it.
    pub(super) fn update<T>(
        &self,
        host: &dyn Host,
        agent: &str,
        principal: &Principal,
        now_ms: u64,
        change: impl Fn(&mut Pair) -> T,
    ) -> Option<T> {
        let (seed, caller) = (self.seed.get_or_init(|| agree_on_seed(host)), principal.key().0);
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, agent, caller));
        let fingerprint = (u128::from_le_bytes(caller) ^ u128::from(hash)).to_le_bytes();
        host::update(host, &numbered_slot("a2a-defend/2/p/", hash % SLOTS), |stored| {
            let (records, _) = stored.as_chunks::<PAIR_BYTES>();
            let known = records.iter().position(|record| record.starts_with(&fingerprint));
            let has_lapsed =
                |record: &[u8; PAIR_BYTES]| pod_read_unaligned::<Pair>(record).has_lapsed(now_ms);
            let index =
                known.or_else(|| records.iter().position(has_lapsed)).unwrap_or(records.len());
            let mut pair = match known.and_then(|index| records.get(index)) {
                Some(record) => pod_read_unaligned(record),
                None => Pair { fingerprint, ..Pair::zeroed() },
            };
            stored.resize(records.len().max(index + 1).min(PAIRS_PER_SLOT) * PAIR_BYTES, 0);
            let Some(record) = stored.as_chunks_mut::<PAIR_BYTES>().0.get_mut(index) else {
                return Change::Spared(None);
            };
            let (before, result) = (pair, change(&mut pair));
            if bytes_of(&before) == bytes_of(&pair) {
                return Change::Spared(Some(result));
            }
            record.copy_from_slice(bytes_of(&pair));
            Change::Made(Some(result))
        })?
    }
}

fn agree_on_seed(host: &dyn Host) -> Option<Vec<u8>> {
    host::update(host, SEED_SLOT, |seed| {
        if !seed.is_empty() {
            return Change::Spared(seed.clone());
        }
        seed.extend(host.random().to_le_bytes());
        Change::Made(seed.clone())
    })
}
