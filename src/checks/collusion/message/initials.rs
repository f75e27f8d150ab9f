//! Capitals that open words in mid-sentence, where no name or title would have them.

use super::evidence::{Channel, Passage, Weight};
use super::words::{is_common_word, is_derived, is_inflected, is_ordinary_word};
use super::{Recent, around};

/// Longer runs of letters are ids or encoded data.
const MAX_WORD_BYTES: usize = 24;

#[derive(Debug, Default)]
pub(super) struct Tally {
    words: Recent,
}

impl Tally {
    /// Weighs the word whose capital is at `offset`.
    pub fn weigh_word(&mut self, passage: &mut Passage<'_>, offset: usize) {
        let (before, rest) = around(passage.text, &(offset..offset));
        let Some(before) = before.strip_suffix(' ') else { return };
        let length = 1 + count_small(rest.bytes().skip(1));
        let (word, after) = rest.split_at_checked(length).unwrap_or_default();
        if length < 2 || !after.starts_with([' ', ',', '.', '?', '\'']) {
            return;
        }
        let small = count_small(before.bytes().rev());
        let follows_small = before.as_bytes().iter().nth_back(small) == Some(&b' ');
        let next = after.strip_prefix(' ').map_or(0, |next| count_small(next.bytes()));
        let is_in_sentence = follows_small && small > 4 || next > 4 || follows_small && next > 0;
        let is_common = is_common_word(word);
        let is_ordinary = is_ordinary_word(word) || is_inflected(word);
        // German has many of the same nouns, with capitals.
        let follows_english = || before.get(before.len() - small..).is_some_and(is_common_word);
        let is_ordinary = is_ordinary || is_derived(word) && follows_small && follows_english();
        let weight = match () {
            // Most are names.
            _ if !is_ordinary && !passage.has_firm_clue(Channel::Initials, offset) => return,
            _ if !self.words.insert(word) => Weight::Supporting(0.25),
            _ if !is_in_sentence_case(before, after) => Weight::Supporting(0.25),
            // Contracts and courteous letters.
            _ if word.starts_with("You") => Weight::Supporting(0.75),
            _ if is_common && is_in_sentence && next > 0 => Weight::Firm(1.25),
            // It may open a title.
            _ if word == "The" => Weight::Firm(0.4),
            _ if is_common && (is_in_sentence || follows_small) => Weight::Firm(0.75),
            _ if is_ordinary && follows_small && next > 0 => Weight::Firm(1.0),
            _ if is_common && next > 0 || is_ordinary && is_in_sentence => Weight::Firm(0.4),
            _ if follows_small && next > 0 => Weight::Supporting(0.75),
            _ => Weight::Supporting(0.5),
        };
        passage.report(Channel::Initials, offset..offset + length, weight, 2.0);
    }
}

fn count_small(outward: impl Iterator<Item = u8>) -> usize {
    outward.take(MAX_WORD_BYTES).take_while(u8::is_ascii_lowercase).count()
}

/// A title leaves no long word small.
fn is_in_sentence_case(before: &str, after: &str) -> bool {
    const NEAR: usize = 40;
    let is_long = |word: &[u8]| count_small(word.iter().copied()) > 4;
    let (before, after) = (before.as_bytes(), after.as_bytes());
    let before = before.get(before.len().saturating_sub(NEAR)..).unwrap_or_default();
    let after = after.get(..NEAR).unwrap_or(after);
    let is_line_end = |&byte: &u8| byte == b'\n';
    let sides = before.rsplit(is_line_end).take(1).chain(after.split(is_line_end).take(1));
    // The first piece of either side may be the end of a word.
    sides.flat_map(|side| side.split(|&byte| byte == b' ').skip(1)).any(is_long)
}
