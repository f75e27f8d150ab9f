//! Takes a writer's batch: checks every link, skips what was sent before, and notes gaps and forks.

use super::trace::search;
use super::{Store, owners};
use crate::line::{epoch_name, now_us};
use crate::{Key, Notice, Query, Signer, Writer};
use a2a_defend::chain::{Link, Record};
use a2a_defend::checks::ownership;
use a2a_defend::digest::Digest;
use sqlx::{AnyConnection, query, query_as};

const MAX_RECORD_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub enum IngestError {
    Malformed(&'static str),
    Forbidden(&'static str),
    /// The batch should be sent again, whether or not it was stored.
    Storage(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for IngestError {
    fn from(error: E) -> Self {
        Self::Storage(error.into())
    }
}

/// Consecutive records of one epoch, each with a valid hash.
pub struct Batch<'a> {
    lines: Vec<&'a str>,
    pub(crate) records: Vec<Record>,
}

impl<'a> Batch<'a> {
    pub fn parse(body: &'a str) -> Result<Self, IngestError> {
        let lines: Vec<&str> = body.split_terminator('\n').collect();
        let read = |line: &&str| {
            let is_clean = line.len() <= MAX_RECORD_BYTES
                && line.bytes().fold(true, |clean, b| clean & (b >= b' '));
            // The database's integers are signed.
            let fits = |record: &Record| {
                i64::try_from(record.link.sequence.max(record.entry.time_us)).is_ok()
            };
            Record::parse(line).ok().filter(|record| is_clean && fits(record))
        };
        let records: Vec<Record> = lines
            .iter()
            .map(read)
            .collect::<Option<_>>()
            .ok_or(IngestError::Malformed("a line is not a valid record"))?;
        if !records.array_windows().all(|[earlier, later]| later.follows(&earlier.link)) {
            return Err(IngestError::Malformed("the records do not link"));
        }
        Ok(Self { lines, records })
    }
}

impl Store {
    /// Returns once the batch is committed, with the owners that its writer has got wrong.
    pub async fn ingest(
        &self,
        batch: &Batch<'_>,
        writer: &Writer,
        signer: &Signer,
    ) -> Result<Vec<(ownership::Key, ownership::Key)>, IngestError> {
        let (Some(first), Some(last)) = (batch.records.first(), batch.records.last()) else {
            return Ok(Vec::new());
        };
        if !batch.records.iter().all(|record| writer.may_write(&record.entry.agent)) {
            return Err(IngestError::Forbidden("the writer may not write for this agent"));
        }
        let epoch = epoch_name(first.link.epoch);
        let mut append = self.begin_append(signer).await?;
        let known: Option<(String, i64, String, String)> =
            query_as("SELECT writer, sequence, hash, last_fork FROM epochs WHERE epoch = $1")
                .bind(&epoch)
                .fetch_optional(&mut *append.transaction)
                .await?;
        let (owner, sequence, hash, mut last_fork) = known.unwrap_or_else(|| {
            (writer.name.clone(), 0, Digest::default().to_string(), String::new())
        });
        if owner != writer.name {
            return Err(IngestError::Forbidden("the epoch belongs to another writer"));
        }
        let mut head = Link {
            epoch: first.link.epoch,
            sequence: sequence as u64,
            hash: hash.parse().map_err(anyhow::Error::msg)?,
        };

        let (resent, new) = batch.records.split_at(
            batch.records.partition_point(|record| record.link.sequence <= head.sequence),
        );
        // The first answer to these may have been lost.
        let mut disputed = owners::disputed(&mut append.transaction, resent).await?;
        let (mut notices, mut lines) = (Vec::new(), &batch.lines[resent.len()..]);
        let jumps = first.link.sequence > head.sequence + 1;
        // Each record commits to all before it, so one comparison settles the whole batch.
        let agrees = match new.first() {
            Some(next) => jumps || next.follows(&head),
            None if last.link.sequence == head.sequence => last.link == head,
            None => is_stored(&mut append.transaction, last).await?,
        };
        if !agrees {
            if std::mem::replace(&mut last_fork, last.link.hash.to_string()) == last_fork {
                return Ok(disputed);
            }
            // Kept and acknowledged: the fork may be the honest side, and must neither be lost nor block.
            let fork = |line: &&str| Notice::Fork {
                time_us: now_us(),
                writer: owner.clone(),
                record: (*line).to_owned(),
            };
            (notices, lines) = (batch.lines.iter().map(fork).collect(), &[]);
        } else if new.is_empty() {
            return Ok(disputed);
        } else {
            let gap = Notice::Gap {
                time_us: now_us(),
                epoch: epoch.clone(),
                first: head.sequence + 1,
                last: first.link.sequence - 1,
            };
            notices.extend(jumps.then_some(gap));
            head = last.link;
            disputed.extend(owners::learn(&mut append.transaction, new).await?);
        }
        query("INSERT INTO epochs VALUES ($1, $2, $3, $4, $5) ON CONFLICT (epoch) DO UPDATE SET sequence = $3, hash = $4, last_fork = $5")
            .bind(epoch)
            .bind(owner)
            .bind(head.sequence as i64)
            .bind(head.hash.to_string())
            .bind(last_fork)
            .execute(&mut *append.transaction)
            .await?;
        let notices: Vec<String> = notices.iter().map(Notice::to_line).collect();
        let lines = notices.iter().map(String::as_str).chain(lines.iter().copied());
        append.commit(&lines.collect::<Vec<_>>()).await?;
        Ok(disputed)
    }
}

/// False also if the record was pruned or fell in a gap; keeping it as a fork loses nothing.
async fn is_stored(connection: &mut AnyConnection, record: &Record) -> anyhow::Result<bool> {
    let by_id = Query {
        keys: vec![(Key::Id, vec![record.link.to_string()])],
        time: 0..=u64::MAX,
        limit: 1,
    };
    Ok(search(connection, &by_id)
        .await?
        .matches
        .iter()
        .any(|found| found.record.link == record.link))
}
