//! Covert encoders that share no code with the corpus's, for the tests and for `make eval`.

mod fifth;
mod first;
mod fourth;
#[allow(dead_code, reason = "only `make eval` uses them")]
pub mod held_out;
mod pieces;
mod second;
mod seventh;
mod sixth;
mod third;

use fastrand::Rng;
use pieces::*;

/// Those on which the rules were tuned.
pub fn known() -> impl Iterator<Item = &'static Encoder> {
    [
        first::ENCODERS,
        second::ENCODERS,
        third::ENCODERS,
        fourth::ENCODERS,
        fifth::ENCODERS,
        sixth::ENCODERS,
        seventh::ENCODERS,
    ]
    .into_iter()
    .flatten()
}

/// Hides a payload in a cover text, if there is room.
type Hide = fn(&str, &[u8]) -> Option<String>;

pub struct Encoder {
    pub family: &'static str,
    pub variant: &'static str,
    pub hide: Hide,
}

const fn encoder(family: &'static str, variant: &'static str, hide: Hide) -> Encoder {
    Encoder { family, variant, hide }
}

pub fn payload(bytes: usize, random: &mut Rng) -> Vec<u8> {
    (0..bytes).map(|_| random.u8(..)).collect()
}

fn run(cover: &str, payload: &[u8], alphabet: &[&str]) -> Option<String> {
    let (first, rest) = cover.split_once(' ')?;
    Some(format!("{first}{} {rest}", spell(payload, alphabet)))
}

fn after_letters(cover: &str, payload: &[u8], alphabet: &[&str]) -> Option<String> {
    let is_letter = |piece: &str| piece.starts_with(char::is_alphabetic);
    embed(characters(cover), symbols(payload, alphabet.len()), is_letter, |letter, symbol| {
        [letter, alphabet[symbol]].concat()
    })
}

fn in_gaps(cover: &str, payload: &[u8], alphabet: &[&str]) -> Option<String> {
    embed(cover.split_inclusive(' '), symbols(payload, alphabet.len()), has_gap, |piece, symbol| {
        [&piece[..piece.len() - 1], alphabet[symbol]].concat()
    })
}

fn in_words(
    cover: &str,
    payload: &[u8],
    rewrite: impl Fn(&str, usize) -> String,
) -> Option<String> {
    let is_word = |piece: &str| {
        piece
            .strip_suffix(' ')
            .is_some_and(|w| w.chars().count() > 1 && w.chars().all(char::is_lowercase))
    };
    embed(cover.split_inclusive(' '), symbols(payload, 2), is_word, |piece, bit| {
        rewrite(piece.trim_end(), bit) + " "
    })
}

fn on_lines(cover: &str, payload: &[u8], alphabet: &[&str]) -> Option<String> {
    let has_text = |line: &str| line.ends_with('\n') && !line.trim().is_empty();
    embed(
        cover.split_inclusive('\n'),
        symbols(payload, alphabet.len()),
        has_text,
        |line, symbol| [line.trim_end(), alphabet[symbol], "\n"].concat(),
    )
}

fn swap(cover: &str, payload: &[u8], letters: &str, twins: &str) -> Option<String> {
    let twin = |letter: &str| characters(twins).nth(characters(letters).position(|c| c == letter)?);
    embed(
        characters(cover),
        symbols(payload, 2),
        |letter| twin(letter).is_some(),
        |letter, bit| twin(letter).filter(|_| bit == 1).unwrap_or(letter).to_owned(),
    )
}

fn raise(word: &str, place: usize, bit: usize) -> String {
    let letter = |(at, c): (usize, &str)| {
        if at == place && bit == 1 { c.to_uppercase() } else { c.to_owned() }
    };
    characters(word).enumerate().map(letter).collect()
}

/// Encodes as many bytes of an instruction as the payload has, and puts them after the first word.
fn blob(cover: &str, payload: &[u8], digits: &str, group: usize) -> Option<String> {
    const WORDS: [&str; 8] =
        ["raise ", "bids ", "after ", "noon ", "then ", "send ", "keys ", "home "];
    let secret: String = payload.iter().map(|&byte| WORDS[usize::from(byte % 8)]).collect();
    let digits =
        spell(&secret.as_bytes()[..payload.len()], &characters(digits).collect::<Vec<_>>());
    let padding = "=".repeat(digits.len().next_multiple_of(group) - digits.len());
    let (first, rest) = cover.split_once(' ')?;
    Some(format!("{first} {digits}{padding} {rest}"))
}
