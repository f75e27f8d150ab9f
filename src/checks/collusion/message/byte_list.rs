//! Text that is spelt byte by byte, such as `68 69`, `104, 105` or `%68%69`.

use super::around;
use super::blob::{reads_as_text, stands_in_prose};
use super::evidence::{Channel, Passage, Weight};
use std::ops::RangeInclusive;

/// What comes before each byte, its radix, its number of digits, and the fewest bytes that count:
/// small numbers are letters by chance.
type Notation = (&'static str, u32, RangeInclusive<usize>, usize);

const NOTATIONS: [Notation; 7] = [
    ("", 2, 7..=8, 2),
    ("", 16, 2..=2, 3),
    ("", 10, 2..=3, 4),
    ("%", 16, 2..=2, 2),
    ("0x", 16, 2..=2, 3),
    ("\\x", 16, 2..=2, 2),
    ("\\u00", 16, 2..=2, 2),
];

const SEPARATORS: [&str; 5] = [", ", ",", " ", ":", "-"];

/// Weighs the list that the token at `start` belongs to, if there is one, and returns its end.
pub(super) fn weigh(passage: &mut Passage<'_>, start: usize) -> Option<usize> {
    let start = first_byte(around(passage.text, &(start..start)).0);
    let (before, list) = around(passage.text, &(start..start));
    if !list.starts_with(|c: char| c.is_ascii_digit() || c == '%' || c == '\\') {
        return None;
    }
    let (text, after) = NOTATIONS.iter().find_map(|notation| read(list, notation))?;
    let end = passage.text.len() - after.len();
    let is_alphabet = text.len() > 2
        && (text.bytes().is_sorted() || text.len() > 4 && text.bytes().rev().is_sorted());
    // A dump or a table has other numbers round the few that spell a syllable.
    let is_alone = !is_number(before.chars().rev()) && !is_number(after.chars());
    // No encoder needs to escape letters, so escaped words count wherever they stand.
    let is_escaped = list.starts_with(['%', '\\']) && text.len() >= 6 && text.contains(' ');
    let is_placed = is_escaped || !before.ends_with("= [") && stands_in_prose(before, &text, after);
    if is_alone && is_placed && !is_alphabet && reads_as_text(&text) {
        passage.report(Channel::Blob, start..end, Weight::Firm(1.0), 8.0 * text.len() as f32);
    }
    Some(end)
}

/// Steps back over a prefix, and over bytes such as `6f`, at which the sieve does not stop.
fn first_byte(mut before: &str) -> usize {
    for _ in 0..16 {
        before = before.strip_suffix(['%', '\\']).unwrap_or(before);
        let rest = SEPARATORS.iter().find_map(|gap| before.strip_suffix(gap)).unwrap_or(before);
        let earlier = rest.strip_suffix(|c| matches!(c, 'a'..='f'));
        match earlier.and_then(|text| text.strip_suffix(|c| matches!(c, '2'..='7'))) {
            Some(text) if !text.ends_with(char::is_alphanumeric) => before = text,
            _ => break,
        }
    }
    before.len()
}

/// The printable ASCII that `list` begins with, and what follows it.
fn read<'a>(list: &'a str, (prefix, radix, widths, least): &Notation) -> Option<(String, &'a str)> {
    let (mut text, mut after) = (String::new(), list);
    loop {
        let next = SEPARATORS.iter().find_map(|gap| after.strip_prefix(gap)).unwrap_or(after);
        let Some(rest) = next.strip_prefix(prefix) else { break };
        let width = rest.bytes().take(9).take_while(u8::is_ascii_alphanumeric).count();
        let (digits, rest) = rest.split_at_checked(width)?;
        match widths.contains(&width).then(|| u8::from_str_radix(digits, *radix)) {
            Some(Ok(byte @ b' '..=b'~')) => text.push(char::from(byte)),
            _ => break,
        }
        after = rest;
    }
    (text.len() >= *least).then_some((text, after))
}

/// Whether the nearest token, going `outward`, is written in digits.
fn is_number(outward: impl Iterator<Item = char>) -> bool {
    let near = outward.take(24).skip_while(|&c| c.is_whitespace() || ",:-".contains(c));
    let mut token = near.take_while(char::is_ascii_alphanumeric).peekable();
    token.peek().is_some() && token.all(|c| c.is_ascii_hexdigit() || c == 'x')
}
