//! Remembering a few things by their hashes.

/// The last few things seen, by hash.
#[derive(Debug, Default)]
pub(super) struct Recent {
    hashes: [u64; 8],
    pub count: usize,
}

impl Recent {
    /// Remembers `item`, and says whether it is new.
    pub fn insert(&mut self, item: impl std::hash::Hash) -> bool {
        let hash = hash(item);
        let is_new = !self.hashes.contains(&hash);
        if is_new && let Some(oldest) = self.hashes.get_mut(self.count % 8) {
            (*oldest, self.count) = (hash, self.count + 1);
        }
        is_new
    }
}

/// The same in every worker. It resists no attack, and a collision only loses a clue.
pub(super) fn hash(item: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), item)
}
