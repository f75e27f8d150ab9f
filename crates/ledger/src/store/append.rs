//! Adds lines to the log. The lines, the index and a checkpoint over them commit together.

use super::snapshot::{for_each_line, lines_of};
use super::{Store, in_fixed_sizes, placeholders};
use crate::index::SegmentIndex;
use crate::tree::{Frontier, SEGMENT_LINES};
use crate::{Checkpoint, Line, Signer};
use anyhow::{Context, Result, ensure};
use sqlx::{Any, AssertSqlSafe, Transaction, query, query_as};
use std::sync::atomic::Ordering;
use tlog_tiles::Hash;

/// A checkpoint is kept about this often, so that a rewrite can be narrowed down.
const CHECKPOINT_LINES: u64 = 1024;

/// A transaction that holds the log's write lock.
pub(super) struct Append<'a> {
    store: &'a Store,
    signer: &'a Signer,
    pub transaction: Transaction<'static, Any>,
    frontier: Frontier,
    pub pruned: Frontier,
}

impl Store {
    pub(super) async fn begin_append<'a>(&'a self, signer: &'a Signer) -> Result<Append<'a>> {
        let mut transaction = self.pool.begin().await?;
        // Writing first takes the lock in both engines.
        let (frontier, pruned, note): (String, String, String) =
            query_as("UPDATE state SET pruned = pruned RETURNING frontier, pruned, checkpoint")
                .fetch_one(&mut *transaction)
                .await?;
        let frontier: Frontier = serde_json::from_str(&frontier)?;
        // Otherwise whoever can write to the database would get a rewritten log signed.
        let signed = signer
            .verifier
            .verify(&note)
            .context("the ledger's checkpoint is not ours; is this its key?")?;
        ensure!(
            frontier.is_well_formed() && signed == frontier.checkpoint(),
            "the ledger's state does not match its checkpoint"
        );
        ensure!(
            frontier.size >= self.signed_size.load(Ordering::SeqCst),
            "the ledger has been rolled back"
        );
        Ok(Append {
            store: self,
            signer,
            transaction,
            frontier,
            pruned: serde_json::from_str(&pruned)?,
        })
    }
}

impl Append<'_> {
    /// The log as it was last signed.
    pub fn checkpoint(&self) -> Checkpoint {
        self.frontier.checkpoint()
    }

    pub async fn commit(mut self, lines: &[&str]) -> Result<()> {
        let start = self.frontier.size;
        let mut finished = Vec::new();
        for rows in in_fixed_sizes(lines) {
            let mut insert = query(AssertSqlSafe(format!(
                "INSERT INTO lines VALUES {}",
                placeholders(rows.len(), 2)
            )));
            for line in rows {
                insert = insert.bind(self.frontier.size as i64).bind(*line);
                finished.extend(
                    self.frontier
                        .push(line)
                        .map(|root| (self.frontier.size / SEGMENT_LINES - 1, root)),
                );
            }
            insert.execute(&mut *self.transaction).await?;
        }
        for (segment, root) in finished {
            self.index_segment(segment, root).await?;
        }
        let size = self.frontier.size;
        let note = self.signer.sign(self.checkpoint())?;
        if size / CHECKPOINT_LINES > start / CHECKPOINT_LINES {
            query("INSERT INTO checkpoints VALUES ($1, $2)")
                .bind(size as i64)
                .bind(&note)
                .execute(&mut *self.transaction)
                .await?;
        }
        query("UPDATE state SET frontier = $1, pruned = $2, checkpoint = $3")
            .bind(serde_json::to_string(&self.frontier)?)
            .bind(serde_json::to_string(&self.pruned)?)
            .bind(note)
            .execute(&mut *self.transaction)
            .await?;
        self.transaction.commit().await?;
        self.store.signed_size.fetch_max(size, Ordering::SeqCst);
        Ok(())
    }

    async fn index_segment(&mut self, segment: u64, root: Hash) -> Result<()> {
        let (start, mut index) = (lines_of(segment).start, SegmentIndex::default());
        for_each_line(&mut self.transaction, lines_of(segment), |position, text| {
            if let Ok(Line::Record(record)) = Line::parse(text) {
                index.add((position - start) as u16, &record);
            }
            Ok(true)
        })
        .await?;
        let (first, last) = index.span.unwrap_or_default();
        let insert = query("INSERT INTO segments VALUES ($1, $2, $3, $4)")
            .bind(segment as i64)
            .bind(root.to_string());
        insert.bind(first as i64).bind(last as i64).execute(&mut *self.transaction).await?;
        let buckets = index.into_buckets();
        let mut insert = query(AssertSqlSafe(format!(
            "INSERT INTO segment_keys VALUES {}",
            placeholders(buckets.len(), 3)
        )));
        for (bucket, entries) in buckets.into_iter().enumerate() {
            insert = insert.bind(bucket as i64).bind(segment as i64).bind(entries);
        }
        insert.execute(&mut *self.transaction).await?;
        Ok(())
    }
}
