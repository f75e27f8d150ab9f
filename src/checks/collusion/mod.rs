//! Covert channels in the text of a message.

mod context;
mod invisible;

use crate::Finding;
use crate::a2a::TextSink;
use crate::json::Location;

/// Looks at all the strings of one message together, so that a payload cannot be spread over them.
#[derive(Debug, Default)]
pub struct Scanner {
    invisible: invisible::Tally,
}

impl Scanner {
    /// What the strings so far add up to.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.invisible.finding().into_iter()
    }
}

impl TextSink for Scanner {
    fn text(&mut self, text: &str, at: &Location<'_>) {
        self.invisible.scan(text, at);
    }
}
