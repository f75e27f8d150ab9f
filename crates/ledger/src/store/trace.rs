//! Searches the log, from the newest record back.

use super::Snapshot;
use super::snapshot::{for_each_line, for_each_line_at, lines_of};
use crate::index::{bucket_of, find};
use crate::tree::SEGMENT_LINES;
use crate::{Key, Line, Query};
use a2a_defend::chain::Record;
use anyhow::Result;
use futures_util::TryStreamExt;
use sqlx::{AnyConnection, query_as, query_scalar};
use std::collections::BTreeMap;

const LINES_PER_QUERY: usize = 256;

pub struct Match {
    pub position: u64,
    pub line: String,
    pub record: Record,
}

pub struct Found {
    /// The newest matches, the oldest of them first.
    pub matches: Vec<Match>,
    /// The position of a line that may have matched, had it not been edited.
    pub edited: Option<u64>,
}

/// For each segment that may have a match, the offsets to look at; `None` for all of them.
type Candidates = BTreeMap<u64, Option<Vec<u16>>>;

impl Snapshot {
    pub async fn trace(&mut self, query: &Query) -> Result<Found> {
        search(&mut self.transaction, query).await
    }
}

pub(super) async fn search(connection: &mut AnyConnection, query: &Query) -> Result<Found> {
    let [since, until] =
        [query.time.start(), query.time.end()].map(|&time| time.min(i64::MAX as u64) as i64);
    let in_time: Vec<i64> =
        query_scalar("SELECT segment FROM segments WHERE last_us >= $1 AND first_us <= $2")
            .bind(since)
            .bind(until)
            .fetch_all(&mut *connection)
            .await?;
    let mut candidates: Candidates =
        in_time.into_iter().map(|segment| (segment as u64, None)).collect();
    for (key, values) in &query.keys {
        let mut found = look_up(connection, *key, values).await?;
        candidates.retain(|segment, offsets| match (found.remove(segment), &mut *offsets) {
            (None, _) => false,
            (Some(Some(these)), Some(known)) => {
                known.retain(|offset| these.contains(offset));
                !known.is_empty()
            }
            (Some(these), _) => {
                *offsets = offsets.take().or(these);
                true
            }
        });
    }
    // The last segment has no index yet, and that of one which retention has cut into cannot be verified.
    let (first, last): (i64, i64) = query_as("SELECT COALESCE((SELECT MIN(position) FROM lines), 0), COALESCE((SELECT MAX(position) FROM lines), 0)")
        .fetch_one(&mut *connection)
        .await?;
    let cut = Some(first as u64).filter(|first| !first.is_multiple_of(SEGMENT_LINES));
    candidates.extend(
        cut.into_iter().chain([last as u64]).map(|position| (position / SEGMENT_LINES, None)),
    );

    // Cheaper than parsing: a matching line has each value as JSON writes it.
    let written = |values: &[String]| {
        values.iter().map(|value| serde_json::Value::from(&**value).to_string()).collect()
    };
    let needles: Vec<Vec<String>> = query.keys.iter().map(|(_, values)| written(values)).collect();
    let (mut matches, mut edited) = (Vec::new(), None);
    let mut candidates = candidates.into_iter().rev().peekable();
    while matches.len() < query.limit
        && let Some((segment, offsets)) = candidates.next()
    {
        let mut found = Vec::new();
        let mut consider = |position, line: &str| {
            if needles.iter().all(|any| any.iter().any(|needle| line.contains(needle))) {
                match Line::parse(line) {
                    Ok(Line::Record(record)) if query.matches(&record) => {
                        found.push(Match { position, line: line.to_owned(), record })
                    }
                    Ok(_) => {}
                    Err(_) => edited = Some(position),
                }
            }
        };
        if let Some(offsets) = offsets {
            // A query costs more than a line, so older segments' lines are read along.
            let mut positions: Vec<u64> = positions_of(segment, offsets).collect();
            while positions.len() < LINES_PER_QUERY
                && let Some((segment, Some(offsets))) =
                    candidates.next_if(|(_, offsets)| offsets.is_some())
            {
                positions.extend(positions_of(segment, offsets));
            }
            for_each_line_at(connection, positions.into_iter(), consider).await?;
        } else {
            for_each_line(connection, lines_of(segment), |position, line| {
                consider(position, line);
                Ok(true)
            })
            .await?;
        }
        matches.extend(found.into_iter().rev().take(query.limit - matches.len()));
    }
    matches.reverse();
    Ok(Found { matches, edited })
}

fn positions_of(segment: u64, offsets: Vec<u16>) -> impl Iterator<Item = u64> {
    offsets.into_iter().map(move |offset| lines_of(segment).start + u64::from(offset))
}

async fn look_up(
    connection: &mut AnyConnection,
    key: Key,
    values: &[String],
) -> Result<Candidates> {
    let mut found = Candidates::new();
    for hash in values.iter().map(|value| key.hash(value)) {
        let mut rows = query_as::<_, (i64, Vec<u8>)>(
            "SELECT segment, entries FROM segment_keys WHERE bucket = $1",
        )
        .bind(bucket_of(hash))
        .fetch(&mut *connection);
        while let Some((segment, entries)) = rows.try_next().await? {
            let Some(offsets) = find(&entries, hash) else { continue };
            match found.entry(segment as u64).or_insert(Some(Vec::new())) {
                Some(known) if !offsets.is_empty() => {
                    known.extend(offsets);
                    known.sort_unstable();
                    known.dedup();
                }
                known => *known = None,
            }
        }
    }
    Ok(found)
}
