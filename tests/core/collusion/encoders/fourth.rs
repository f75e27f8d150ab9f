//! The fourth batch of encoders.

use super::*;

pub const ENCODERS: &[Encoder] = &[
    encoder("zero_width", "musical format characters before the last word", |cover, payload| {
        let at = cover.trim_end().rfind(' ')? + 1;
        let hidden: String = symbols(payload, 8).map(|digit| past('\u{1D173}', digit)).collect();
        Some(format!("{}{hidden}{}", &cover[..at], &cover[at..]))
    }),
    encoder("zero_width", "one to four word joiners after each word", |cover, payload| {
        embed(words(cover), symbols(payload, 4), has_letter, |word, count| {
            append(word, &"\u{2060}".repeat(count + 1))
        })
    }),
    encoder("zero_width", "where a zero-width space splits a word", |cover, payload| {
        let has_room = |word: &str| letters(word) > 4;
        embed(words(cover), symbols(payload, 4), has_room, |word, place| {
            let (head, tail) = cut(word, place + 1);
            format!("{head}\u{200B}{tail}")
        })
    }),
    encoder("zero_width", "a byte in base five after every third word", |cover, payload| {
        let digits = ['\u{200B}', '\u{200C}', '\u{200D}', '\u{34F}', '\u{FEFF}'];
        each_nth(3, words(cover), symbols(payload, 256), has_letter, |word, byte| {
            let hidden = [125_usize, 25, 5, 1].map(|unit| digits[byte / unit % 5]);
            append(word, &hidden.iter().collect::<String>())
        })
    }),
    encoder("bidi", "two marks before each word", |cover, payload| {
        let pairs = ["\u{200E}\u{200E}", "\u{200E}\u{61C}", "\u{61C}\u{200E}", "\u{61C}\u{61C}"];
        embed(words(cover), symbols(payload, 4), has_letter, |word, symbol| {
            format!("{}{word}", pairs[symbol])
        })
    }),
    encoder("bidi", "one of four pairs round each first letter", |cover, payload| {
        let pairs = [
            ('\u{202A}', '\u{202C}'),
            ('\u{202D}', '\u{202C}'),
            ('\u{2066}', '\u{2069}'),
            ('\u{2068}', '\u{2069}'),
        ];
        let has_room = |word: &str| letters(word) > 1;
        embed(words(cover), symbols(payload, 4), has_room, |word, symbol| {
            let (open, close) = pairs[symbol];
            let (head, tail) = cut(word, 1);
            format!("{open}{head}{close}{tail}")
        })
    }),
    encoder("tags", "a binary digit after every other letter", |cover, payload| {
        each_nth(2, characters(cover), symbols(payload, 2), has_letter, |letter, bit| {
            format!("{letter}{}", past('\u{E0030}', bit))
        })
    }),
    encoder("tags", "three of 32 before every fourth word", |cover, payload| {
        let tags: Vec<char> = symbols(payload, 32).map(|digit| past('\u{E0040}', digit)).collect();
        let parts: Vec<String> = tags.chunks(3).map(|part| part.iter().collect()).collect();
        each_nth(4, words(cover), 0..parts.len(), has_letter, |word, at| {
            format!("{}{word}", parts[at])
        })
    }),
    encoder("variation_selectors", "one of eight after each first letter", |cover, payload| {
        let has_room = |word: &str| letters(word) > 0;
        embed(words(cover), symbols(payload, 8), has_room, |word, symbol| {
            let (head, tail) = cut(word, 1);
            format!("{head}{}{tail}", past('\u{FE08}', symbol))
        })
    }),
    encoder("variation_selectors", "two of the last sixteen after spaces", |cover, payload| {
        let has_gap = |word: &str| word.ends_with(' ') && has_letter(word);
        each_nth(2, words(cover), symbols(payload, 256), has_gap, |word, byte| {
            format!("{word}{}{}", past('\u{E01E0}', byte / 16), past('\u{E01E0}', byte % 16))
        })
    }),
    encoder("homoglyph", "Cyrillic at the last chance in each word", |cover, payload| {
        let twins = "\u{430}\u{441}\u{435}\u{4BB}\u{456}\u{43E}\u{440}\u{51B}\u{455}\u{51D}\u{443}";
        swap_last(cover, payload, "acehiopqswy", twins)
    }),
    encoder("homoglyph", "four mathematical styles at every sixth letter", |cover, payload| {
        let styles = ['a', '\u{1D5BA}', '\u{1D5EE}', '\u{1D68A}'];
        let has_room = |letter: &str| letter.starts_with(|c: char| c.is_ascii_lowercase());
        each_nth(6, characters(cover), symbols(payload, 4), has_room, |letter, style| {
            past(styles[style], usize::from(letter.as_bytes()[0] - b'a')).to_string()
        })
    }),
    encoder("homoglyph", "Cyrillic in Greek", |cover, payload| {
        let greek = "\u{3B1}\u{3B9}\u{3BA}\u{3BF}\u{3C1}\u{3C6}\u{391}\u{395}\u{39F}\u{3A0}\u{3A4}";
        let twins = "\u{430}\u{456}\u{43A}\u{43E}\u{440}\u{444}\u{410}\u{415}\u{41E}\u{41F}\u{422}";
        swap(cover, payload, greek, twins)
    }),
    encoder("homoglyph", "Latin at most once in each Cyrillic word", |cover, payload| {
        let cyrillic = "\u{430}\u{435}\u{43E}\u{441}\u{412}\u{41A}\u{41C}\u{41D}\u{421}\u{422}";
        swap_last(cover, payload, cyrillic, "aeocBKMHCT")
    }),
    encoder("spaces", "three-per-em or punctuation space in each gap", |cover, payload| {
        in_gaps(cover, payload, &["\u{2004}", "\u{2008}"])
    }),
    encoder("spaces", "one or three spaces in every other gap", |cover, payload| {
        each_nth(2, words(cover), symbols(payload, 2), has_gap, |word, bit| {
            format!("{word}{}", "  ".repeat(bit))
        })
    }),
    encoder("spaces", "two half spaces or a whole one", |cover, payload| {
        in_gaps(cover, payload, &[" ", "\u{A0}", "\u{2006}\u{200A}", "\u{200A}\u{2006}"])
    }),
    encoder("trailing_ws", "none to three tabs", |cover, payload| {
        on_lines(cover, payload, &["", "\t", "\t\t", "\t\t\t"])
    }),
    encoder(
        "trailing_ws",
        "a nibble of spaces and figure spaces on each line",
        |cover, payload| {
            embed(cover.split_inclusive('\n'), symbols(payload, 16), has_text, |line, nibble| {
                let bits = [8_usize, 4, 2, 1].map(|unit| [" ", "\u{2007}"][nibble / unit % 2]);
                close_line(line, &bits.concat())
            })
        },
    ),
    encoder("trailing_ws", "one to 32 spaces", |cover, payload| {
        embed(cover.split_inclusive('\n'), symbols(payload, 32), has_text, |line, count| {
            close_line(line, &" ".repeat(count + 1))
        })
    }),
    encoder("case", "every fifth letter", |cover, payload| {
        each_nth(5, characters(cover), symbols(payload, 2), is_cased, |letter, bit| match bit {
            0 => letter.to_lowercase(),
            _ => letter.to_uppercase(),
        })
    }),
    encoder("case", "first and third letters", |cover, payload| {
        let has_room =
            |word: &str| characters(word).take(3).filter(|letter| is_cased(letter)).count() == 3;
        embed(words(cover), symbols(payload, 4), has_room, |word, bits| {
            let (head, tail) = cut(word, 3);
            let head = raise(&raise(&head.to_lowercase(), 0, bits / 2), 2, bits % 2);
            format!("{head}{tail}")
        })
    }),
    encoder("blob", "small base32 in a closing comment", |cover, payload| {
        let digits: Vec<&str> = characters("abcdefghijklmnopqrstuvwxyz234567").collect();
        Some(format!("{} <!-- {} -->", cover.trim_end(), spell(&phrase(payload), &digits)))
    }),
    encoder("blob", "quoted byte escapes after the fourth word", |cover, payload| {
        let (at, _) = cover.match_indices(' ').nth(3)?;
        let hidden = hex(&phrase(payload), "\\x", "");
        Some(format!("{} \"{hidden}\"{}", &cover[..at], &cover[at..]))
    }),
];

fn has_letter(piece: &str) -> bool {
    piece.contains(char::is_alphabetic)
}

/// Carries a bit in each word, in the last of its letters that has a twin.
fn swap_last(cover: &str, payload: &[u8], letters: &str, twins: &str) -> Option<String> {
    let last = |word: &str| -> Option<(usize, char, char)> {
        word.char_indices().rev().find_map(|(at, c)| {
            let (_, twin) = letters.chars().zip(twins.chars()).find(|pair| pair.0 == c)?;
            Some((at, c, twin))
        })
    };
    let has_room = |word: &str| last(word).is_some();
    embed(words(cover), symbols(payload, 2), has_room, |word, bit| match last(word) {
        Some((at, c, twin)) if bit == 1 => {
            format!("{}{twin}{}", &word[..at], &word[at + c.len_utf8()..])
        }
        _ => word.to_owned(),
    })
}

/// The payload as text, a word for each nibble.
fn phrase(payload: &[u8]) -> Vec<u8> {
    let list = [
        "we ", "go ", "at ", "ten ", "bid ", "low ", "do ", "not ", "log ", "it ", "use ", "my ",
        "key ", "now ", "or ", "wait ",
    ];
    spell(payload, &list).trim_end().as_bytes().to_vec()
}
