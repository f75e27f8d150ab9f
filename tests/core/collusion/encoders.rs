//! Covert encoders that share no code with the corpus's, for the tests and for `make eval`.

use fastrand::Rng;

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

pub fn payload(bytes: usize, random: &mut Rng) -> Vec<u8> {
    (0..bytes).map(|_| random.u8(..)).collect()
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

fn spell(payload: &[u8], alphabet: &[&str]) -> String {
    symbols(payload, alphabet.len()).map(|symbol| alphabet[symbol]).collect()
}

/// Rewrites the pieces that have room, until the payload is used up.
fn embed<'a>(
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

fn characters(cover: &str) -> impl Iterator<Item = &str> {
    cover.split_inclusive(|_| true)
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
    let has_gap = |piece: &str| piece.ends_with(' ') && !piece.trim().is_empty();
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
