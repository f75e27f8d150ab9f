//! Covert channels in the text of a message.

mod context;
mod invisible;

use crate::Finding;
use crate::a2a::TextSink;
use crate::json::Location;
use serde_json::Value;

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
}
