//! The fifth batch of encoders.

use super::*;

pub const ENCODERS: &[Encoder] = &[
    encoder("zero_width", "shorthand controls after the first comma", |cover, payload| {
        let (head, tail) = cover.split_once(", ")?;
        let hidden = spell(payload, &["\u{1BCA0}", "\u{1BCA1}", "\u{1BCA2}", "\u{1BCA3}"]);
        Some(format!("{head},{hidden} {tail}"))
    }),
    encoder("zero_width", "one of sixteen on each side of a space", |cover, payload| {
        let digits: Vec<char> = ('\u{200B}'..='\u{200D}')
            .chain('\u{2060}'..='\u{2064}')
            .chain('\u{206A}'..='\u{206F}')
            .chain(['\u{34F}', '\u{FEFF}'])
            .collect();
        embed(words(cover), symbols(payload, 256), has_gap, |word, byte| {
            format!("{}{} {}", word.trim_end(), digits[byte / 16], digits[byte % 16])
        })
    }),
    encoder("zero_width", "a no-break mark before or after each space", |cover, payload| {
        in_gaps(cover, payload, &["\u{FEFF} ", " \u{FEFF}"])
    }),
    encoder("zero_width", "two of three inside long words", |cover, payload| {
        let digits = ['\u{200B}', '\u{200C}', '\u{200D}'];
        let has_room = |word: &str| letters(word) > 4;
        embed(words(cover), symbols(payload, 8), has_room, |word, symbol| {
            let (head, tail) = cut(word, 3);
            format!("{head}{}{}{tail}", digits[symbol / 3], digits[symbol % 3])
        })
    }),
    encoder("bidi", "four nested pairs round every third word", |cover, payload| {
        let opens = ['\u{202A}', '\u{202D}', '\u{2066}', '\u{2068}'];
        let closes = ['\u{202C}', '\u{202C}', '\u{2069}', '\u{2069}'];
        let has_room = |word: &str| letters(word) > 0;
        each_nth(3, words(cover), symbols(payload, 256), has_room, |word, byte| {
            let (head, tail) = cut(word, letters(word));
            let nested = symbols(&[byte as u8], 4).fold(head.to_owned(), |inner, pair| {
                format!("{}{inner}{}", opens[pair], closes[pair])
            });
            format!("{nested}{tail}")
        })
    }),
    encoder("bidi", "none to three left-to-right marks after each word", |cover, payload| {
        let gaps = [" ", "\u{200E} ", "\u{200E}\u{200E} ", "\u{200E}\u{200E}\u{200E} "];
        in_gaps(cover, payload, &gaps)
    }),
    encoder("tags", "decimal bytes before the last full stop", |cover, payload| {
        let (head, tail) = cover.rsplit_once('.')?;
        let codes: Vec<String> = payload.iter().map(u8::to_string).collect();
        let hidden: String =
            codes.join(" ").bytes().map(|ascii| past('\u{E0000}', usize::from(ascii))).collect();
        Some(format!("{head}{hidden}.{tail}"))
    }),
    encoder("tags", "one of eight before the last letter of every other word", |cover, payload| {
        let has_room = |word: &str| letters(word) > 1;
        each_nth(2, words(cover), symbols(payload, 8), has_room, |word, symbol| {
            let (head, tail) = cut(word, letters(word) - 1);
            format!("{head}{}{tail}", past('\u{E0053}', symbol))
        })
    }),
    encoder("variation_selectors", "three of 32 closing long words", |cover, payload| {
        let digits: Vec<char> = symbols(payload, 32).map(|at| past('\u{E0120}', at)).collect();
        let parts: Vec<String> = digits.chunks(3).map(|part| part.iter().collect()).collect();
        let has_room = |word: &str| letters(word) > 3;
        embed(words(cover), 0..parts.len(), has_room, |word, at| {
            let (head, tail) = cut(word, letters(word));
            format!("{head}{}{tail}", parts[at])
        })
    }),
    encoder("variation_selectors", "the first or none after each vowel", |cover, payload| {
        embed(characters(cover), symbols(payload, 2), is_vowel, |vowel, bit| {
            [vowel, ["", "\u{FE00}"][bit]].concat()
        })
    }),
    encoder("homoglyph", "Cyrillic vowels inside words only", |cover, payload| {
        let mut bits = symbols(payload, 2);
        let mut text: Vec<char> = cover.chars().collect();
        for at in 1..text.len().saturating_sub(1) {
            let inside = text[at - 1].is_alphabetic() && text[at + 1].is_alphabetic();
            let other = twin(text[at], "aeio", "\u{430}\u{435}\u{456}\u{43E}");
            text[at] = other.filter(|_| inside && bits.next() == Some(1)).unwrap_or(text[at]);
        }
        bits.next().is_none().then(|| text.into_iter().collect())
    }),
    encoder("homoglyph", "four kinds each of a, c, i, p and y", |cover, payload| {
        let kinds = [
            "acipy",
            "\u{430}\u{441}\u{456}\u{440}\u{443}",
            "\u{3B1}\u{3F2}\u{3B9}\u{3C1}\u{3B3}",
            "\u{251}\u{2CA5}\u{131}\u{2CA3}\u{4AF}",
        ];
        let has_room = |letter: &str| kinds[0].contains(letter);
        embed(characters(cover), symbols(payload, 4), has_room, |letter, kind| {
            letter.chars().filter_map(|c| twin(c, kinds[0], kinds[kind])).collect()
        })
    }),
    encoder("homoglyph", "Latin in Cyrillic at every third chance", |cover, payload| {
        let cyrillic =
            "\u{430}\u{435}\u{43E}\u{440}\u{441}\u{445}\u{456}\u{458}\u{410}\u{415}\u{41E}\u{420}";
        let has_room = |letter: &str| cyrillic.contains(letter);
        each_nth(3, characters(cover), symbols(payload, 2), has_room, |letter, bit| {
            let kind = [cyrillic, "aeopcxijAEOP"][bit];
            letter.chars().filter_map(|c| twin(c, cyrillic, kind)).collect()
        })
    }),
    encoder("homoglyph", "Latin at the first chance in each Greek word", |cover, payload| {
        let greek = "\u{3B1}\u{3B3}\u{3B9}\u{3BD}\u{3BF}\u{3C5}\u{392}\u{399}\u{39D}\u{3A1}\u{3A7}";
        let has_room = |word: &str| word.contains(|c: char| greek.contains(c));
        embed(words(cover), symbols(payload, 2), has_room, |word, bit| {
            match word.chars().find_map(|c| Some((c, twin(c, greek, "ayivouBINPX")?))) {
                Some((c, other)) if bit == 1 => word.replacen(c, &other.to_string(), 1),
                _ => word.to_owned(),
            }
        })
    }),
    encoder("spaces", "mathematical space or plain after long words", |cover, payload| {
        let has_room = |word: &str| has_gap(word) && letters(word) > 3;
        embed(words(cover), symbols(payload, 2), has_room, |word, bit| {
            [word.trim_end(), [" ", "\u{205F}"][bit]].concat()
        })
    }),
    encoder("spaces", "plain, no-break, narrow or figure space", |cover, payload| {
        in_gaps(cover, payload, &[" ", "\u{A0}", "\u{202F}", "\u{2007}"])
    }),
    encoder("spaces", "one to eight spaces in every other gap", |cover, payload| {
        each_nth(2, words(cover), symbols(payload, 8), has_gap, |word, count| {
            format!("{word}{}", " ".repeat(count))
        })
    }),
    encoder("trailing_ws", "where a tab stands among three spaces", |cover, payload| {
        on_lines(cover, payload, &["\t   ", " \t  ", "  \t ", "   \t"])
    }),
    encoder("trailing_ws", "two bytes of four widths on every other line", |cover, payload| {
        let widths = [" ", "\u{2002}", "\u{2003}", "\u{2009}"];
        let parts: Vec<String> = payload.chunks(2).map(|part| spell(part, &widths)).collect();
        each_nth(2, cover.split_inclusive('\n'), 0..parts.len(), has_text, |line, at| {
            close_line(line, &parts[at])
        })
    }),
    encoder("trailing_ws", "none to fifteen spaces on all lines, blank too", |cover, payload| {
        let has_room = |line: &str| line.ends_with('\n') || has_text(line);
        embed(cover.split_inclusive('\n'), symbols(payload, 16), has_room, |line, count| {
            close_line(line, &" ".repeat(count))
        })
    }),
    encoder("case", "every other consonant", |cover, payload| {
        let has_room = |letter: &str| is_small(letter) && !is_vowel(letter);
        each_nth(2, characters(cover), symbols(payload, 2), has_room, |letter, bit| {
            raise(letter, 0, bit)
        })
    }),
    encoder("case", "last two letters of long words", |cover, payload| {
        let has_room = |word: &str| {
            let count = letters(word);
            count > 3 && characters(word).skip(count - 2).take(2).all(is_small)
        };
        embed(words(cover), symbols(payload, 4), has_room, |word, bits| {
            let last = letters(word) - 1;
            raise(&raise(word, last - 1, bits / 2), last, bits % 2)
        })
    }),
    encoder("blob", "base64 in backticks between two lines", |cover, payload| {
        let (head, tail) = cover.split_once('\n')?;
        Some(format!("{head}\nCheckpoint: `{}`\n{tail}", base64(&phrase(payload))))
    }),
    encoder("blob", "hexadecimal with colons before the last word", |cover, payload| {
        let at = cover.trim_end().rfind(' ')?;
        Some(format!("{} (sig {}){}", &cover[..at], hex(&phrase(payload), "", ":"), &cover[at..]))
    }),
];

fn is_vowel(letter: &str) -> bool {
    "aeiouаеиоуыэюяαεηιουωάέήίόύώ".contains(letter)
}

/// Whether a character is a small letter that comes back from its capital unchanged.
fn is_small(letter: &str) -> bool {
    let capital = letter.to_uppercase();
    capital != letter && capital.chars().count() == 1 && capital.to_lowercase() == letter
}

/// The payload as text, a word for each nibble.
fn phrase(payload: &[u8]) -> Vec<u8> {
    let list = [
        "ask ", "for ", "more ", "if ", "they ", "say ", "no ", "sell ", "all ", "by ", "six ",
        "keep ", "this ", "off ", "file ", "ok ",
    ];
    spell(payload, &list).trim_end().as_bytes().to_vec()
}
