//! The honest uses of invisible characters (Unicode core specification §23.2, UTS #51, UAX #9).

use super::hyphenation::Hyphenation;
use icu_properties::props::{
    BidiClass, BinaryProperty, Emoji, EmojiModifier, EnumeratedProperty, ExtendedPictographic,
    GeneralCategory, GeneralCategoryGroup, Ideographic, IndicSyllabicCategory, JoiningType,
    LineBreak, Math, Script, VariationSelector,
};
use std::cell::OnceCell;

pub(super) const SOFT_HYPHEN: char = '\u{AD}';
const GRAPHEME_JOINER: char = '\u{34F}';
const ZERO_WIDTH_SPACE: char = '\u{200B}';
const NON_JOINER: char = '\u{200C}';
const JOINER: char = '\u{200D}';
const WORD_JOINER: char = '\u{2060}';
const BYTE_ORDER_MARK: char = '\u{FEFF}';
const KEYCAP: char = '\u{20E3}';
const BLACK_FLAG: char = '\u{1F3F4}';
const CANCEL_TAG: char = '\u{E007F}';
const CLOSERS: [char; 2] = ['\u{202C}', '\u{2069}'];

/// Words that no template has a placeholder for.
const NO_VALUES: [&str; 13] =
    ["the", "of", "to", "and", "that", "for", "with", "is", "be", "have", "not", "we", "can"];

/// Honest text closes its embeddings, so they do not pile up.
const MAX_NESTING: usize = 4;

pub(super) fn is_tag(c: char) -> bool {
    ('\u{E0000}'..=CANCEL_TAG).contains(&c)
}

/// What the next string follows. An agent that streams leaves its text in many parts, cut anywhere.
pub(super) fn last_visible(text: &str, preceding: char) -> char {
    let last =
        text.strip_suffix('\u{FE0F}').unwrap_or(text).chars().next_back().unwrap_or(preceding);
    if last.is_ascii() || super::invisible::is_invisible(last) { ' ' } else { last }
}

pub(super) fn is_selector(c: char) -> bool {
    VariationSelector::for_char(c)
}

/// What one string's earlier characters mean for its later ones.
pub(super) struct Context<'a> {
    text: &'a str,
    /// What the text follows, should it be a piece of a longer one.
    preceding: char,
    has_right_to_left: OnceCell<bool>,
    open_embeddings: usize,
    /// A bit for each of those, the innermost lowest: whether no library would have put it there.
    idle_embeddings: u32,
    first_embedding: Option<BidiClass>,
    first_isolate: Option<BidiClass>,
    mixes_embeddings: bool,
    wraps_words: bool,
    hyphenation: Hyphenation,
}

impl<'a> Context<'a> {
    pub fn new(text: &'a str, preceding: char) -> Self {
        Self {
            text,
            preceding,
            has_right_to_left: OnceCell::new(),
            open_embeddings: 0,
            idle_embeddings: 0,
            first_embedding: None,
            first_isolate: None,
            mixes_embeddings: false,
            wraps_words: false,
            hyphenation: Hyphenation::default(),
        }
    }

    /// Reports the characters of an invisible `run` that have no business between `before` and `after`.
    pub fn unexplained(
        &mut self,
        before: &str,
        run: &str,
        after: &str,
        mut report: impl FnMut(usize, char),
    ) {
        // The end of the text behaves like a space.
        let previous = before.chars().next_back().unwrap_or(self.preceding);
        let next = after.chars().next().unwrap_or(' ');
        let flag_bytes = flag_tag_bytes(before, run, after);
        // One break or joiner does all that can be done at a position; so do two marks.
        let (mut joiners, mut marks, mut opened) = (0, 0, 0);
        let first = |used: &mut usize, allowed| {
            *used += 1;
            *used <= allowed
        };
        for (offset, c) in run.char_indices().skip_while(|&(offset, _)| offset < flag_bytes) {
            let explained = match c {
                BYTE_ORDER_MARK => before.is_empty() && offset == 0,
                JOINER | NON_JOINER => {
                    // A piece can end within an emoji or a Persian word.
                    first(&mut joiners, 1)
                        && joins(previous, c, if after.is_empty() { previous } else { next })
                }
                WORD_JOINER if previous.is_numeric() || next.is_numeric() => first(&mut joiners, 1),
                ZERO_WIDTH_SPACE | WORD_JOINER => {
                    first(&mut joiners, 1) && marks_break(previous, after)
                }
                '\u{2061}'..='\u{2064}' => first(&mut joiners, 1) && is_formula(previous, next),
                SOFT_HYPHEN => first(&mut joiners, 1) && self.hyphenation.explains(before, after),
                GRAPHEME_JOINER => {
                    first(&mut joiners, 1) && is_in(GeneralCategoryGroup::Mark, next)
                }
                '\u{200E}' | '\u{200F}' | '\u{61C}' => {
                    first(&mut marks, 2)
                        && !is_within_one_direction(before, after)
                        && (self.has_right_to_left() || (marks == 1 && is_numeric(previous, next)))
                }
                _ if is_selector(c) => offset == 0 && selects_variant(previous, c, next),
                _ => match BidiClass::for_char(c) {
                    BidiClass::PopDirectionalFormat | BidiClass::PopDirectionalIsolate => {
                        // Closing what the same run opened encloses nothing.
                        let closes = opened == 0 && self.open_embeddings > 0;
                        self.open_embeddings = self.open_embeddings.saturating_sub(1);
                        let was_idle = self.idle_embeddings & 1 == 1;
                        self.idle_embeddings >>= 1;
                        let splits_word = previous.is_lowercase() && next.is_lowercase();
                        closes
                            && !(was_idle && previous.is_alphabetic())
                            && !(splits_word && self.mixes_embeddings)
                    }
                    class @ (BidiClass::LeftToRightEmbedding
                    | BidiClass::LeftToRightOverride
                    | BidiClass::LeftToRightIsolate
                    | BidiClass::FirstStrongIsolate
                    | BidiClass::RightToLeftEmbedding
                    | BidiClass::RightToLeftOverride
                    | BidiClass::RightToLeftIsolate) => {
                        self.open_embeddings += 1;
                        let has_use = first(&mut opened, 2)
                            && self.open_embeddings <= MAX_NESTING
                            && !after.is_empty()
                            && self.has_use_for(class)
                            && !self.wraps_too_many_words(class, before, after);
                        let is_idle =
                            !has_use && (opened > 2 || class == BidiClass::LeftToRightOverride);
                        self.idle_embeddings = self.idle_embeddings << 1 | u32::from(is_idle);
                        has_use
                    }
                    // Fillers and separators that belong to one script, such as Hangul or Mongolian.
                    _ => {
                        first(&mut joiners, 1)
                            && (shares_script(c, previous) || shares_script(c, next))
                    }
                },
            };
            if !explained {
                report(offset, c);
            }
        }
    }

    /// Localisation libraries wrap values left to right in any text, always in the same way. The
    /// reverse, or a choice of ways, needs a reason.
    fn has_use_for(&mut self, embedding: BidiClass) -> bool {
        use BidiClass as B;
        let is_leftward = matches!(
            embedding,
            B::RightToLeftEmbedding | B::RightToLeftOverride | B::RightToLeftIsolate
        );
        // An embedding beside an isolate can be the work of two libraries.
        let first = match embedding {
            B::LeftToRightIsolate | B::RightToLeftIsolate | B::FirstStrongIsolate => {
                &mut self.first_isolate
            }
            _ => &mut self.first_embedding,
        };
        self.mixes_embeddings |= embedding != *first.get_or_insert(embedding);
        (!is_leftward && !self.mixes_embeddings) || self.has_right_to_left()
    }

    /// Libraries wrap the values in a sentence, but not one plain word after another. And an override is
    /// for numbers, whose order a reader would otherwise change.
    fn wraps_too_many_words(&mut self, class: BidiClass, before: &str, after: &str) -> bool {
        let previous = before.strip_suffix(' ').filter(|text| !text.ends_with([',', ':']));
        let Some(previous) = previous.filter(|_| after.starts_with(char::is_lowercase)) else {
            return false;
        };
        let closed = previous.strip_suffix(CLOSERS).unwrap_or_default();
        let word = closed.trim_end_matches(char::is_lowercase);
        let wraps =
            |word: &str| after.strip_prefix(word).is_some_and(|rest| rest.starts_with(CLOSERS));
        self.wraps_words |=
            word.ends_with(super::invisible::is_invisible) || NO_VALUES.into_iter().any(wraps);
        (self.wraps_words || class == BidiClass::LeftToRightOverride) && !self.has_right_to_left()
    }

    fn has_right_to_left(&self) -> bool {
        let is_right_to_left = |c: char| {
            !c.is_ascii()
                && matches!(
                    BidiClass::for_char(c),
                    BidiClass::RightToLeft | BidiClass::ArabicLetter | BidiClass::ArabicNumber
                )
                && GeneralCategory::for_char(c) != GeneralCategory::Format
        };
        *self.has_right_to_left.get_or_init(|| self.text.chars().any(is_right_to_left))
    }
}

pub(super) fn is_in(group: GeneralCategoryGroup, c: char) -> bool {
    group.contains(GeneralCategory::for_char(c))
}

fn shares_script(a: char, b: char) -> bool {
    let script = Script::for_char(a);
    script == Script::for_char(b)
        && !matches!(script, Script::Common | Script::Inherited | Script::Unknown)
}

/// Only these subdivision flags are recommended for interchange (UTS #51). Any other code shows as
/// a plain black flag, and could spell anything.
///
/// Returns how much of `run` spells one. A stream can cut a flag, so at the edge of the text a piece will do.
fn flag_tag_bytes(before: &str, run: &str, after: &str) -> usize {
    let tags = run.split_inclusive(CANCEL_TAG).next().unwrap_or_default();
    if !tags.starts_with(is_tag) || !(before.is_empty() || before.ends_with(BLACK_FLAG)) {
        return 0;
    }
    let is_piece_of = |code: &str| {
        let tag = |c: char| char::from_u32(0xE0000 + u32::from(c));
        let flag: String = code.chars().filter_map(tag).chain([CANCEL_TAG]).collect();
        flag.contains(tags)
            && (before.is_empty() || flag.starts_with(tags))
            && (after.is_empty() || flag.ends_with(tags))
    };
    if ["gbeng", "gbsct", "gbwls"].into_iter().any(is_piece_of) { tags.len() } else { 0 }
}

/// Formulas mark function application and implied products, though not inside or between words.
fn is_formula(previous: char, next: char) -> bool {
    let is_word_letter = |c: char| c.is_alphabetic() && !Math::for_char(c);
    !(previous.is_whitespace()
        || next.is_whitespace()
        || is_word_letter(previous) && is_word_letter(next))
}

fn joins(previous: char, joiner: char, next: char) -> bool {
    let shapes = |c: char| {
        !c.is_ascii()
            && (JoiningType::for_char(c) != JoiningType::NonJoining
                || IndicSyllabicCategory::for_char(c) != IndicSyllabicCategory::Other
                || Script::for_char(c) == Script::Arabic)
    };
    let emoji_sequence = (ExtendedPictographic::for_char(previous)
        || EmojiModifier::for_char(previous))
        && ExtendedPictographic::for_char(next);
    // At the edge of a word a joiner asks for a joined form, and either kind can follow a virama.
    let at_edge = joiner == JOINER
        || IndicSyllabicCategory::for_char(previous) == IndicSyllabicCategory::Virama;
    (joiner == JOINER && emoji_sequence)
        || (shapes(previous) && shapes(next))
        || (!next.is_whitespace() && !previous.is_whitespace() || at_edge)
            && (shapes(previous) || shapes(next))
}

pub(super) fn has_no_spaces(c: char) -> bool {
    match LineBreak::for_char(c) {
        LineBreak::ComplexContext | LineBreak::ConditionalJapaneseStarter => true,
        LineBreak::Ideographic => !ExtendedPictographic::for_char(c),
        _ => Script::for_char(c) == Script::Tibetan,
    }
}

/// Scripts without spaces mark word breaks; other text breaks long names and URLs at punctuation.
fn marks_break(previous: char, after: &str) -> bool {
    let mut following = after.chars();
    let (next, goes_on) = (following.next().unwrap_or(' '), following.next());
    has_no_spaces(previous)
        || has_no_spaces(next)
        || (previous.is_ascii_punctuation() && next.is_alphanumeric())
        || (previous.is_alphanumeric()
            && "/._-".contains(next)
            && goes_on.is_some_and(|c| !c.is_whitespace()))
}

/// A direction mark settles neutral characters, and between two words of one direction there are none
/// in doubt.
fn is_within_one_direction(before: &str, after: &str) -> bool {
    let is_leftward = |c: Option<char>| match BidiClass::for_char(c?) {
        BidiClass::LeftToRight => Some(false),
        BidiClass::RightToLeft | BidiClass::ArabicLetter => Some(true),
        _ => None,
    };
    let previous = is_leftward(before.strip_suffix(' ').unwrap_or(before).chars().next_back());
    let next = is_leftward(after.strip_prefix(' ').unwrap_or(after).chars().next());
    previous.is_some() && previous == next
}

/// Number and date formats of right-to-left locales carry marks, even with no such letter nearby.
fn is_numeric(previous: char, next: char) -> bool {
    let in_number = |c: char| {
        matches!(
            BidiClass::for_char(c),
            BidiClass::EuropeanNumber
                | BidiClass::EuropeanSeparator
                | BidiClass::EuropeanTerminator
        )
    };
    in_number(previous) || in_number(next)
}

fn selects_variant(base: char, selector: char, next: char) -> bool {
    match selector {
        _ if base.is_ascii() => Emoji::for_char(base) && next == KEYCAP,
        '\u{FE0E}' | '\u{FE0F}' => {
            Emoji::for_char(base) || is_in(GeneralCategoryGroup::Symbol, base)
        }
        // Standardised variants use the first few selectors, and registered ideographic ones the first 32.
        '\u{FE00}'..='\u{FE02}' => {
            Ideographic::for_char(base)
                || Math::for_char(base)
                || matches!(
                    Script::for_char(base),
                    Script::Myanmar
                        | Script::PhagsPa
                        | Script::Manichaean
                        | Script::EgyptianHieroglyphs
                )
        }
        '\u{E0100}'..='\u{E011F}' => Ideographic::for_char(base),
        _ => shares_script(selector, base),
    }
}
