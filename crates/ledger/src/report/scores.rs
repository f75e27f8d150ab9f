//! The collusion score of each pair of caller and agent that has had one.

use super::{MAX_DISTINCT, text, timestamp};
use a2a_defend::Code;
use a2a_defend::chain::Entry;
use std::collections::BTreeMap;

pub(super) const HEADINGS: [&str; 7] = [
    "Caller",
    "Vouched for by",
    "Agent",
    "Highest",
    "Latest",
    "Raised last (UTC)",
    "Calls in quarantine",
];

#[derive(Default)]
struct History {
    highest: u32,
    /// The time at which the score last rose, and to what.
    latest: (u64, u32),
    quarantined_calls: u64,
}

/// By subject, issuer and agent.
#[derive(Default)]
pub(super) struct Scores(BTreeMap<[String; 3], History>);

impl Scores {
    pub fn add(&mut self, entry: &Entry<'_>) {
        let is_quarantined = entry.codes.iter().any(|code| code == Code::Quarantined.name());
        if entry.score.is_none() && !is_quarantined {
            return;
        }
        let names = [entry.principal.as_deref(), entry.issuer.as_deref(), Some(&entry.agent)];
        let history =
            self.0.entry(names.map(|name| name.unwrap_or_default().to_owned())).or_default();
        history.quarantined_calls += u64::from(is_quarantined);
        if let Some(score) = entry.score {
            history.highest = history.highest.max(score);
            history.latest = history.latest.max((entry.time_us, score));
        }
        // A crowd of low scores must not keep a high one off the page.
        if self.0.len() > MAX_DISTINCT {
            self.0 = self.take_highest(MAX_DISTINCT / 2);
        }
    }

    fn take_highest(&mut self, count: usize) -> BTreeMap<[String; 3], History> {
        let mut pairs: Vec<_> = std::mem::take(&mut self.0).into_iter().collect();
        pairs.sort_by_key(|(_, history)| std::cmp::Reverse(history.highest));
        pairs.into_iter().take(count).collect()
    }

    /// Escaped cells, the highest score first.
    pub fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        let mut pairs: Vec<_> = self.0.iter().collect();
        pairs.sort_by_key(|(_, history)| std::cmp::Reverse(history.highest));
        pairs.into_iter().map(
            |(names, History { highest, latest: (time_us, latest), quarantined_calls })| {
                let raised = if *time_us == 0 { String::new() } else { timestamp(*time_us) };
                let figures = [
                    highest.to_string(),
                    latest.to_string(),
                    raised,
                    quarantined_calls.to_string(),
                ];
                names.iter().map(|name| text(name)).chain(figures).collect()
            },
        )
    }
}
