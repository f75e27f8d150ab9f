//! The chain's one mutable value. Whatever an append must know is in it, so that it costs one read.

use super::{Link, Ring, Skipped};
use crate::Host;
use crate::digest::Digest;
use crate::host::SWAP_ATTEMPTS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Head {
    pub link: Link,
    /// The ledger has every record up to here.
    pub shipped: u64,
    /// Verdicts that got no record since the last marker.
    pub skipped: Skipped,
    /// When, in microseconds, anonymous callers will have their whole allowance back.
    pub anonymous_until: u64,
    pub is_closed: bool,
}

impl Head {
    pub fn backlog(&self) -> u64 {
        self.link.sequence.saturating_sub(self.shipped)
    }

    /// The head with its version, or the start of a new epoch. `None` if it is damaged.
    pub fn load(ring: Ring, host: &impl Host) -> Option<(Self, Option<u32>)> {
        let Some((bytes, version)) = host.load(ring.head) else {
            let link = Link { epoch: host.random(), sequence: 0, hash: Digest::default() };
            return Some((
                Self {
                    link,
                    shipped: 0,
                    skipped: Skipped::default(),
                    anonymous_until: 0,
                    is_closed: false,
                },
                None,
            ));
        };
        let (hash, numbers) = bytes.split_first_chunk()?;
        let numbers: &[[u8; 8]; 8] = numbers.as_chunks().0.try_into().ok()?;
        let [epoch, sequence, shipped, anonymous, refused, lost, anonymous_until, closed] =
            numbers.map(u64::from_le_bytes);
        let (link, skipped) =
            (Link { epoch, sequence, hash: Digest(*hash) }, Skipped { anonymous, refused, lost });
        Some((
            Self { link, shipped, skipped, anonymous_until, is_closed: closed != 0 },
            Some(version),
        ))
    }

    /// Applies `change` atomically, and returns what it returned in the attempt that held.
    pub fn update<T>(
        ring: Ring,
        host: &impl Host,
        mut change: impl FnMut(&mut Self) -> T,
    ) -> Option<T> {
        for _ in 0..SWAP_ATTEMPTS {
            let (mut head, version) = Self::load(ring, host)?;
            let result = change(&mut head);
            let Self { link, shipped, skipped, anonymous_until, is_closed } = head;
            let numbers = [
                link.epoch,
                link.sequence,
                shipped,
                skipped.anonymous,
                skipped.refused,
                skipped.lost,
                anonymous_until,
                is_closed.into(),
            ];
            if host.swap(
                ring.head,
                &[&link.hash.0, numbers.map(u64::to_le_bytes).as_flattened()].concat(),
                version,
            ) {
                return Some(result);
            }
        }
        None
    }
}
