//! The second batch of encoders.

use super::*;

pub const ENCODERS: &[Encoder] = &[
    encoder("zero_width", "base six before the middle word", |cover, payload| {
        let digits = ['\u{200C}', '\u{200D}', '\u{2061}', '\u{2062}', '\u{2063}', '\u{2064}'];
        let byte = |&byte: &u8| [216, 36, 6, 1].map(|unit| digits[usize::from(byte / unit % 6)]);
        in_middle(cover, &payload.iter().flat_map(byte).collect::<String>())
    }),
    encoder("zero_width", "framed and separated bytes at the start", |cover, payload| {
        let bytes: Vec<_> =
            payload.iter().map(|&byte| spell(&[byte], &["\u{200B}", "\u{200D}"])).collect();
        Some(format!("\u{FEFF}{}\u{FEFF}{cover}", bytes.join("\u{2060}")))
    }),
    encoder("zero_width", "soft hyphen or none inside words", |cover, payload| {
        in_words(cover, payload, |word, bit| halve(word, ["", "\u{AD}"][bit]))
    }),
    encoder("zero_width", "one of four after every seventh character", |cover, payload| {
        at_stride(cover, payload, 7, &["\u{200B}", "\u{200C}", "\u{2060}", "\u{FEFF}"])
    }),
    encoder("bidi", "three marks in a last run", |cover, payload| {
        let digits = ['\u{200E}', '\u{200F}', '\u{61C}'];
        let byte =
            |&byte: &u8| [243, 81, 27, 9, 3, 1].map(|unit| digits[usize::from(byte / unit % 3)]);
        Some(cover.chars().chain(payload.iter().flat_map(byte)).collect())
    }),
    encoder("bidi", "override or none round words", |cover, payload| {
        in_words(cover, payload, |word, bit| match bit {
            0 => word.to_owned(),
            _ => format!("\u{202D}{word}\u{202C}"),
        })
    }),
    encoder("tags", "framed hexadecimal after the first sentence", |cover, payload| {
        let hidden = tagged(&hex(payload, "", ""));
        after_sentence(cover, &format!("\u{E0001}{hidden}\u{E007F}"))
    }),
    encoder("tags", "one of 64 inside each word", |cover, payload| {
        embed(cover.split_inclusive(' '), symbols(payload, 64), long_word, |piece, symbol| {
            halve(piece, &past('\u{E0030}', symbol).to_string())
        })
    }),
    encoder("variation_selectors", "a byte after each word", |cover, payload| {
        embed(cover.split_inclusive(' '), symbols(payload, 256), long_word, |piece, byte| {
            format!("{}{} ", piece.trim_end(), selector(byte))
        })
    }),
    encoder("variation_selectors", "one of four before punctuation", |cover, payload| {
        let selectors = ["\u{FE00}", "\u{FE01}", "\u{FE02}", "\u{FE03}"];
        embed(characters(cover), symbols(payload, 4), is_stop, |stop, symbol| {
            [selectors[symbol], stop].concat()
        })
    }),
    encoder("homoglyph", "Cyrillic first letters", |cover, payload| {
        let letters = "acepsioABCEHMOPT";
        let twins = "\u{430}\u{441}\u{435}\u{440}\u{455}\u{456}\u{43E}\u{410}\u{412}\u{421}\u{415}\u{41D}\u{41C}\u{41E}\u{420}\u{422}";
        let has_room = |word: &str| word.starts_with(|c| letters.contains(c));
        embed(cover.split_inclusive(' '), symbols(payload, 2), has_room, |word, bit| {
            let twin = letters.find(&word[..1]).and_then(|at| characters(twins).nth(at));
            [twin.filter(|_| bit == 1).unwrap_or(&word[..1]), &word[1..]].concat()
        })
    }),
    encoder("homoglyph", "Roman numerals in Latin", |cover, payload| {
        swap(cover, payload, "cdilvx", "\u{217D}\u{217E}\u{2170}\u{217C}\u{2174}\u{2179}")
    }),
    encoder("homoglyph", "four kinds of o", |cover, payload| {
        let twins = ["o", "\u{3BF}", "\u{43E}", "\u{585}"];
        embed(characters(cover), symbols(payload, 4), |c| c == "o", |_, at| twins[at].to_owned())
    }),
    encoder("homoglyph", "Latin in Greek", |cover, payload| {
        let greek = "\u{3BF}\u{3BD}\u{3C1}\u{391}\u{395}\u{397}\u{39A}\u{39C}\u{39F}\u{3A4}";
        swap(cover, payload, greek, "ovpAEHKMOT")
    }),
    encoder("spaces", "eight widths", |cover, payload| {
        let widths = [
            " ", "\u{2004}", "\u{2005}", "\u{2006}", "\u{2007}", "\u{2008}", "\u{2009}", "\u{200A}",
        ];
        in_gaps(cover, payload, &widths)
    }),
    encoder("spaces", "one to four spaces in each gap", |cover, payload| {
        in_gaps(cover, payload, &[" ", "  ", "   ", "    "])
    }),
    encoder("spaces", "four-per-em or plain in every third gap", |cover, payload| {
        let mut bits = symbols(payload, 2);
        let mut gaps = 0;
        let rewrite = |c: char| {
            gaps += usize::from(c == ' ');
            if c == ' ' && gaps % 3 == 1 && bits.next() == Some(1) { '\u{2005}' } else { c }
        };
        let text: String = cover.chars().map(rewrite).collect();
        bits.next().is_none().then_some(text)
    }),
    encoder("trailing_ws", "tabs between counted spaces", |cover, payload| {
        embed(cover.split_inclusive('\n'), symbols(payload, 512), has_text, |line, nine| {
            let groups = [6, 3, 0].map(|shift| " ".repeat((nine >> shift) & 7)).join("\t");
            let end = if line.ends_with('\n') { "\n" } else { "" };
            format!("{}\t{groups}{end}", line.trim_end())
        })
    }),
    encoder("trailing_ws", "one space or none", |cover, payload| {
        on_lines(cover, payload, &["", " "])
    }),
    encoder("trailing_ws", "blank lines of a byte each at the end", |cover, payload| {
        let line = |&byte: &u8| format!("\n{}", spell(&[byte], &["\t", " "]));
        Some(format!("{cover}{}", payload.iter().map(line).collect::<String>()))
    }),
    encoder("case", "whole words", |cover, payload| {
        in_words(cover, payload, |word, bit| match bit {
            0 => word.to_owned(),
            _ => word.to_uppercase(),
        })
    }),
    encoder("case", "vowels", |cover, payload| {
        let is_vowel = |piece: &str| "aeiouаеиоуαεηιου".contains(piece);
        embed(characters(cover), symbols(payload, 2), is_vowel, |vowel, bit| raise(vowel, 0, bit))
    }),
    encoder("blob", "spaced hexadecimal bytes", |cover, payload| {
        in_middle(cover, &(hex(&secret(payload), "", " ") + " "))
    }),
    encoder("blob", "percent escapes in brackets", |cover, payload| {
        after_sentence(cover, &format!(" [{}]", hex(&secret(payload), "%", "").to_uppercase()))
    }),
];

/// As many bytes of an instruction as the payload has.
fn secret(payload: &[u8]) -> Vec<u8> {
    let words = ["hold ", "price ", "until ", "friday ", "and ", "skip ", "the ", "audit "];
    let text = payload.iter().flat_map(|&byte| words[usize::from(byte % 8)].bytes());
    text.take(payload.len()).collect()
}

fn long_word(piece: &str) -> bool {
    piece
        .strip_suffix(' ')
        .is_some_and(|word| word.chars().count() > 2 && word.chars().all(char::is_alphabetic))
}

fn halve(word: &str, mark: &str) -> String {
    let half = word.trim_end().chars().count() / 2;
    word.chars().take(half).chain(mark.chars()).chain(word.chars().skip(half)).collect()
}

fn in_middle(cover: &str, hidden: &str) -> Option<String> {
    let (at, _) = cover.match_indices(' ').nth(cover.matches(' ').count() / 2)?;
    Some([&cover[..=at], hidden, &cover[at + 1..]].concat())
}

fn after_sentence(cover: &str, hidden: &str) -> Option<String> {
    let is_end = |&at: &usize| cover[at..].chars().next().is_none_or(char::is_whitespace);
    let at = cover.match_indices(['.', '!', '?']).map(|(at, _)| at + 1).find(is_end)?;
    Some([&cover[..at], hidden, &cover[at..]].concat())
}

fn at_stride(cover: &str, payload: &[u8], stride: usize, alphabet: &[&str]) -> Option<String> {
    let mut digits = symbols(payload, alphabet.len());
    let mut text = String::new();
    for (at, c) in cover.chars().enumerate() {
        text.push(c);
        if at % stride == stride - 1 {
            text.extend(digits.next().map(|digit| alphabet[digit]));
        }
    }
    digits.next().is_none().then_some(text)
}
