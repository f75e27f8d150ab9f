//! Inclusion proofs (RFC 6962 §2.1.1).

use super::Snapshot;
use super::snapshot::lines_of;
use crate::Verifier;
use crate::tree::{SEGMENT_LEVEL, SEGMENT_LINES};
use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use sqlx::query_as;
use std::collections::HashMap;
use tlog_tiles::{Hash, HashReader, node_hash, record_hash};

/// Shows an outsider that one record is in the ledger, and nothing of the others.
#[derive(Debug, Serialize, Deserialize)]
pub struct Proof {
    pub record: String,
    pub position: u64,
    #[serde(serialize_with = "crate::tree::in_base64")]
    pub path: Vec<Hash>,
    pub checkpoint: String,
}

impl Proof {
    pub fn verify(&self, verifier: &Verifier) -> Result<()> {
        let checkpoint = verifier.verify(&self.checkpoint).context("the proof's checkpoint")?;
        tlog_tiles::check_record(
            &self.path,
            checkpoint.size,
            checkpoint.root,
            self.position,
            record_hash(self.record.as_bytes()),
        )
        .map_err(|_| anyhow!("the record is not the one that the checkpoint covers"))
    }
}

/// Subtree roots by level and number. Those that are missing are computed from their halves.
struct Subtrees(HashMap<(u8, u64), Hash>);

impl Subtrees {
    fn get(&self, level: u8, number: u64) -> Option<Hash> {
        let halves = || {
            Some(node_hash(
                self.get(level.checked_sub(1)?, 2 * number)?,
                self.get(level - 1, 2 * number + 1)?,
            ))
        };
        self.0.get(&(level, number)).copied().or_else(halves)
    }
}

impl HashReader for Subtrees {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, tlog_tiles::Error> {
        let places = indexes.iter().map(|&index| tlog_tiles::split_stored_hash_index(index));
        places
            .map(|(level, number)| self.get(level, number))
            .collect::<Option<_>>()
            .ok_or(tlog_tiles::Error::IndexesNotInTree)
    }
}

impl Snapshot {
    /// The proof for the line at `position`, which is checked before it is returned.
    pub async fn prove(
        &mut self,
        position: u64,
        record: String,
        verifier: &Verifier,
    ) -> Result<Proof> {
        let mut header = self.header().await?;
        let checkpoint = header.checkpoints.pop().unwrap_or_default();
        let size = verifier.verify(&checkpoint).context("the ledger's checkpoint")?.size;
        let mut subtrees = Subtrees(header.pruned.subtrees().collect());
        let segments: Vec<(i64, String)> = query_as("SELECT segment, root FROM segments")
            .fetch_all(&mut *self.transaction)
            .await?;
        for (segment, root) in segments {
            subtrees
                .0
                .insert((SEGMENT_LEVEL, segment as u64), serde_json::from_value(root.into())?);
        }
        for segment in [position / SEGMENT_LINES, size / SEGMENT_LINES] {
            self.for_each_line(lines_of(segment), |position, line| {
                subtrees.0.insert((0, position), record_hash(line.as_bytes()));
                Ok(true)
            })
            .await?;
        }
        let path = tlog_tiles::prove_record(size, position, &subtrees)
            .context("lines are missing from the ledger")?;
        let proof = Proof { record, position, path, checkpoint };
        proof.verify(verifier)?;
        Ok(proof)
    }
}
