//! Covert channels: in the strings of one message, and across the messages of a conversation.

mod conversation;
mod message;
mod sample;

pub(crate) use conversation::PairTable;
pub use message::{Carriers, Scanner};
pub use sample::{Judged, Sample};

use super::auth::Principal;
use crate::a2a::Operation;
use crate::chain::Direction;
use crate::{Finding, Host, Verdict};
use std::time::Duration;

/// The policy's `collusion` section.
#[derive(Clone, Copy, Debug, Default)]
pub struct CollusionRules {
    /// When a pair's calls are refused, if ever.
    pub quarantine: Option<Quarantine>,
}

/// When a pair's calls are refused.
#[derive(Clone, Copy, Debug)]
pub struct Quarantine {
    /// From this score on. Only what the caller itself sent counts.
    pub score: u32,
    /// For this long.
    pub duration: Duration,
}

/// One message's place in a conversation.
pub(crate) struct Turn<'a> {
    pub table: &'a PairTable,
    pub agent: &'a str,
    /// `None` for a caller whom nothing identifies.
    pub principal: Option<&'a Principal>,
    pub direction: Direction,
    pub operation: Option<Operation>,
}

impl CollusionRules {
    /// For a step that cannot be taken back, and that comes before the message can be judged.
    pub(crate) fn standing_quarantine(&self, turn: &Turn<'_>, host: &dyn Host) -> Option<Finding> {
        self.quarantine.and_then(|_| conversation::quarantine(turn, host))
    }

    /// Adds what one whole message shows to `verdict`. A stream has a turn for each event.
    pub(crate) fn judge(
        &self,
        scanner: Scanner,
        turn: &Turn<'_>,
        host: &dyn Host,
        verdict: &mut Verdict,
    ) {
        verdict.extend(scanner.findings());
        conversation::follow(self, &scanner, turn, host, verdict);
    }
}
