//! Request targets that every server splits and decodes in the same way.

use crate::{Code, Finding};
use percent_encoding::percent_decode_str;
use std::borrow::Cow;

/// Splits a target into its path, without a trailing slash, and its query.
pub(super) fn split(target: &[u8]) -> Result<(&str, &str), Finding> {
    let target = str::from_utf8(target).map_err(|_| ambiguous("is not UTF-8"))?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    if target.contains('#') {
        return Err(ambiguous("has a fragment"));
    }
    let path = normal(path).map_err(ambiguous)?;
    Ok((path, query))
}

/// Checks a path and drops its trailing slash, so that the root is empty.
pub(super) fn normal(path: &str) -> Result<&str, &'static str> {
    if !path.starts_with('/') {
        return Err("does not start with /");
    }
    if !path.bytes().all(|b| b.is_ascii_graphic() && !b"\\;?#".contains(&b)) {
        return Err("holds a character that must be escaped");
    }
    let path = path.strip_suffix('/').unwrap_or(path);
    if path.split('/').skip(1).any(|segment| matches!(segment, "" | "." | "..")) {
        return Err("has an empty or dot segment");
    }
    // Python decodes before it routes and Express after, so no escape may hide a route's letters
    // or a separator. A literal % could be decoded twice.
    for escape in path.split('%').skip(1) {
        let hex = escape.get(..2).filter(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()));
        match hex.and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(b)
                if b.is_ascii_alphanumeric() || b.is_ascii_control() || b"-_./\\%".contains(&b) =>
            {
                return Err("has an escape that servers route differently");
            }
            Some(_) => {}
            None => return Err("has a broken escape"),
        }
    }
    Ok(path)
}

pub(super) fn decode(segment: &str) -> Result<Cow<'_, str>, Finding> {
    percent_decode_str(segment).decode_utf8().map_err(|_| ambiguous("is not UTF-8"))
}

/// The rest of `path` if `prefix` is a whole number of its segments, in any letter case.
pub(super) fn below<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = path.split_at_checked(prefix.len())?;
    (start.eq_ignore_ascii_case(prefix) && rest.starts_with('/')).then_some(rest)
}

pub(super) fn ambiguous(why: &str) -> Finding {
    Code::AmbiguousPath.because(format!("the path {why}"))
}

/// The path as the most lenient server could read it: decoded, in lower case, without parameters,
/// dot segments or a trailing slash. For requests that we have no right to refuse.
pub(crate) fn loose(target: &str) -> String {
    let path = target.split(['?', '#']).next().unwrap_or_default();
    let path = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']).filter_map(|segment| segment.split(';').next()) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.iter().flat_map(|segment| ["/", segment]).collect()
}
