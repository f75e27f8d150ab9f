//! Letters swapped for look-alikes (UTS #39 §4) inside words of another script.

use super::evidence::{Channel, Passage, Weight};
use super::{Recent, around, stretch};
use icu_properties::CodePointMapData;
use icu_properties::props::{EnumeratedProperty, GeneralCategory, Script};
use std::ops::Range;
use std::sync::LazyLock;
use unicode_security::{GeneralSecurityProfile, skeleton};

/// The scripts that share the shapes of many letters with Latin, with the ASCII letters that they
/// have a twin for.
static TWINNED: LazyLock<[(Script, Vec<char>); 3]> = LazyLock::new(|| {
    [Script::Cyrillic, Script::Greek, Script::Armenian].map(|script| {
        let letters = CodePointMapData::<Script>::new().iter_ranges_for_value(script).flatten();
        // The everyday letters of all three take two bytes.
        let everyday = letters.take_while(|&code| code < 0x800).filter_map(char::from_u32);
        let shapes: Vec<char> = everyday.filter_map(ascii_shape).collect();
        let has_twin = |c: &char| ascii_shape(*c).is_some_and(|shape| shapes.contains(&shape));
        (script, ('A'..='z').filter(has_twin).collect())
    })
});

/// The ASCII letter that `c` can be taken for.
fn ascii_shape(c: char) -> Option<char> {
    // Width is no confusion to UTS #39, which expects NFKC to have removed it.
    let narrow = icu_normalizer::DecomposingNormalizer::new_nfkd().normalize_iter([c].into_iter());
    let plain = only(narrow).filter(char::is_ascii).unwrap_or(c);
    only(skeleton(plain.encode_utf8(&mut [0; 4]))).filter(char::is_ascii_alphabetic)
}

fn only(mut characters: impl Iterator<Item = char>) -> Option<char> {
    characters.next().filter(|_| characters.next().is_none())
}

/// Caseless scripts join Latin words without a space, and superscripts and ordinals are no disguise.
fn is_cased(c: char) -> bool {
    use GeneralCategory::{LetterNumber, LowercaseLetter, UppercaseLetter};
    c.is_ascii_alphabetic()
        || !c.is_ascii()
            && matches!(
                GeneralCategory::for_char(c),
                LowercaseLetter | UppercaseLetter | LetterNumber
            )
}

/// A letter that Latin orthographies use.
fn is_latin(c: char) -> bool {
    c.is_ascii()
        || Script::for_char(c) == Script::Latin && (c < '\u{180}' || c.identifier_allowed())
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    words: Recent,
    first_impostor: Option<char>,
    has_several_impostors: bool,
}

impl Tally {
    /// Weighs the word at `offset`, and returns its end.
    pub fn weigh_word(&mut self, passage: &mut Passage<'_>, offset: usize) -> usize {
        let (_, rest) = around(passage.text, &(offset..offset));
        if !rest.starts_with(|c| is_cased(c) && !is_latin(c)) {
            return offset;
        }
        let span = without_escape(passage.text, stretch(passage.text, offset, is_cased));
        let word = passage.slice(&span);
        let Some(host) = host_script(word) else { return span.end };
        let is_impostor = |&(_, c): &(usize, char)| match host {
            Script::Latin => !is_latin(c),
            _ => c.is_ascii(),
        };
        let is_new = self.words.insert(word);
        for (index, (at, impostor)) in word.char_indices().filter(is_impostor).enumerate() {
            let first = *self.first_impostor.get_or_insert(impostor);
            self.has_several_impostors |= impostor != first;
            let carrier = span.start + at..span.start + at + impostor.len_utf8();
            let is_inside = at > 0 && carrier.end < span.end;
            let script = Script::for_char(impostor);
            // Greek and styled letters are symbols in formulas and units, and rare Latin ones phonetic.
            let may_be_symbol = host == Script::Latin
                && match script {
                    // No formula uses those that cannot be told from Latin.
                    Script::Greek
                        if impostor.is_uppercase()
                            || matches!(ascii_shape(impostor), Some('o' | 'i')) =>
                    {
                        false
                    }
                    Script::Greek => !is_inside || word.chars().nth(3).is_none(),
                    Script::Common | Script::Latin => word.chars().nth(2).is_none(),
                    _ => false,
                };
            let weight = match () {
                // One word, however often it comes or however odd it is, is a name or a typo.
                _ if !is_new || may_be_symbol || index >= 2 => Weight::Supporting(0.5),
                _ if self.has_several_impostors => Weight::Firm(1.0),
                // A keyboard that lacks one letter borrows it from Latin, as for Ukrainian i.
                _ if script == Script::Latin => Weight::Supporting(1.0),
                _ => Weight::Firm(0.7),
            };
            if host == Script::Latin && !may_be_symbol {
                passage.mark(carrier.start);
            }
            passage.report(Channel::Homoglyph, carrier, weight, 2.0);
        }
        span.end
    }
}

/// Leaves out the letter of an escape or a placeholder, such as `\n` or `%s`.
fn without_escape(text: &str, word: Range<usize>) -> Range<usize> {
    let (before, rest) = around(text, &(word.start..word.start));
    let is_escape = before.ends_with(['\\', '%', ')', '$', '&', '_'])
        && rest.starts_with(|c: char| c.is_ascii());
    word.start + usize::from(is_escape && word.len() > 1)..word.end
}

/// The script that a mixed word appears to be in, if all its other letters pass for that script's.
fn host_script(word: &str) -> Option<Script> {
    let foreign = || word.chars().filter(|&c| !is_latin(c));
    let script = Script::for_char(foreign().next()?);
    let latin = || word.chars().filter(|&c| is_latin(c));
    latin().next()?;
    let passes_as_foreign = TWINNED
        .iter()
        .any(|(twinned, letters)| *twinned == script && latin().all(|c| letters.contains(&c)));
    let passes_as_latin = foreign().all(|c| ascii_shape(c).is_some());
    match (passes_as_latin, passes_as_foreign) {
        (true, true) if foreign().count() > latin().count() => Some(script),
        (true, _) => Some(Script::Latin),
        (false, true) => Some(script),
        (false, false) => None,
    }
}
