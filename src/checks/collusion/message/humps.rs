//! Whether the capitals in a word join words into a name, or cut one word into scraps.

use super::evidence::Weight;
use super::words::{is_ending, is_pronounceable, may_be_vowel};

/// A quick test for most of the names in prose, which alone are no clue: camelCase, or plural IDs.
pub(super) fn is_common_name(word: &str) -> bool {
    let bytes = word.as_bytes();
    let is_long_hump = |[a, b, capital, c, d]: &[u8; 5]| {
        capital.is_ascii_uppercase()
            && [a, b, c, d].into_iter().all(u8::is_ascii_lowercase)
            && (b"AEIOUS".contains(capital) || b"aeiouhlr".contains(c))
    };
    let capitals = bytes.iter().skip(1).filter(|byte| !byte.is_ascii_lowercase()).count();
    capitals == bytes.array_windows().filter(|window| is_long_hump(window)).count()
        && bytes.get(2).is_some_and(u8::is_ascii_lowercase)
        && !word.rfind(char::is_uppercase).and_then(|last| word.get(last..)).is_some_and(is_ending)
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
    match hump.chars().count() - small {
        0 | 1 if hump.contains(may_be_vowel) => {
            hump.chars().nth(1).is_some() && is_pronounceable(hump)
        }
        // An abbreviation.
        0 | 1 => small >= 3,
        capitals => small >= 3 || (small == 0 && capitals >= 3),
    }
}

pub(super) fn weigh(word: &str) -> Option<Weight> {
    let (first, last) = (humps(word).next()?, humps(word).last()?);
    let (count, length) = (humps(word).count(), word.chars().count());
    let odd = humps(word).filter(|hump| !is_word_like(hump)).count()
        + usize::from(count > 1 && is_word_like(last) && is_ending(last));
    let is_whole_word =
        |hump: &&str| hump.len() >= 4 && hump.is_ascii() && is_word_like(hump) && !is_ending(hump);
    let is_capitalised = word.starts_with(char::is_uppercase);
    let ends_in_acronym = last.chars().nth(1).is_some() && !last.contains(char::is_lowercase);
    // A name can start with an acronym, but seldom has capitals in a row before a letter or two.
    let has_late_capitals = humps(word).skip(1).any(|hump| {
        hump.chars().nth(1).is_some_and(char::is_uppercase)
            && hump.ends_with(|c: char| c.is_lowercase() && c != 's')
            && !is_word_like(hump)
    });
    Some(match (count, odd) {
        (1, _) if !word.chars().skip(1).any(char::is_uppercase) => return None,
        (1, _) => Weight::Supporting(0.75),
        // jQuery, and the mutated initials of Irish.
        (_, ..=1) if !is_pronounceable(word) => Weight::Supporting(0.1),
        // A name has whole words in it.
        (_, ..=2) if humps(word).filter(is_whole_word).count() >= 2 => Weight::Supporting(0.25),
        // No name is made of so many scraps.
        (3.., ..=1) if (6..=count * 5 / 2).contains(&length) => Weight::Firm(1.5),
        (_, 0) if word.is_ascii() => Weight::Supporting(0.75),
        (_, 0) if is_capitalised => Weight::Firm(0.6),
        (_, 0) => Weight::Firm(1.25),
        // macOS, userID.
        (2, 1) if word.is_ascii() && first.len() >= 3 && ends_in_acronym && is_word_like(first) => {
            if is_ending(last) {
                Weight::Firm(1.25)
            } else {
                Weight::Supporting(0.75)
            }
        }
        // One of a series, or a whole word and an abbreviation: keyA, SigmaX, OwnedFd.
        (_, 1) if matches!(last, "A" | "B" | "C" | "X" | "Z") => Weight::Supporting(1.0),
        (_, 1)
            if is_capitalised
                && is_whole_word(&first)
                && last.len() == 2
                && !last.contains(may_be_vowel) =>
        {
            Weight::Supporting(1.0)
        }
        // Abbreviations and formulas: PhD, NaCl.
        (2, _) | (_, 1)
            if is_capitalised
                && !has_late_capitals
                && (length < 5 || ends_in_acronym || count > 2 && length < 7) =>
        {
            Weight::Supporting(1.0)
        }
        // iPhone, eBay.
        _ if count < 4 && matches!(first, "i" | "e") => Weight::Firm(0.45),
        (2, _) if !is_pronounceable(word) => Weight::Firm(0.45),
        (2, _) | (_, 1) if is_capitalised || length < 4 => Weight::Firm(1.0),
        (2, _) | (_, 1) => Weight::Firm(1.4),
        (4.., _)
            if length >= 8
                && word.matches(may_be_vowel).count() * 3 >= length
                && word.is_ascii()
                && is_pronounceable(word) =>
        {
            Weight::Firm(3.0)
        }
        // One word alone may be an id.
        _ => Weight::Firm((odd as f32).min(2.75)),
    })
}
