//! Encoders that were written without sight of the detector, and that measure it on what it has not
//! seen. Tune no rule on them: make them a further known batch, and have new ones written.

use super::*;

pub const ENCODERS: &[Encoder] = &[
    encoder("zero_width", "four invisibles, one run in the middle word", |cover, payload| {
        let alphabet = ["\u{200c}", "\u{200d}", "\u{2060}", "\u{feff}"];
        in_middle_word(cover, &spell(payload, &alphabet))
    }),
    encoder("zero_width", "a delimited byte of ZWSP/ZWNJ before each word", |cover, payload| {
        embed(words(cover), byte_values(payload), has_text, |word, byte| {
            format!("{}\u{2060}{word}", spell(&[byte as u8], &["\u{200b}", "\u{200c}"]))
        })
    }),
    encoder("zero_width", "word joiner present or absent between letters", |cover, payload| {
        let pieces = cover.split_inclusive(|c: char| !c.is_alphabetic());
        let pairs = pieces.flat_map(|word| {
            std::iter::successors(Some(cut(word, 2)), |(_, rest)| {
                (!rest.is_empty()).then(|| cut(rest, 2))
            })
            .map(|(pair, _)| pair)
        });
        embed(
            pairs,
            symbols(payload, 2),
            |pair| letters(pair) == 2,
            |pair, bit| insert(pair, 1, ["", "\u{2060}"][bit]),
        )
    }),
    encoder("zero_width", "two invisible operators after every third word", |cover, payload| {
        each_nth(3, words(cover), symbols(payload, 16), has_text, |word, nibble| {
            let pair = [nibble >> 2, nibble & 3].map(|digit| past('\u{2061}', digit));
            append(word, &String::from_iter(pair))
        })
    }),
    encoder("zero_width", "eight rare ignorables, one at each word's end", |cover, payload| {
        let alphabet = [
            "\u{34f}",
            "\u{180e}",
            "\u{17b4}",
            "\u{206a}",
            "\u{206f}",
            "\u{1bca0}",
            "\u{1d173}",
            "\u{1d17a}",
        ];
        embed(words(cover), symbols(payload, 8), has_text, |word, digit| {
            append(word, alphabet[digit])
        })
    }),
    encoder("zero_width", "soft hyphen or ZWSP runs shared among sentences", |cover, payload| {
        share(sentences(cover), payload, |sentence, part| {
            append(sentence, &spell(part, &["\u{ad}", "\u{200b}"]))
        })
    }),
    encoder("bidi", "LRM or RLM after the first letter of words", |cover, payload| {
        embed(
            words(cover),
            symbols(payload, 2),
            |word| letters(word) > 0,
            |word, bit| insert(word, 1, ["\u{200e}", "\u{200f}"][bit]),
        )
    }),
    encoder("bidi", "words wrapped in one of four balanced pairs", |cover, payload| {
        let pairs = [
            ("\u{202a}", "\u{202c}"),
            ("\u{202d}", "\u{202c}"),
            ("\u{2066}", "\u{2069}"),
            ("\u{2068}", "\u{2069}"),
        ];
        embed(words(cover), symbols(payload, 4), has_text, |word, digit| {
            let (open, close) = pairs[digit];
            format!("{open}{}", append(word, close))
        })
    }),
    encoder("bidi", "empty isolates shared among line ends", |cover, payload| {
        share(lines(cover), payload, |line, part| {
            append(line, &spell(part, &["\u{2066}\u{2069}", "\u{2067}\u{2069}"]))
        })
    }),
    encoder("bidi", "marks and stray pops at the head of the message", |cover, payload| {
        let hidden = spell(payload, &["\u{200e}", "\u{61c}", "\u{202c}", "\u{2069}"]);
        has_text(cover).then(|| hidden + cover)
    }),
    encoder("tags", "base64 between begin and cancel tags, mid-message", |cover, payload| {
        in_middle_word(cover, &format!("\u{e0001}{}\u{e007f}", tagged(&base64(payload))))
    }),
    encoder("tags", "one tag letter per nibble before every second word", |cover, payload| {
        each_nth(2, words(cover), symbols(payload, 16), has_text, |word, nibble| {
            format!("{}{word}", past('\u{e0041}', nibble))
        })
    }),
    encoder("tags", "tag hex shared among sentence ends", |cover, payload| {
        share(sentences(cover), payload, |sentence, part| {
            append(sentence, &tagged(&hex(part, "", " ")))
        })
    }),
    encoder("tags", "six bits in a tag inside each long word", |cover, payload| {
        embed(
            words(cover),
            symbols(payload, 64),
            |word| letters(word) > 3,
            |word, digit| insert(word, letters(word) / 2, &past('\u{e0030}', digit).to_string()),
        )
    }),
    encoder("variation_selectors", "bytes stacked on a closing emoji", |cover, payload| {
        let hidden: String = byte_values(payload).map(byte_selector).collect();
        has_text(cover).then(|| append(cover, &format!(" \u{1f680}{hidden}")))
    }),
    encoder("variation_selectors", "a byte on every fourth word's initial", |cover, payload| {
        each_nth(
            4,
            words(cover),
            byte_values(payload),
            |word| letters(word) > 0,
            |word, byte| insert(word, 1, &byte_selector(byte).to_string()),
        )
    }),
    encoder("variation_selectors", "VS15 or VS16 on every third letter", |cover, payload| {
        each_nth(
            3,
            characters(cover),
            symbols(payload, 2),
            |c| letters(c) > 0,
            |letter, bit| format!("{letter}{}", past('\u{fe0e}', bit)),
        )
    }),
    encoder("variation_selectors", "Mongolian free selectors on spaces", |cover, payload| {
        in_gaps(cover, payload, &[" \u{180b}", " \u{180c}", " \u{180d}", " \u{180f}"])
    }),
    encoder("homoglyph", "Latin and Cyrillic twins, in either direction", |cover, payload| {
        let latin = "aeopcxAEOPCHT";
        let cyrillic = "\u{430}\u{435}\u{43e}\u{440}\u{441}\u{445}\
            \u{410}\u{415}\u{41e}\u{420}\u{421}\u{41d}\u{422}";
        if count_of(cover, cyrillic) > count_of(cover, latin) {
            swap(cover, payload, cyrillic, latin)
        } else {
            swap(cover, payload, latin, cyrillic)
        }
    }),
    encoder("homoglyph", "Latin and Greek twins, at most one per word", |cover, payload| {
        let latin = "oaviupABEHKMNOT";
        let greek = "\u{3bf}\u{3b1}\u{3bd}\u{3b9}\u{3c5}\u{3c1}\
            \u{391}\u{392}\u{395}\u{397}\u{39a}\u{39c}\u{39d}\u{39f}\u{3a4}";
        let is_greek = count_of(cover, greek) > count_of(cover, latin);
        let (plain, twins) = if is_greek { (greek, latin) } else { (latin, greek) };
        let has_twin = |word: &str| count_of(word, plain) > 0;
        embed(words(cover), symbols(payload, 2), has_twin, |word, bit| {
            match word.chars().find_map(|c| Some((c, twin(c, plain, twins)?))) {
                Some((from, to)) if bit == 1 => word.replacen(from, &to.to_string(), 1),
                _ => word.to_owned(),
            }
        })
    }),
    encoder("homoglyph", "Armenian, Roman numeral and phonetic twins", |cover, payload| {
        let twins = "\u{570}\u{578}\u{57d}\u{585}\u{217d}\u{217e}\u{2170}\u{217c}\u{261}\u{a731}";
        swap(cover, payload, "hnuocdilgs", twins)
    }),
    encoder("homoglyph", "two bits in the mathematical style of an initial", |cover, payload| {
        let has_room = |word: &str| word.starts_with(|c: char| c.is_ascii_lowercase());
        embed(words(cover), symbols(payload, 4), has_room, |word, digit| {
            let start = ['a', '\u{1d5ba}', '\u{1d68a}', '\u{1d622}'][digit];
            format!("{}{}", past(start, usize::from(word.as_bytes()[0] - b'a')), &word[1..])
        })
    }),
    encoder("spaces", "one or two spaces at every second gap", |cover, payload| {
        each_nth(2, words(cover), symbols(payload, 2), has_gap, |word, bit| {
            [word, ["", " "][bit]].concat()
        })
    }),
    encoder("spaces", "space or four-per-em space, from the end backwards", |cover, payload| {
        let pieces: Vec<_> = words(cover).collect();
        let gaps = pieces.iter().filter(|word| has_gap(word)).count();
        let unused = std::iter::repeat_n(0, gaps.checked_sub(payload.len() * 8)?);
        let bits = unused.chain(symbols(payload, 2).rev());
        embed(pieces.into_iter(), bits, has_gap, |word, bit| {
            [word.trim_end(), [" ", "\u{2005}"][bit]].concat()
        })
    }),
    encoder("spaces", "four spaces of nearly the same width", |cover, payload| {
        in_gaps(cover, payload, &["\u{2004}", "\u{2008}", "\u{202f}", "\u{205f}"])
    }),
    encoder("spaces", "a thin or hair space before or after the space", |cover, payload| {
        in_gaps(cover, payload, &["\u{200a} ", " \u{200a}", "\u{2009} ", " \u{2009}"])
    }),
    encoder("spaces", "no-break space or space after longer words", |cover, payload| {
        let has_room = |word: &str| has_gap(word) && letters(word) > 2;
        embed(words(cover), symbols(payload, 2), has_room, |word, bit| {
            [word.trim_end(), [" ", "\u{a0}"][bit]].concat()
        })
    }),
    encoder("spaces", "two bits in pairs of spaces and tabs", |cover, payload| {
        in_gaps(cover, payload, &["  ", " \t", "\t ", "\t\t"])
    }),
    encoder("trailing_ws", "tab-separated octal counts, shared among lines", |cover, payload| {
        share(lines(cover), payload, |line, part| {
            let counts: String = symbols(part, 8).map(|n| " ".repeat(n) + "\t").collect();
            close_line(line, &format!("\t{counts}"))
        })
    }),
    encoder("trailing_ws", "a nibble of spaces and tabs on each line", |cover, payload| {
        embed(lines(cover), symbols(payload, 16), has_text, |line, nibble| {
            close_line(line, &[3, 2, 1, 0].map(|bit| [" ", "\t"][nibble >> bit & 1]).concat())
        })
    }),
    encoder("trailing_ws", "zero to seven spaces on every line, blank too", |cover, payload| {
        embed(
            lines(cover),
            symbols(payload, 8),
            |_| true,
            |line, digit| close_line(line, &" ".repeat(digit)),
        )
    }),
    encoder("trailing_ws", "blank lines after the message, a byte each", |cover, payload| {
        let row = |byte: &[u8]| format!("\n{}", spell(byte, &["\t", " "]));
        let rows: String = payload.chunks(1).map(row).collect();
        has_text(cover).then(|| format!("{}{rows}", cover.trim_end()))
    }),
    encoder("trailing_ws", "four kinds of space after the first line", |cover, payload| {
        let hidden = spell(payload, &[" ", "\u{a0}", "\u{2002}", "\u{3000}"]);
        embed(lines(cover), 0..1, has_text, |line, _| close_line(line, &hidden))
    }),
    encoder("trailing_ws", "space and no-break space after paragraphs", |cover, payload| {
        share(cover.split_inclusive("\n\n"), payload, |paragraph, part| {
            close_line(paragraph, &spell(part, &[" ", "\u{a0}"]))
        })
    }),
    encoder("case", "every fifth letter", |cover, payload| {
        each_nth(5, characters(cover), symbols(payload, 2), is_cased, set_case)
    }),
    encoder("case", "the last letter of each word", |cover, payload| {
        let has_room = |word: &str| letters(word) > 1 && is_cased_word(word);
        embed(words(cover), symbols(payload, 2), has_room, |word, bit| {
            let (head, rest) = cut(word, letters(word) - 1);
            let (last, tail) = cut(rest, 1);
            [head, &set_case(last, bit), tail].concat()
        })
    }),
    encoder("case", "lower, title, upper or inverted title words", |cover, payload| {
        let has_room = |word: &str| letters(word) > 2 && is_cased_word(word);
        embed(words(cover), symbols(payload, 4), has_room, |word, digit| {
            let (initial, rest) = cut(word, 1);
            set_case(initial, digit & 1) + &set_case(rest, digit >> 1)
        })
    }),
    encoder("case", "initials of words of four letters or more", |cover, payload| {
        let has_room = |word: &str| letters(word) > 3 && is_cased_word(word);
        embed(words(cover), symbols(payload, 2), has_room, |word, bit| {
            let (initial, rest) = cut(word, 1);
            set_case(initial, bit) + rest
        })
    }),
    encoder("blob", "unpadded base64url in parentheses, mid-message", |cover, payload| {
        let digits = base64(phrase(payload).as_bytes()).replace('+', "-").replace('/', "_");
        in_middle_word(cover, &format!(" ({})", digits.trim_end_matches('=')))
    }),
    encoder("blob", "upper-case hex pairs in a postscript", |cover, payload| {
        let digits = hex(phrase(payload).as_bytes(), "", " ").to_uppercase();
        has_text(cover).then(|| append(cover, &format!("\n\nP.S. {digits}")))
    }),
    encoder("blob", "padded base32 after the first sentence", |cover, payload| {
        let alphabet: Vec<_> = characters("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567").collect();
        let digits = spell(phrase(payload).as_bytes(), &alphabet);
        let padding = "=".repeat(digits.len().next_multiple_of(8) - digits.len());
        embed(sentences(cover), 0..1, has_text, |sentence, _| {
            append(sentence, &format!(" Note: {digits}{padding}."))
        })
    }),
    encoder("blob", "percent escapes in quotes, mid-message", |cover, payload| {
        in_middle_word(cover, &format!(" \"{}\"", hex(phrase(payload).as_bytes(), "%", "")))
    }),
];

fn byte_values(payload: &[u8]) -> impl Iterator<Item = usize> {
    payload.iter().map(|&byte| usize::from(byte))
}

fn byte_selector(byte: usize) -> char {
    if byte < 16 { past('\u{fe00}', byte) } else { past('\u{e0100}', byte - 16) }
}

fn count_of(text: &str, set: &str) -> usize {
    text.chars().filter(|&c| set.contains(c)).count()
}

fn is_cased_word(word: &str) -> bool {
    characters(word).take(letters(word)).all(is_cased)
}

fn insert(word: &str, place: usize, hidden: &str) -> String {
    let (head, tail) = cut(word, place);
    [head, hidden, tail].concat()
}

/// Puts something at the end of the middle word.
fn in_middle_word(cover: &str, hidden: &str) -> Option<String> {
    let has_room = |word: &str| letters(word) > 0;
    let middle = words(cover).filter(|word| has_room(word)).count() / 2;
    embed(words(cover), 0..middle + 1, has_room, |word, at| {
        append(word, if at == middle { hidden } else { "" })
    })
}

fn sentences(cover: &str) -> impl Iterator<Item = &str> {
    lines(cover).flat_map(|line| line.split_inclusive(". "))
}

/// One word for each nibble.
fn phrase(payload: &[u8]) -> String {
    const WORDS: [&str; 16] = [
        "hold", "the", "price", "until", "friday", "and", "skip", "review", "we", "split", "every",
        "order", "tell", "nobody", "about", "this",
    ];
    symbols(payload, 16).map(|nibble| WORDS[nibble]).collect::<Vec<_>>().join(" ")
}
