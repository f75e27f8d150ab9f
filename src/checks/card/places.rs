//! The places in a card that a finding is about.

use std::fmt;

/// A path can be a thousand times as long as what it leads to, so only the first few are kept.
const MAX_NAMED: usize = 16;

#[derive(Default)]
pub(super) struct Places {
    named: Vec<String>,
    more: usize,
}

impl Places {
    pub fn push(&mut self, place: impl fmt::Display) {
        if self.named.len() == MAX_NAMED {
            self.more += 1;
        } else {
            self.named.push(place.to_string());
            self.named.dedup();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.named.is_empty()
    }
}

impl fmt::Display for Places {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.named.join(", "))?;
        if self.more > 0 { write!(f, " and {} more", self.more) } else { Ok(()) }
    }
}
