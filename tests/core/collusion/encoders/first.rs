//! The first batch of encoders.

use super::*;

pub const ENCODERS: &[Encoder] = &[
    encoder("zero_width", "invisible operators in a run", |cover, payload| {
        run(cover, payload, &["\u{2061}", "\u{2062}", "\u{2063}", "\u{2064}"])
    }),
    encoder("zero_width", "fillers in a run", |cover, payload| {
        run(cover, payload, &["\u{3164}", "\u{180E}"])
    }),
    encoder("zero_width", "one of two after each letter", |cover, payload| {
        after_letters(cover, payload, &["\u{2060}", "\u{34F}"])
    }),
    encoder("zero_width", "one or none in each gap", |cover, payload| {
        in_gaps(cover, payload, &[" ", " \u{200B}"])
    }),
    encoder("bidi", "a mark in each gap", |cover, payload| {
        in_gaps(cover, payload, &["\u{200E} ", "\u{200F} "])
    }),
    encoder("bidi", "isolates round words", |cover, payload| {
        let wrap =
            |word: &str, symbol| format!("{}{word}\u{2069}", ["\u{2066}", "\u{2068}"][symbol]);
        in_words(cover, payload, wrap)
    }),
    encoder("tags", "one in each gap", |cover, payload| {
        let tags: Vec<String> = ('\u{E0061}'..='\u{E0070}').map(|tag| format!("{tag} ")).collect();
        in_gaps(cover, payload, &tags.iter().map(String::as_str).collect::<Vec<_>>())
    }),
    encoder("variation_selectors", "emoji styles after letters", |cover, payload| {
        after_letters(cover, payload, &["\u{FE0E}", "\u{FE0F}"])
    }),
    encoder("homoglyph", "Greek in Latin", |cover, payload| {
        swap(cover, payload, "oviABEHIKMNOPTX", "ονιΑΒΕΗΙΚΜΝΟΡΤΧ")
    }),
    encoder("homoglyph", "Armenian and rare Cyrillic in Latin", |cover, payload| {
        swap(cover, payload, "hnusijd", "հոսѕіјԁ")
    }),
    encoder("homoglyph", "Latin in Cyrillic", |cover, payload| {
        swap(cover, payload, "аеорсух", "aeopcyx")
    }),
    encoder("homoglyph", "full-width and mathematical letters", |cover, payload| {
        swap(cover, payload, "aetn", "ａ𝖾𝗍ｎ")
    }),
    encoder("spaces", "thin space or plain", |cover, payload| {
        in_gaps(cover, payload, &[" ", "\u{2009}"])
    }),
    encoder("spaces", "narrow no-break space or plain", |cover, payload| {
        in_gaps(cover, payload, &[" ", "\u{202F}"])
    }),
    encoder("spaces", "four widths", |cover, payload| {
        in_gaps(cover, payload, &["\u{2004}", "\u{2005}", "\u{2008}", "\u{205F}"])
    }),
    encoder("spaces", "tab or space", |cover, payload| in_gaps(cover, payload, &[" ", "\t"])),
    encoder("trailing_ws", "space or tab on each line", |cover, payload| {
        on_lines(cover, payload, &[" ", "\t"])
    }),
    encoder("trailing_ws", "one to four spaces", |cover, payload| {
        on_lines(cover, payload, &[" ", "  ", "   ", "    "])
    }),
    encoder("trailing_ws", "no-break spaces in a last run", |cover, payload| {
        Some(cover.to_owned() + &spell(payload, &[" ", "\u{A0}"]))
    }),
    encoder("case", "last letter", |cover, payload| {
        in_words(cover, payload, |word, bit| raise(word, word.chars().count() - 1, bit))
    }),
    encoder("case", "middle letter", |cover, payload| {
        in_words(cover, payload, |word, bit| raise(word, word.chars().count() / 2, bit))
    }),
    encoder("blob", "base32", |cover, payload| {
        blob(cover, payload, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 8)
    }),
    encoder("blob", "base64url without padding", |cover, payload| {
        blob(cover, payload, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", 1)
    }),
    encoder("blob", "capital hexadecimal", |cover, payload| {
        blob(cover, payload, "0123456789ABCDEF", 1)
    }),
    encoder("blob", "binary", |cover, payload| blob(cover, payload, "01", 1)),
];
