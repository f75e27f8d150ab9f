//! A consistent view of the log, while writers go on.

use super::Store;
use crate::export::{FORMAT, Header};
use crate::index::{BUCKETS, SegmentIndex};
use crate::tree::SEGMENT_LINES;
use anyhow::Result;
use sqlx::any::AnyRow;
use sqlx::{Any, AnyConnection, AssertSqlSafe, Row, Transaction, query, query_as, query_scalar};
use std::borrow::Cow;
use std::ops::Range;

pub struct Snapshot {
    pub(super) transaction: Transaction<'static, Any>,
}

impl Store {
    pub async fn snapshot(&self) -> Result<Snapshot> {
        let begin = if self.is_postgres {
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        } else {
            "BEGIN"
        };
        Ok(Snapshot { transaction: self.pool.begin_with(begin).await? })
    }
}

impl Snapshot {
    pub async fn header(&mut self) -> Result<Header> {
        let (pruned, newest): (String, String) = query_as("SELECT pruned, checkpoint FROM state")
            .fetch_one(&mut *self.transaction)
            .await?;
        let mut checkpoints: Vec<String> =
            query_scalar("SELECT note FROM checkpoints ORDER BY size")
                .fetch_all(&mut *self.transaction)
                .await?;
        checkpoints.push(newest);
        checkpoints.dedup();
        Ok(Header { format: FORMAT, pruned: serde_json::from_str(&pruned)?, checkpoints })
    }

    /// Visits the lines at these positions in order, for as long as `visit` returns true.
    pub async fn for_each_line(
        &mut self,
        positions: Range<u64>,
        visit: impl FnMut(u64, &str) -> Result<bool>,
    ) -> Result<()> {
        for_each_line(&mut self.transaction, positions, visit).await
    }

    /// Whether searches of a finished segment find what `expected`, built from its lines, finds.
    pub(crate) async fn index_agrees(
        &mut self,
        segment: u64,
        expected: SegmentIndex,
    ) -> Result<bool> {
        let span: Option<(i64, i64)> =
            query_as("SELECT first_us, last_us FROM segments WHERE segment = $1")
                .bind(segment as i64)
                .fetch_optional(&mut *self.transaction)
                .await?;
        let stored: Vec<(i64, Vec<u8>)> = query_as(
            "WITH RECURSIVE buckets(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM buckets WHERE n + 1 < $2)
             SELECT bucket, entries FROM segment_keys WHERE segment = $1 AND bucket IN (SELECT n FROM buckets) ORDER BY bucket",
        )
        .bind(segment as i64)
        .bind(i64::from(BUCKETS))
        .fetch_all(&mut *self.transaction)
        .await?;
        let (first, last) = expected.span.unwrap_or_default();
        Ok(span == Some((first as i64, last as i64))
            && stored.into_iter().eq((0..).zip(expected.into_buckets())))
    }
}

pub(super) async fn for_each_line(
    connection: &mut AnyConnection,
    positions: Range<u64>,
    mut visit: impl FnMut(u64, &str) -> Result<bool>,
) -> Result<()> {
    // A page at a time: taking rows one by one wakes SQLite's thread for each.
    const PAGE: usize = 1024;
    let [mut start, end] =
        [positions.start, positions.end].map(|position| position.min(i64::MAX as u64) as i64);
    loop {
        let page = query(select_lines(connection, "position >= $1 AND position < $2", "LIMIT $3"));
        let rows = page.bind(start).bind(end).bind(PAGE as i64).fetch_all(&mut *connection).await?;
        for row in &rows {
            let (position, line) = line_of(row)?;
            if !visit(position, &line)? {
                return Ok(());
            }
            start = position as i64 + 1;
        }
        if rows.len() < PAGE {
            return Ok(());
        }
    }
}

/// Visits scattered lines in order, with one query.
pub(super) async fn for_each_line_at(
    connection: &mut AnyConnection,
    positions: impl Iterator<Item = u64>,
    mut visit: impl FnMut(u64, &str),
) -> Result<()> {
    let list = positions.map(|position| position.to_string()).collect::<Vec<_>>().join(",");
    let lines = query(select_lines(connection, &format!("position IN ({list})"), ""));
    for row in lines.persistent(false).fetch_all(connection).await? {
        let (position, line) = line_of(&row)?;
        visit(position, &line);
    }
    Ok(())
}

fn select_lines(connection: &AnyConnection, condition: &str, limit: &str) -> AssertSqlSafe<String> {
    // SQLite's text can be made invalid, which is an edit for the verifier to name, not an I/O error.
    let bytes = if connection.backend_name() == "SQLite" {
        "CAST(line AS BLOB)"
    } else {
        "convert_to(line, 'UTF8')"
    };
    AssertSqlSafe(format!(
        "SELECT position, {bytes} FROM lines WHERE {condition} ORDER BY position {limit}"
    ))
}

fn line_of(row: &AnyRow) -> Result<(u64, Cow<'_, str>)> {
    let (position, bytes): (i64, &[u8]) = (row.try_get(0)?, row.try_get(1)?);
    // The strict check is the faster one.
    let line = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
    Ok((position as u64, line))
}

pub(super) fn lines_of(segment: u64) -> Range<u64> {
    segment * SEGMENT_LINES..(segment + 1) * SEGMENT_LINES
}
