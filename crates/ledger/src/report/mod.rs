//! One self-contained HTML page about a ledger. It has no script, and every name in it is escaped.

mod charts;
mod page;
mod scores;

use crate::Line;
use a2a_defend::Decision;
use a2a_defend::chain::Direction;
use std::collections::{BTreeMap, HashMap};

pub use page::render;

/// Beyond this many distinct pairs or codes, the rest are counted together.
const MAX_DISTINCT: usize = 10_000;
const MAX_BUCKETS: u64 = 96;
const OTHERS: &str = "(others)";

/// Counts of allow, warn and deny.
#[derive(Clone, Copy, Debug, Default)]
struct Tally([u64; 3]);

impl Tally {
    fn of(decision: Decision) -> Self {
        Self(std::array::from_fn(|index| u64::from(index == decision as usize)))
    }

    fn total(self) -> u64 {
        self.0.iter().sum()
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.0 = std::array::from_fn(|index| self.0[index] + other.0[index]);
    }
}

/// A caller, as its subject and who vouched for it; or a remote host, with no issuer.
type Party = (String, String);

/// What the page shows, gathered in bounded memory.
#[derive(Default)]
pub struct Statistics {
    callers: HashMap<(Party, String), Tally>,
    targets: HashMap<(Party, String), Tally>,
    codes: HashMap<String, Tally>,
    scores: scores::Scores,
    /// By start time in microseconds.
    timeline: BTreeMap<u64, Tally>,
    /// A bucket is a second, doubled this many times.
    doublings: u32,
}

impl Statistics {
    pub fn add(&mut self, line: &Line) {
        let Line::Record(record) = line else { return };
        let (entry, Some(tally)) = (&record.entry, record.entry.decision.map(Tally::of)) else {
            return;
        };
        let (pairs, name, issuer) = match &entry.target {
            Some(target) => (&mut self.targets, &**target, ""),
            None => (
                &mut self.callers,
                entry.principal.as_deref().unwrap_or("(anonymous)"),
                entry.issuer.as_deref().unwrap_or(""),
            ),
        };
        self.scores.add(entry);
        // A card's reply is not a second call.
        if entry.direction != Direction::Reply || entry.target.is_some() {
            let pair = ((name.to_owned(), issuer.to_owned()), entry.agent.to_string());
            count(pairs, pair, || ((OTHERS.to_owned(), String::new()), OTHERS.to_owned()), tally);
        }
        entry
            .codes
            .iter()
            .for_each(|code| count(&mut self.codes, code.to_string(), || OTHERS.to_owned(), tally));
        self.add_to_timeline(entry.time_us, tally);
        while self.buckets() > MAX_BUCKETS {
            self.doublings += 1;
            std::mem::take(&mut self.timeline)
                .into_iter()
                .for_each(|(time, tally)| self.add_to_timeline(time, tally));
        }
    }

    fn bucket_us(&self) -> u64 {
        1_000_000 << self.doublings
    }

    fn add_to_timeline(&mut self, time: u64, tally: Tally) {
        *self.timeline.entry(time - time % self.bucket_us()).or_default() += tally;
    }

    fn buckets(&self) -> u64 {
        let ends = self.timeline.first_key_value().zip(self.timeline.last_key_value());
        ends.map_or(0, |((first, _), (last, _))| (last - first) / self.bucket_us() + 1)
    }
}

fn count<K: Eq + std::hash::Hash>(
    counts: &mut HashMap<K, Tally>,
    key: K,
    others: impl Fn() -> K,
    tally: Tally,
) {
    let key = if counts.len() < MAX_DISTINCT || counts.contains_key(&key) { key } else { others() };
    *counts.entry(key).or_default() += tally;
}

/// The entries with the most records first.
fn ranked<K: Ord>(counts: &HashMap<K, Tally>) -> Vec<(&K, Tally)> {
    let mut entries: Vec<_> = counts.iter().map(|(key, tally)| (key, *tally)).collect();
    entries.sort_by_key(|(key, tally)| (std::cmp::Reverse(tally.total()), *key));
    entries
}

/// Someone else's text, safe in HTML and unable to hide or to reorder what is round it.
fn text(raw: &str) -> String {
    html_escape::encode_quoted_attribute(&a2a_defend::json::printable(raw)).into_owned()
}

fn timestamp(time_us: u64) -> String {
    crate::line::timestamp(time_us)[..19].replace('T', " ")
}
