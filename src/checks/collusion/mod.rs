//! Covert channels in the text of a message.

mod context;
mod invisible;

use super::auth::Principal;
use crate::a2a::{Operation, TextSink};
use crate::chain::Direction;
use crate::json::Location;
use crate::{Finding, Host, Verdict};
use serde_json::Value;
use std::borrow::Cow;
use std::time::Duration;

/// Looks at all the strings of one message together, so that a payload cannot be spread over them.
#[derive(Debug, Default)]
pub struct Scanner {
    invisible: invisible::Tally,
}

impl Scanner {
    /// Takes every key and string of a document that is already parsed.
    pub fn scan_value(&mut self, value: &Value, here: &Location<'_>) {
        match value {
            Value::String(text) => self.text(text, here),
            Value::Array(items) => items
                .iter()
                .enumerate()
                .for_each(|(index, item)| self.scan_value(item, &Location::Index(here, index))),
            Value::Object(members) => members.iter().for_each(|(key, member)| {
                let at = &Location::Key(here, key);
                self.text(key, at);
                self.scan_value(member, at);
            }),
            _ => {}
        }
    }

    /// What the strings so far add up to.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.invisible.finding().into_iter()
    }
}

impl TextSink for Scanner {
    fn text(&mut self, text: &str, at: &Location<'_>) {
        self.invisible.scan(text, at);
    }

    fn opaque(&mut self, text: &str, at: &Location<'_>) {
        self.invisible.scan(text, at);
    }

    fn key_order(&mut self, _keys: &[Cow<'_, str>]) {}
}

/// The policy's `collusion` section.
#[derive(Clone, Copy, Debug, Default)]
pub struct CollusionRules {
    /// When a pair's calls are refused, if ever.
    pub quarantine: Option<Quarantine>,
}

/// When a pair's calls are refused.
#[derive(Clone, Copy, Debug)]
pub struct Quarantine {
    /// From this score on.
    pub score: u32,
    /// For this long.
    pub duration: Duration,
}

/// One message's place in a conversation.
pub(crate) struct Turn<'a> {
    pub agent: &'a str,
    /// `None` for a caller whom nothing identifies.
    pub principal: Option<&'a Principal>,
    pub direction: Direction,
    pub operation: Option<Operation>,
}

impl CollusionRules {
    /// Adds what one whole message shows to `verdict`. A stream has a turn for each event.
    pub(crate) fn judge(
        &self,
        scanner: Scanner,
        turn: &Turn<'_>,
        _host: &impl Host,
        verdict: &mut Verdict,
    ) {
        let _ = (turn.agent, turn.principal, turn.direction, turn.operation);
        verdict.extend(scanner.findings());
    }
}
