//! Whether a soft hyphen stands where a hyphenator would put it.

use super::context::{SOFT_HYPHEN, is_in};
use super::words::{is_common_word, is_vowel};
use icu_properties::props::GeneralCategoryGroup;

/// How far to look, in bytes.
const NEAR: usize = 64;

/// The soft hyphens of one string. Real patterns make odd breaks too, but only now and then.
#[derive(Default)]
pub(super) struct Hyphenation {
    /// How many more odd breaks the sound ones so far excuse, in halves.
    credit: u8,
    /// Whether one break has shown that no hyphenator made them.
    is_discredited: bool,
}

impl Hyphenation {
    pub fn explains(&mut self, before: &str, after: &str) -> bool {
        let is_sound = is_sound(before, after);
        let is_excused = self.credit >= 2;
        self.is_discredited |= leaves_consonant(before, after);
        self.credit =
            if is_sound { (self.credit + 1).min(16) } else { self.credit.saturating_sub(2) };
        (is_sound || is_excused) && !self.is_discredited
    }
}

/// A hyphenator leaves a syllable on each side, and breaks no short word while a far longer one beside
/// it stays whole.
fn is_sound(before: &str, after: &str) -> bool {
    let start = before.ceil_char_boundary(before.len().saturating_sub(NEAR));
    let before = before.get(start..).unwrap_or_default();
    let after = after.get(..after.floor_char_boundary(NEAR)).unwrap_or_default();
    let ends_word = |c: char| !is_letter(c) && c != SOFT_HYPHEN;
    let left = before.rsplit(ends_word).next().unwrap_or_default();
    let right = after.split(ends_word).next().unwrap_or_default();
    let length = left.chars().count() + right.chars().count();
    // The outermost pieces may be parts of words.
    let mut neighbours = before.split(' ').skip(1).chain(after.rsplit(' ').skip(1));
    is_syllable(left.chars().rev())
        && is_syllable(right.chars())
        && !neighbours.any(|word| word.chars().count() >= length + 2 && is_breakable(word))
}

/// No pattern breaks a consonant off `the` or `of`. Some documents use a soft hyphen in `x-axis`, so
/// other words prove nothing.
pub(super) fn leaves_consonant(before: &str, after: &str) -> bool {
    let letters = |outward: &mut dyn Iterator<Item = u8>| {
        outward.take(8).take_while(u8::is_ascii_lowercase).count()
    };
    let (earlier, left) = before.split_at(before.len() - letters(&mut before.bytes().rev()));
    let (right, later) = after.split_at(letters(&mut after.bytes()));
    let is_lone = |piece: &str| piece.len() == 1 && !piece.contains(is_vowel);
    earlier.ends_with(' ')
        && later.starts_with([' ', ',', '.'])
        && (is_lone(left) || is_lone(right))
        && is_common_word(&[left, right].concat())
}

fn is_letter(c: char) -> bool {
    c.is_alphabetic() || is_in(GeneralCategoryGroup::Mark, c)
}

/// `outward` runs from the hyphen to the end of the word. Only inside a word is one letter a syllable.
fn is_syllable(outward: impl Iterator<Item = char> + Clone) -> bool {
    const CONSONANTS: &str = "бвгджзклмнпрстфхцчшщβγδζθκλμνξπρστφχψ";
    let may_be_vowel = |c: char| is_vowel(c) || !c.is_ascii() && !CONSONANTS.contains(c);
    outward.clone().filter(|&c| is_letter(c)).nth(1).is_some()
        && outward.take_while(|&c| c != SOFT_HYPHEN).any(may_be_vowel)
}

/// A plain word that has three syllables or so, and no soft hyphen.
fn is_breakable(word: &str) -> bool {
    let syllables = word.split(|c| !is_vowel(c)).filter(|vowels| !vowels.is_empty()).count();
    word.chars().all(char::is_lowercase)
        && if word.is_ascii() {
            syllables >= 3 && word.len() >= 7
        } else {
            word.chars().count() >= 9
        }
}
