//! Finds the few places in a text that deserve a closer look. Plain prose has next to none, and
//! passes sixteen bytes at a time.

use super::invisible::is_invisible;
use super::spacing::is_blank;
use icu_properties::CodePointSetData;
use icu_properties::props::{DefaultIgnorableCodePoint, WhiteSpace};
use std::sync::LazyLock;
use wide::i8x16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Suspect {
    Invisible,
    /// A blank other than one plain space between words.
    Blank,
    /// A capital after a letter.
    Capital,
    /// A digit next to a letter, a long number, or base64's padding.
    Digit,
    /// A character beyond ASCII next to an ASCII letter.
    Foreign,
}

const LANES: usize = 16;
const BLOCK: usize = 64;
/// Digits this far apart set a long number off from a year or a price.
const REACH: usize = 5;

/// A block, with the byte before it and those within reach after it.
type Window = [u8; 1 + BLOCK + REACH];

/// Calls `look` with each suspect and its offset; it returns the offset from which to go on.
pub(super) fn sift(text: &str, mut look: impl FnMut(Suspect, usize) -> usize) {
    let (bytes, mut start) = (text.as_bytes(), 0);
    while start < bytes.len() {
        let mut places = match window_at(bytes, start) {
            Some(window) => candidates(window),
            None => candidates(&padded_window_at(bytes, start)),
        };
        let mut next = start + BLOCK;
        while places != 0 {
            let offset = start + places.trailing_zeros() as usize;
            let mut resume = offset + 1;
            examine(text, offset, |suspect| resume = resume.max(look(suspect, offset)));
            places &= u64::MAX.unbounded_shl(u32::try_from(resume - start).unwrap_or(u32::MAX));
            next = next.max(resume);
        }
        start = skip_plain_blocks(bytes, next);
    }
}

fn window_at(bytes: &[u8], start: usize) -> Option<&Window> {
    bytes.get(start.checked_sub(1)?..)?.first_chunk()
}

/// The edges of the text behave like ends of lines.
fn padded_window_at(bytes: &[u8], start: usize) -> Window {
    let mut window: Window = [b'\n'; _];
    let source = bytes.get(start.saturating_sub(1)..).unwrap_or_default();
    let target = window.get_mut(usize::from(start == 0)..).unwrap_or_default();
    target.iter_mut().zip(source).for_each(|(slot, byte)| *slot = *byte);
    window
}

#[inline(always)]
fn load(window: &Window, at: usize) -> i8x16 {
    let bytes = window.get(at..).and_then(<[u8]>::first_chunk::<LANES>);
    bytemuck::cast(bytes.copied().unwrap_or_default())
}

const fn all(byte: u8) -> i8x16 {
    i8x16::new([byte as i8; LANES])
}

/// Comparisons are signed, so a range is tested by adding what takes its top to 127.
const fn range(low: u8, high: u8) -> [i8x16; 2] {
    [all(127 - high), all(127 - high + low - 1)]
}

#[inline(always)]
fn within(bytes: i8x16, [shift, floor]: [i8x16; 2]) -> i8x16 {
    (bytes + shift).simd_gt(floor)
}

/// The start of the next block that may have [`candidates`]. This loop sets the speed for prose.
#[inline(never)]
fn skip_plain_blocks(bytes: &[u8], mut start: usize) -> usize {
    // V8 builds a constant vector anew at each use, but keeps an unknown one in a register.
    const CONSTANTS: &([i8x16; 2], [i8x16; 4]) =
        &(range(b'0', b'Z'), [all(b'0' - 1), all(b' '), all(b' ' + 1), all(b'\t')]);
    let (digit_to_capital, [below_digits, space, above_space, tab]) =
        *std::hint::black_box(CONSTANTS);
    while let Some(window) = window_at(bytes, start) {
        let quarter = |at: usize| {
            let (this, next) = (load(window, at + 1), load(window, at + 2));
            (this.simd_gt(below_digits) & within(next, digit_to_capital))
                | (this.simd_eq(space) & above_space.simd_gt(next))
                | (this.simd_eq(tab) | this)
        };
        if ((quarter(0) | quarter(16)) | (quarter(32) | quarter(48))).to_bitmask() != 0 {
            break;
        }
        start += BLOCK;
    }
    start
}

/// A bit for each place in the block at which [`examine`] might find something.
#[inline(never)]
fn candidates(window: &Window) -> u64 {
    const CONSTANTS: &([[i8x16; 2]; 4], [i8x16; 6]) = &(
        [range(b'a', b'z'), range(b'A', b'Z'), range(b'0', b'9'), range(b'\t', b'\r')],
        [all(b'A' - 1), all(b' '), all(b'\t'), all(b','), all(b'='), all(0xE0)],
    );
    let ([small, capital, digit, control], [below_letters, space, tab, comma, equals, three_bytes]) =
        *std::hint::black_box(CONSTANTS);
    let is_letter = |bytes: i8x16| bytes.simd_gt(below_letters);
    let (mut places, mut leads) = (0, 0);
    for at in (0..BLOCK).step_by(LANES) {
        let [previous, this, next, third] = [0, 1, 2, 3].map(|ahead| load(window, at + ahead));
        let case = within(next, capital)
            & (within(this, small) | within(this, capital) & within(third, small));
        let code = is_letter(this) & (within(next, digit) | next.simd_eq(equals))
            | within(this, digit)
                & within(next, digit)
                & (is_letter(third) | within(load(window, at + 1 + REACH), digit));
        // Only the top bit of a lane counts, which every byte beyond ASCII has.
        let after_word = is_letter(previous) | previous.simd_eq(comma) | previous;
        let blank = this.simd_eq(tab)
            | this.simd_eq(space) & (within(next, control) | next.simd_eq(space) & after_word);
        let lead = this & (this + this);
        let is_short = three_bytes.simd_gt(this);
        let letter_follows = is_letter(third)
            | !is_short & (is_letter(load(window, at + 4)) | is_letter(load(window, at + 5)));
        let foreign = lead & (is_letter(previous) | letter_follows);
        places |= u64::from((case | code | blank | foreign).to_bitmask()) << at;
        leads |= u64::from(lead.to_bitmask()) << at;
    }
    if leads != 0 { places | notable(window, leads) } else { places }
}

const ALWAYS: u8 = 1;
const AFTER_LETTER: u8 = 2;

/// When a character needs a look, by the low six bits of each of its first two bytes.
static NOTABLE: LazyLock<[u8; 4096]> = LazyLock::new(|| {
    let mut table = [0; _];
    let mut note = |c: char, when| {
        let mut bytes = [0; 4];
        if let [lead, second, ..] = *c.encode_utf8(&mut bytes).as_bytes()
            && let Some(entry) = table.get_mut(prefix(lead, second))
        {
            *entry |= when;
        }
    };
    let sets = [
        CodePointSetData::new::<DefaultIgnorableCodePoint>(),
        CodePointSetData::new::<WhiteSpace>(),
    ];
    let code_points = sets.into_iter().flat_map(|set| set.iter_ranges()).flatten();
    code_points.filter_map(char::from_u32).for_each(|c| note(c, ALWAYS));
    // Characters of two bytes include the everyday letters of Latin, Greek, Cyrillic and Armenian.
    ('\0'..'\u{800}').filter(|c| c.is_uppercase()).for_each(|c| note(c, AFTER_LETTER));
    table
});

fn prefix(lead: u8, second: u8) -> usize {
    usize::from(lead & 63) << 6 | usize::from(second & 63)
}

/// Those of `leads` that do not begin an ordinary character of some script.
fn notable(window: &Window, mut leads: u64) -> u64 {
    let (table, mut places) = (&*NOTABLE, 0);
    while leads != 0 {
        let at = leads.trailing_zeros() as usize % BLOCK;
        leads &= leads - 1;
        let Some(&[previous, lead, second]) = window.get(at..at + 3) else { break };
        let now = ALWAYS | (u8::from(previous >= b'A') * AFTER_LETTER);
        let when = table.get(prefix(lead, second)).copied().unwrap_or(0);
        places |= u64::from(when & now != 0) << at;
    }
    places
}

#[inline(always)]
fn examine(text: &str, offset: usize, mut look: impl FnMut(Suspect)) {
    let Some((before, rest)) = text.split_at_checked(offset) else { return };
    let Some(this) = rest.chars().next() else { return };
    let next = rest.as_bytes().get(this.len_utf8()).copied().unwrap_or(b'\n');
    match this {
        '\t' | ' ' => look(Suspect::Blank),
        '0'..='9' => look(Suspect::Digit),
        'a'..='z' | 'A'..='Z' if next.is_ascii_uppercase() => look(Suspect::Capital),
        'a'..='z' | 'A'..='Z' if next.is_ascii_digit() || next == b'=' => look(Suspect::Digit),
        '\0'..='\x7F' => {}
        _ if is_blank(this) => look(Suspect::Blank),
        _ if is_invisible(this) => look(Suspect::Invisible),
        // Curly apostrophes and dashes.
        '\u{2000}'..='\u{206F}' => {}
        _ => {
            let previous = before.as_bytes().last().copied().unwrap_or(b' ');
            if previous.is_ascii_alphabetic() || next.is_ascii_alphabetic() {
                look(Suspect::Foreign);
            }
            if next.is_ascii_uppercase() && this.is_lowercase()
                || previous >= b'A' && this.is_uppercase()
            {
                look(Suspect::Capital);
            }
        }
    }
}
