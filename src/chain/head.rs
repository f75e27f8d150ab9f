//! The chain's one mutable value. Whatever an append must know is in it, so that it costs one read.

use super::ring::{PAGE_RECORDS, Ring};
use super::{Link, Skipped};
use crate::Host;
use crate::digest::Digest;
use crate::host::{self, Change};

const NUMBERS: usize = 8;
/// The hash and the numbers. The open page follows them.
const FIXED_BYTES: usize = size_of::<Digest>() + NUMBERS * size_of::<u64>();

pub(super) struct Head {
    pub link: Link,
    /// The ledger has every record up to here.
    pub shipped: u64,
    /// Verdicts that got no record since the last marker.
    pub skipped: Skipped,
    /// When, in microseconds, anonymous callers will have their whole allowance back.
    pub anonymous_until: u64,
    pub is_closed: bool,
    stored: Vec<u8>,
}

impl Head {
    pub fn backlog(&self) -> u64 {
        self.link.sequence.saturating_sub(self.shipped)
    }

    pub fn open_page(&self) -> &[u8] {
        self.stored.get(FIXED_BYTES..).unwrap_or_default()
    }

    /// Adds the next record. If that fills the open page, it is the caller's to store.
    pub fn push(&mut self, link: Link, line: &str) -> Option<Vec<u8>> {
        self.link = link;
        self.stored.reserve_exact(line.len() + 1);
        self.stored.extend_from_slice(line.as_bytes());
        self.stored.push(b'\n');
        link.sequence.is_multiple_of(PAGE_RECORDS).then(|| self.stored.split_off(FIXED_BYTES))
    }

    /// The head with its version, or the start of a new epoch. `None` if it is damaged.
    pub fn load(ring: Ring, host: &dyn Host) -> Option<(Self, Option<u32>)> {
        let (stored, version) = host.load(ring.head).unzip();
        Some((Self::from_bytes(stored.unwrap_or_default(), host)?, version))
    }

    fn from_bytes(mut stored: Vec<u8>, host: &dyn Host) -> Option<Self> {
        let is_new = stored.is_empty();
        if is_new {
            stored.resize(FIXED_BYTES, 0);
        }
        let (hash, numbers) = stored.split_first_chunk()?;
        let numbers: &[[u8; 8]; NUMBERS] = numbers.as_chunks().0.first_chunk()?;
        let [epoch, sequence, shipped, anonymous, refused, lost, anonymous_until, closed] =
            numbers.map(u64::from_le_bytes);
        let epoch = if is_new { host.random() } else { epoch };
        let (link, skipped) =
            (Link { epoch, sequence, hash: Digest(*hash) }, Skipped { anonymous, refused, lost });
        let is_closed = closed != 0;
        Some(Self { link, shipped, skipped, anonymous_until, is_closed, stored })
    }

    /// Applies `change` atomically, and returns what it returned in the attempt that held.
    pub fn update<T>(
        ring: Ring,
        host: &dyn Host,
        mut change: impl FnMut(&mut Self) -> T,
    ) -> Option<T> {
        host::update(host, ring.head, |stored| {
            let changed = Self::from_bytes(std::mem::take(stored), host).and_then(|mut head| {
                let result = change(&mut head);
                *stored = head.into_bytes()?;
                Some(result)
            });
            if changed.is_some() { Change::Made(changed) } else { Change::Spared(None) }
        })?
    }

    fn into_bytes(self) -> Option<Vec<u8>> {
        let Self { link, shipped, skipped, anonymous_until, is_closed, mut stored } = self;
        let (hash, numbers) = stored.split_first_chunk_mut()?;
        *hash = link.hash.0;
        *numbers.as_chunks_mut().0.first_chunk_mut::<NUMBERS>()? = [
            link.epoch,
            link.sequence,
            shipped,
            skipped.anonymous,
            skipped.refused,
            skipped.lost,
            anonymous_until,
            is_closed.into(),
        ]
        .map(u64::to_le_bytes);
        Some(stored)
    }
}
