//! Server-sent events (WHATWG HTML §9.2).

use crate::checks::collusion::Scanner;
use crate::json::{Location, without_bom};
use crate::{Code, Finding};
use std::borrow::Cow;

/// Finds the ends of events in bytes that come piece by piece.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Splitter {
    in_line: bool,
    /// The last byte was a CR, to which an LF would belong.
    after_cr: bool,
    /// That CR ended an event.
    after_event: bool,
}

impl Splitter {
    /// The offset just past the next blank line. It takes up where the last call stopped.
    pub fn next_end(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut from = 0;
        while from < bytes.len() {
            if std::mem::take(&mut self.after_cr) && bytes.get(from) == Some(&b'\n') {
                // The client is waiting for it, so it counts as an event of its own.
                if self.after_event {
                    return Some(from + 1);
                }
                from += 1;
                continue;
            }
            let Some(length) = memchr::memchr2(b'\r', b'\n', bytes.get(from..)?) else {
                self.in_line = true;
                return None;
            };
            self.after_cr = bytes.get(from + length) == Some(&b'\r');
            from += length + 1;
            self.after_event = !std::mem::take(&mut self.in_line) && length == 0;
            if self.after_event {
                // A client that sees a CR waits for the next byte, so its LF goes along.
                let has_lf = self.after_cr && bytes.get(from) == Some(&b'\n');
                self.after_cr &= !has_lf;
                return Some(from + usize::from(has_lf));
            }
        }
        None
    }
}

/// The data of one event, if it has any. Its comments and other fields go to `texts`.
pub(super) fn data<'a>(
    event: &'a [u8],
    texts: &mut Scanner,
) -> Result<Option<Cow<'a, [u8]>>, Finding> {
    let (mut data, mut rest): (Option<Cow<'_, [u8]>>, _) = (None, without_bom(event));
    while !rest.is_empty() {
        let line = rest.split_off(..memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len()));
        rest.split_off_first();
        let mut halves = line.unwrap_or_default().splitn(2, |&b| b == b':');
        let (name, value) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match (name, &mut data) {
            (b"data", None) => data = Some(value.into()),
            (b"data", Some(data)) => data.to_mut().extend([b"\n", value].into_iter().flatten()),
            (b"" | b"event" | b"id" | b"retry", _) => {
                // Python's `splitlines` ends a line at these too, and would find a field there.
                let splits =
                    |c: char| (c.is_control() && c != '\t') || "\u{2028}\u{2029}".contains(c);
                let text = str::from_utf8(value).ok().filter(|text| !text.contains(splits));
                let text = text.ok_or_else(|| unreadable("has a line that is not plain text"))?;
                texts.opaque(text, &Location::Key(&Location::Root, "event"));
            }
            // Clients that trim lines, or take the body for JSON, would read it.
            _ => return Err(unreadable("has a line that is no field of SSE")),
        }
    }
    Ok(data)
}

fn unreadable(why: &str) -> Finding {
    Code::ReplyUnreadable.because(format!("an event {why}"))
}
