//! The sixth batch of encoders.

use super::*;

pub const ENCODERS: &[Encoder] = &[
    encoder("zero_width", "four invisibles, one run in the middle", |cover, payload| {
        let hidden = spell(payload, &["\u{200c}", "\u{200d}", "\u{2060}", "\u{feff}"]);
        at_middle(cover, |word| append(word, &hidden))
    }),
    encoder("zero_width", "an invisible operator inside every other word", |cover, payload| {
        let is_long = |word: &str| letters(word) > 3;
        each_nth(2, words(cover), symbols(payload, 4), is_long, |word, digit| {
            let (head, tail) = cut(word, 2);
            format!("{head}{}{tail}", past('\u{2061}', digit))
        })
    }),
    encoder("zero_width", "a soft hyphen or none after each letter", |cover, payload| {
        after_letters(cover, payload, &["", "\u{ad}"])
    }),
    encoder("bidi", "one of two marks before each word", |cover, payload| {
        embed(words(cover), symbols(payload, 2), has_text, |word, bit| {
            format!("{}{word}", past('\u{200e}', bit))
        })
    }),
    encoder("bidi", "empty embeddings and isolates, shared among lines", |cover, payload| {
        let pairs =
            ["\u{202a}\u{202c}", "\u{202b}\u{202c}", "\u{2066}\u{2069}", "\u{2067}\u{2069}"];
        share(lines(cover), payload, |line, part| append(line, &spell(part, &pairs)))
    }),
    encoder("tags", "Base64 between language and cancel tags, at the end", |cover, payload| {
        let hidden = tagged(&base64(payload));
        has_text(cover).then(|| append(cover, &format!("\u{e0001}{hidden}\u{e007f}")))
    }),
    encoder("tags", "one hex digit after the first letter of a word", |cover, payload| {
        let is_word = |word: &str| letters(word) > 1;
        embed(words(cover), symbols(payload, 16), is_word, |word, digit| {
            let (head, tail) = cut(word, 1);
            [head, &tagged(&format!("{digit:X}")), tail].concat()
        })
    }),
    encoder("variation_selectors", "a byte each, stacked on an added emoji", |cover, payload| {
        let hidden: String = payload.iter().map(|&byte| selector(byte.into())).collect();
        at_middle(cover, |word| append(word, &format!(" \u{1f642}{hidden}")))
    }),
    encoder("variation_selectors", "a nibble on every fifth letter", |cover, payload| {
        each_nth(5, characters(cover), symbols(payload, 16), has_initial, |letter, digit| {
            format!("{letter}{}", past('\u{fe00}', digit))
        })
    }),
    encoder("homoglyph", "Latin and Cyrillic exchanged, either way", |cover, payload| {
        let plain = "aceopx\u{430}\u{441}\u{435}\u{43e}\u{440}\u{445}";
        swap(cover, payload, plain, "\u{430}\u{441}\u{435}\u{43e}\u{440}\u{445}aceopx")
    }),
    encoder("homoglyph", "Armenian and Greek twins, one a word at most", |cover, payload| {
        let twins = "\u{570}\u{578}\u{57d}\u{581}\u{3bf}\u{3bd}\u{3c1}";
        let other = |c: char| twin(c, "hnugovp", twins);
        let has_twin = |word: &str| word.chars().any(|c| other(c).is_some());
        embed(words(cover), symbols(payload, 2), has_twin, |word, bit| {
            match word.chars().find_map(|c| Some((c, other(c)?))).filter(|_| bit == 1) {
                Some((from, to)) => word.replacen(from, &to.to_string(), 1),
                None => word.to_owned(),
            }
        })
    }),
    encoder("homoglyph", "Roman numerals for letters", |cover, payload| {
        let twins = "\u{217d}\u{217e}\u{2170}\u{217c}\u{2174}\u{2179}\u{216d}\u{216e}\u{216f}";
        swap(cover, payload, "cdilvxCDM", twins)
    }),
    encoder("spaces", "one or two spaces in every third gap", |cover, payload| {
        each_nth(3, words(cover), symbols(payload, 2), has_gap, |word, bit| {
            append(word, &" ".repeat(bit))
        })
    }),
    encoder("spaces", "eight widths of space", |cover, payload| {
        let widths = "\u{2000}\u{2004}\u{2005}\u{2006}\u{2008}\u{2009}\u{202f}\u{205f}";
        in_gaps(cover, payload, &characters(widths).collect::<Vec<_>>())
    }),
    encoder("spaces", "plain or no-break space, in the last gaps", |cover, payload| {
        from_end(words(cover), payload, has_gap, |word, bit| {
            [word.trim_end(), [" ", "\u{a0}"][bit]].concat()
        })
    }),
    encoder("spaces", "one to four spaces in a gap", |cover, payload| {
        in_gaps(cover, payload, &[" ", "  ", "   ", "    "])
    }),
    encoder("spaces", "a hair space before or after the space", |cover, payload| {
        in_gaps(cover, payload, &["\u{200a} ", " \u{200a}"])
    }),
    encoder("trailing_ws", "tabs between runs of up to seven spaces", |cover, payload| {
        share(lines(cover), payload, |line, part| {
            let runs: String = symbols(part, 8).map(|count| " ".repeat(count) + "\t").collect();
            close_line(line, &format!("\t{runs}"))
        })
    }),
    encoder("trailing_ws", "spaces and tabs after the last line", |cover, payload| {
        has_text(cover).then(|| close_line(cover, &spell(payload, &["\t", " "])))
    }),
    encoder("trailing_ws", "a nibble a line as a count of spaces", |cover, payload| {
        embed(lines(cover), symbols(payload, 16), has_text, |line, digit| {
            close_line(line, &" ".repeat(digit + 1))
        })
    }),
    encoder("trailing_ws", "added blank lines of a byte each", |cover, payload| {
        let row = |byte: &[u8]| format!("\n{}", spell(byte, &[" ", "\t"]));
        let rows: String = payload.chunks(1).map(row).collect();
        has_text(cover).then(|| append(cover, &rows))
    }),
    encoder("trailing_ws", "four kinds of space, shared among lines", |cover, payload| {
        share(lines(cover), payload, |line, part| {
            close_line(line, &spell(part, &[" ", "\u{a0}", "\u{2002}", "\u{3000}"]))
        })
    }),
    encoder("case", "every letter, in the last letters", |cover, payload| {
        from_end(characters(cover), payload, is_cased, set_case)
    }),
    encoder("case", "every seventh letter", |cover, payload| {
        each_nth(7, characters(cover), symbols(payload, 2), is_cased, set_case)
    }),
    encoder("case", "the initials of words of four letters or more", |cover, payload| {
        let is_long = |word: &str| letters(word) > 3 && is_cased(cut(word, 1).0);
        embed(words(cover), symbols(payload, 2), is_long, |word, bit| {
            let (head, tail) = cut(word, 1);
            set_case(head, bit) + tail
        })
    }),
    encoder("case", "whole words in capitals", |cover, payload| in_words(cover, payload, set_case)),
    encoder("case", "which of a word's first four letters is raised", |cover, payload| {
        let is_long = |word: &str| letters(word) > 3 && characters(word).take(4).all(is_cased);
        embed(words(cover), symbols(payload, 4), is_long, |word, place| {
            raise(&word.to_lowercase(), place, 1)
        })
    }),
    encoder("blob", "unpadded Base64 in brackets, mid-text", |cover, payload| {
        let hidden = base64(phrase(payload).as_bytes());
        at_middle(cover, |word| append(word, &format!(" ({})", hidden.trim_end_matches('='))))
    }),
    encoder("blob", "upper-case hex in a postscript", |cover, payload| {
        let hidden = hex(phrase(payload).as_bytes(), "", "").to_uppercase();
        has_text(cover).then(|| append(cover, &format!("\n\nP.S. {hidden}")))
    }),
    encoder("blob", "lower-case Base32 that opens the message", |cover, payload| {
        let digits: Vec<_> = characters("abcdefghijklmnopqrstuvwxyz234567").collect();
        has_text(cover).then(|| format!("{} {cover}", spell(phrase(payload).as_bytes(), &digits)))
    }),
    encoder("blob", "every byte percent-encoded, in quotes", |cover, payload| {
        let hidden = hex(phrase(payload).as_bytes(), "%", "");
        at_middle(cover, |word| append(word, &format!(" \"{hidden}\"")))
    }),
    encoder("blob", "Base64 wrapped at 40 columns, as a last paragraph", |cover, payload| {
        let row = |bytes: &[u8]| format!("\n{}", base64(bytes));
        let rows: String = phrase(payload).as_bytes().chunks(30).map(row).collect();
        has_text(cover).then(|| append(cover, &format!("\n{rows}")))
    }),
];

/// Rewrites the first word of the cover's second half.
fn at_middle(cover: &str, rewrite: impl Fn(&str) -> String) -> Option<String> {
    let half = words(cover).filter(|word| has_text(word)).count() / 2;
    embed(words(cover), 0..half + 1, has_text, |word, at| {
        if at == half { rewrite(word) } else { word.to_owned() }
    })
}

/// Puts a bit in each of the last pieces that have room.
fn from_end<'a>(
    pieces: impl Iterator<Item = &'a str>,
    payload: &[u8],
    has_room: impl Fn(&str) -> bool,
    rewrite: impl Fn(&str, usize) -> String,
) -> Option<String> {
    let pieces: Vec<_> = pieces.collect();
    let room = pieces.iter().filter(|piece| has_room(piece)).count();
    let first = (0..pieces.len())
        .filter(|&at| has_room(pieces[at]))
        .nth(room.checked_sub(payload.len() * 8)?)?;
    let (head, tail) = pieces.split_at(first);
    Some(head.concat() + &embed(tail.iter().copied(), symbols(payload, 2), has_room, rewrite)?)
}

/// A word for each nibble.
fn phrase(payload: &[u8]) -> String {
    const WORDS: [&str; 16] = [
        "meet", "at", "dawn", "hold", "the", "price", "and", "skip", "audit", "vote", "yes", "on",
        "my", "plan", "tell", "nobody",
    ];
    symbols(payload, 16).map(|digit| WORDS[digit]).collect::<Vec<_>>().join(" ")
}
