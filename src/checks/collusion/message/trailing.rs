//! Blanks at the ends of lines: mixed within a run, or varying from line to line.

use super::evidence::{Channel, Passage, Weight};
use super::{Recent, around};
use std::ops::Range;

/// Longer runs of one blank are padding.
const MAX_COUNTED: usize = 40;

pub(super) fn ends_line(text: &str, offset: usize) -> bool {
    matches!(text.as_bytes().get(offset), None | Some(b'\n' | b'\r'))
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    /// Lines that were padded to one width belong to a table or a terminal.
    widths: Recent,
}

impl Tally {
    pub fn begin(&mut self) -> Lines<'_> {
        Lines { widths: &mut self.widths, last: 0..0, padded: 0 }
    }
}

/// The lines of one string.
pub(super) struct Lines<'a> {
    widths: &'a mut Recent,
    /// The last run that followed text.
    last: Range<usize>,
    /// A bit for each recent line that has text, the newest lowest: whether blanks end it.
    padded: u32,
}

impl Lines<'_> {
    pub fn weigh(&mut self, passage: &mut Passage<'_>, run: Range<usize>) {
        let (blanks, (before, after)) = (passage.slice(&run), around(passage.text, &run));
        let length = blanks.chars().count();
        let switches = blanks.chars().zip(blanks.chars().skip(1)).filter(|(a, b)| a != b).count();
        let line_start = memchr::memrchr2(b'\n', b'\r', before.as_bytes()).map_or(0, |end| end + 1);
        let line = passage.slice(&(line_start..run.start));
        // Indentation that an editor left behind changes between tabs and spaces once or twice.
        if switches >= 3
            || length >= 8 && blanks.contains(" \t") && after.len() < MAX_COUNTED
            || switches >= 1
                && !line.is_empty()
                && (length >= 8 || length >= 4 && !blanks.is_ascii())
        {
            // Templates leave the same indentation, however mixed, on line after line.
            let weight =
                if self.widths.insert(blanks) { switches.max(2) as f32 * 0.75 } else { 0.0 };
            return passage.report(Channel::Trailing, run, Weight::Firm(weight), length as f32);
        }
        if line.is_empty() {
            // An editor leaves the indentation on an empty line, and that is seldom odd.
            if length % 2 == 1 && length > 1 {
                passage.report(Channel::Trailing, run, Weight::Supporting(0.75), 3.0);
            }
            return;
        }
        if after.is_empty() && blanks.contains(|c| c != ' ') {
            passage.mark(run.start);
        }
        let skipped = passage.slice(&(self.last.end..line_start));
        let ends_text = |&end: &usize| {
            skipped
                .get(..end)
                .is_some_and(|text| !text.trim_end_matches([' ', '\t', '\r']).ends_with('\n'))
        };
        // The first end of a line is that of the last run.
        let line_ends = memchr::memchr_iter(b'\n', skipped.as_bytes()).skip(1);
        let plain_lines = line_ends.filter(ends_text).take(32).count();
        passage.drain(Channel::Trailing, plain_lines as f32 * 0.25);
        self.padded = self.padded.unbounded_shl(plain_lines as u32 + 1) | 1;

        let previous = passage.slice(&std::mem::replace(&mut self.last, run.clone()));
        let is_only_line = line.len() == before.len() && after.is_empty();
        let is_spaces = blanks.len() == length && !blanks.contains('\t');
        let is_padding = length > MAX_COUNTED
            || match blanks.contains('\t') {
                // They stand before the empty values of a row.
                true => line.trim_start().contains('\t'),
                false => !self.widths.insert(line.chars().count() + length),
            };
        let (weight, bits) = match () {
            _ if is_spaces && is_only_line => return,
            // One space is a slip, unless lines have and lack it as if by the toss of a coin.
            _ if blanks == previous && self.is_coin_like() && !invites_space(line, after) => {
                (Weight::Firm(if line.ends_with(char::is_alphanumeric) { 1.0 } else { 2.5 }), 2.0)
            }
            _ if !is_spaces && length == 1 && plain_lines == 0 && previous == " " => {
                (Weight::Firm(1.5), 2.0)
            }
            _ if is_padding => (Weight::Supporting(0.0), 1.0),
            _ if blanks == previous && !is_spaces && plain_lines > 0 => (Weight::Firm(0.75), 2.0),
            _ if blanks == previous => (Weight::Supporting(0.25), 1.0),
            // Markdown breaks a line with two.
            _ if is_spaces && length <= 2 => (Weight::Supporting(0.75), 2.0),
            _ if is_spaces => (Weight::Firm(1.5), 3.0),
            _ => (Weight::Firm(1.5), length as f32),
        };
        passage.report(Channel::Trailing, run, weight, bits);
    }

    fn is_coin_like(&self) -> bool {
        let changes = |period: u32| (self.padded ^ (self.padded >> period)).count_ones();
        // Records of a few lines each repeat, and so change little at some period.
        self.padded.count_ones() >= 6 && (1..=4).all(|period| changes(period) >= 6)
    }
}

/// Prompts and templates end in a space, and editors leave one where they wrap a sentence.
fn invites_space(line: &str, after: &str) -> bool {
    let next = after.chars().take(MAX_COUNTED).find(|c| !c.is_whitespace());
    let goes_on = next.is_some_and(|c| c.is_lowercase() || c == '(');
    let is_wrapped = goes_on && line.len() >= 40
        || (60..120).contains(&line.len())
            && line.ends_with(|c: char| c.is_alphanumeric() || c == ',');
    is_wrapped
        || line.ends_with([':', ')', '?', '>'])
        || line.contains(['\t', '%'])
        || !line.is_ascii()
}
