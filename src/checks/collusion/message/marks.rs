//! The few characters of a message that are out of place. One message may have them by accident.

use super::invisible::is_invisible;
use super::{around, hash};
use crate::json::Location;
use icu_properties::props::{BidiControl, BinaryProperty};

/// A message with more is weighed by itself, or is a copied page.
const KEPT: usize = 4;
/// Words are counted this far, which bounds the work.
const MAX_PLACE_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    carrier: char,
    /// The number of words before it, or nothing at the end of its string.
    place: Option<usize>,
    /// Whether the text before or after the string could explain it, were the string a fragment.
    needs_more_text: bool,
}

#[derive(Debug, Default)]
pub(in super::super) struct Marks {
    first: [Mark; KEPT],
    count: usize,
    /// The JSON path of the first.
    pub path: String,
}

/// What a message's marks could stand for. Zero is for no marks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in super::super) struct Symbol {
    pub carriers: u8,
    pub places: u8,
}

impl Marks {
    pub(super) fn add(&mut self, text: &str, offset: usize, at: &Location<'_>) {
        if let Some(mark) = self.first.get_mut(self.count) {
            *mark = Mark::at(text, offset);
        }
        if self.count == 0 {
            self.path = at.to_string();
        }
        self.count += 1;
    }

    /// A stream cuts its text anywhere, also within an emoji or between the halves of a Persian word.
    pub fn symbol(&self, is_fragment: bool) -> Symbol {
        let marks = self.first.iter().take(self.count);
        let marks = marks.filter(|mark| !(is_fragment && mark.needs_more_text));
        let (mut carriers, mut places): (Vec<_>, Vec<_>) =
            marks.map(|mark| (mark.carrier, mark.place)).unzip();
        if self.count > KEPT {
            // Pages from one source have the same strays, in any number and place.
            carriers.retain(|&carrier| is_invisible(carrier));
            carriers.dedup();
            places.clear();
        }
        match carriers.is_empty() {
            true => Symbol::default(),
            false => Symbol { carriers: (hash(carriers) as u8).max(1), places: hash(places) as u8 },
        }
    }
}

impl Mark {
    fn at(text: &str, offset: usize) -> Self {
        let (before, rest) = around(text, &(offset..offset));
        let carrier = rest.chars().next().unwrap_or_default();
        let previous = before.chars().rfind(|&c| !is_invisible(c));
        let next = rest.chars().skip(1).find(|&c| !is_invisible(c));
        let is_cut = match (previous, next) {
            (Some(_), Some(_)) => false,
            (Some(c), None) => !c.is_ascii() || c.is_ascii_digit(),
            // A selector or a joiner can end the word or the emoji that came before.
            (None, Some(c)) => !c.is_ascii_alphabetic(),
            (None, None) => true,
        };
        let words = before.bytes().take(MAX_PLACE_BYTES).filter(|&byte| byte == b' ').count();
        Self {
            carrier,
            place: next.map(|_| words),
            // Direction is a matter of the whole paragraph, and hyphenation of the whole word.
            needs_more_text: is_cut
                || !is_invisible(carrier) && carrier.is_whitespace()
                || BidiControl::for_char(carrier)
                || carrier == super::context::SOFT_HYPHEN,
        }
    }
}
