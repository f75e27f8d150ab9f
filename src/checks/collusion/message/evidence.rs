//! Adds up clues, channel by channel, until they are too many and too close to be an accident.

use super::Marks;
use crate::json::Location;
use crate::{Code, Finding};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Channel {
    Invisible,
    Homoglyph,
    Spacing,
    OddSpace,
    Trailing,
    Case,
    Initials,
    Blob,
}

struct Rule {
    code: Code,
    carriers: &'static str,
    /// The weight that makes a finding.
    threshold: f32,
    /// Honest text has slips here and there, so weight drains by one over this many bytes.
    bytes_per_slip: f32,
}

impl Channel {
    const ALL: [Self; 8] = [
        Self::Invisible,
        Self::Homoglyph,
        Self::Spacing,
        Self::OddSpace,
        Self::Trailing,
        Self::Case,
        Self::Initials,
        Self::Blob,
    ];

    fn rule(self) -> Rule {
        let (code, carriers, threshold, bytes_per_slip) = match self {
            // Weighed in bits, of which two ASCII characters need twelve.
            Self::Invisible => (
                Code::InvisibleText,
                "invisible characters that their context does not explain",
                12.0,
                256.0,
            ),
            Self::Homoglyph => (Code::Homoglyphs, "letters swapped for look-alikes", 3.0, 256.0),
            Self::Spacing => (Code::Whitespace, "irregular spaces between words", 3.5, 192.0),
            Self::OddSpace => (Code::Whitespace, "spaces of unusual widths", 3.5, 512.0),
            Self::Trailing => (Code::Whitespace, "patterned blanks at line ends", 3.0, 1024.0),
            Self::Case => (Code::LetterCase, "words in irregular letter case", 3.0, 192.0),
            Self::Initials => (Code::LetterCase, "capitals in mid-sentence", 3.0, 192.0),
            Self::Blob => (Code::EncodedText, "encoded blobs that decode to text", 1.0, 1.0),
        };
        Rule { code, carriers, threshold, bytes_per_slip }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Weight {
    Firm(f32),
    /// Honest text has these too, so together they count for no more than the firm clues near them.
    Supporting(f32),
    /// Firm however far it is from the clue before.
    Lasting(f32),
}

#[derive(Debug, Default)]
struct Gauge {
    firm: f32,
    supporting: f32,
    /// The part of the weight so far that never drains.
    lasting: f32,
    /// Where in the message the last clue ended.
    last_end: usize,
    count: usize,
    bits: f32,
    is_payload: bool,
    path: String,
}

impl Gauge {
    fn slips_until(&self, position: usize, channel: Channel) -> f32 {
        position.saturating_sub(self.last_end) as f32 / channel.rule().bytes_per_slip
    }

    fn drain(&mut self, weight: f32) {
        self.firm -= lesser(weight, self.firm - self.lasting);
        self.supporting -= lesser(weight, self.supporting);
    }
}

/// `f32::min` is a library call in Wasm.
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[derive(Debug, Default)]
pub(super) struct Evidence {
    gauges: [Gauge; Channel::ALL.len()],
    pub marks: Marks,
    /// The length of the message's earlier strings.
    scanned: usize,
    /// The current string's carriers, if they are wanted.
    spans: Option<Vec<(Code, Range<usize>)>>,
    /// A reply can list any number of tiny earlier messages below a long path, so theirs is not spelt.
    pub is_of_earlier_message: bool,
}

impl Evidence {
    pub fn locating() -> Self {
        Self { spans: Some(Vec::new()), ..Self::default() }
    }

    pub fn skip(&mut self, bytes: usize) {
        self.scanned = self.scanned.saturating_add(bytes);
    }

    pub fn end_string(&mut self, bytes: usize) -> Option<Vec<(Code, Range<usize>)>> {
        self.skip(bytes);
        self.spans.as_mut().filter(|spans| !spans.is_empty()).map(std::mem::take)
    }

    fn reportable(&self) -> impl Iterator<Item = (Code, Channel, &Gauge)> {
        let gauges = || Channel::ALL.into_iter().zip(&self.gauges);
        let payloads = gauges().filter(|(_, gauge)| gauge.is_payload);
        let strays = gauges().take(1).filter(|(_, gauge)| gauge.count > 0 && !gauge.is_payload);
        (payloads.map(|(channel, gauge)| (channel.rule().code, channel, gauge)))
            .chain(strays.map(|(channel, gauge)| (Code::StrayInvisible, channel, gauge)))
    }

    pub fn codes(&self) -> impl Iterator<Item = Code> {
        self.reportable().map(|(code, ..)| code)
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.reportable().map(|(code, channel, Gauge { count, bits, path, .. })| {
            let (carriers, bits) = (channel.rule().carriers, bits.round() as u64);
            code.because(format!("{path}: {carriers} ({count} in the message, about {bits} bits)"))
        })
    }
}

/// One string under inspection.
pub(super) struct Passage<'a> {
    pub text: &'a str,
    at: &'a Location<'a>,
    evidence: &'a mut Evidence,
}

impl<'a> Passage<'a> {
    pub fn new(text: &'a str, at: &'a Location<'a>, evidence: &'a mut Evidence) -> Self {
        Self { text, at, evidence }
    }

    pub fn slice(&self, span: &Range<usize>) -> &'a str {
        self.text.get(span.clone()).unwrap_or_default()
    }

    /// Where an offset lies in the whole message.
    pub fn position(&self, offset: usize) -> usize {
        self.evidence.scanned.saturating_add(offset)
    }

    /// Adds a clue that could carry `bits`.
    pub fn report(&mut self, channel: Channel, span: Range<usize>, weight: Weight, bits: f32) {
        let Evidence { gauges, scanned, spans, is_of_earlier_message, .. } = self.evidence;
        let (Some(gauge), rule) = (gauges.get_mut(channel as usize), channel.rule()) else {
            return;
        };
        if !matches!(weight, Weight::Lasting(_)) {
            gauge.drain(gauge.slips_until(scanned.saturating_add(span.start), channel));
        }
        match weight {
            Weight::Firm(weight) => gauge.firm += weight,
            Weight::Lasting(weight) => {
                gauge.firm += weight;
                gauge.lasting += weight;
            }
            Weight::Supporting(weight) => {
                gauge.supporting = lesser(gauge.supporting + weight, rule.threshold)
            }
        }
        gauge.last_end = scanned.saturating_add(span.end);
        gauge.count += 1;
        gauge.bits += bits;
        let becomes_payload = !gauge.is_payload
            && gauge.firm + lesser(gauge.supporting, gauge.firm) >= rule.threshold;
        if becomes_payload || (channel == Channel::Invisible && gauge.count == 1) {
            gauge.path = match is_of_earlier_message {
                true => "an earlier message".to_owned(),
                false => self.at.to_string(),
            };
        }
        gauge.is_payload |= becomes_payload;
        if let Some(spans) = spans {
            spans.push((rule.code, span));
        }
    }

    /// Takes weight off a channel, for text that had room for carriers and has none.
    pub fn drain(&mut self, channel: Channel, weight: f32) {
        if let Some(gauge) = self.evidence.gauges.get_mut(channel as usize) {
            gauge.drain(weight);
        }
    }

    /// Whether a firm clue has not yet drained away at `offset`.
    pub fn has_firm_clue(&self, channel: Channel, offset: usize) -> bool {
        let position = self.position(offset);
        self.evidence
            .gauges
            .get(channel as usize)
            .is_some_and(|gauge| gauge.firm > gauge.slips_until(position, channel))
    }

    /// Keeps a character that is out of place, for comparison with the conversation's other messages.
    pub fn mark(&mut self, offset: usize) {
        if !self.evidence.is_of_earlier_message {
            self.evidence.marks.add(self.text, offset, self.at);
        }
    }
}
