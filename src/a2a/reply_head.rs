//! The reply's headers or trailers that decide how it is read.

use super::{Header, is_identity};
use crate::{Code, Finding};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_decode;
use std::borrow::Cow;

#[derive(Default)]
pub(crate) struct ReplyHead<'a> {
    pub status: u16,
    pub is_encoded: bool,
    pub has_length: bool,
    content_type: &'a [u8],
    pub has_odd_charset: bool,
    grpc_status: Option<&'a [u8]>,
    grpc_message: &'a [u8],
    grpc_details: &'a [u8],
}

impl<'a> ReplyHead<'a> {
    pub fn read(headers: &[Header<'a>]) -> Self {
        let mut head = Self::default();
        for &(name, value) in headers {
            match name {
                ":status" => {
                    head.status =
                        str::from_utf8(value).ok().and_then(|n| n.parse().ok()).unwrap_or(0)
                }
                "content-encoding" => head.is_encoded |= !is_identity(value),
                "content-length" => head.has_length = true,
                "content-type" => {
                    head.content_type = value;
                    head.has_odd_charset |= has_odd_charset(value);
                }
                "grpc-status" => head.grpc_status = Some(value),
                "grpc-message" => head.grpc_message = value,
                "grpc-status-details-bin" => head.grpc_details = value,
                _ => {}
            }
        }
        head
    }

    /// Why a client would decode the body otherwise than we do, if it would.
    pub fn fault(&self) -> Option<Finding> {
        let why = match self {
            Self { is_encoded: true, .. } => "the reply is compressed",
            Self { has_odd_charset: true, status: ..300, .. } => "the reply's charset is not UTF-8",
            _ => return None,
        };
        Some(Code::ReplyUnreadable.because(why))
    }

    pub fn is_event_stream(&self) -> bool {
        let media_type = self.content_type.split(|&b| b == b';').next().unwrap_or_default();
        self.status < 300 && media_type.trim_ascii().eq_ignore_ascii_case(b"text/event-stream")
    }

    /// The message of a gRPC status other than OK, and its details as text.
    pub fn grpc_error(&self) -> Option<(Cow<'a, str>, String)> {
        self.grpc_status.filter(|&status| status != b"0")?;
        let unpadded = self.grpc_details.split(|&b| b == b'=').next().unwrap_or_default();
        let details = BASE64_STANDARD_NO_PAD.decode(unpadded).unwrap_or_default();
        Some((
            percent_decode(self.grpc_message).decode_utf8_lossy(),
            String::from_utf8_lossy(&details).into_owned(),
        ))
    }
}

/// Whether a client that heeds this content type could read other JSON from a body than we do.
pub fn has_odd_charset(content_type: &[u8]) -> bool {
    content_type.split(|&b| b == b';').skip(1).any(is_odd_charset)
}

/// Servlet containers announce Latin-1 unasked, and it spells no ASCII in other bytes.
fn is_odd_charset(parameter: &[u8]) -> bool {
    const PLAIN: [&[u8]; 7] =
        [b"utf-8", b"utf8", b"us-ascii", b"ascii", b"iso-8859-1", b"latin1", b"latin-1"];
    let mut halves = parameter.splitn(2, |&b| b == b'=').map(<[u8]>::trim_ascii);
    let (name, value) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
    let value =
        value.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(value);
    name.get(..7).is_some_and(|start| start.eq_ignore_ascii_case(b"charset"))
        && !PLAIN.iter().any(|plain| value.eq_ignore_ascii_case(plain))
}
