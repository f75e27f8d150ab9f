//! The RFC 6962 tree over the log's lines, kept as the roots of its complete subtrees.

use crate::Checkpoint;
use serde::{Deserialize, Serialize};
use tlog_tiles::{Hash, node_hash, record_hash};

/// The log is indexed, and its subtree roots are stored, in segments of 2^13 lines.
pub const SEGMENT_LEVEL: u8 = 13;
pub const SEGMENT_LINES: u64 = 1 << SEGMENT_LEVEL;

/// Enough of a tree to extend it and to compute its root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frontier {
    pub size: u64,
    /// One for each set bit of `size`, the largest subtree first.
    #[serde(serialize_with = "in_base64")]
    hashes: Vec<Hash>,
}

pub fn in_base64<S: serde::Serializer>(hashes: &[Hash], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(hashes.iter().map(Hash::to_string))
}

impl Frontier {
    /// Adds a line. If that completes a segment, returns the segment's root.
    pub fn push(&mut self, line: &str) -> Option<Hash> {
        let (mut hash, mut segment) = (record_hash(line.as_bytes()), None);
        for level in 1..=self.size.trailing_ones() {
            hash = node_hash(self.hashes.pop()?, hash);
            segment = segment.or((level == u32::from(SEGMENT_LEVEL)).then_some(hash));
        }
        self.hashes.push(hash);
        self.size += 1;
        segment
    }

    pub fn root(&self) -> Hash {
        self.hashes
            .iter()
            .rev()
            .copied()
            .reduce(|right, left| node_hash(left, right))
            .unwrap_or(tlog_tiles::EMPTY_HASH)
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { size: self.size, root: self.root() }
    }

    /// Whether it has the right number of hashes. With more or fewer, two sizes could share a root.
    pub fn is_well_formed(&self) -> bool {
        self.hashes.len() == self.size.count_ones() as usize && i64::try_from(self.size).is_ok()
    }

    /// Each hash, with its level and its number on that level.
    pub fn subtrees(&self) -> impl Iterator<Item = ((u8, u64), Hash)> {
        let levels = (0..64).rev().filter(|level| self.size >> level & 1 == 1);
        levels.map(|level| (level, (self.size >> level) - 1)).zip(self.hashes.iter().copied())
    }
}
