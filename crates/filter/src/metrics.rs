//! Counters by decision, phase and code, and a histogram of collusion scores.
//! Envoy's `stats_tags` turn the name's pairs into labels.

use crate::envoy;
use a2a_defend::verdict::Modes;
use a2a_defend::{Code, Decision, Verdict};
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

/// With a code for findings, and without for verdicts.
type Labels = (Decision, Option<Code>);

/// Metric ids, defined on first use. Names come from enums only, so their number is bounded.
#[derive(Default)]
pub struct Metrics {
    counters: RefCell<BTreeMap<Labels, Option<u32>>>,
    /// One for all pairs: a label for each caller would grow without bound.
    pair_scores: OnceCell<Option<u32>>,
}

impl Metrics {
    pub fn count(&self, verdict: &Verdict, modes: Modes) {
        let mut counters = self.counters.borrow_mut();
        // A note beside another finding's refusal has refused nothing.
        let findings = verdict.findings().iter().map(|f| (modes.decide(f.code), Some(f.code)));
        for (decision, code) in findings.chain([(verdict.decision(), None)]) {
            let counter = counters.entry((decision, code)).or_insert_with(|| {
                envoy::define_counter(&match code {
                    None => format!("a2a_defend.verdicts.decision.{decision}"),
                    Some(code) => format!(
                        "a2a_defend.findings.decision.{decision}.phase.{}.code.{code}",
                        code.phase()
                    ),
                })
            });
            counter.map(envoy::increment);
        }
        if let Some(score) = verdict.pair_score
            && let Some(histogram) =
                self.pair_scores.get_or_init(|| envoy::define_histogram("a2a_defend.pair_score"))
        {
            envoy::observe(*histogram, score.into());
        }
    }
}
