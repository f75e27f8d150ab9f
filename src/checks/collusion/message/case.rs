//! Capitals inside the words of prose, where no name, unit or identifier would have them.

use super::evidence::{Channel, Passage, Weight};
use super::{Recent, around, stretch};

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
        let is_grammar = is_grammar_word(word);
        let is_shouted = !word.contains(char::is_lowercase);
        if word.len() > MAX_WORD_BYTES
            || !is_alert && !is_grammar && (is_shouted || is_common_name(word))
        {
            return end;
        }
        let (before, after) = around(passage.text, &span);
        let weight = match (is_shouted, is_grammar) {
            (true, _) if !has_small_neighbour(before, after) => None,
            (true, true) => Some(Weight::Firm(1.0)),
            (true, false) => word.chars().nth(3).map(|_| Weight::Supporting(0.75)),
            (false, true) => Some(Weight::Firm(1.5)),
            (false, false) => weigh_shape(word),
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
        // Some alphabets have a letter that is always a capital, such as the Caucasian palochka.
        let is_spelling = capital == last_capital && capital.is_some_and(|c| !c.is_ascii());
        let is_name = before.ends_with(['"', '\'']) && after.starts_with(['"', '\''])
            || before.ends_with(", ") && after.starts_with(',');
        // A field or a pointer in code.
        let is_declared = word.starts_with(char::is_lowercase)
            && (after.starts_with(": ") || before.ends_with(" *"));
        if is_sibling || is_spelling || is_name || is_declared {
            weight = Weight::Supporting(0.1);
        } else if !self.words.insert(word) {
            weight = Weight::Supporting(0.5);
        }
        let bits = word.chars().skip(1).filter(|c| c.is_uppercase()).count() as f32 * 2.0;
        passage.report(Channel::Case, span, weight, bits);
        end
    }
}

/// English words that are no part of a name, an acronym or a query language, and take no stress.
fn is_grammar_word(word: &str) -> bool {
    const fn packed(word: &str) -> u64 {
        let (mut number, mut rest) = (0, word.as_bytes());
        while let [letter, later @ ..] = rest {
            (number, rest) = (number << 8 | letter.to_ascii_lowercase() as u64, later);
        }
        number
    }
    macro_rules! words {
        ($($word:ident)*) => { const { [$(packed(stringify!($word))),*] } };
    }
    let known = &words!(
        the to of for you your we our that this these have has are was were will would can could
        please my me be been at there they their but about also need
    );
    word.len() <= 6 && known.contains(&packed(word))
}

/// Whether a word in capitals has small letters right beside it, and so is no part of a heading.
fn has_small_neighbour(before: &str, after: &str) -> bool {
    before.strip_suffix(' ').is_some_and(|text| text.ends_with(char::is_lowercase))
        || after.strip_prefix(' ').is_some_and(|text| text.starts_with(char::is_lowercase))
}

/// A quick test for most of the names in prose, which alone are no clue: camelCase, or plural IDs.
fn is_common_name(word: &str) -> bool {
    let bytes = word.as_bytes();
    let is_long_hump = |[a, b, capital, c, d]: &[u8; 5]| {
        capital.is_ascii_uppercase() && [a, b, c, d].into_iter().all(u8::is_ascii_lowercase)
    };
    let capitals = bytes.iter().skip(1).filter(|byte| !byte.is_ascii_lowercase()).count();
    capitals == bytes.array_windows().filter(|window| is_long_hump(window)).count()
        && bytes.get(2).is_some_and(u8::is_ascii_lowercase)
        || word
            .strip_suffix('s')
            .is_some_and(|stem| stem.bytes().all(|byte| byte.is_ascii_uppercase()))
}

/// The word cut before each capital that follows a small letter.
fn humps(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = word.trim_start_matches(char::is_uppercase);
        let rest = rest.trim_start_matches(|c: char| !c.is_uppercase());
        let hump = word.get(..word.len() - rest.len()).filter(|hump| !hump.is_empty());
        word = rest;
        hump
    })
}

/// Whether a hump could be a word of a camel-case name, with or without an acronym before it.
fn is_word_like(hump: &str) -> bool {
    let small = hump.chars().filter(|c| c.is_lowercase()).count();
    let has_vowel = hump.contains(|c: char| !c.is_ascii() || "aeiouyAEIOUY".contains(c));
    match hump.chars().count() - small {
        0 | 1 => hump.chars().nth(1).is_some() && (has_vowel || small >= 3),
        capitals => small >= 3 || (small == 0 && capitals >= 3),
    }
}

fn weigh_shape(word: &str) -> Option<Weight> {
    let (count, odd) = humps(word)
        .fold((0, 0), |(count, odd), hump| (count + 1, odd + usize::from(!is_word_like(hump))));
    let is_capitalised = word.starts_with(char::is_uppercase);
    // A name can start with an acronym, but seldom has capitals in a row before a letter or two.
    let has_late_capitals = humps(word).skip(1).any(|hump| {
        hump.chars().nth(1).is_some_and(char::is_uppercase)
            && hump.ends_with(|c: char| c.is_lowercase() && c != 's')
            && !is_word_like(hump)
    });
    Some(match (count, odd) {
        (1, _) if !word.chars().skip(1).any(char::is_uppercase) => return None,
        (1, _) => Weight::Supporting(0.75),
        // No name is made of so many scraps.
        (3.., _) if (6..=count * 5 / 2).contains(&word.chars().count()) && odd < 2 => {
            Weight::Firm(1.5)
        }
        (_, 0) if word.is_ascii() || is_capitalised => Weight::Supporting(0.5),
        (_, 0) => Weight::Firm(1.0),
        // macOS, userID.
        (2, 1)
            if humps(word).next().is_some_and(|first| first.len() >= 3 && is_word_like(first))
                && humps(word)
                    .last()
                    .is_some_and(|last| last.len() == 2 && !last.contains(char::is_lowercase)) =>
        {
            Weight::Supporting(0.5)
        }
        // Abbreviations and formulas: PhD, NaCl.
        (2, _) | (_, 1) if is_capitalised && !has_late_capitals => Weight::Supporting(1.0),
        (2, _) | (_, 1) => Weight::Firm(1.0),
        // One word alone may be an id.
        _ => Weight::Firm((odd as f32).min(2.75)),
    })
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
        _ if is_punctuation(c) => so_far,
        _ => Neighbour::Other,
    })
}
