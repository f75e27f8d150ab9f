//! A stream as a series of events, whatever its binding.

use super::{Binding, grpc, sse};
use crate::checks::collusion::Scanner;
use crate::{Code, Finding};
use std::borrow::Cow;

/// Finds the ends of events in bytes that come piece by piece, and keeps none of them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Events(Framing);

#[derive(Clone, Copy, Debug)]
enum Framing {
    Sse(sse::Splitter),
    Grpc {
        prefix: [u8; grpc::PREFIX_BYTES],
        /// How much of the current frame has come.
        seen: usize,
    },
}

impl Events {
    pub fn of(binding: Binding) -> Self {
        Self(match binding {
            Binding::Grpc => Framing::Grpc { prefix: [0; _], seen: 0 },
            Binding::JsonRpc | Binding::Rest => Framing::Sse(sse::Splitter::default()),
        })
    }

    /// The offset just past the end of the next event. It takes up where the last call stopped.
    pub fn next_end(&mut self, bytes: &[u8]) -> Option<usize> {
        match &mut self.0 {
            Framing::Sse(splitter) => splitter.next_end(bytes),
            Framing::Grpc { prefix, seen } => {
                prefix.iter_mut().skip(*seen).zip(bytes).for_each(|(known, &byte)| *known = byte);
                let so_far = seen.saturating_add(bytes.len());
                let has_prefix = so_far >= grpc::PREFIX_BYTES;
                let frame = has_prefix.then(|| grpc::frame_bytes(*prefix));
                let end = frame.filter(|&frame| frame <= so_far).map(|frame| frame - *seen);
                *seen = if end.is_some() { 0 } else { so_far };
                end
            }
        }
    }

    /// The message in an event, if it has one. Text around that goes to `texts`.
    pub fn message<'a>(
        &self,
        event: &'a [u8],
        texts: &mut Scanner,
    ) -> Result<Option<Cow<'a, [u8]>>, Finding> {
        match self.0 {
            Framing::Sse(_) => sse::data(event, texts),
            Framing::Grpc { .. } => Ok(Some(grpc_reply(event)?.into())),
        }
    }
}

/// The message of a gRPC reply that is one frame.
pub(crate) fn grpc_reply(frame: &[u8]) -> Result<&[u8], Finding> {
    grpc::only_message(frame, true).map_err(|fault| Code::ReplyUnreadable.because(fault.detail))
}
