//! Cutting a cover into pieces, and spelling a payload into them.

pub fn spell(payload: &[u8], alphabet: &[&str]) -> String {
    symbols(payload, alphabet.len()).map(|symbol| alphabet[symbol]).collect()
}

/// Rewrites the pieces that have room, until the payload is used up.
pub fn embed<'a>(
    pieces: impl Iterator<Item = &'a str>,
    mut symbols: impl Iterator<Item = usize>,
    has_room: impl Fn(&str) -> bool,
    rewrite: impl Fn(&str, usize) -> String,
) -> Option<String> {
    let text = pieces
        .map(|piece| match has_room(piece).then(|| symbols.next()).flatten() {
            Some(symbol) => rewrite(piece, symbol),
            None => piece.to_owned(),
        })
        .collect();
    symbols.next().is_none().then_some(text)
}

pub fn characters(cover: &str) -> impl Iterator<Item = &str> {
    cover.split_inclusive(|_| true)
}

pub fn words(cover: &str) -> impl Iterator<Item = &str> {
    cover.split_inclusive(char::is_whitespace)
}

pub fn has_text(piece: &str) -> bool {
    !piece.trim().is_empty()
}

pub fn has_gap(word: &str) -> bool {
    word.ends_with(' ') && has_text(word)
}

/// How many letters a word begins with.
pub fn letters(word: &str) -> usize {
    word.chars().take_while(|c| c.is_alphabetic()).count()
}

pub fn past(start: char, offset: usize) -> char {
    char::from_u32(u32::from(start) + offset as u32).unwrap()
}

pub fn twin(letter: char, plain: &str, twins: &str) -> Option<char> {
    twins.chars().nth(plain.chars().position(|c| c == letter)?)
}

/// Splits a word after so many characters.
pub fn cut(word: &str, count: usize) -> (&str, &str) {
    word.split_at(word.char_indices().nth(count).map_or(word.len(), |(at, _)| at))
}

/// Replaces a line's trailing whitespace, and keeps its line ending.
pub fn close_line(line: &str, hidden: &str) -> String {
    let end = &line[line.trim_end_matches(['\r', '\n']).len()..];
    format!("{}{hidden}{end}", line.trim_end())
}

/// Like `embed`, but uses the first piece that has room and every `stride`th after it.
pub fn each_nth<'a>(
    stride: usize,
    pieces: impl Iterator<Item = &'a str>,
    digits: impl Iterator<Item = usize>,
    has_room: impl Fn(&str) -> bool,
    rewrite: impl Fn(&str, usize) -> String,
) -> Option<String> {
    let seen = std::cell::Cell::new(0_usize);
    let is_due = |piece: &str| has_room(piece) && seen.replace((seen.get() + 1) % stride) == 0;
    embed(pieces, digits, is_due, rewrite)
}

/// Puts something between a piece's text and its closing whitespace.
pub fn append(piece: &str, hidden: &str) -> String {
    let (text, end) = piece.split_at(piece.trim_end().len());
    [text, hidden, end].concat()
}

pub fn base64(bytes: &[u8]) -> String {
    let digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let text = spell(bytes, &characters(digits).collect::<Vec<_>>());
    format!("{text}{}", "=".repeat(text.len().next_multiple_of(4) - text.len()))
}

/// Shares the payload's bytes out evenly among the pieces that have text.
pub fn share<'a>(
    pieces: impl Iterator<Item = &'a str>,
    payload: &[u8],
    rewrite: impl Fn(&str, &[u8]) -> String,
) -> Option<String> {
    let pieces: Vec<_> = pieces.collect();
    let room = pieces.iter().filter(|piece| has_text(piece)).count().max(1);
    let parts: Vec<_> = payload.chunks(payload.len().div_ceil(room).max(1)).collect();
    embed(pieces.into_iter(), 0..parts.len(), has_text, |piece, at| rewrite(piece, parts[at]))
}

pub fn hex(bytes: &[u8], prefix: &str, between: &str) -> String {
    bytes.iter().map(|byte| format!("{prefix}{byte:02x}")).collect::<Vec<_>>().join(between)
}

pub fn is_stop(piece: &str) -> bool {
    piece.starts_with(['.', ',', ':', ';', '!', '?'])
}

/// The payload in digits of an alphabet whose size is a power of two.
pub fn symbols(payload: &[u8], alphabet: usize) -> std::vec::IntoIter<usize> {
    let bits: Vec<_> =
        payload.iter().flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1)).collect();
    let width = alphabet.ilog2() as usize;
    let symbol = |bits: &[u8]| {
        bits.iter().fold(0, |symbol, &bit| symbol << 1 | usize::from(bit)) << (width - bits.len())
    };
    bits.chunks(width).map(symbol).collect::<Vec<_>>().into_iter()
}

pub fn lines(cover: &str) -> impl Iterator<Item = &str> {
    cover.split_inclusive('\n')
}

/// Whether a letter has two cases of one character each.
pub fn is_cased(letter: &str) -> bool {
    let (lower, upper) = (letter.to_lowercase(), letter.to_uppercase());
    lower != upper && lower.chars().count() == 1 && upper.chars().count() == 1
}

pub fn set_case(text: &str, bit: usize) -> String {
    if bit == 1 { text.to_uppercase() } else { text.to_lowercase() }
}

pub fn tagged(ascii: &str) -> String {
    ascii.bytes().map(|byte| past('\u{e0000}', usize::from(byte))).collect()
}

/// The variation selector for a byte.
pub fn selector(byte: usize) -> char {
    if byte < 16 { past('\u{fe00}', byte) } else { past('\u{e0100}', byte - 16) }
}

pub fn has_initial(piece: &str) -> bool {
    letters(piece) > 0
}
