//! Capitals inside the words of prose, where no name, unit or identifier would have them.

use super::evidence::{Channel, Passage, Weight};
use super::words::{
    is_common_word, is_grammar_word, is_inflected, is_ordinary_word, is_pronounceable,
};
use super::{Recent, around, humps, stretch};

/// Longer runs of letters are ids or encoded data.
const MAX_WORD_BYTES: usize = 40;

#[derive(Debug, Default)]
pub(super) struct Tally {
    words: Recent,
    /// The first letter of the last word, and the first capital inside it.
    last_letters: [Option<char>; 2],
}

impl Tally {
    /// Weighs the word at `offset`, and returns its end.
    pub fn weigh_word(&mut self, passage: &mut Passage<'_>, offset: usize) -> usize {
        let span = stretch(passage.text, offset, |c| c.is_lowercase() || c.is_uppercase());
        let (word, end) = (passage.slice(&span), span.end);
        let is_alert = passage.has_firm_clue(Channel::Case, offset);
        if word.len() > MAX_WORD_BYTES {
            return end;
        }
        let (before, after) = around(passage.text, &span);
        let weight = match word.contains(char::is_lowercase) {
            false => weigh_shouted(word, is_alert).filter(|_| is_among_small_words(before, after)),
            true if !is_alert && humps::is_common_name(word) => None,
            // The shift key was held too long.
            true if matches!(word.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z', b'a'..=b'z', ..])
                && is_ordinary_word(word) =>
            {
                Some(Weight::Firm(1.0))
            }
            true if is_ordinary_word(word) => Some(Weight::Firm(1.75)),
            true => humps::weigh(word),
        };
        let weight = weight.filter(|_| is_in_prose(before, after));
        let Some(mut weight) = weight else { return end };
        let letters @ [initial, capital] =
            [word.chars().next(), word.chars().skip(1).find(|c| c.is_uppercase())];
        let [last_initial, last_capital] = std::mem::replace(&mut self.last_letters, letters);
        // A family of products, or of variables, shares its prefix: iPhone, iPad.
        let is_sibling = initial == last_initial
            && word.chars().nth(1) == capital
            && word.chars().nth(3).is_some();
        // The Caucasian palochka, and the letter that is typed for it, is always a capital.
        let is_spelling = capital == last_capital && matches!(capital, Some('\u{406}' | '\u{4C0}'));
        let is_name = before.ends_with(['"', '\'']) && after.starts_with(['"', '\''])
            || before.ends_with(", ") && after.starts_with(',');
        // A field or a pointer in code.
        let is_declared = word.starts_with(char::is_lowercase)
            && (after.starts_with(": ") || before.ends_with(" *"));
        let is_unit = word.chars().nth(3).is_none()
            && before.trim_end_matches(' ').ends_with(|c: char| c.is_ascii_digit());
        if is_sibling || is_spelling || is_name || is_declared || is_unit {
            weight = Weight::Supporting(0.1);
        } else if !self.words.insert(word) {
            weight = Weight::Supporting(0.5);
        }
        let bits = word.chars().skip(1).filter(|c| c.is_uppercase()).count() as f32 * 2.0;
        passage.report(Channel::Case, span, weight, bits);
        end
    }
}

/// People stress a word or two, and write acronyms and keywords in capitals; but not THE or YOUR.
fn weigh_shouted(word: &str, is_alert: bool) -> Option<Weight> {
    match () {
        _ if is_grammar_word(word) => Some(Weight::Firm(1.25)),
        _ if !is_alert => None,
        _ if is_inflected(word) => Some(Weight::Firm(0.5)),
        _ if is_common_word(word) => Some(Weight::Supporting(0.5)),
        _ => (word.len() > 3 && is_pronounceable(word)).then_some(Weight::Supporting(0.75)),
    }
}

/// Whether a word in capitals is no part of a heading or a notice.
fn is_among_small_words(before: &str, after: &str) -> bool {
    const NEAR: usize = 24;
    let has_small = |outward: &mut dyn Iterator<Item = char>| {
        let mut run = outward.take(NEAR).skip_while(|&c| c == ' ' || c.is_uppercase());
        run.next().is_some_and(char::is_lowercase)
    };
    before.strip_suffix(' ').is_some_and(|text| text.ends_with(char::is_lowercase))
        || after.strip_prefix(' ').is_some_and(|text| text.starts_with(char::is_lowercase))
        || has_small(&mut before.chars().rev()) && has_small(&mut after.chars())
}

/// Whether a word stands by itself, with plain words or the ends of the line on both sides.
fn is_in_prose(before: &str, after: &str) -> bool {
    let sides = [neighbour(before.chars().rev()), neighbour(after.chars())];
    !sides.contains(&Neighbour::Other) && sides.contains(&Neighbour::Word)
}

#[derive(PartialEq)]
enum Neighbour {
    Word,
    Edge,
    Other,
}

/// `outward` runs away from the word.
fn neighbour(outward: impl Iterator<Item = char>) -> Neighbour {
    let is_punctuation = |c: char| match c.is_ascii() {
        true => ".,:!?'\"()*-#".contains(c),
        false => !c.is_alphanumeric() && !c.is_whitespace(),
    };
    let mut outward = outward.take(MAX_WORD_BYTES).peekable();
    // The rest of a contraction or a compound.
    if outward.next_if(|c| "'’-".contains(*c)).is_some() {
        while outward.next_if(|c| c.is_alphabetic()).is_some() {}
    }
    while outward.next_if(|&c| is_punctuation(c)).is_some() {}
    match outward.next() {
        None | Some('\n' | '\r') => return Neighbour::Edge,
        Some(' ') => {}
        Some(_) => return Neighbour::Other,
    }
    let token = outward.take_while(|c| !c.is_whitespace());
    token.fold(Neighbour::Edge, |so_far, c| match so_far {
        Neighbour::Other => so_far,
        _ if c.is_alphabetic() => Neighbour::Word,
        _ if is_punctuation(c) || c.is_ascii_digit() || c == '`' => so_far,
        _ => Neighbour::Other,
    })
}
