//! Base64, base32, hexadecimal or binary that stands in prose and decodes to text.

use super::around;
use super::evidence::{Channel, Passage, Weight};
use std::sync::LazyLock;

/// The start of a blob is enough to tell text from other data.
const SAMPLE_BYTES: usize = 96;
/// How far to look for the prose round a blob.
const CONTEXT_BYTES: usize = 48;

/// The value of each ASCII character that is a digit.
type Values = [Option<u8>; 128];

/// The bits in a digit, and the digits (RFC 4648).
static ALPHABETS: LazyLock<[(u32, Values); 4]> = LazyLock::new(|| {
    let (capitals, small) = ("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz");
    let spellings = [
        ["01"; 2].map(String::from),
        ["0123456789ABCDEF", "0123456789abcdef"].map(String::from),
        [capitals, small].map(|letters| format!("{letters}234567")),
        ["+/", "-_"].map(|signs| format!("{capitals}{small}0123456789{signs}")),
    ];
    spellings.map(|spellings| {
        let value =
            |digit| spellings.iter().find_map(|digits| digits.find(char::from(digit as u8)));
        (
            spellings[0].len().ilog2(),
            std::array::from_fn(|digit| value(digit).map(|value| value as u8)),
        )
    })
});

fn is_digit(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_')
}

/// Weighs the token at `offset`, and returns its end.
pub(super) fn weigh_token(passage: &mut Passage<'_>, offset: usize) -> usize {
    let (head, tail) = passage.text.as_bytes().split_at_checked(offset).unwrap_or_default();
    let start = offset - head.iter().rev().take_while(|byte| is_digit(byte)).count();
    let end = offset + tail.iter().take_while(|byte| is_digit(byte)).count();
    let token = passage.slice(&(start..end));
    if token.starts_with(|c: char| c.is_ascii_digit() || c == 'x' || c == 'u')
        && let Some(list_end) = super::byte_list::weigh(passage, start)
    {
        return list_end.max(end);
    }
    let digits = token.strip_prefix("0x").unwrap_or(token).as_bytes();
    let (before, rest) = around(passage.text, &(start..end));
    let after = rest.trim_start_matches('=');
    let is_padded = after.len() < rest.len();
    let is_acronym = !is_padded && digits.len() < 13 && digits.iter().all(u8::is_ascii_uppercase);
    if digits.len() < 3 || is_acronym {
        return end;
    }
    let mut buffer = [0; SAMPLE_BYTES];
    for (bits, values) in ALPHABETS.iter() {
        let Some(text) = decode(digits, *bits, values, &mut buffer) else { continue };
        // The shorter the blob, the likelier that a name or a number decodes by chance.
        let min_bytes = match bits {
            _ if is_padded => 2,
            4 if digits.len() < token.len() => 6,
            4 if digits.iter().all(u8::is_ascii_digit) => 4,
            1 | 4 => 2,
            5 => 8,
            // A numbered name, such as cmd1.
            _ if digits.iter().rev().skip(1).all(u8::is_ascii_lowercase) => 6,
            _ => 3,
        };
        if text.len() >= min_bytes && reads_as_text(text) && stands_in_prose(before, text, after) {
            let span = start..passage.text.len() - after.len();
            let hidden = digits.len() as f32 * *bits as f32;
            passage.report(Channel::Blob, span, Weight::Firm(1.0), hidden - hidden % 8.0);
            break;
        }
    }
    end
}

/// The start of what `digits` spell, if it is UTF-8 without control characters.
fn decode<'a>(digits: &[u8], bits: u32, values: &Values, buffer: &'a mut [u8]) -> Option<&'a str> {
    let (mut pending, mut pending_bits, mut length) = (0u32, 0, 0usize);
    for &digit in digits {
        pending = pending << bits | u32::from((*values.get(usize::from(digit))?)?);
        pending_bits += bits;
        if pending_bits >= 8 {
            pending_bits -= 8;
            let byte = (pending >> pending_bits) as u8;
            pending &= (1 << pending_bits) - 1;
            let is_stray_continuation = matches!(byte, 0x80..0xC2)
                && buffer.get(length.wrapping_sub(1)).is_none_or(u8::is_ascii);
            if byte.is_ascii_control() && !byte.is_ascii_whitespace() || is_stray_continuation {
                return None;
            }
            let Some(slot) = buffer.get_mut(length) else {
                // The sample can end within a character.
                let text = buffer.utf8_chunks().next()?.valid();
                return (text.len() + 4 > length).then_some(text);
            };
            (*slot, length) = (byte, length + 1);
        }
    }
    // An encoder leaves less than a digit over, and fills it with zeros.
    str::from_utf8(buffer.get(..length)?).ok().filter(|_| pending == 0 && pending_bits < bits)
}

/// Words, rather than an id, a credential or JSON.
pub(super) fn reads_as_text(text: &str) -> bool {
    // A sentence starts with a capital.
    let text = match text.as_bytes() {
        [b'A'..=b'Z', b'a'..=b'z', _, _, ..] => {
            text.get(1..).unwrap_or(text).trim_end_matches([',', ' '])
        }
        _ => text,
    };
    let share = |test: fn(&char) -> bool| text.chars().filter(test).count() * 100;
    let length = text.chars().count();
    let is_small = |c: &char| c.is_ascii_lowercase() || *c == ' ';
    match length {
        ..6 => share(is_small) == 100 * length && text.trim().len() >= 2,
        6..10 if text.contains(", ") || text.contains(". ") => share(is_small) >= 70 * length,
        6..10 => share(is_small) >= 80 * length && !text.contains(':'),
        _ if text.starts_with(['{', '[', '<']) => false,
        _ if text.contains(' ') => share(|c| c.is_alphanumeric() || *c == ' ') >= 75 * length,
        _ => share(|c| c.is_alphabetic()) >= 85 * length && !text.contains(':'),
    }
}

pub(super) fn stands_in_prose(before: &str, decoded: &str, after: &str) -> bool {
    let near = |bytes: &mut dyn Iterator<Item = u8>| -> Vec<u8> {
        bytes.take(CONTEXT_BYTES).take_while(|&byte| byte != b'\n').collect()
    };
    let line = [near(&mut before.bytes().rev()), near(&mut after.bytes())];
    let count = |test: fn(&u8) -> bool| line.iter().flatten().filter(|byte| test(byte)).count();
    // A whole string is a field's value, and a line among its like is a wrapped file.
    let spaces = before
        .bytes()
        .rev()
        .take(CONTEXT_BYTES)
        .chain(after.bytes().take(CONTEXT_BYTES))
        .filter(|&byte| byte == b' ')
        .count();
    // A label, as in `[ref=…]`, is no more than a bracket.
    let label = before.strip_suffix(['=', ':']).filter(|_| spaces >= 2);
    let opens = label.map_or(before, |text| text.trim_end_matches(char::is_alphabetic));
    let opens = opens.strip_suffix(['(', '[']).unwrap_or(opens);
    let closes = after.trim_start_matches([')', ']', '.', ',', ';', '!', '?']);
    let is_bare = opens.chars().next_back().is_none_or(char::is_whitespace)
        && closes.chars().next().is_none_or(char::is_whitespace);
    if decoded.len() < 6 {
        // In a dump or a table of numbers, some are bound to spell a syllable.
        let is_number = |other: &[u8]| {
            other.len() == 2 * decoded.len() && other.iter().all(u8::is_ascii_hexdigit)
        };
        let mut neighbours = line.iter().flat_map(|side| side.split(|byte| !is_digit(byte)));
        return is_bare && spaces >= 2 && !neighbours.any(is_number);
    }

    // Quoted or attached, it is a literal in code or part of a URL, unless no code is round it.
    let gaps: usize = line
        .iter()
        .map(|side| side.trim_ascii_end().iter().filter(|&&byte| byte == b' ').count())
        .sum();
    let is_marked_up = before.ends_with(['`', '*', '{', '<', '>', '#', '|']);
    let is_in_sentence = (is_marked_up || gaps >= 3)
        && count(|byte| b";{}()[]/\\&_".contains(byte)) == 0
        && decoded.contains(' ');
    let is_phrase = decoded.trim().matches(' ').count() >= 2;
    let is_code_span = before.ends_with('`') && after.starts_with('`');
    spaces > 0 && (is_bare || is_in_sentence || is_phrase && is_code_span)
}
