//! How a refusal is spelt in each binding.

use crate::a2a::{Binding, Operation};

/// One kind of refusal, in the terms of HTTP, JSON-RPC and gRPC (A2A §5.4).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// The HTTP status.
    pub http: u16,
    /// The JSON-RPC error code.
    pub jsonrpc: i32,
    /// The gRPC status number.
    pub grpc: u8,
    /// The status as a REST error names it.
    pub grpc_name: &'static str,
    /// The `ErrorInfo` reason, from which 1.x clients pick an error type.
    pub reason: &'static str,
}

impl Status {
    /// The same refusal from the egress proxy, whose client sent no parameters that could be bad.
    pub(crate) fn for_delivery(self) -> Self {
        if self == BAD_PARAMS { FORBIDDEN } else { self }
    }

    /// The same refusal of a reply, which is no fault of the caller's.
    pub(crate) fn for_reply(self, operation: Option<Operation>) -> Self {
        match operation {
            _ if self == RETRY => self,
            Some(Operation::PublicCard) => BAD_CARD,
            _ => BAD_REPLY,
        }
    }

    pub(crate) fn for_request(self, binding: Binding) -> Self {
        match binding {
            // As the SDKs' servers answer it. 0.3 clients read no error from another status.
            Binding::JsonRpc if self == NO_TASK => Self { http: 200, ..self },
            // As the conformance suite asks.
            Binding::JsonRpc if self.jsonrpc == BAD_MEDIA.jsonrpc => {
                Self { reason: "CONTENT_TYPE_NOT_SUPPORTED", ..self }
            }
            _ => self,
        }
    }
}

const fn status(http: u16, jsonrpc: i32, grpc: (u8, &'static str), reason: &'static str) -> Status {
    Status { http, jsonrpc, grpc: grpc.0, grpc_name: grpc.1, reason }
}

const INVALID_ARGUMENT: (u8, &str) = (3, "INVALID_ARGUMENT");
const UNIMPLEMENTED: (u8, &str) = (12, "UNIMPLEMENTED");
/// JSON-RPC leaves this code to servers, and A2A gives it no meaning.
const SERVER_ERROR: i32 = -32000;

pub(super) const NOT_JSON: Status = status(400, -32700, INVALID_ARGUMENT, "INVALID_REQUEST");
pub(super) const BAD_REQUEST: Status = status(400, -32600, INVALID_ARGUMENT, "INVALID_REQUEST");
pub(super) const BAD_PARAMS: Status = status(400, -32602, INVALID_ARGUMENT, "INVALID_PARAMS");
pub(super) const NO_METHOD: Status = status(400, -32601, UNIMPLEMENTED, "METHOD_NOT_FOUND");
pub(super) const NO_PATH: Status = status(404, -32601, (5, "NOT_FOUND"), "METHOD_NOT_FOUND");
pub(super) const NO_TASK: Status = status(404, -32001, (5, "NOT_FOUND"), "TASK_NOT_FOUND");
/// gRPC prescribes INTERNAL for a message that cannot be parsed, and UNIMPLEMENTED for a codec.
pub(super) const NOT_PROTOBUF: Status = Status { grpc: 13, ..NOT_JSON };
pub(super) const BAD_CODEC: Status = Status { grpc: 12, ..BAD_MEDIA };
pub(super) const TOO_LARGE: Status =
    status(413, -32600, (8, "RESOURCE_EXHAUSTED"), "INVALID_REQUEST");
pub(super) const TOO_SLOW: Status =
    status(408, -32600, (4, "DEADLINE_EXCEEDED"), "INVALID_REQUEST");
/// HTTP's own error (RFC 9110 §15.5.16). A2A's "content type not supported" is for parts, and is a 400.
pub(super) const BAD_MEDIA: Status = status(415, -32005, INVALID_ARGUMENT, "INVALID_REQUEST");
pub(super) const ANONYMOUS: Status =
    status(401, SERVER_ERROR, (16, "UNAUTHENTICATED"), "UNAUTHENTICATED");
pub(super) const FORBIDDEN: Status =
    status(403, SERVER_ERROR, (7, "PERMISSION_DENIED"), "PERMISSION_DENIED");
pub(super) const BAD_REPLY: Status =
    status(500, -32006, (13, "INTERNAL"), "INVALID_AGENT_RESPONSE");
/// The public card is fetched by plain HTTP, outside every binding (A2A §8.2, RFC 9110 §15.6.3).
pub(super) const BAD_CARD: Status = Status { http: 502, ..BAD_REPLY };
pub(super) const NO_ROUTE: Status = status(502, SERVER_ERROR, (14, "UNAVAILABLE"), "UNAVAILABLE");
pub(super) const RETRY: Status = status(503, SERVER_ERROR, (14, "UNAVAILABLE"), "UNAVAILABLE");
