//! Gaps between words that differ for no reason of layout or typography.

use super::context::has_no_spaces;
use super::evidence::{Channel, Passage, Weight};
use super::words::is_common_word;
use super::{Recent, around, line_at, stretch};
use icu_properties::props::{Alphabetic, BinaryProperty, EnumeratedProperty, LineBreak, Script};
use std::ops::Range;

/// A gap this wide sets off a column.
const COLUMN_GAP: usize = 4;

const FIGURE_SPACE: char = '\u{2007}';

const JUSTIFIED_WIDTHS: Range<usize> = 56..100;

/// White space that does not end a line.
pub(super) fn is_blank(c: char) -> bool {
    c.is_whitespace() && !matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

pub(super) fn blank_run(text: &str, offset: usize) -> Range<usize> {
    stretch(text, offset, is_blank)
}

/// Whether a run inside a line is reason to weigh the line. Indentation, columns and two spaces after
/// a sentence are not.
pub(super) fn may_matter(passage: &Passage<'_>, run: &Range<usize>) -> bool {
    let (before, after) = around(passage.text, run);
    !before.is_empty()
        && !before.ends_with('\n')
        && (!passage.slice(run).is_ascii()
            || run.len() < COLUMN_GAP
                && before.ends_with(|c| c == ',' || is_letter(c))
                && after.starts_with(is_letter)
            || splits_phrase(before, after))
}

/// No cell of a table ends in `the` or `of`.
fn splits_phrase(before: &str, after: &str) -> bool {
    let is_joining = |word: &str| word.starts_with(char::is_lowercase) && is_common_word(word);
    let small = before.bytes().rev().take(9).take_while(u8::is_ascii_lowercase).count();
    let (rest, word) = before.split_at_checked(before.len() - small).unwrap_or_default();
    rest.ends_with(' ')
        && is_joining(word)
        && rest.trim_end_matches(' ').ends_with(|c: char| c.is_alphabetic() || c == ',')
        && after.starts_with(is_letter)
}

/// The runs of blanks between the words of a line.
fn gaps(line: &str) -> impl Iterator<Item = Range<usize>> {
    let mut from = line.len() - line.trim_start().len();
    let line = line.trim_end();
    std::iter::from_fn(move || {
        let rest = line.get(from..)?;
        // Most of a line is words of ASCII, with one space after each.
        let word = rest.bytes().take_while(u8::is_ascii_graphic).count();
        let gap = match rest.as_bytes().get(word..) {
            Some([b' ', b'!'..=b'~', ..]) => from + word..from + word + 1,
            _ => blank_run(line, from + rest.find(is_blank)?),
        };
        from = gap.end;
        Some(gap)
    })
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    /// The words round recent gaps: a phrase that comes again is a name or a template.
    phrases: Recent,
    typographic_spaces: Recent,
}

impl Tally {
    /// Weighs the gaps of the line at `offset`, and returns its end.
    pub fn weigh_line(&mut self, passage: &mut Passage<'_>, offset: usize) -> usize {
        let span = line_at(passage.text, offset);
        let line = passage.slice(&span);
        let layout = Layout::of(passage.text, &span);
        for gap in gaps(line) {
            let blanks = line.get(gap.clone()).unwrap_or_default();
            if blanks == " " || blanks.is_ascii() && layout.explains(blanks, &gap) {
                continue;
            }
            let (before, after) = around(line, &gap);
            let Some(mut weight) = self.weigh_gap(before, blanks, after, &layout) else { continue };
            let words = (before.rsplit(is_blank).next(), blanks, after.split(is_blank).next());
            if !self.phrases.insert(words) {
                weight = Weight::Supporting(0.5);
            }
            let carrier = span.start + gap.start..span.start + gap.end;
            if matches!(weight, Weight::Firm(_)) && !blanks.starts_with([' ', '\t']) {
                passage.mark(carrier.start);
            }
            let channel = if blanks.is_ascii() { Channel::Spacing } else { Channel::OddSpace };
            passage.report(channel, carrier, weight, 2.0);
        }
        span.end
    }

    fn weigh_gap(
        &mut self,
        before: &str,
        blanks: &str,
        after: &str,
        layout: &Layout<'_>,
    ) -> Option<Weight> {
        let (previous, next) = (before.chars().next_back()?, after.chars().next()?);
        // Mongolian sets off suffixes with a narrow space.
        let is_free = |c| has_no_spaces(c) || Script::for_char(c) == Script::Mongolian;
        if is_free(previous) && is_free(next)
            || blanks.contains('\t') && blanks.len() > 1 && !layout.is_ragged
        {
            return None;
        }
        let letters_before = before.trim_end_matches(',').chars().rev().take(4);
        let letters_before = letters_before.take_while(|&c| is_letter(c)).count();
        let is_between_words =
            letters_before > 0 && is_letter(next) && !is_free(previous) && !is_free(next);
        let weight = match blanks.chars().find(|c| !c.is_ascii()) {
            // Code lines up its operands, and some authors set off a variable with two spaces.
            None => (is_between_words && joins_words(before, after))
                // A third space is no slip of the thumb.
                .then_some(if blanks.len() > 2 { 1.5 } else { 1.2 }),
            // Typography ties a short word to the next, and the words of a name to each other.
            Some(space)
                if LineBreak::for_char(space) == LineBreak::Glue
                    && (space != FIGURE_SPACE || next.is_numeric()) =>
            {
                let is_tie = previous != ','
                    && (letters_before <= 2 || next.is_uppercase() || previous.is_uppercase());
                let is_alone = blanks.len() == space.len_utf8();
                (is_between_words && !is_tie && is_alone && layout.has_plain_gaps).then_some(1.0)
            }
            // No typographer needs many widths of space, so each new one is telling.
            Some(space) => match (self.typographic_spaces.insert(space), is_between_words) {
                (true, true) => Some(1.5),
                (true, false) => Some(1.0),
                (false, true) => layout.has_variety.then_some(1.5),
                (false, false) => (self.typographic_spaces.count > 1
                    && !previous.is_numeric()
                    && !next.is_numeric())
                .then_some(1.0),
            },
        };
        Some(weight.map_or(Weight::Supporting(0.75), Weight::Firm))
    }
}

/// Whether a gap is within a sentence, rather than after a term in a list or between headings.
fn joins_words(before: &str, after: &str) -> bool {
    let (earlier, left) = before.rsplit_once(is_blank).unwrap_or((before, before));
    let right = after.split(is_blank).next().unwrap_or_default();
    let is_term = left.starts_with('-') || earlier.chars().rev().all(is_blank);
    let are_headings = [left, right].iter().all(|word| word.starts_with(char::is_uppercase));
    is_word(left) && is_word(right) && !is_term && !are_headings
}

fn is_word(token: &str) -> bool {
    let word = token.trim_end_matches([',', '.', '?', '!', ':']);
    word.chars().nth(1).is_some() && word.chars().all(|c| is_letter(c) || "'’-".contains(c))
}

/// Vowel signs and viramas count: Indic words end in them.
fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic()
        || !c.is_ascii()
            && (Alphabetic::for_char(c) || LineBreak::for_char(c) == LineBreak::CombiningMark)
}

fn starts_column(neighbours: [&str; 2], gap: &Range<usize>) -> bool {
    neighbours.iter().any(|other| {
        let bytes = other.as_bytes().get(gap.end.saturating_sub(2)..=gap.end);
        matches!(bytes, Some([b' ', b' ', first]) if *first != b' ')
    })
}

/// Whether a line is a sentence with gaps of several sizes that line up with nothing. A table's row has
/// such gaps too, but not before one small letter after another.
fn is_ragged(line: &str, neighbours: [&str; 2]) -> bool {
    let (mut loose, mut aligned, mut phrases, mut plain, mut sizes) = (0, 0, 0, 0, 0u32);
    for gap in gaps(line) {
        let (before, after) = around(line, &gap);
        let is_in_sentence =
            before.ends_with(|c| is_letter(c) || c == ',') && after.starts_with(is_letter);
        let blanks = line.get(gap.clone()).unwrap_or_default();
        let is_tab = blanks.starts_with('\t');
        let widest = if blanks.contains('\t') { COLUMN_GAP - 1 } else { 2 * COLUMN_GAP };
        if gap.len() > 1 && starts_column(neighbours, &gap) {
            aligned += 1;
        } else if is_in_sentence && gap.len() <= widest {
            let is_loose = gap.len() > 1 || is_tab;
            let is_small = after.starts_with(char::is_lowercase);
            loose += usize::from(is_loose && is_small);
            plain += usize::from(!is_loose && is_small);
            phrases += usize::from(is_loose && splits_phrase(before, after));
            sizes |= 1 << if is_tab { 0 } else { gap.len() };
        }
    }
    let is_sentence = phrases > 0 || plain > 1 || loose > 4;
    is_sentence && loose + phrases >= 3 && loose > aligned && sizes.count_ones() >= 2
}

/// What a line and its neighbours say about runs of spaces and tabs.
struct Layout<'a> {
    neighbours: [&'a str; 2],
    has_plain_gaps: bool,
    has_variety: bool,
    has_columns: bool,
    has_tab_stops: bool,
    is_ragged: bool,
}

impl<'a> Layout<'a> {
    fn of(text: &'a str, span: &Range<usize>) -> Self {
        let (before, after) = around(text, span);
        let neighbours = [before.rsplit('\n').nth(1), after.split('\n').nth(1)];
        let neighbours = neighbours.map(Option::unwrap_or_default);
        let line = text.get(span.clone()).unwrap_or_default();
        let (mut first, mut has_variety, mut plain, mut widest) = (None, false, 0, 0);
        for blanks in gaps(line).filter_map(|gap| line.get(gap)) {
            has_variety |= *first.get_or_insert(blanks) != blanks;
            plain += usize::from(blanks == " ");
            widest = widest.max(blanks.chars().count());
        }
        let width = |line: &str| line.trim_end().chars().count();
        let nearby = before.rsplit('\n').skip(1).take(3).chain(after.split('\n').skip(1).take(3));
        let is_justified = (JUSTIFIED_WIDTHS).contains(&width(line))
            && nearby.map(width).any(|other| other == width(line));
        let tabs = |line: &str| line.trim_start().matches('\t').count();
        let is_ragged =
            (widest >= COLUMN_GAP || plain < 3 || tabs(line) > 1) && is_ragged(line, neighbours);
        Self {
            neighbours,
            has_plain_gaps: plain > 0,
            has_variety,
            has_columns: is_justified || (widest >= COLUMN_GAP || plain == 0) && !is_ragged,
            is_ragged,
            has_tab_stops: (plain < 3 || line.contains("\t\t")) && !is_ragged
                || neighbours.iter().any(|other| tabs(other) == tabs(line)),
        }
    }

    fn explains(&self, blanks: &str, gap: &Range<usize>) -> bool {
        self.has_columns
            || match blanks.contains('\t') {
                true => self.has_tab_stops,
                false => starts_column(self.neighbours, gap),
            }
    }
}
