//! What a verification found.

use a2a_defend::chain::Skipped;
use a2a_defend::digest::Digest;
use serde::Serialize;
use std::collections::BTreeMap;

/// The first thing that is wrong with a log.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fault {
    /// `edited`, `removed`, `reordered`, `inserted`, `truncated`, `rewritten`, `checkpoint` or `index`.
    pub kind: &'static str,
    /// The position in the log, from 0, at which it shows or from which on it may lie.
    pub position: u64,
    /// The record concerned, if one can be named.
    pub record: Option<String>,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Epoch {
    pub agent: String,
    pub first: u64,
    pub last: u64,
    pub closed: bool,
    pub last_time_us: u64,
    #[serde(skip)]
    pub(crate) hash: Digest,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub fault: Option<Fault>,
    pub records: u64,
    /// The number of lines under the newest checkpoint, the pruned ones included.
    pub size: u64,
    pub pruned: u64,
    pub epochs: BTreeMap<String, Epoch>,
    /// The first 1,000, in words.
    pub gaps: Vec<String>,
    pub unlisted_gaps: u64,
    pub skipped: Skipped,
    pub forked_records: u64,
    pub first_fork: Option<String>,
}

impl Summary {
    pub fn is_sound(&self) -> bool {
        self.fault.is_none() && self.forked_records == 0
    }

    /// In sentences, of which the first is the result.
    pub fn describe(&self) -> Vec<String> {
        let mut lines = vec![match (&self.fault, &self.first_fork) {
            (Some(Fault { kind, position, record, detail }), _) => {
                let record = record.as_ref().map(|id| format!(", record {id}")).unwrap_or_default();
                format!("FAILED at position {position}{record}: {kind}; {detail}.")
            }
            (None, Some(id)) => format!(
                "FORKED: the log is intact, but holds {} records that contradict it, from {id}.",
                self.forked_records
            ),
            (None, None) => format!(
                "Verified: {} verdicts in {} epochs, under a checkpoint of {} lines.",
                self.records,
                self.epochs.len(),
                self.size
            ),
        }];
        if self.fault.is_some() {
            return lines;
        }
        let Skipped { anonymous, refused, lost } = self.skipped;
        let counts = [
            (self.pruned, "older lines were pruned by retention"),
            (anonymous, "anonymous requests were counted but not recorded"),
            (refused, "calls were refused because the ring was full"),
            (lost, "calls went on unrecorded because the ring was full"),
            (self.unlisted_gaps, "gaps are beyond those listed here"),
        ];
        lines.extend(
            counts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, what)| format!("{count} {what}.")),
        );
        lines.extend(self.gaps.iter().map(|gap| format!("Gap: {gap}.")));
        let unclosed = self.epochs.iter().filter(|(_, epoch)| !epoch.closed);
        lines.extend(unclosed.map(|(name, epoch)| {
            format!("Epoch {name} of {} is unclosed after record {}: it is running, or did not stop cleanly.", epoch.agent, epoch.last)
        }));
        lines
    }
}
