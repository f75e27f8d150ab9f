//! Stretches of a string round an offset.

use std::ops::Range;

/// The text on either side of `span`.
pub(super) fn around<'a>(text: &'a str, span: &Range<usize>) -> (&'a str, &'a str) {
    (text.get(..span.start).unwrap_or_default(), text.get(span.end..).unwrap_or_default())
}

/// The longest stretch round `offset` whose characters all `belong`.
pub(super) fn stretch(text: &str, offset: usize, belongs: impl Fn(char) -> bool) -> Range<usize> {
    let (before, after) = around(text, &(offset..offset));
    // ASCII needs no decoding, and is nearly all that there is.
    let is_plain_part = |byte: &u8| byte.is_ascii() && belongs(char::from(*byte));
    let start = offset - before.bytes().rev().take_while(is_plain_part).count();
    let end = offset + after.bytes().take_while(is_plain_part).count();
    let is_plain = |at: usize| text.as_bytes().get(at).is_none_or(u8::is_ascii);
    if is_plain(start.wrapping_sub(1)) && is_plain(end) {
        return start..end;
    }
    let (before, after) = around(text, &(start..end));
    before.trim_end_matches(&belongs).len()..text.len() - after.trim_start_matches(&belongs).len()
}

/// The line round `offset`, without its end.
pub(super) fn line_at(text: &str, offset: usize) -> Range<usize> {
    let (before, after) = around(text, &(offset..offset));
    let start = memchr::memrchr(b'\n', before.as_bytes()).map_or(0, |end| end + 1);
    start..offset + memchr::memchr(b'\n', after.as_bytes()).unwrap_or(after.len())
}
