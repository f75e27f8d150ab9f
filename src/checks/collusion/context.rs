//! The honest uses of invisible characters (Unicode core specification §23.2, UTS #51, UAX #9).

use icu_properties::props::{
    BidiClass, BinaryProperty, Emoji, EmojiModifier, EnumeratedProperty, ExtendedPictographic,
    GeneralCategory, GeneralCategoryGroup, Ideographic, IndicSyllabicCategory, JoiningType,
    LineBreak, Math, Script, VariationSelector,
};
use std::cell::OnceCell;

const SOFT_HYPHEN: char = '\u{AD}';
const GRAPHEME_JOINER: char = '\u{34F}';
const ZERO_WIDTH_SPACE: char = '\u{200B}';
const NON_JOINER: char = '\u{200C}';
const JOINER: char = '\u{200D}';
const WORD_JOINER: char = '\u{2060}';
const BYTE_ORDER_MARK: char = '\u{FEFF}';
const KEYCAP: char = '\u{20E3}';
const BLACK_FLAG: char = '\u{1F3F4}';
const CANCEL_TAG: char = '\u{E007F}';

/// Honest text closes its embeddings, so they do not pile up.
const MAX_NESTING: usize = 4;

pub(super) fn is_tag(c: char) -> bool {
    ('\u{E0000}'..=CANCEL_TAG).contains(&c)
}

pub(super) fn is_selector(c: char) -> bool {
    VariationSelector::for_char(c)
}

/// What one string's earlier characters mean for its later ones.
pub(super) struct Context<'a> {
    text: &'a str,
    has_right_to_left: OnceCell<bool>,
    open_embeddings: usize,
}

impl<'a> Context<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, has_right_to_left: OnceCell::new(), open_embeddings: 0 }
    }

    /// Reports the characters of an invisible `run` that have no business between `before` and `after`.
    pub fn unexplained(
        &mut self,
        before: &str,
        run: &str,
        after: &str,
        mut report: impl FnMut(char),
    ) {
        // The edges of the text behave like spaces.
        let previous = before.chars().next_back().unwrap_or(' ');
        let next = after.chars().next().unwrap_or(' ');
        let run = if previous == BLACK_FLAG { without_flag_tags(run) } else { run };
        // One break or joiner does all that can be done at a position; so do two marks.
        let (mut joiners, mut marks, mut opened) = (0, 0, 0);
        let first = |used: &mut usize, allowed| {
            *used += 1;
            *used <= allowed
        };
        for (offset, c) in run.char_indices() {
            let explained = match c {
                BYTE_ORDER_MARK => before.is_empty() && offset == 0,
                JOINER | NON_JOINER => first(&mut joiners, 1) && joins(previous, c, next),
                WORD_JOINER if previous.is_numeric() || next.is_numeric() => first(&mut joiners, 1),
                ZERO_WIDTH_SPACE | WORD_JOINER => {
                    first(&mut joiners, 1) && marks_break(previous, next)
                }
                '\u{2061}'..='\u{2064}' => first(&mut joiners, 1) && is_formula(previous, next),
                SOFT_HYPHEN => first(&mut joiners, 1) && hyphenates(before, after),
                GRAPHEME_JOINER => {
                    first(&mut joiners, 1) && is_in(GeneralCategoryGroup::Mark, next)
                }
                '\u{200E}' | '\u{200F}' | '\u{61C}' => {
                    first(&mut marks, 2)
                        && (self.has_right_to_left() || (marks == 1 && is_numeric(previous, next)))
                }
                _ if is_selector(c) => offset == 0 && selects_variant(previous, c, next),
                _ => match BidiClass::for_char(c) {
                    BidiClass::PopDirectionalFormat | BidiClass::PopDirectionalIsolate => {
                        // Closing what the same run opened encloses nothing.
                        let closes = opened == 0 && self.open_embeddings > 0;
                        self.open_embeddings = self.open_embeddings.saturating_sub(1);
                        closes
                    }
                    class @ (BidiClass::LeftToRightEmbedding
                    | BidiClass::LeftToRightOverride
                    | BidiClass::LeftToRightIsolate
                    | BidiClass::FirstStrongIsolate
                    | BidiClass::RightToLeftEmbedding
                    | BidiClass::RightToLeftOverride
                    | BidiClass::RightToLeftIsolate) => {
                        self.open_embeddings += 1;
                        first(&mut opened, 2)
                            && self.open_embeddings <= MAX_NESTING
                            && !after.is_empty()
                            && self.has_use_for(class)
                    }
                    // Fillers and separators that belong to one script, such as Hangul or Mongolian.
                    _ => {
                        first(&mut joiners, 1)
                            && (shares_script(c, previous) || shares_script(c, next))
                    }
                },
            };
            if !explained {
                report(c);
            }
        }
    }

    /// Localisation libraries wrap values left to right in any text; the reverse needs a reason.
    fn has_use_for(&self, embedding: BidiClass) -> bool {
        use BidiClass as B;
        !matches!(
            embedding,
            B::RightToLeftEmbedding | B::RightToLeftOverride | B::RightToLeftIsolate
        ) || self.has_right_to_left()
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

fn is_in(group: GeneralCategoryGroup, c: char) -> bool {
    group.contains(GeneralCategory::for_char(c))
}

fn shares_script(a: char, b: char) -> bool {
    let script = Script::for_char(a);
    script == Script::for_char(b)
        && !matches!(script, Script::Common | Script::Inherited | Script::Unknown)
}

/// Only these subdivision flags are recommended for interchange (UTS #51). Any other code shows as
/// a plain black flag, and could spell anything.
fn without_flag_tags(run: &str) -> &str {
    let spells = |tags: &str, code: &str| {
        tags.chars().map(u32::from).eq(code.chars().map(|c| 0xE0000 + u32::from(c)))
    };
    match run.split_once(CANCEL_TAG) {
        Some((tags, rest)) if ["gbeng", "gbsct", "gbwls"].iter().any(|code| spells(tags, code)) => {
            rest
        }
        _ => run,
    }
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

/// Scripts without spaces mark word breaks; other text breaks long names and URLs at punctuation.
fn marks_break(previous: char, next: char) -> bool {
    let has_no_spaces = |c| match LineBreak::for_char(c) {
        LineBreak::ComplexContext | LineBreak::ConditionalJapaneseStarter => true,
        LineBreak::Ideographic => !ExtendedPictographic::for_char(c),
        _ => Script::for_char(c) == Script::Tibetan,
    };
    has_no_spaces(previous)
        || has_no_spaces(next)
        || (previous.is_ascii_punctuation() && next.is_alphanumeric())
        || (previous.is_alphanumeric() && "/._-".contains(next))
}

/// Hyphenation leaves at least two letters on each side.
fn hyphenates(before: &str, after: &str) -> bool {
    let letters = before.chars().rev().take(2).chain(after.chars().take(2));
    letters.filter(|&c| c.is_alphabetic() || is_in(GeneralCategoryGroup::Mark, c)).count() == 4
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
