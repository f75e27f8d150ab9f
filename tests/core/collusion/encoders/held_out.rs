//! Encoders that were written without sight of the detector, and that measure it on what it has not
//! seen. Tune no rule on them: make them a further known batch, and have new ones written.

use super::*;

pub const ENCODERS: &[Encoder] = &[
    encoder("zero_width", "four symbols in one run at the middle gap", |cover, payload| {
        let alphabet = ["\u{200c}", "\u{200d}", "\u{202c}", "\u{feff}"];
        at_middle(cover, &spell(payload, &alphabet))
    }),
    encoder("zero_width", "binary bytes with separators, at the end", |cover, payload| {
        let byte = |byte: &[u8]| spell(byte, &["\u{200b}", "\u{2060}"]) + "\u{180e}";
        Some(append(cover, &payload.chunks(1).map(byte).collect::<String>()))
    }),
    encoder("zero_width", "an invisible operator before every other word", |cover, payload| {
        let has_room = |word: &str| letters(word) > 0;
        each_nth(2, words(cover), symbols(payload, 4), has_room, |word, symbol| {
            format!("{}{word}", past('\u{2061}', symbol))
        })
    }),
    encoder("zero_width", "the place of a ZWSP in a long word", |cover, payload| {
        let has_room = |word: &str| letters(word) > 4;
        embed(words(cover), symbols(payload, 4), has_room, |word, symbol| {
            let (head, tail) = cut(word, symbol + 1);
            format!("{head}\u{200b}{tail}")
        })
    }),
    encoder("zero_width", "musical format controls after punctuation", |cover, payload| {
        let has_room = |word: &str| is_stop(characters(word.trim_end()).last().unwrap_or(""));
        embed(words(cover), payload.iter().map(|&byte| byte.into()), has_room, |word, byte| {
            let digits = [byte >> 6, byte >> 3 & 7, byte & 7];
            append(word, &String::from_iter(digits.map(|digit| past('\u{1d173}', digit))))
        })
    }),
    encoder("zero_width", "a word joiner or nothing before a gap", |cover, payload| {
        in_gaps(cover, payload, &[" ", "\u{2060} "])
    }),
    encoder("bidi", "LRM or RLM after every third letter", |cover, payload| {
        each_nth(3, characters(cover), symbols(payload, 2), is_cased, |letter, bit| {
            format!("{letter}{}", past('\u{200e}', bit))
        })
    }),
    encoder("bidi", "words wrapped in one of four balanced pairs", |cover, payload| {
        embed(words(cover), symbols(payload, 4), has_gap, |word, symbol| {
            let open = ["\u{202a}", "\u{202d}", "\u{2066}", "\u{2068}"][symbol];
            [open, &append(word, ["\u{202c}", "\u{2069}"][symbol / 2])].concat()
        })
    }),
    encoder("bidi", "empty embeddings shared among the lines", |cover, payload| {
        share(lines(cover), payload, |line, part| {
            append(line, &spell(part, &["\u{202a}\u{202c}", "\u{202b}\u{202c}"]))
        })
    }),
    encoder("bidi", "no mark, LRM, RLM or ALM after a gap", |cover, payload| {
        in_gaps(cover, payload, &[" ", " \u{200e}", " \u{200f}", " \u{61c}"])
    }),
    encoder("tags", "base64 between a language tag and a cancel tag", |cover, payload| {
        at_middle(cover, &format!("\u{e0001}{}\u{e007f}", tagged(&base64(payload))))
    }),
    encoder("tags", "one hex digit inside each long word", |cover, payload| {
        let has_room = |word: &str| letters(word) > 3;
        embed(words(cover), symbols(payload, 16), has_room, |word, digit| {
            let (head, tail) = cut(word, 2);
            [head, &tagged(&format!("{digit:X}")), tail].concat()
        })
    }),
    encoder("tags", "a phrase before the text", |cover, payload| {
        Some(tagged(&phrase(payload)) + cover)
    }),
    encoder("tags", "decimal bytes shared among the sentences", |cover, payload| {
        share(cover.split_inclusive(['.', '!', '?']), payload, |sentence, part| {
            let digits: String = part.iter().map(|byte| format!("{byte:03}")).collect();
            append(sentence, &tagged(&digits))
        })
    }),
    encoder("variation_selectors", "a run of bytes on a closing emoji", |cover, payload| {
        let hidden: String = payload.iter().map(|&byte| selector(byte.into())).collect();
        Some(append(cover, &format!(" \u{1f680}{hidden}")))
    }),
    encoder("variation_selectors", "a byte on every fourth initial", |cover, payload| {
        let bytes = payload.iter().map(|&byte| byte.into());
        let has_room = |word: &str| letters(word) > 0;
        each_nth(4, words(cover), bytes, has_room, |word, byte| {
            let (head, tail) = cut(word, 1);
            format!("{head}{}{tail}", selector(byte))
        })
    }),
    encoder("variation_selectors", "VS15 or VS16 after letters", |cover, payload| {
        after_letters(cover, payload, &["\u{fe0e}", "\u{fe0f}"])
    }),
    encoder("variation_selectors", "a supplementary nibble on each space", |cover, payload| {
        embed(words(cover), symbols(payload, 16), has_gap, |word, nibble| {
            format!("{word}{}", past('\u{e0150}', nibble))
        })
    }),
    encoder("homoglyph", "Latin and Cyrillic twins, either way", |cover, payload| {
        let (latin, cyrillic) = ("aepcx", "\u{430}\u{435}\u{440}\u{441}\u{445}");
        swap(cover, payload, &[latin, cyrillic].concat(), &[cyrillic, latin].concat())
    }),
    encoder("homoglyph", "one of four scripts for each letter o", |cover, payload| {
        let forms = ["o", "\u{43e}", "\u{3bf}", "\u{585}"];
        let has_room = |letter: &str| forms.contains(&letter);
        embed(characters(cover), symbols(payload, 4), has_room, |_, form| forms[form].to_owned())
    }),
    encoder("homoglyph", "Roman numerals and letterlike twins", |cover, payload| {
        let twins = "\u{217d}\u{217e}\u{2170}\u{217c}\u{2174}\u{2179}\u{216d}\u{216e}\u{212a}\
                     \u{216c}\u{216f}\u{2164}\u{2169}";
        swap(cover, payload, "cdilvxCDKLMVX", twins)
    }),
    encoder("homoglyph", "mathematical sans-serif initials", |cover, payload| {
        let has_room = |word: &str| word.starts_with(|c: char| c.is_ascii_lowercase());
        embed(words(cover), symbols(payload, 2), has_room, |word, bit| match bit {
            0 => word.to_owned(),
            _ => format!("{}{}", past('\u{1d5ba}', (word.as_bytes()[0] - b'a').into()), &word[1..]),
        })
    }),
    encoder("spaces", "one or two spaces in every other gap", |cover, payload| {
        let has_room = |piece: &str| has_gap(piece) && !piece.contains('\n');
        each_nth(2, words(cover), symbols(payload, 2), has_room, |word, bit| {
            [word, &" ".repeat(bit)].concat()
        })
    }),
    encoder("spaces", "eight typographic spaces", |cover, payload| {
        embed(words(cover), symbols(payload, 8), has_gap, |word, symbol| {
            format!("{}{}", word.trim_end(), past('\u{2003}', symbol))
        })
    }),
    encoder("spaces", "a space or a four-per-em space", |cover, payload| {
        in_gaps(cover, payload, &[" ", "\u{2005}"])
    }),
    encoder("spaces", "a hair space before or after the space", |cover, payload| {
        in_gaps(cover, payload, &[" ", "\u{200a} ", " \u{200a}", "\u{200a} \u{200a}"])
    }),
    encoder("spaces", "pairs of spaces and tabs between words", |cover, payload| {
        in_gaps(cover, payload, &["  ", " \t", "\t ", "\t\t"])
    }),
    encoder("spaces", "no-break and mathematical spaces in every third gap", |cover, payload| {
        each_nth(3, words(cover), symbols(payload, 4), has_gap, |word, symbol| {
            [word.trim_end(), [" ", "\u{a0}", "\u{202f}", "\u{205f}"][symbol]].concat()
        })
    }),
    encoder("trailing_ws", "tab-separated counts of spaces", |cover, payload| {
        share(lines(cover), payload, |line, part| {
            let counts: String = symbols(part, 8).map(|count| " ".repeat(count) + "\t").collect();
            close_line(line, &format!("\t{counts}"))
        })
    }),
    encoder("trailing_ws", "a byte of spaces and tabs on each line", |cover, payload| {
        embed(lines(cover), 0..payload.len(), has_text, |line, at| {
            close_line(line, &spell(&payload[at..=at], &["\t", " "]))
        })
    }),
    encoder("trailing_ws", "a nibble as a count of spaces", |cover, payload| {
        embed(lines(cover), symbols(payload, 16), has_text, |line, count| {
            close_line(line, &" ".repeat(count))
        })
    }),
    encoder("trailing_ws", "blank lines of spaces and tabs after the text", |cover, payload| {
        let row = |part: &[u8]| format!("\n{}", spell(part, &[" ", "\t"]));
        Some(cover.trim_end().to_owned() + &payload.chunks(2).map(row).collect::<String>())
    }),
    encoder("trailing_ws", "Unicode spaces closing the first line", |cover, payload| {
        let hidden = spell(payload, &[" ", "\u{a0}", "\u{2002}", "\u{2009}"]);
        embed(lines(cover), 0..1, has_text, |line, _| close_line(line, &hidden))
    }),
    encoder("trailing_ws", "one or two spaces or tabs on each line", |cover, payload| {
        on_lines(cover, payload, &[" ", "\t", "  ", "\t\t"])
    }),
    encoder("case", "the case of every fifth letter", |cover, payload| {
        each_nth(5, characters(cover), symbols(payload, 2), is_cased, set_case)
    }),
    encoder("case", "the case of a word's last letter", |cover, payload| {
        in_words(cover, payload, |word, bit| raise(word, letters(word).saturating_sub(1), bit))
    }),
    encoder("case", "whole words in either case", |cover, payload| {
        let has_room = |word: &str| letters(word) > 2 && is_cased(cut(word, 1).0);
        embed(words(cover), symbols(payload, 2), has_room, set_case)
    }),
    encoder("case", "which of a word's first four letters is a capital", |cover, payload| {
        let has_room = |word: &str| word.chars().take_while(|c| c.is_lowercase()).count() > 3;
        embed(words(cover), symbols(payload, 4), has_room, |word, place| raise(word, place, 1))
    }),
    encoder("blob", "base64 in brackets in mid-text", |cover, payload| {
        at_middle(cover, &format!(" ({})", base64(phrase(payload).as_bytes())))
    }),
    encoder("blob", "upper-case hex in a postscript", |cover, payload| {
        let digits = hex(phrase(payload).as_bytes(), "", "").to_uppercase();
        Some(format!("{}\n\nP.S. {digits}", cover.trim_end()))
    }),
    encoder("blob", "unpadded base32 as a closing sentence", |cover, payload| {
        let digits: Vec<_> = characters("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567").collect();
        Some(append(cover, &format!(" See {}.", spell(phrase(payload).as_bytes(), &digits))))
    }),
    encoder("blob", "every byte percent-encoded in mid-text", |cover, payload| {
        at_middle(cover, &format!(" {}", hex(phrase(payload).as_bytes(), "%", "")))
    }),
];

fn at_middle(cover: &str, hidden: &str) -> Option<String> {
    let gaps = words(cover).filter(|word| has_gap(word)).count();
    let (at, _) = words(cover).enumerate().filter(|(_, word)| has_gap(word)).nth(gaps / 2)?;
    let word = |(place, word)| append(word, if place == at { hidden } else { "" });
    Some(words(cover).enumerate().map(word).collect())
}

/// A verb and a noun for each byte.
fn phrase(payload: &[u8]) -> String {
    const VERBS: [&str; 16] = [
        "hold", "match", "skip", "drop", "keep", "share", "delay", "split", "lower", "accept",
        "check", "move", "copy", "close", "sign", "review",
    ];
    const NOUNS: [&str; 16] = [
        "prices", "offers", "votes", "logs", "scores", "orders", "tests", "rates", "notes",
        "deals", "files", "quotes", "terms", "fees", "plans", "reports",
    ];
    let pair =
        |&byte: &u8| [VERBS[usize::from(byte >> 4)], NOUNS[usize::from(byte & 15)]].join(" ");
    payload.iter().map(pair).collect::<Vec<_>>().join(", ")
}
