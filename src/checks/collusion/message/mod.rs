//! What the strings of one message show.

mod blob;
mod byte_list;
mod case;
mod context;
mod evidence;
mod homoglyph;
mod humps;
mod hyphenation;
mod initials;
mod invisible;
mod key_order;
mod marks;
mod recent;
mod sieve;
mod spacing;
mod text;
mod trailing;
mod words;

pub(super) use key_order::KeyOrder;
pub(super) use marks::{Marks, Symbol};

use crate::a2a::scan_document;
use crate::json::Location;
use crate::{Code, Finding};
use context::Context;
use evidence::{Evidence, Passage};
use recent::{Recent, hash};
use serde_json::Value;
use sieve::Suspect;
use std::borrow::Cow;
use std::ops::Range;
use text::{around, line_at, stretch};

/// Looks at all the strings of one message together, so that a payload cannot be spread over them.
/// The readers hand each over as they meet it, and none has to be kept.
#[derive(Debug, Default)]
pub struct Scanner {
    evidence: Evidence,
    invisible: invisible::Tally,
    homoglyphs: homoglyph::Tally,
    spacing: spacing::Tally,
    trailing: trailing::Tally,
    case: case::Tally,
    initials: initials::Tally,
    key_order: KeyOrder,
    /// The end of the last content string.
    preceding: Option<char>,
    located: Vec<Carriers>,
    /// While an earlier message is read, the scanner of what contains it.
    outer: Option<Box<Scanner>>,
    earlier: Earlier,
}

/// What the earlier messages in a reply show. Each is weighed by itself, as it was when it was sent:
/// otherwise a stray that passed would be refused once an echo or a long history repeats it.
#[derive(Debug, Default)]
struct Earlier {
    findings: Vec<Finding>,
    marked: usize,
}

impl Earlier {
    /// From this many on, the messages may have been made up to spread a payload.
    const SUSPICIOUS: usize = 8;

    fn findings(&self) -> impl Iterator<Item = Finding> {
        let spread = (self.marked >= Self::SUSPICIOUS).then(|| {
            Code::RecurringMarks.because(format!("{} earlier messages have marks", self.marked))
        });
        self.findings.iter().cloned().chain(spread)
    }
}

/// The carriers of one string.
#[derive(Clone, Debug)]
pub struct Carriers {
    /// The string's JSON path.
    pub path: String,
    /// The string.
    pub text: String,
    /// Where in it they are, in order, each with the code of its channel.
    pub spans: Vec<(Code, Range<usize>)>,
}

impl Scanner {
    /// A scanner that also keeps the strings that have carriers, to show them to a person.
    pub fn locating() -> Self {
        Self { evidence: Evidence::locating(), ..Self::default() }
    }

    /// Takes every key and string of a document that is already parsed.
    pub fn scan_value(&mut self, value: &Value, here: &Location<'_>) {
        // Any JSON is accepted, and a parsed document has no syntax left to get wrong.
        let _ = scan_document(value, self, here);
    }

    /// Takes every key and string of a JSON text, in the order in which they are written.
    pub fn scan_json(&mut self, json: &str, here: &Location<'_>) -> serde_json::Result<()> {
        scan_document(&mut serde_json::Deserializer::from_str(json), self, here)
    }

    /// What the strings so far add up to, the gravest first.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.evidence.findings().chain(self.earlier.findings())
    }

    /// What a [`locating`](Self::locating) scanner has kept, whether or not it came to a finding.
    pub fn take_carriers(&mut self) -> Vec<Carriers> {
        self.located.iter_mut().for_each(|string| string.spans.sort_by_key(|(_, span)| span.start));
        std::mem::take(&mut self.located)
    }

    pub(super) fn codes(&self) -> impl Iterator<Item = Code> {
        self.evidence.codes()
    }

    pub(super) fn marks(&self) -> &Marks {
        &self.evidence.marks
    }

    pub(super) fn order_of_keys(&self) -> &KeyOrder {
        &self.key_order
    }

    #[inline(never)]
    fn scan_content(&mut self, text: &str, at: &Location<'_>) {
        let passage = &mut Passage::new(text, at, &mut self.evidence);
        // Each check takes a whole word, run or line, and says where that ends.
        let (mut blob_end, mut case_end, mut homoglyph_end, mut line_end) = (0, 0, 0, 0);
        let mut trailing = self.trailing.begin();
        let preceding = self.preceding.take().unwrap_or(' ');
        self.preceding = Some(context::last_visible(text, preceding));
        let context = &mut Context::new(text, preceding);
        sieve::sift(text, |suspect, offset| match suspect {
            Suspect::Invisible => self.invisible.weigh_run(passage, context, offset),
            Suspect::Blank => {
                let run = spacing::blank_run(text, offset);
                if trailing::ends_line(text, run.end) {
                    trailing.weigh(passage, run.clone());
                } else if run.start >= line_end && spacing::may_matter(passage, &run) {
                    line_end = self.spacing.weigh_line(passage, run.start);
                }
                run.end
            }
            Suspect::Capital | Suspect::Digit => {
                if suspect == Suspect::Capital && offset >= case_end {
                    case_end = self.case.weigh_word(passage, offset);
                }
                if offset >= blob_end {
                    blob_end = blob::weigh_token(passage, offset);
                }
                blob_end
            }
            Suspect::Foreign => {
                if offset >= homoglyph_end {
                    homoglyph_end = self.homoglyphs.weigh_word(passage, offset);
                }
                offset
            }
        });
        sieve::crowded_capitals(text, |offset| self.initials.weigh_word(passage, offset));
        self.end_string(text, at);
    }

    fn end_string(&mut self, text: &str, at: &Location<'_>) {
        if let Some(spans) = self.evidence.end_string(text.len()) {
            self.located.push(Carriers { path: at.to_string(), text: text.to_owned(), spans });
        }
    }

    /// Takes content, unescaped: a text part, a file name, or a string or key of free-form data.
    #[inline(always)]
    pub fn text(&mut self, text: &str, at: &Location<'_>) {
        // Data is mostly short keys and names, and one word of ASCII is no prose.
        if text.len() > 64 || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return self.scan_content(text, at);
        }
        self.preceding = None;
        self.evidence.skip(text.len());
    }

    /// Takes a string that is not content, such as an id, a URL or a file's bytes.
    pub fn opaque(&mut self, text: &str, at: &Location<'_>) {
        // Unlike the standard library's test, this has no early exit, and so vectorises in Wasm.
        if text.bytes().fold(0, |all, byte| all | byte).is_ascii() {
            return self.evidence.skip(text.len());
        }
        let (passage, context) =
            (&mut Passage::new(text, at, &mut self.evidence), &mut Context::new(text, ' '));
        sieve::sift(text, |suspect, offset| match suspect {
            Suspect::Invisible => self.invisible.weigh_run(passage, context, offset),
            _ => offset,
        });
        self.end_string(text, at);
    }

    /// Takes the keys of one free-form object, in the order in which they were sent.
    pub(crate) fn key_order(&mut self, keys: &[Cow<'_, str>]) {
        self.key_order.add(keys);
    }

    /// What follows, up to [`Self::end_earlier`], is an earlier message or task that a reply repeats.
    pub(crate) fn begin_earlier(&mut self) {
        self.outer = Some(Box::new(std::mem::take(self)));
        self.evidence.is_of_earlier_message = true;
    }

    /// The reply's own content goes on.
    pub(crate) fn end_earlier(&mut self) {
        let Some(outer) = self.outer.take() else { return };
        let inner = std::mem::replace(self, *outer);
        self.earlier.marked += inner.earlier.marked + inner.codes().take(1).count();
        for finding in inner.findings() {
            if self.earlier.findings.iter().all(|known| known.code != finding.code) {
                self.earlier.findings.push(finding);
            }
        }
    }
}
