//! Checks a log line by line, in memory that grows only with the number of epochs and checkpoints.

mod stored;

use crate::line::epoch_name;
use crate::tree::Frontier;
use crate::{Checkpoint, Epoch, Fault, Header, Line, Notice, Summary, Verifier};
use a2a_defend::chain::{Direction, Link, Record, RecordError};
use a2a_defend::digest::Digest;
use anyhow::Result;
use std::collections::BTreeMap;

const MAX_LISTED: usize = 1000;

pub struct Verification {
    summary: Summary,
    tree: Frontier,
    /// Those still ahead, the next one last.
    checkpoints: Vec<Checkpoint>,
    /// Everything before this has matched a checkpoint.
    confirmed: u64,
    epochs: BTreeMap<u64, Epoch>,
    announced_gap: Option<(String, u64, u64)>,
    announced_pruning: u64,
    /// A record that did not come when it was due, and may yet turn up.
    missing: Option<(u64, u64)>,
    last_link: Option<Link>,
    bad_index: Option<u64>,
}

impl Verification {
    /// `kept` is a checkpoint from elsewhere, which the log must extend.
    pub fn start(header: &Header, verifier: &Verifier, kept: Option<Checkpoint>) -> Self {
        let pruned = header.pruned.size;
        let mut this = Self {
            summary: Summary { pruned, ..Summary::default() },
            tree: header.pruned.clone(),
            checkpoints: Vec::new(),
            confirmed: pruned,
            epochs: BTreeMap::new(),
            announced_gap: None,
            announced_pruning: 0,
            missing: None,
            last_link: None,
            bad_index: None,
        };
        match header
            .checkpoints
            .iter()
            .map(|note| verifier.verify(note))
            .collect::<Result<Vec<_>>>()
        {
            Err(error) => {
                this.fail("checkpoint", None, format!("a checkpoint is invalid: {error}"))
            }
            Ok(own) if own.is_empty() || !this.tree.is_well_formed() => {
                this.fail("checkpoint", None, "the header is incomplete".into())
            }
            Ok(own) => this.checkpoints = own.into_iter().chain(kept).collect(),
        }
        this.checkpoints.sort_by_key(|checkpoint| std::cmp::Reverse(checkpoint.size));
        this.summary.size = this.checkpoints.first().map_or(0, |newest| newest.size);
        if this.checkpoints.last().is_some_and(|oldest| oldest.size < pruned) {
            this.fail("checkpoint", None, format!("a checkpoint is from before line {pruned}, up to which the log is pruned; use a newer one"));
        }
        this.check_checkpoints();
        this
    }

    /// The number of lines that should follow the header.
    pub fn expected_lines(&self) -> u64 {
        self.summary.size.saturating_sub(self.summary.pruned)
    }

    /// Whether further lines could change the result.
    pub fn goes_on(&self) -> bool {
        self.summary.fault.is_none() || self.missing.is_some()
    }

    /// Takes the next line, and returns it parsed for as long as the log is sound.
    pub fn push(&mut self, text: &str) -> Option<Line> {
        let line = Line::parse(text);
        if let Some(fault) = &mut self.summary.fault {
            if matches!(&line, Ok(Line::Record(found)) if Some((found.link.epoch, found.link.sequence)) == self.missing)
            {
                (fault.kind, fault.detail, self.missing) =
                    ("reordered", "it comes after its successor".to_owned(), None);
            }
            return None;
        }
        match &line {
            Err(RecordError::Altered(link)) => {
                self.fail("edited", Some(link), "its hash does not match its content".into())
            }
            Err(RecordError::Malformed) => {
                self.fail("edited", None, "the line is neither a record nor a notice".into())
            }
            Ok(Line::Record(record)) => self.take_record(record),
            Ok(Line::Notice(notice)) => self.take_notice(notice),
        }
        if self.tree.size >= self.summary.size {
            let link = if let Ok(Line::Record(record)) = &line { Some(&record.link) } else { None };
            self.fail("inserted", link, "no checkpoint covers it".into());
        }
        self.tree.push(text);
        self.check_checkpoints();
        line.ok().filter(|_| self.summary.fault.is_none())
    }

    pub fn finish(mut self) -> Summary {
        if self.tree.size < self.summary.size {
            let detail = format!(
                "the log ends {} lines short of its checkpoint",
                self.summary.size - self.tree.size
            );
            let next = self
                .last_link
                .map(|link| Link { sequence: link.sequence + 1, ..link })
                .filter(|_| self.epochs.len() == 1);
            self.fail("truncated", next.as_ref(), detail);
        }
        if self.announced_pruning != self.summary.pruned && self.summary.fault.is_none() {
            let (position, detail) = (
                self.announced_pruning,
                "the log's start was cut off, and not by its retention".to_owned(),
            );
            self.summary.fault = Some(Fault { kind: "removed", position, record: None, detail });
        }
        if let Some(position) = self.bad_index {
            let detail = "the search index does not match the lines, so `trace` could miss records"
                .to_owned();
            self.summary.fault.get_or_insert(Fault {
                kind: "index",
                position,
                record: None,
                detail,
            });
        }
        let epochs =
            self.epochs.into_iter().map(|(epoch, state)| (epoch_name(epoch), state)).collect();
        Summary { epochs, ..self.summary }
    }

    fn fail(&mut self, kind: &'static str, record: Option<&Link>, detail: String) {
        self.summary.fault.get_or_insert(Fault {
            kind,
            position: self.tree.size,
            record: record.map(Link::to_string),
            detail,
        });
    }

    fn check_checkpoints(&mut self) {
        while let Some(checkpoint) = self.checkpoints.pop_if(|next| next.size == self.tree.size) {
            if checkpoint.root != self.tree.root() {
                let detail = format!(
                    "the lines from here up to {} are not those that were signed",
                    checkpoint.size
                );
                self.summary.fault.get_or_insert(Fault {
                    kind: "rewritten",
                    position: self.confirmed,
                    record: None,
                    detail,
                });
            }
            self.confirmed = checkpoint.size;
        }
    }

    fn take_record(&mut self, record: &Record) {
        let Record { entry, link, previous } = record;
        let head = self.epochs.get(&link.epoch).map(|epoch| (epoch.last, epoch.hash));
        // After pruning, an epoch can start anywhere.
        let expected = head
            .or((self.summary.pruned == 0 || link.sequence == 1).then_some((0, Digest::default())));
        let gap = self.announced_gap.take();
        if let Some((sequence, hash)) = expected.filter(|&(sequence, _)| {
            gap.is_none_or(|gap| gap != (epoch_name(link.epoch), sequence + 1, link.sequence - 1))
        }) {
            let at = |sequence| Link { sequence, ..*link };
            if link.sequence <= sequence {
                self.fail("inserted", Some(link), "it repeats a place in its chain".into());
            } else if link.sequence > sequence + 1 {
                self.missing = Some((link.epoch, sequence + 1));
                self.fail("removed", Some(&at(sequence + 1)), format!("the chain jumps to {link}"));
            } else if *previous != hash {
                self.fail(
                    "edited",
                    Some(&at(sequence.max(1))),
                    "it was hashed anew, and its chain does not link".into(),
                );
            }
        }
        let new = || Epoch {
            agent: entry.agent.to_string(),
            first: link.sequence,
            last: 0,
            closed: false,
            last_time_us: 0,
            hash: *previous,
        };
        let epoch = self.epochs.entry(link.epoch).or_insert_with(new);
        (epoch.last, epoch.hash, epoch.last_time_us) = (link.sequence, link.hash, entry.time_us);
        epoch.closed = entry.direction == Direction::Close;
        self.last_link = Some(*link);
        self.summary.records += u64::from(entry.decision.is_some());
        if let Some(skipped) = entry.skipped {
            let total = &mut self.summary.skipped;
            total.anonymous = total.anonymous.saturating_add(skipped.anonymous);
            total.refused = total.refused.saturating_add(skipped.refused);
            total.lost = total.lost.saturating_add(skipped.lost);
            if skipped.lost > 0 {
                self.list_gap(format!(
                    "{} calls went unrecorded before {link}, while the ring was full",
                    skipped.lost
                ));
            }
        }
    }

    fn take_notice(&mut self, notice: &Notice) {
        match notice {
            Notice::Gap { epoch, first, last, .. } => {
                self.announced_gap = Some((epoch.clone(), *first, *last));
                self.list_gap(format!(
                    "{epoch}-{first} to {epoch}-{last} never reached the ledger"
                ));
            }
            Notice::Fork { record, .. } => {
                self.summary.forked_records += 1;
                self.summary.first_fork = self
                    .summary
                    .first_fork
                    .take()
                    .or_else(|| Some(Record::parse(record).ok()?.link.to_string()));
            }
            Notice::Pruned { before, .. } => self.announced_pruning = *before,
        }
    }

    fn list_gap(&mut self, gap: String) {
        match self.summary.gaps.len() {
            ..MAX_LISTED => self.summary.gaps.push(gap),
            _ => self.summary.unlisted_gaps += 1,
        }
    }
}
