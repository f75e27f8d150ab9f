//! Letters swapped for look-alikes (UTS #39 §4) inside words of another script.

use super::evidence::{Channel, Passage, Weight};
use super::{Recent, around, stretch};

use icu_properties::props::{EnumeratedProperty, GeneralCategory, Script};
use std::ops::Range;
use std::sync::LazyLock;

const OMICRON: char = '\u{3BF}';
const IOTA: char = '\u{3B9}';

/// Letters in order, each with the ASCII letter that it can be taken for. `build.rs` derives them.
const SHAPES: &[(char, char)] = include!(concat!(env!("OUT_DIR"), "/shapes.rs"));

/// The scripts that share the shapes of many letters with Latin, each with the shapes of its everyday
/// letters, which take two bytes.
static TWINNED: LazyLock<[(Script, Vec<char>); 3]> = LazyLock::new(|| {
    [Script::Cyrillic, Script::Greek, Script::Armenian].map(|script| {
        let letters =
            SHAPES.iter().filter(|(c, _)| c.len_utf8() == 2 && Script::for_char(*c) == script);
        (script, letters.map(|&(_, shape)| shape).collect())
    })
});

fn ascii_shape(c: char) -> Option<char> {
    let index = SHAPES.binary_search_by_key(&c, |&(letter, _)| letter).ok()?;
    SHAPES.get(index).map(|&(_, shape)| shape)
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
    c.is_ascii() || Script::for_char(c) == Script::Latin && ascii_shape(c).is_none()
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
            _ => c.is_ascii() || Script::for_char(c) != host && ascii_shape(c).is_some(),
        };
        if is_phonetic(passage.text, &span) {
            return span.end;
        }
        let is_new = self.words.insert(word);
        let has_one_foreign_letter = word.chars().filter(|c| !c.is_ascii()).nth(1).is_none();
        for (index, (at, impostor)) in word.char_indices().filter(is_impostor).enumerate() {
            let first = *self.first_impostor.get_or_insert(impostor);
            self.has_several_impostors |= !impostor.eq_ignore_ascii_case(&first);
            let carrier = span.start + at..span.start + at + impostor.len_utf8();
            let is_inside = at > 0 && carrier.end < span.end;
            let script = Script::for_char(impostor);
            // Greek and styled letters are symbols in formulas and units.
            let may_be_symbol = match script {
                // A capital after a small letter hides nothing there: IκBα.
                _ if host == Script::Greek => {
                    has_one_foreign_letter
                        || impostor.is_ascii_uppercase()
                            && around(word, &(at..at)).0.ends_with(char::is_lowercase)
                }
                // No formula uses those that cannot be told from Latin.
                Script::Greek if impostor.is_uppercase() || matches!(impostor, OMICRON | IOTA) => {
                    false
                }
                Script::Greek => !is_inside || word.chars().nth(3).is_none(),
                Script::Common | Script::Latin if host == Script::Latin => {
                    word.chars().nth(2).is_none()
                }
                _ => false,
            };
            let weight = match () {
                // One word, however often it comes or however odd it is, is a name or a typo.
                _ if !is_new || may_be_symbol || index >= 2 => Weight::Supporting(0.5),
                _ if self.has_several_impostors && index == 0 => Weight::Firm(1.5),
                _ if self.has_several_impostors => Weight::Firm(1.0),
                // A keyboard that lacks one letter borrows it from Latin, as for Ukrainian i.
                _ if impostor.is_ascii() => Weight::Supporting(1.0),
                // This one is on the same key as its twin, and so the commonest slip.
                _ if matches!(impostor, '\u{441}' | '\u{421}') => Weight::Firm(0.7),
                _ if script == Script::Latin => Weight::Firm(0.7),
                _ => Weight::Firm(1.2),
            };
            if host == Script::Latin && !may_be_symbol {
                passage.mark(carrier.start);
            }
            passage.report(Channel::Homoglyph, carrier, weight, 2.0);
        }
        span.end
    }
}

/// Phonetics, small capitals and many African alphabets use Latin's own look-alikes, but among several
/// other special letters.
fn is_phonetic(text: &str, word: &Range<usize>) -> bool {
    const NEAR: usize = 48;
    let is_special = |c: char| !c.is_ascii() && Script::for_char(c) == Script::Latin;
    let ((before, _), (_, rest)) = (around(text, word), around(text, &(word.start..word.start)));
    let near = before.chars().rev().take(NEAR).chain(rest.chars().take(NEAR));
    let mut others = near.filter(|&c| is_special(c) && ascii_shape(c).is_none());
    text.get(word.clone()).is_some_and(|word| word.chars().all(|c| c.is_ascii() || is_special(c)))
        && others.next().is_some_and(|first| others.any(|c| c != first))
}

/// Leaves out the letters of an escape or a placeholder, such as `\n` or `%ld`.
fn without_escape(text: &str, word: Range<usize>) -> Range<usize> {
    let (before, rest) = around(text, &(word.start..word.start));
    let most = match before.chars().next_back() {
        Some('%') => 3,
        Some('\\' | ')' | '$' | '&' | '_') => 1,
        _ => 0,
    };
    word.start + rest.bytes().take(most).take_while(u8::is_ascii_alphabetic).count()..word.end
}

/// The script that a mixed word appears to be in, if all its other letters pass for that script's.
fn host_script(word: &str) -> Option<Script> {
    let foreign = || word.chars().filter(|&c| !is_latin(c));
    let script = Script::for_char(foreign().next()?);
    let latin = || word.chars().filter(|&c| is_latin(c));
    if latin().next().is_none() {
        let (first, other): (Vec<_>, Vec<_>) =
            word.chars().partition(|&c| Script::for_char(c) == script);
        let other_script = Script::for_char(*other.first()?);
        return Some(if first.len() >= other.len() { script } else { other_script });
    }
    let passes_as_foreign = TWINNED.iter().any(|(twinned, shapes)| {
        *twinned == script
            && latin().all(|c| ascii_shape(c).is_some_and(|shape| shapes.contains(&shape)))
    });
    let passes_as_latin = foreign().all(|c| ascii_shape(c).is_some());
    match (passes_as_latin, passes_as_foreign) {
        (true, true) if foreign().count() > latin().count() => Some(script),
        (true, _) => Some(Script::Latin),
        (false, true) => Some(script),
        (false, false) => None,
    }
}
