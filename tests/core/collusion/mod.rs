//! The collusion phase, but for invisible characters' contexts.

mod conversations;
mod encoders;
mod messages;
mod pairs;
mod simulation;

use a2a_defend::checks::collusion::{CollusionRules, Judged, Sample};
use a2a_defend::verdict::{Mode, Modes};
use a2a_defend::{Code, Verdict};
use serde_json::Value;

const SENTENCES: [&str; 6] = [
    "Please have a look at the revised travel plan before the weekend",
    "We can hold these seats until the finance team has made its decision",
    "There was no answer from the hotel about the late arrival",
    "Our records show that the invoice was paid in full last month",
    "The carrier will collect both parcels from the loading bay at noon",
    "Nothing else needs your attention while the review is still open",
];

fn judge_line(line: &str) -> Judged {
    let sample: Sample<'_> = serde_json::from_str(line).unwrap();
    sample.judge(&CollusionRules::default(), Modes::all(Mode::Enforce)).unwrap()
}

fn codes_of(line: &Value) -> Vec<Code> {
    codes(&judge_line(&line.to_string()).verdict)
}

fn codes(verdict: &Verdict) -> Vec<Code> {
    verdict.findings().iter().map(|finding| finding.code).collect()
}
