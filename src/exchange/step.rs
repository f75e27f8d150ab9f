//! What an exchange asks its host to do.

use crate::Verdict;
use crate::a2a::Refusal;
use crate::chain::Direction;
use std::borrow::Cow;

/// The answer to one event.
#[derive(Debug, Default)]
pub struct Step {
    /// What happens to the data of the event.
    pub flow: Flow,
    /// Changes to the headers or trailers of the event, to make first.
    pub edits: Vec<HeaderEdit>,
    /// The verdicts that the event led to. A chunk of a stream can have several.
    pub outcomes: Vec<Outcome>,
}

impl From<Flow> for Step {
    fn from(flow: Flow) -> Self {
        Self { flow, ..Self::default() }
    }
}

/// What happens to the data of an event.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Flow {
    /// It goes on, with all that was held.
    #[default]
    Forward,
    /// It is held, and more is awaited.
    Hold,
    /// The exchange ends with this reply.
    Refuse(Refusal),
    /// This body goes on in place of the one that was held.
    Replace(Vec<u8>),
    /// The same, for a refused reply that the agent has not ended. The host is to close the stream
    /// shortly, unless it ends by itself: gRPC's error can only go into the agent's own trailers.
    Abort(Vec<u8>),
    /// It is held, and this question goes to the ledger's `OWNERS_PATH`. The host then calls
    /// `on_answer`, whose step applies to what is held.
    Ask(Vec<u8>),
}

/// A change to headers.
#[derive(Debug, PartialEq, Eq)]
pub enum HeaderEdit {
    /// Gives the header this one value.
    Set(&'static str, Cow<'static, str>),
    /// Removes all its values.
    Remove(Cow<'static, str>),
}

/// A verdict and its record.
#[derive(Debug)]
pub struct Outcome {
    /// What was judged.
    pub direction: Direction,
    /// The findings and the decision.
    pub verdict: Verdict,
    /// The record, as a line of JSON; without a place in the chain if it got none.
    pub record: String,
    /// Whether it is an ordinary reply with nothing to report.
    pub is_routine: bool,
    pub(super) ledger_is_behind: bool,
}
