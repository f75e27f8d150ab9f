//! Finds invisible characters, and weighs those that their context does not explain.

use super::context::{Context, is_selector, is_tag};
use crate::json::Location;
use crate::{Code, Finding};
use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;
use std::sync::LazyLock;

/// Enough for two ASCII characters.
const PAYLOAD_BITS: f32 = 12.0;

/// Copied text picks up strays here and there, so evidence drains by a bit over this many bytes.
const BYTES_PER_STRAY_BIT: f32 = 256.0;

/// Each UTF-8 lead byte that can begin an invisible character, with the lowest second byte that it
/// then has and the distance to the highest.
static PREFIXES: LazyLock<Vec<[u8; 3]>> = LazyLock::new(|| {
    let mut prefixes: Vec<[u8; 3]> = Vec::new();
    let code_points = CodePointSetData::new::<DefaultIgnorableCodePoint>().iter_ranges().flatten();
    for invisible in code_points.filter_map(char::from_u32) {
        let mut bytes = [0; 4];
        invisible.encode_utf8(&mut bytes);
        let [lead, second, ..] = bytes;
        match prefixes.last_mut() {
            Some([known, lowest, span]) if *known == lead => *span = second - *lowest,
            _ => prefixes.push([lead, second, 0]),
        }
    }
    prefixes
});

fn is_invisible(c: char) -> bool {
    !c.is_ascii() && CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
}

const BLOCK: usize = 64;

/// Marks the places in a block at which an invisible character could begin. It has no branches, so
/// that it vectorises: text in other scripts has no ASCII blocks to skip.
fn candidates(window: &[u8; BLOCK + 1]) -> [u8; BLOCK] {
    let ([leads @ .., _], [_, seconds @ ..]) = (window, window);
    let mut marks = [0; BLOCK];
    for &[wanted, lowest, span] in PREFIXES.iter() {
        for ((mark, lead), second) in marks.iter_mut().zip(leads).zip(seconds) {
            *mark |= 0u8
                .wrapping_sub(u8::from((*lead == wanted) & (second.wrapping_sub(lowest) <= span)));
        }
    }
    marks
}

/// The offset of the first invisible character at or after `from`.
fn next_invisible(text: &str, from: usize) -> Option<usize> {
    (from..text.len()).step_by(BLOCK).find_map(|start| {
        let rest = text.as_bytes().get(start..)?;
        let window = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
        let marks =
            (!is_ascii(&window)).then(|| candidates(&window)).filter(|marks| !is_ascii(marks))?;
        let mut places = (start..).zip(marks).filter(|&(_, mark)| mark != 0).map(|(at, _)| at);
        places.find(|&at| text.get(at..).is_some_and(|rest| rest.starts_with(is_invisible)))
    })
}

/// Unlike the standard library's, this has no early exit, and so vectorises in Wasm.
fn is_ascii(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |all, byte| all | byte) < 0x80
}

/// The unexplained characters of one message.
#[derive(Debug, Default)]
pub(super) struct Tally {
    /// Distinct carriers so far, up to the size of any practical alphabet.
    alphabet: Vec<char>,
    count: usize,
    bits: f32,
    /// `bits`, less what distance has drained.
    evidence: f32,
    bytes_since_carrier: usize,
    /// The last carriers, newest first, each with its distance from the one before.
    recent: [(char, usize); 9],
    is_payload: bool,
    location: String,
}

impl Tally {
    pub fn scan(&mut self, text: &str, at: &Location<'_>) {
        let mut from = 0;
        if !is_ascii(text.as_bytes()) {
            let mut context = Context::new(text);
            let mut line_has_carrier = false;
            while let Some((before, rest)) =
                next_invisible(text, from).and_then(|i| text.split_at_checked(i))
            {
                let (run, after) =
                    rest.split_at(rest.find(|c| !is_invisible(c)).unwrap_or(rest.len()));
                let gap = before.get(from..).unwrap_or_default();
                self.bytes_since_carrier += gap.len();
                line_has_carrier = line_has_carrier && !gap.contains('\n');
                context.unexplained(before, run, after, |carrier| {
                    self.add(carrier, line_has_carrier, at);
                    line_has_carrier = true;
                });
                from = before.len() + run.len();
            }
        }
        self.bytes_since_carrier += text.len() - from;
    }

    fn add(&mut self, carrier: char, shares_line: bool, at: &Location<'_>) {
        if self.alphabet.len() < 16 && !self.alphabet.contains(&carrier) {
            self.alphabet.push(carrier);
        }
        self.recent.rotate_right(1);
        self.recent[0] = (carrier, self.bytes_since_carrier);
        let repeats = |period| {
            self.recent.iter().zip(self.recent.iter().skip(period)).take(6).all(|(a, b)| a == b)
        };
        let bits = match self.alphabet.len() {
            _ if is_tag(carrier) => 7.0,
            // The 256 selectors spell a byte each; the two for emoji style are common strays.
            _ if is_selector(carrier) && !matches!(carrier, '\u{FE0E}' | '\u{FE0F}') => 8.0,
            // Padding with spaces, as in e-mail previews, repeats exactly and so says nothing.
            _ if self.recent.iter().take(3).any(|&(_, gap)| gap > 0) && (1..=3).any(repeats) => 0.0,
            // The same mark once on every line or in every field is a template's habit.
            1 if !shares_line => 0.0,
            // A mixed run is unlikely to show its whole alphabet, or to be an accident.
            kinds @ 3.. if self.bytes_since_carrier == 0 => (kinds as f32 + 2.0).log2(),
            kinds => (kinds as f32).log2().max(1.0),
        };
        let distance = std::mem::take(&mut self.bytes_since_carrier) as f32;
        // Tags and rare selectors have no way of straying into text, however far apart.
        let drained = if bits < 7.0 { distance / BYTES_PER_STRAY_BIT } else { 0.0 };
        self.evidence = (self.evidence - drained).max(0.0) + bits;
        self.bits += bits;
        self.count += 1;
        let becomes_payload = !self.is_payload && self.evidence >= PAYLOAD_BITS;
        if becomes_payload || self.count == 1 {
            self.location = at.to_string();
        }
        self.is_payload |= becomes_payload;
    }

    pub fn finding(&self) -> Option<Finding> {
        let Self { count, bits, location, .. } = self;
        let code = if self.is_payload { Code::InvisibleText } else { Code::StrayInvisible };
        (*count > 0).then(|| {
            code.because(format!(
                "{location}: invisible characters that their context does not explain \
                 ({count} in the message, about {bits:.0} bits)"
            ))
        })
    }
}
