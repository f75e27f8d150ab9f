//! Everything that the checks need from outside: time, randomness, identity and shared state.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

/// How often a compare-and-swap is retried. Each failure means that another worker succeeded.
const SWAP_ATTEMPTS: usize = 1000;

/// The name of one of a fixed set of slots. `format!` would cost as much as the look-up.
pub(crate) fn numbered_slot(prefix: &str, number: u64) -> String {
    let mut name = String::with_capacity(prefix.len() + 8);
    name.extend([prefix, itoa::Buffer::new().format(number)]);
    name
}

/// What a change to a slot's bytes came to.
pub(crate) enum Change<T> {
    /// They are to be written back.
    Made(T),
    /// They stay as they were.
    Spared(T),
}

/// Changes a slot, again if another worker got in between. `None` if that never ends.
pub(crate) fn update<T>(
    host: &dyn Host,
    slot: &str,
    mut change: impl FnMut(&mut Vec<u8>) -> Change<T>,
) -> Option<T> {
    (0..SWAP_ATTEMPTS).find_map(|_| {
        let (stored, version) = host.load(slot).unzip();
        let mut stored = stored.unwrap_or_default();
        match change(&mut stored) {
            Change::Made(result) => host.swap(slot, &stored, version).then_some(result),
            Change::Spared(result) => Some(result),
        }
    })
}

/// The environment of one exchange.
pub trait Host {
    /// Time since the Unix epoch.
    fn now(&self) -> Duration;

    /// A number that differs between runs, and that callers cannot foretell.
    fn random(&self) -> u64;

    /// The URI SAN of the client certificate that the listener accepted.
    fn peer_identity(&self) -> Option<String>;

    /// Whether that certificate is known to have been validated in this connection's handshake.
    /// Envoy says no for a resumed session, so this is asked only where the listener accepts any.
    fn peer_was_validated(&self) -> bool;

    /// A claim that Envoy's `jwt_authn` verified and stored under `metadata_key`.
    fn verified_claim(&self, metadata_key: &str, claim: &str) -> Option<String>;

    /// Reads a slot that all workers share, with its version.
    fn load(&self, slot: &str) -> Option<(Vec<u8>, u32)>;

    /// Writes a slot if it still has `version` (`None`: if it does not exist yet).
    fn swap(&self, slot: &str, value: &[u8], version: Option<u32>) -> bool;

    /// Writes a slot unconditionally.
    fn store(&self, slot: &str, value: &[u8]);
}

type Slots = HashMap<String, (Vec<u8>, u32)>;

/// A [`Host`] for use outside Envoy. Clones share their slots, as workers do.
#[derive(Clone, Debug, Default)]
pub struct LocalHost {
    /// Time since the Unix epoch.
    pub now: Duration,
    /// The URI SAN of a client certificate that the embedding program has verified.
    pub peer_identity: Option<String>,
    /// Verified claims, by metadata key and claim name.
    pub verified_claims: HashMap<(String, String), String>,
    slots: Arc<Mutex<Slots>>,
}

impl LocalHost {
    /// A host with empty slots whose clock stands at `time`.
    pub fn at(time: SystemTime) -> Self {
        let now = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self { now, ..Self::default() }
    }

    fn slots(&self) -> MutexGuard<'_, Slots> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn write(slots: &mut Slots, slot: &str, value: &[u8]) {
    let entry = slots.entry(slot.to_owned()).or_default();
    *entry = (value.to_vec(), entry.1.wrapping_add(1));
}

impl Host for LocalHost {
    fn now(&self) -> Duration {
        self.now
    }

    fn random(&self) -> u64 {
        RandomState::new().hash_one(self.now)
    }

    fn peer_identity(&self) -> Option<String> {
        self.peer_identity.clone()
    }

    fn peer_was_validated(&self) -> bool {
        self.peer_identity.is_some()
    }

    fn verified_claim(&self, metadata_key: &str, claim: &str) -> Option<String> {
        self.verified_claims.get(&(metadata_key.to_owned(), claim.to_owned())).cloned()
    }

    fn load(&self, slot: &str) -> Option<(Vec<u8>, u32)> {
        self.slots().get(slot).cloned()
    }

    fn swap(&self, slot: &str, value: &[u8], version: Option<u32>) -> bool {
        let mut slots = self.slots();
        let unchanged = slots.get(slot).map(|entry| entry.1) == version;
        if unchanged {
            write(&mut slots, slot, value);
        }
        unchanged
    }

    fn store(&self, slot: &str, value: &[u8]) {
        write(&mut self.slots(), slot, value);
    }
}
