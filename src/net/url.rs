//! Finds the host of a URL, and only where WHATWG and RFC 3986 parsers would find the same one.

use super::HostName;
use std::net::IpAddr;

/// Splits a URL into its lower-cased scheme and what follows the colon.
pub fn split_scheme(url: &str) -> Result<(String, &str), &'static str> {
    let valid = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.len() <= 32
            && scheme.bytes().all(|b| b.is_ascii_alphanumeric() || b"+-.".contains(&b))
    };
    match url.split_once(':') {
        Some((scheme, rest)) if valid(scheme) => Ok((scheme.to_ascii_lowercase(), rest)),
        _ => Err("the URL has no scheme"),
    }
}

/// The part of a URL that says where to connect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authority<'a> {
    /// What stands before an `@`.
    pub user: Option<&'a str>,
    /// The host, in normal form.
    pub host: HostName,
    /// The port, if one is written.
    pub port: Option<u16>,
    /// Whether an IPv4 host is written in a form, such as octal, that resolvers disagree on.
    pub odd_address: bool,
}

impl<'a> Authority<'a> {
    /// Reads the authority from what follows a URL's scheme and colon.
    pub fn of_url(rest: &'a str) -> Result<Self, &'static str> {
        if rest.bytes().any(|b| b.is_ascii_control() || b == b'\\') {
            return Err("the URL holds a control character or a backslash");
        }
        let rest = rest.strip_prefix("//").ok_or("the URL has no host")?;
        Self::parse(rest.split(['/', '?', '#']).next().unwrap_or_default())
    }

    /// Reads `[user@]host[:port]`.
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        let (user, text) = text.split_once('@').map_or((None, text), |(u, rest)| (Some(u), rest));
        let (written, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, Some(parse_port(port)?)),
            _ => (text, None),
        };
        let host = written.parse()?;
        let odd_address = matches!(host, HostName::Address(IpAddr::V4(address)) if written.parse() != Ok(address));
        Ok(Self { user, host, port, odd_address })
    }
}

fn parse_port(digits: &str) -> Result<u16, &'static str> {
    // Digits only: `parse` would take a sign.
    let port = digits.bytes().all(|b| b.is_ascii_digit()).then(|| digits.parse().ok()).flatten();
    port.filter(|&port| port != 0).ok_or("the port is not a number from 1 to 65535")
}
