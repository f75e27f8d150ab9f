//! Retention. It removes the oldest lines, keeps their subtree roots, and says so in the log.

use super::Store;
use super::snapshot::for_each_line;
use crate::line::now_us;
use crate::tree::SEGMENT_LINES;
use crate::{Checkpoint, Line, Notice, Signer};
use anyhow::{Result, ensure};
use sqlx::{query, query_scalar};
use std::time::Duration;

/// Each step holds the write lock, so it has to be short.
const STEP_LINES: u64 = 8 * SEGMENT_LINES;

impl Store {
    /// Removes lines from the start of the log until it meets one that is younger than `age`.
    /// Returns how many.
    pub async fn prune(&self, age: Duration, signer: &Signer) -> Result<u64> {
        let cutoff = now_us().saturating_sub(age.as_micros().try_into().unwrap_or(u64::MAX));
        let mut total = 0;
        loop {
            let removed = self.prune_step(cutoff, signer).await?;
            total += removed;
            if removed < STEP_LINES {
                return Ok(total);
            }
            // Lets waiting writers in.
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    async fn prune_step(&self, cutoff: u64, signer: &Signer) -> Result<u64> {
        let mut append = self.begin_append(signer).await?;
        let start = append.pruned.size;
        // Lines are read on to a signed size. Otherwise, backdating one would get it pruned for good.
        let next_kept: Option<String> =
            query_scalar("SELECT note FROM checkpoints WHERE size >= $1 ORDER BY size LIMIT 1")
                .bind((start + STEP_LINES) as i64)
                .fetch_optional(&mut *append.transaction)
                .await?;
        let signed =
            next_kept.map_or(Ok(append.checkpoint()), |note| signer.verifier.verify(&note))?;
        let (mut tree, mut is_old, mut only_notices) = (append.pruned.clone(), true, true);
        for_each_line(&mut append.transaction, start..signed.size, |position, text| {
            tree.push(text);
            let line = Line::parse(text)
                .ok()
                .filter(|line| is_old && position < start + STEP_LINES && line.time_us() < cutoff);
            is_old = line.is_some();
            if let Some(line) = line {
                only_notices &= matches!(line, Line::Notice(Notice::Pruned { .. }));
                append.pruned.push(text);
            }
            // With nothing to remove there is nothing to check.
            Ok(append.pruned.size > start)
        })
        .await?;
        if only_notices {
            return Ok(0);
        }
        ensure!(
            Checkpoint { size: tree.size, root: tree.root() } == signed,
            "the oldest lines have been tampered with; run `ledger verify`"
        );
        let before = append.pruned.size;
        for (statement, bound) in [
            ("DELETE FROM lines WHERE position < $1", before),
            ("DELETE FROM checkpoints WHERE size < $1", before),
            ("DELETE FROM segments WHERE segment < $1", before / SEGMENT_LINES),
            ("DELETE FROM segment_keys WHERE segment < $1", before / SEGMENT_LINES),
        ] {
            query(statement).bind(bound as i64).execute(&mut *append.transaction).await?;
        }
        append.commit(&[&Notice::Pruned { time_us: now_us(), before }.to_line()]).await?;
        Ok(before - start)
    }
}
