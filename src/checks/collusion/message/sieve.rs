//! Finds the few places in a text that deserve a closer look. Plain prose has next to none, and
//! passes sixteen bytes at a time.

use super::invisible::is_invisible;
use super::spacing::is_blank;
use icu_properties::CodePointSetData;
use icu_properties::props::{DefaultIgnorableCodePoint, WhiteSpace};
use std::ops::RangeInclusive;
use std::sync::LazyLock;
use wide::{i8x16, i16x8};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Suspect {
    Invisible,
    /// A blank other than one plain space between words.
    Blank,
    /// A capital after a letter.
    Capital,
    /// A digit next to a letter, a long number, or base64's padding.
    Digit,
    /// A character beyond ASCII next to an ASCII letter, or Cyrillic next to Greek or Armenian.
    Foreign,
}

const LANES: usize = 16;
const BLOCK: usize = 64;
/// With this many places in a block, it is likely text in another script, or indented.
const CROWDED: u32 = 12;
/// This many capitals in mid-sentence, within a block's length, are worth a look.
const SEVERAL: u32 = 3;

/// Calls `look` with each suspect and its offset; it returns the offset from which to go on.
pub(super) fn sift(text: &str, mut look: impl FnMut(Suspect, usize) -> usize) {
    let (bytes, mut from) = (text.as_bytes(), 0);
    while let Some((start, mut places)) = next_block(bytes, from) {
        from = start + BLOCK;
        if places.count_ones() >= CROWDED
            && let Some(window) = bytes.get(start..).and_then(<[u8]>::first_chunk)
        {
            places &= !everyday_places(window);
        }
        while let Some(offset) = next_place(bytes, start, &mut places) {
            let mut resume = offset + 1;
            examine(text, offset, |suspect| resume = resume.max(look(suspect, offset)));
            places &= u64::MAX.unbounded_shl(u32::try_from(resume - start).unwrap_or(u32::MAX));
            from = from.max(resume);
        }
    }
}

/// Calls `look` with each ASCII capital that stands two places after a small letter, where three such
/// lie within a block's length. Names alone are too common in prose to stop at.
pub(super) fn crowded_capitals(text: &str, mut look: impl FnMut(usize)) {
    let (mut start, mut earlier, mut from) = (0, 0, 0);
    while let Some(places) = next_crowd(text.as_bytes(), &mut start, &mut earlier) {
        // The two blocks before `start`. Before the text, there are no places.
        let mut left = places;
        while left != 0 {
            let first = left.trailing_zeros();
            let mut near = (places >> first) as u64;
            let is_crowd = near.count_ones() >= SEVERAL;
            while is_crowd && near != 0 {
                let offset = start + (first + near.trailing_zeros()) as usize + 2 - 2 * BLOCK;
                if offset >= from {
                    look(offset);
                    from = offset + 1;
                }
                near &= near - 1;
            }
            left &= left - 1;
        }
    }
}

/// Moves `start` past the next block that may end a crowd, and gives the places of that block and the
/// `earlier` one.
#[inline(never)]
fn next_crowd(bytes: &[u8], start: &mut usize, earlier: &mut u64) -> Option<u128> {
    let [below_small, shift, below_shifted_capitals] =
        *std::hint::black_box(&const { [all(b'a' - 1), all(SHIFT), all(SHIFT + b'A' - 1)] });
    let block = |window: &[u8; BLOCK + 2]| {
        (0..BLOCK).step_by(LANES).fold(0, |places, at| {
            let lanes = load(window, at).simd_gt(below_small)
                & (load(window, at + 2) + shift).simd_gt(below_shifted_capitals);
            places | u64::from(lanes.to_bitmask()) << at
        })
    };
    let (mut at, mut before) = (*start, *earlier);
    loop {
        let rest = bytes.get(at..).filter(|rest| rest.len() > 2)?;
        let places = rest.first_chunk().map_or_else(|| block(&padded(rest)), block);
        at += BLOCK;
        if places.count_ones() + before.count_ones() >= SEVERAL {
            (*start, *earlier) = (at, places);
            return Some(u128::from(places) << BLOCK | u128::from(before));
        }
        before = places;
    }
}

/// The end of a text, which behaves like the end of a line.
fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
    let mut window = [b'\n'; N];
    if let Some(start) = window.get_mut(..rest.len()) {
        start.copy_from_slice(rest);
    }
    window
}

const fn all(byte: u8) -> i8x16 {
    i8x16::from_array([byte as i8; LANES])
}

/// Comparisons are signed, so a range is tested by adding what takes its top to 127.
const SHIFT: u8 = 127 - b'Z';
const CONSTANTS: [i8x16; 6] =
    [all(b'0' - 1), all(SHIFT), all(SHIFT + b'0' - 1), all(b' '), all(b' ' + 1), all(b'\n')];

/// The next block in which [`is_notable`] might hold, with a bit for each such place. This loop sets
/// the speed for prose, so it tests as little as it can.
#[inline(never)]
fn next_block(bytes: &[u8], mut start: usize) -> Option<(usize, u64)> {
    // V8 builds a constant vector anew at each use, but keeps an unknown one in a register.
    let [below_digits, shift, below_shifted_digits, space, above_space, newline] =
        *std::hint::black_box(&CONSTANTS);
    // A letter or digit before a digit or capital; a space before a blank; a tab; all beyond ASCII.
    let quarter = |window: &[u8; BLOCK + 1], at: usize| {
        let (this, next) = (load(window, at), load(window, at + 1));
        (this.simd_gt(below_digits) & (next + shift).simd_gt(below_shifted_digits))
            | (this.simd_eq(space) & above_space.simd_gt(next))
            | newline.simd_gt(this)
    };
    let bits = |lanes: i8x16| u64::from(lanes.to_bitmask());
    let places = |window: &[u8; BLOCK + 1], at: usize, quarter: i8x16| {
        // Only a lane's top bit counts. Beyond ASCII, that leaves the first byte of a character.
        let (this, next) = (load(window, at), load(window, at + 1));
        let is_inner = (this & !(this + this)) | (next & this.simd_eq(space));
        bits(quarter & !is_inner) << at
    };
    let block = |window: &[u8; BLOCK + 1]| {
        let (a, b, c, d) =
            (quarter(window, 0), quarter(window, 16), quarter(window, 32), quarter(window, 48));
        (bits((a | b) | (c | d)) != 0).then(|| {
            places(window, 0, a)
                | places(window, 16, b)
                | places(window, 32, c)
                | places(window, 48, d)
        })
    };
    while let Some(window) = bytes.get(start..)?.first_chunk() {
        if let Some(places) = block(window) {
            return Some((start, places));
        }
        start += BLOCK;
    }
    let rest = bytes.get(start..).filter(|rest| !rest.is_empty())?;
    let window = padded(rest);
    let starts = (0..rest.len()).step_by(LANES);
    Some((start, starts.fold(0, |all, at| all | places(&window, at, quarter(&window, at)))))
}

#[inline(always)]
fn load<const N: usize>(window: &[u8; N], at: usize) -> i8x16 {
    let bytes = window.get(at..).and_then(<[u8]>::first_chunk::<LANES>);
    bytemuck::cast(bytes.copied().unwrap_or_default())
}

/// The characters beyond ASCII, and the spaces within a run, that [`is_notable`] is sure to pass over.
#[inline(never)]
fn everyday_places(window: &[u8; BLOCK + 1]) -> u64 {
    let bit_of_group = i8x16::from_array([1, 2, 4, 8, 16, 32, 64, -128, 0, 0, 0, 0, 0, 0, 0, 0]);
    let [c0, d0, e0] = *QUIET;
    // An index beyond the table gives zero.
    let look_up = |table: i8x16, indices: i8x16| table.shuffle_zeroing(bytemuck::cast(indices));
    let (mut quiet, mut ascii_letters, mut cyrillic, mut twinned, mut spaces) = (0, 0, 0, 0, 0);
    for at in (0..BLOCK).step_by(LANES) {
        let (this, next) = (load(window, at), load(window, at + 1));
        let groups = look_up(c0, this - all(0xC0))
            | look_up(d0, this - all(0xD0))
            | look_up(e0, this - all(0xE0));
        let group: i8x16 = bytemuck::cast(bytemuck::cast::<_, i16x8>(next) >> 3);
        let is_loud = (groups & look_up(bit_of_group, group & all(7))).simd_eq(all(0));
        quiet |= u64::from((!is_loud).to_bitmask()) << at;
        ascii_letters |= u64::from(this.simd_gt(all(b'A' - 1)).to_bitmask()) << at;
        let within = |leads: RangeInclusive<u8>| {
            let is_within =
                this.simd_gt(all(leads.start() - 1)) & all(leads.end() + 1).simd_gt(this);
            u64::from(is_within.to_bitmask()) << at
        };
        spaces |= u64::from(this.simd_eq(all(b' ')).to_bitmask()) << at;
        cyrillic |= within(CYRILLIC);
        twinned |= within(GREEK_TO_ARMENIAN);
    }
    quiet &= !(twinned & twinned >> 2 & (cyrillic ^ cyrillic >> 2));
    // What lies outside the block may be a letter too.
    quiet &= !(ascii_letters << 1 | 1) & !(ascii_letters >> 2 | ascii_letters >> 3 | 0b111 << 61);
    quiet | spaces & spaces << 1 & spaces >> 1
}

/// Takes places until one is notable.
#[inline(never)]
fn next_place(bytes: &[u8], start: usize, places: &mut u64) -> Option<usize> {
    let (table, mut left) = (&*NOTABLE, *places);
    while left != 0 {
        let offset = start + left.trailing_zeros() as usize;
        left &= left - 1;
        let inner = bytes.get(offset.wrapping_sub(1)..).and_then(<[u8]>::first_chunk).copied();
        // The edges of the text behave like ends of lines.
        let at_edge = || {
            std::array::from_fn(|at| {
                bytes.get((offset + at).wrapping_sub(1)).map_or(b'\n', |byte| *byte)
            })
        };
        if is_notable(inner.unwrap_or_else(at_edge), table) {
            *places = left;
            return Some(offset);
        }
    }
    None
}

/// Whether the second of these bytes is worth [`examine`]'s time.
#[inline(always)]
fn is_notable(
    [previous, this, next, third, fourth, fifth, sixth, _]: [u8; 8],
    table: &Table,
) -> bool {
    match this {
        0x80.. => {
            let following = if this < 0xE0 {
                third
            } else if this < 0xF0 {
                fourth
            } else {
                fifth
            };
            let now = ALWAYS | (u8::from(previous >= b'A') * AFTER_LETTER);
            let when = table.get(prefix(this, next)).copied().unwrap_or(0);
            (when & now != 0)
                | previous.is_ascii_alphabetic()
                | following.is_ascii_alphabetic()
                | changes_alphabet(this, following)
        }
        b' ' => {
            matches!(next, b'\t'..=b'\r') || next == b' ' && (previous >= b'A' || previous == b',')
        }
        // A year or a price is too short to be a blob.
        b'0'..=b'9' => {
            next >= b'A'
                || third.is_ascii_alphabetic()
                || sixth.is_ascii_digit()
                || fourth.is_ascii_digit() && b" %:-".contains(&third)
        }
        b'A'..=b'Z' if next.is_ascii_uppercase() => {
            // Or a word in capitals begins.
            third.is_ascii_lowercase() || previous == b' '
        }
        _ => this == b'\t' || next.is_ascii_alphanumeric() || next == b'=',
    }
}

/// The lead bytes of these alphabets' everyday letters.
const CYRILLIC: RangeInclusive<u8> = 0xD0..=0xD3;
const GREEK_TO_ARMENIAN: RangeInclusive<u8> = 0xCE..=0xD6;

fn changes_alphabet(lead: u8, next_lead: u8) -> bool {
    GREEK_TO_ARMENIAN.contains(&lead)
        & GREEK_TO_ARMENIAN.contains(&next_lead)
        & (CYRILLIC.contains(&lead) != CYRILLIC.contains(&next_lead))
}

type Table = [u8; 4096];

const ALWAYS: u8 = 1;
const AFTER_LETTER: u8 = 2;

/// When a character needs a look, by the low six bits of each of its first two bytes.
static NOTABLE: LazyLock<Table> = LazyLock::new(|| {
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

/// For each lead byte from 0xC0 to 0xEF, a bit for every eight second bytes that never need a look.
static QUIET: LazyLock<[i8x16; 3]> = LazyLock::new(|| {
    let is_quiet = |lead: usize, group: usize| {
        NOTABLE.iter().skip(lead << 6 | group << 3).take(8).all(|&when| when == 0)
    };
    let groups =
        |lead| (0..8).fold(0, |bits, group| bits | u8::from(is_quiet(lead, group)) << group);
    bytemuck::cast(std::array::from_fn::<u8, 48, _>(groups))
});

fn prefix(lead: u8, second: u8) -> usize {
    usize::from(lead & 63) << 6 | usize::from(second & 63)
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
            let lead = rest.as_bytes().first().copied().unwrap_or_default();
            if previous.is_ascii_alphabetic()
                || next.is_ascii_alphabetic()
                || changes_alphabet(lead, next)
            {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcut_for_other_scripts_skips_nothing_notable() {
        let (mut random, mut skipped) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let character = |_| match random.u8(..10) {
                0 => random.char(' '..='~'),
                9 => ' ',
                1 => random.char(..),
                2..6 => random.char('\u{80}'..'\u{800}'),
                _ => random.char('\u{800}'..'\u{3400}'),
            };
            let text: String = (0..BLOCK + 8).map(character).collect();
            let bytes = text.as_bytes();
            let mut places = everyday_places(bytes[4..].first_chunk().unwrap());
            skipped += places.count_ones();
            assert_eq!(next_place(bytes, 4, &mut places), None, "{text:?}");
        }
        assert!(skipped > 100_000);
    }
}
