//! Which objects a message has, and in what order it lists their keys.

use super::hash;
use std::borrow::Cow;

/// Only the first objects are looked at, so that a table of thousands costs nothing.
const MAX_OBJECTS: usize = 16;
const MAX_KEYS: usize = 32;

#[derive(Debug, Default)]
pub(in super::super) struct KeyOrder {
    objects: usize,
    /// The distinct sets of keys, each with the order in which it first came.
    seen: Vec<(u64, u64)>,
}

impl KeyOrder {
    #[inline]
    pub(super) fn add(&mut self, keys: &[Cow<'_, str>]) {
        self.objects += 1;
        // Sorting is how serialisers avoid having a choice.
        if self.objects > MAX_OBJECTS || keys.len() > MAX_KEYS || keys.is_sorted() {
            return;
        }
        let (set, order) = keys.iter().map(hash).fold((0, 0u64), |(set, order), key| {
            (set ^ key, order.wrapping_mul(31).wrapping_add(key))
        });
        if self.seen.iter().all(|&(known, _)| known != set) {
            self.seen.push((set, order));
        }
    }

    /// A hash of the sets of keys, never zero, and one of their orders.
    pub fn symbol(&self) -> Option<[u8; 2]> {
        let (sets, orders) = self.seen.iter().copied().reduce(|a, b| (a.0 ^ b.0, a.1 ^ b.1))?;
        Some([(sets as u8).max(1), hash(orders) as u8])
    }
}
