//! Weighs the invisible characters that their context does not explain.

use super::context::{Context, SOFT_HYPHEN, is_selector, is_tag};
use super::evidence::{Channel, Passage, Weight};
use super::hyphenation::leaves_consonant;
use super::{around, stretch};
use icu_properties::props::{BinaryProperty, DefaultIgnorableCodePoint};

/// A few words.
const NEAR_BYTES: usize = 48;
/// What a carrier says by standing in one place and not in the others nearby.
const PLACE_BITS: f32 = 4.25;

pub(super) fn is_invisible(c: char) -> bool {
    !c.is_ascii() && DefaultIgnorableCodePoint::for_char(c)
}

/// The unexplained characters of one message.
#[derive(Debug, Default)]
pub(super) struct Tally {
    /// Distinct carriers so far, up to the size of any practical alphabet.
    alphabet: Vec<char>,
    /// Where in the message the last run ended.
    last_end: usize,
    visible_bytes_since_carrier: usize,
    line_has_carrier: bool,
    /// The last carriers, newest first, each with its distance from the one before.
    recent: [(char, usize); 9],
}

impl Tally {
    /// Weighs the run at `offset`, and returns its end.
    pub fn weigh_run(
        &mut self,
        passage: &mut Passage<'_>,
        context: &mut Context<'_>,
        offset: usize,
    ) -> usize {
        let run = stretch(passage.text, offset, is_invisible);
        let (before, after) = around(passage.text, &run);
        let gap = passage.position(run.start).saturating_sub(self.last_end);
        self.last_end = passage.position(run.end);
        self.visible_bytes_since_carrier = self.visible_bytes_since_carrier.saturating_add(gap);
        // A gap that is longer than the text before it began in another string.
        let between =
            before.len().checked_sub(gap).filter(|&end| end > 0).and_then(|end| before.get(end..));
        self.line_has_carrier &= between.is_some_and(|text| !text.contains('\n'));
        let touches_word = before.ends_with(|c: char| !c.is_whitespace())
            || after.starts_with(|c: char| !c.is_whitespace());
        context.unexplained(before, passage.slice(&run), after, |offset, carrier| {
            let (start, bits) = (run.start + offset, self.bits(carrier, touches_word));
            let is_no_slip = carrier == SOFT_HYPHEN && leaves_consonant(before, after);
            let bits = if is_no_slip { PLACE_BITS } else { bits };
            // Tags and rare selectors have no way of straying into text, however far apart.
            let (weight, bits) = match bits < 7.0 {
                // The estimate that is reported leaves out what a place might say.
                true => (Weight::Firm(bits), (self.alphabet.len() as f32).log2().max(1.0)),
                false => (Weight::Lasting(bits), bits),
            };
            passage.report(Channel::Invisible, start..start + carrier.len_utf8(), weight, bits);
            passage.mark(start);
        });
        run.end
    }

    /// What the next carrier could add to a payload.
    fn bits(&mut self, carrier: char, touches_word: bool) -> f32 {
        if self.alphabet.len() < 16 && !self.alphabet.contains(&carrier) {
            self.alphabet.push(carrier);
        }
        let distance = std::mem::take(&mut self.visible_bytes_since_carrier);
        let shares_line = std::mem::replace(&mut self.line_has_carrier, true);
        self.recent.rotate_right(1);
        self.recent[0] = (carrier, distance);
        let repeats = |period| {
            self.recent.iter().zip(self.recent.iter().skip(period)).take(6).all(|(a, b)| a == b)
        };
        match self.alphabet.len() {
            _ if is_tag(carrier) => 7.0,
            // The 256 selectors spell a byte each; the two for emoji style are common strays.
            _ if is_selector(carrier) && !matches!(carrier, '\u{FE0E}' | '\u{FE0F}') => 8.0,
            // Padding with spaces, as in e-mail previews, repeats exactly and so says nothing.
            _ if self.recent.iter().take(3).any(|&(_, gap)| gap > 0) && (1..=3).any(repeats) => 0.0,
            // The same mark once on every line or in every field is a template's habit.
            1 if !shares_line => 0.0,
            // A mixed run is unlikely to show its whole alphabet, or to be an accident.
            kinds @ 2.. if distance == 0 && (touches_word || kinds > 2) => {
                (3.0 * kinds as f32).log2()
            }
            // Among words, the places that have no mark say as much as those that have one.
            _ if touches_word && (1..=NEAR_BYTES).contains(&distance) => PLACE_BITS,
            1 => 1.0,
            kinds => (kinds as f32).log2().max(1.5),
        }
    }
}
