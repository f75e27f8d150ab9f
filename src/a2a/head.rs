//! The request headers that decide how a request is read.

use super::Binding;
use crate::{Code, Finding};

/// A header: its name in lower case, and its value, which need not be UTF-8.
pub type Header<'a> = (&'a str, &'a [u8]);

/// Carries the capability token when `Authorization` holds another credential.
pub const CAPABILITY: &str = "x-a2a-capability";
/// Tells the agent the verified subject.
pub const CALLER: &str = "x-a2a-caller";
/// Tells the agent who vouched for the subject.
pub const CALLER_ISSUER: &str = "x-a2a-caller-issuer";

/// With these, some frameworks run another method or path than the one that we checked.
const OVERRIDES: &[&str] = &[
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

/// CGI-style servers read `_` as `-`.
fn reads_as(name: &str, expected: &str) -> bool {
    name.len() == expected.len()
        && name.bytes().zip(expected.bytes()).all(|(a, b)| a == b || (a == b'_' && b == b'-'))
}

/// Whether a client's copy of this header must never reach the agent.
pub fn is_reserved_header(name: &str) -> bool {
    [CAPABILITY, CALLER, CALLER_ISSUER].iter().any(|reserved| reads_as(name, reserved))
}

/// The first value of a header.
pub(crate) fn header<'a>(headers: &[Header<'a>], name: &str) -> Option<&'a [u8]> {
    headers.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
}

#[derive(Default)]
pub(crate) struct Head<'a> {
    pub method: &'a [u8],
    pub target: &'a [u8],
    pub authorization: Option<&'a [u8]>,
    pub capability: Option<&'a [u8]>,
    pub content_length: Option<u64>,
    pub asks_cors: bool,
    pub has_origin: bool,
    /// Whether `grpc-encoding` names a codec. Each message says if it uses that.
    pub names_grpc_codec: bool,
    content_type: Option<&'a [u8]>,
    encoded: bool,
    ambiguous: Option<&'a str>,
}

impl<'a> Head<'a> {
    pub fn read(headers: &[Header<'a>]) -> Self {
        let mut head = Self::default();
        for &(name, value) in headers {
            let mut ambiguous = false;
            match name {
                ":method" => head.method = value,
                ":path" => head.target = value,
                "authorization" => ambiguous = head.authorization.replace(value).is_some(),
                CAPABILITY => ambiguous = head.capability.replace(value).is_some(),
                "content-type" => ambiguous = head.content_type.replace(value).is_some(),
                "content-length" => {
                    head.content_length = str::from_utf8(value).ok().and_then(|n| n.parse().ok());
                }
                "grpc-encoding" => head.names_grpc_codec |= !is_identity(value),
                "origin" => head.has_origin = true,
                "access-control-request-method" => head.asks_cors = true,
                // What follows an upgrade is not HTTP, and could not be checked.
                "upgrade" | ":protocol" => ambiguous = true,
                _ if reads_as(name, "content-encoding") => head.encoded |= !is_identity(value),
                _ => {
                    ambiguous = reads_as(name, "content-type")
                        || OVERRIDES.iter().any(|known| reads_as(name, known));
                }
            }
            if ambiguous {
                head.ambiguous = Some(name);
            }
        }
        head
    }

    /// The credential of `Authorization: Bearer`.
    pub fn bearer(&self) -> Option<&'a [u8]> {
        bearer(self.authorization?)
    }

    pub fn is_grpc(&self) -> bool {
        let prefix = self.content_type.and_then(|value| value.get(..16));
        prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(b"application/grpc"))
    }

    pub fn check_unambiguous(&self) -> Result<(), Finding> {
        self.ambiguous.map_or(Ok(()), |name| {
            Err(Code::AmbiguousHeader.because(format!("the header {name} can be read in two ways")))
        })
    }

    /// Checks that the agent will decode the body as we do.
    pub fn check_media(&self, binding: Binding) -> Result<(), Finding> {
        if self.encoded {
            return Err(Code::EncodedBody.because("the body has a content encoding"));
        }
        let value = self.content_type.ok_or_else(|| Code::MediaType.because("no content type"))?;
        let mut pieces = value.split(|&b| b == b';').map(<[u8]>::trim_ascii);
        let is_any = |piece: &[u8], known: &[&str]| {
            known.iter().any(|known| piece.eq_ignore_ascii_case(known.as_bytes()))
        };
        let (types, fault) = match binding {
            Binding::Grpc => (["application/grpc", "application/grpc+proto"], "gRPC with protobuf"),
            _ => (["application/json", "application/a2a+json"], "JSON"),
        };
        if !is_any(pieces.next().unwrap_or_default(), &types) {
            return Err(Code::MediaType.because(format!("the content type is not {fault}")));
        }
        // Parsers split quoted and repeated parameters differently, so only plain ones pass.
        let harmless = |parameter: &[u8]| {
            is_any(parameter, &["charset=utf-8", "charset=\"utf-8\"", "charset=utf8"])
                || (parameter.iter().all(|b| b.is_ascii_alphanumeric() || b"=.-_".contains(b))
                    && !parameter.windows(7).any(|word| word.eq_ignore_ascii_case(b"charset")))
        };
        if pieces.all(harmless) {
            Ok(())
        } else {
            Err(Code::MediaType
                .because("the content type has a parameter other than charset=utf-8"))
        }
    }

    pub fn has_content_type(&self) -> bool {
        self.content_type.is_some()
    }
}

/// The credential of an `Authorization` value with the Bearer scheme.
pub(crate) fn bearer(authorization: &[u8]) -> Option<&[u8]> {
    let (scheme, credential) = authorization.split_at_checked(7)?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| credential.trim_ascii())
}

/// Whether a `Content-Encoding` value leaves the body as it is.
pub(crate) fn is_identity(encoding: &[u8]) -> bool {
    encoding.is_empty() || encoding.eq_ignore_ascii_case(b"identity")
}
