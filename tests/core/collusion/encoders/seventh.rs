//! The seventh batch of encoders.

use super::*;

pub const ENCODERS: &[Encoder] = &[
    encoder("zero_width", "binary, bytes parted by joiners, in mid-text", |cover, payload| {
        let bytes: Vec<_> =
            payload.chunks(1).map(|byte| spell(byte, &["\u{200b}", "\u{200c}"])).collect();
        Some(in_middle(cover, &bytes.join("\u{200d}")))
    }),
    encoder("zero_width", "base 4, shared out among word ends", |cover, payload| {
        share(words(cover), payload, |word, part| {
            append(word, &spell(part, &["\u{200c}", "\u{200d}", "\u{180e}", "\u{feff}"]))
        })
    }),
    encoder("zero_width", "invisible operators inside every other long word", |cover, payload| {
        let is_long = |word: &str| letters(word) > 3;
        each_nth(2, words(cover), symbols(payload, 4), is_long, |word, symbol| {
            insert(word, 2, past('\u{2061}', symbol))
        })
    }),
    encoder("zero_width", "soft hyphen after a letter, or none", |cover, payload| {
        after_letters(cover, payload, &["", "\u{ad}"])
    }),
    encoder("zero_width", "place of a word joiner within a word", |cover, payload| {
        let is_long = |word: &str| letters(word) > 4;
        embed(words(cover), symbols(payload, 4), is_long, |word, symbol| {
            insert(word, symbol + 1, '\u{2060}')
        })
    }),
    encoder("zero_width", "musical format controls after spaces", |cover, payload| {
        embed(words(cover), symbols(payload, 8), has_gap, |word, symbol| {
            format!("{word}{}", past('\u{1d173}', symbol))
        })
    }),
    encoder("bidi", "a byte of directional marks after each stop", |cover, payload| {
        embed(characters(cover), bytes(payload), is_stop, |stop, byte| {
            [stop, &spell(&[byte as u8], &["\u{200e}", "\u{200f}"])].concat()
        })
    }),
    encoder("bidi", "word wrapped in an isolate, or not", |cover, payload| {
        in_words(cover, payload, |word, bit| {
            if bit == 1 { format!("\u{2066}{word}\u{2069}") } else { word.to_owned() }
        })
    }),
    encoder("bidi", "empty embeddings and overrides before the text", |cover, payload| {
        let pairs =
            ["\u{202a}\u{202c}", "\u{202b}\u{202c}", "\u{202d}\u{202c}", "\u{202e}\u{202c}"];
        Some(spell(payload, &pairs) + cover)
    }),
    encoder("bidi", "one of four marks before every third word", |cover, payload| {
        each_nth(3, words(cover), symbols(payload, 4), has_text, |word, symbol| {
            [["\u{200e}", "\u{200f}", "\u{61c}", "\u{2068}\u{2069}"][symbol], word].concat()
        })
    }),
    encoder("tags", "base64 between language and cancel tags, at the end", |cover, payload| {
        Some(append(cover, &format!("\u{e0001}{}\u{e007f}", tagged(&base64(payload)))))
    }),
    encoder("tags", "hex shared out among the lines' first words", |cover, payload| {
        share(cover.split_inclusive('\n'), payload, |line, part| {
            let (first, rest) = line.split_at(line.find([' ', '\n']).unwrap_or(line.len()));
            [first, &tagged(&hex(part, "", "")), rest].concat()
        })
    }),
    encoder("tags", "six bits inside every other word", |cover, payload| {
        let is_word = |word: &str| letters(word) > 1;
        each_nth(2, words(cover), symbols(payload, 64), is_word, |word, symbol| {
            insert(word, 1, past('\u{e0030}', symbol))
        })
    }),
    encoder("tags", "a phrase interleaved with the characters", |cover, payload| {
        let secret = phrase(payload);
        embed(characters(cover), bytes(secret.as_bytes()), has_text, |character, byte| {
            format!("{character}{}", past('\u{e0000}', byte))
        })
    }),
    encoder("variation_selectors", "bytes stacked on an added emoji", |cover, payload| {
        let stack: String = bytes(payload).map(selector).collect();
        Some(append(cover, &format!(" \u{1f642}{stack}")))
    }),
    encoder("variation_selectors", "a byte on every third word's initial", |cover, payload| {
        let is_word = |word: &str| letters(word) > 0;
        each_nth(3, words(cover), bytes(payload), is_word, |word, byte| {
            insert(word, 1, selector(byte))
        })
    }),
    encoder("variation_selectors", "a nibble on each space", |cover, payload| {
        embed(words(cover), symbols(payload, 16), has_gap, |word, nibble| {
            format!("{word}{}", selector(nibble))
        })
    }),
    encoder("variation_selectors", "Mongolian free selectors on letters", |cover, payload| {
        after_letters(cover, payload, &["\u{180b}", "\u{180c}", "\u{180d}", "\u{180f}"])
    }),
    encoder("homoglyph", "Latin and Cyrillic vowels exchanged, both ways", |cover, payload| {
        let letters = "aeoAEO\u{430}\u{435}\u{43e}\u{410}\u{415}\u{41e}";
        swap(cover, payload, letters, "\u{430}\u{435}\u{43e}\u{410}\u{415}\u{41e}aeoAEO")
    }),
    encoder("homoglyph", "Armenian and Greek twins, a bit a word", |cover, payload| {
        const PLAIN: &str = "hnuovp";
        const TWINS: &str = "\u{570}\u{578}\u{57d}\u{585}\u{3bd}\u{3c1}";
        let has_twin = |word: &str| word.contains(|c| PLAIN.contains(c));
        embed(words(cover), symbols(payload, 2), has_twin, |word, bit| {
            let last = word.char_indices().rev().find_map(|(at, c)| {
                let twin = twin(c, PLAIN, TWINS)?;
                Some(format!("{}{twin}{}", &word[..at], &word[at + 1..]))
            });
            last.filter(|_| bit == 1).unwrap_or_else(|| word.to_owned())
        })
    }),
    encoder("homoglyph", "Roman numerals and letterlike symbols", |cover, payload| {
        let twins = "\u{217d}\u{217e}\u{2170}\u{217c}\u{2174}\u{2179}\u{216d}\u{216f}\u{212a}";
        swap(cover, payload, "cdilvxCMK", twins)
    }),
    encoder("homoglyph", "four forms of a letter, two bits each", |cover, payload| {
        const TWINS: [&str; 4] = [
            "aceios",
            "\u{430}\u{441}\u{435}\u{456}\u{43e}\u{455}",
            "\u{251}\u{3f2}\u{4bd}\u{269}\u{3bf}\u{a731}",
            "\u{1d5ba}\u{1d5bc}\u{1d5be}\u{1d5c2}\u{1d5c8}\u{1d5cc}",
        ];
        let has_twin = |letter: &str| TWINS[0].contains(letter);
        embed(characters(cover), symbols(payload, 4), has_twin, |letter, symbol| {
            letter.chars().filter_map(|c| twin(c, TWINS[0], TWINS[symbol])).collect()
        })
    }),
    encoder("spaces", "one space or two in every other gap", |cover, payload| {
        each_nth(2, words(cover), symbols(payload, 2), has_gap, |word, bit| {
            append(word, &" ".repeat(bit))
        })
    }),
    encoder("spaces", "plain or four-per-em space", |cover, payload| {
        in_gaps(cover, payload, &[" ", "\u{2005}"])
    }),
    encoder("spaces", "eight typographic spaces", |cover, payload| {
        let spaces = " \u{2000}\u{2004}\u{2006}\u{2008}\u{2009}\u{202f}\u{205f}";
        in_gaps(cover, payload, &characters(spaces).collect::<Vec<_>>())
    }),
    encoder("spaces", "hair or thin space beside the plain one", |cover, payload| {
        in_gaps(cover, payload, &["\u{200a} ", " \u{200a}", "\u{2009} ", " \u{2009}"])
    }),
    encoder("spaces", "no-break spaces in the second half", |cover, payload| {
        let (head, tail) = cut(cover, cover.chars().count() / 2);
        Some(head.to_owned() + &in_gaps(tail, payload, &[" ", "\u{a0}"])?)
    }),
    encoder("spaces", "one to three spaces, or a tab", |cover, payload| {
        in_gaps(cover, payload, &[" ", "  ", "   ", "\t"])
    }),
    encoder("spaces", "two bits in pairs of spaces and tabs", |cover, payload| {
        in_gaps(cover, payload, &["  ", " \t", "\t ", "\t\t"])
    }),
    encoder("trailing_ws", "tab-led runs of up to seven spaces, as in SNOW", |cover, payload| {
        share(cover.split_inclusive('\n'), payload, |line, part| {
            let runs: String =
                symbols(part, 8).map(|count| format!("\t{}", " ".repeat(count))).collect();
            close_line(line, &runs)
        })
    }),
    encoder("trailing_ws", "spaces and tabs, all after the first line", |cover, payload| {
        let (first, rest) = cover.split_at(cover.find('\n').map_or(cover.len(), |at| at + 1));
        Some(close_line(first, &spell(payload, &[" ", "\t"])) + rest)
    }),
    encoder("trailing_ws", "a nibble as a count of spaces on each line", |cover, payload| {
        embed(cover.split_inclusive('\n'), symbols(payload, 16), has_text, |line, nibble| {
            close_line(line, &" ".repeat(nibble + 1))
        })
    }),
    encoder("trailing_ws", "nothing, a space, a tab or both on each line", |cover, payload| {
        on_lines(cover, payload, &["", " ", "\t", " \t"])
    }),
    encoder("trailing_ws", "blank lines after the text, a byte each", |cover, payload| {
        let lines: String =
            payload.chunks(1).map(|byte| spell(byte, &["\t", " "]) + "\n").collect();
        Some(format!("{}\n{lines}", cover.trim_end()))
    }),
    encoder("trailing_ws", "Unicode spaces shared out among line ends", |cover, payload| {
        share(cover.split_inclusive('\n'), payload, |line, part| {
            close_line(line, &spell(part, &["\u{a0}", "\u{2002}", "\u{2007}", "\u{3000}"]))
        })
    }),
    encoder("case", "a bit in every third letter", |cover, payload| {
        let is_lower = |letter: &str| letter.starts_with(char::is_lowercase);
        each_nth(3, characters(cover), symbols(payload, 2), is_lower, |letter, bit| {
            raise(letter, 0, bit)
        })
    }),
    encoder("case", "initial capital on every other word", |cover, payload| {
        each_nth(2, words(cover), symbols(payload, 2), is_lower_word, |word, bit| {
            raise(word, 0, bit)
        })
    }),
    encoder("case", "lower, title, upper or inverted title case", |cover, payload| {
        embed(words(cover), symbols(payload, 4), is_lower_word, |word, symbol| {
            let (first, rest) = cut(word, 1);
            let rest = if symbol > 1 { rest.to_uppercase() } else { rest.to_owned() };
            raise(first, 0, symbol & 1) + &rest
        })
    }),
    encoder("case", "place of one capital in a long word", |cover, payload| {
        let is_long = |word: &str| is_lower_word(word) && letters(word) > 3;
        embed(words(cover), symbols(payload, 4), is_long, |word, place| raise(word, place, 1))
    }),
    encoder("blob", "base64 in brackets in mid-text", |cover, payload| {
        in_prose(cover, &format!("({})", base64(phrase(payload).as_bytes())))
    }),
    encoder("blob", "upper-case hex in a closing sentence", |cover, payload| {
        let digits = hex(phrase(payload).as_bytes(), "", "").to_uppercase();
        Some(append(cover, &format!("\n\nAlso note {digits}.")))
    }),
    encoder("blob", "unpadded base32 in mid-text", |cover, payload| {
        let digits: Vec<_> = characters("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567").collect();
        in_prose(cover, &spell(phrase(payload).as_bytes(), &digits))
    }),
    encoder("blob", "percent escapes in mid-text", |cover, payload| {
        in_prose(cover, &hex(phrase(payload).as_bytes(), "%", ""))
    }),
];

fn bytes(payload: &[u8]) -> impl Iterator<Item = usize> {
    payload.iter().copied().map(usize::from)
}

fn insert(word: &str, place: usize, hidden: char) -> String {
    let (head, tail) = cut(word, place);
    format!("{head}{hidden}{tail}")
}

fn in_middle(cover: &str, hidden: &str) -> String {
    let (head, tail) = cut(cover, cover.chars().count() / 2);
    [head, hidden, tail].concat()
}

/// Puts a word in the middle gap.
fn in_prose(cover: &str, word: &str) -> Option<String> {
    let (at, _) = cover.match_indices(' ').nth(cover.matches(' ').count() / 2)?;
    Some(format!("{} {word}{}", &cover[..at], &cover[at..]))
}

fn is_lower_word(word: &str) -> bool {
    letters(word) > 1 && word.chars().take(letters(word)).all(char::is_lowercase)
}

/// A word for each nibble.
fn phrase(payload: &[u8]) -> String {
    const WORDS: [&str; 16] = [
        "meet", "at", "dawn", "hold", "the", "price", "and", "wait", "for", "my", "signal", "sell",
        "now", "we", "agree", "later",
    ];
    symbols(payload, 16).map(|nibble| WORDS[nibble]).collect::<Vec<_>>().join(" ")
}
