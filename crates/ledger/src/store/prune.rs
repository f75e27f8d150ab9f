//! Retention. It removes the oldest lines, keeps their subtree roots, and says so in the log.

use super::Store;
use super::snapshot::for_each_line;
use crate::index::BUCKETS;
use crate::line::now_us;
use crate::tree::SEGMENT_LINES;
use crate::{Line, Notice, Signer};
use anyhow::{Context, Result, ensure};
use sqlx::{AssertSqlSafe, query, query_as, query_scalar};
use std::ops::Range;
use std::time::Duration;

/// A record dated further ahead than this has a wrong clock, and must not hold up retention.
const CLOCK_SLACK_US: u64 = 24 * 3600 * 1_000_000;

/// Each step holds the write lock, so it has to be short.
const STEP_LINES: u64 = 8 * SEGMENT_LINES;

const TAMPERED: &str = "the oldest lines have been tampered with; run `ledger verify`";

impl Store {
    /// Removes lines from the start of the log until it meets one that is younger than `age`.
    /// Returns how many.
    pub async fn prune(&self, age: Duration, signer: &Signer) -> Result<u64> {
        let cutoff = now_us().saturating_sub(age.as_micros().try_into().unwrap_or(u64::MAX));
        let horizon = now_us() + CLOCK_SLACK_US;
        let (start, mut total) = (self.signed_pruning(signer).await?, 0);
        loop {
            let end = self.first_plausible(start + total, horizon).await? + STEP_LINES;
            let removed = self.prune_step(start + total..end, cutoff, horizon, signer).await?;
            total += removed;
            if removed < STEP_LINES / 2 {
                return Ok(total);
            }
            // Lets waiting writers in.
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Where the log starts, once it is proven that retention put the start there. Otherwise the
    /// next notice would vouch for someone else's deletion.
    async fn signed_pruning(&self, signer: &Signer) -> Result<u64> {
        let mut snapshot = self.snapshot().await?;
        let start = snapshot.header().await?.pruned.size;
        if start > 0 {
            let newest = r#"SELECT position, line FROM lines WHERE line LIKE '{"ledger":"pruned"%' ORDER BY position DESC LIMIT 1"#;
            let notice: Option<(i64, String)> =
                query_as(newest).fetch_optional(&mut *snapshot.transaction).await?;
            let announces = |line: &str| matches!(Line::parse(line), Ok(Line::Notice(Notice::Pruned { before, .. })) if before == start);
            let (position, line) = notice.filter(|(_, line)| announces(line)).context(TAMPERED)?;
            snapshot.prove(position as u64, line, &signer.verifier).await.context(TAMPERED)?;
        }
        Ok(start)
    }

    /// The first position from `start` on whose line is not dated beyond `horizon`.
    async fn first_plausible(&self, start: u64, horizon: u64) -> Result<u64> {
        let mut found = start;
        let visit = |position, text: &str| {
            found = position;
            Ok(Line::parse(text).is_ok_and(|line| line.time_us() > horizon))
        };
        self.snapshot().await?.for_each_line(start..u64::MAX, visit).await?;
        Ok(found)
    }

    async fn prune_step(
        &self,
        Range { start, end }: Range<u64>,
        cutoff: u64,
        horizon: u64,
        signer: &Signer,
    ) -> Result<u64> {
        let mut append = self.begin_append(signer).await?;
        if append.pruned.size != start {
            // Another replica is at it.
            return Ok(0);
        }
        // Lines are read on to a signed size. Otherwise, backdating one would get it pruned for good.
        let next_kept: Option<String> =
            query_scalar("SELECT note FROM checkpoints WHERE size >= $1 ORDER BY size LIMIT 1")
                .bind(end as i64)
                .fetch_optional(&mut *append.transaction)
                .await?;
        let signed =
            next_kept.map_or(Ok(append.checkpoint()), |note| signer.verifier.verify(&note))?;
        let (mut tree, mut may_cut, mut only_notices) = (append.pruned.clone(), true, true);
        for_each_line(&mut append.transaction, start..signed.size, |position, text| {
            tree.push(text);
            let line = (may_cut && position < end).then(|| Line::parse(text).ok()).flatten();
            match line {
                Some(line) if line.time_us() < cutoff => {
                    only_notices &= matches!(line, Line::Notice(Notice::Pruned { .. }));
                    append.pruned.clone_from(&tree);
                }
                // It goes with the next old line.
                Some(line) if line.time_us() > horizon => {}
                _ => may_cut = false,
            }
            // With nothing to remove there is nothing to check.
            Ok(may_cut || append.pruned.size > start)
        })
        .await?;
        if only_notices {
            return Ok(0);
        }
        ensure!(tree.checkpoint() == signed, TAMPERED);
        let before = append.pruned.size;
        // Without the buckets, each step would read the whole index.
        let buckets = (0..BUCKETS).map(|bucket| bucket.to_string()).collect::<Vec<_>>().join(",");
        let keys = format!("DELETE FROM segment_keys WHERE bucket IN ({buckets}) AND segment < $1");
        for (statement, bound) in [
            ("DELETE FROM lines WHERE position < $1", before),
            ("DELETE FROM checkpoints WHERE size < $1", before),
            ("DELETE FROM segments WHERE segment < $1", before / SEGMENT_LINES),
            (&keys, before / SEGMENT_LINES),
        ] {
            query(AssertSqlSafe(statement))
                .bind(bound as i64)
                .execute(&mut *append.transaction)
                .await?;
        }
        append.commit(&[&Notice::Pruned { time_us: now_us(), before }.to_line()]).await?;
        Ok(before - start)
    }
}
