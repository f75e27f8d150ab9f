//! A cache of signature checks, bounded in bytes.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Charged for each entry on top of its key and value, for the table and the allocator.
const ENTRY_OVERHEAD: usize = 256;

type Generation<V> = HashMap<Box<[u8]>, (V, usize), foldhash::fast::RandomState>;

/// Two generations: a hit moves an entry to the young one, and the old one is dropped whole when
/// the young one fills. That keeps what is in use, with no bookkeeping on a hit.
pub(crate) struct Cache<V>(Mutex<Generations<V>>);

struct Generations<V> {
    young: Generation<V>,
    old: Generation<V>,
    young_bytes: usize,
    generation_bytes: usize,
}

impl<V: Clone> Cache<V> {
    pub fn new(max_bytes: usize) -> Self {
        Self(Mutex::new(Generations {
            young: Generation::default(),
            old: Generation::default(),
            young_bytes: 0,
            generation_bytes: max_bytes / 2,
        }))
    }

    pub fn get(&self, key: &[u8]) -> Option<V> {
        let mut generations = self.lock();
        if let Some((value, _)) = generations.young.get(key) {
            return Some(value.clone());
        }
        let (key, (value, cost)) = generations.old.remove_entry(key)?;
        generations.insert(key, value.clone(), cost);
        Some(value)
    }

    pub fn insert(&self, key: &[u8], value: V, value_bytes: usize) {
        self.lock().insert(key.into(), value, key.len() + value_bytes + ENTRY_OVERHEAD);
    }

    fn lock(&self) -> MutexGuard<'_, Generations<V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<V> Generations<V> {
    fn insert(&mut self, key: Box<[u8]>, value: V, cost: usize) {
        if self.young_bytes + cost > self.generation_bytes {
            self.old = std::mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.young_bytes += cost;
        self.young.insert(key, (value, cost));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_bounded_and_keeps_what_is_in_use() {
        let cache = Cache::new(100 * ENTRY_OVERHEAD);
        cache.insert(b"busy", 0, 4);
        for n in 1..10_000u32 {
            cache.insert(&n.to_le_bytes(), n, 4);
            assert_eq!(cache.get(b"busy"), Some(0));
        }
        assert_eq!(cache.get(&1u32.to_le_bytes()), None);
        let generations = cache.lock();
        assert!(generations.young.len() + generations.old.len() <= 100);
    }
}
