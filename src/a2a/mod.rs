//! From HTTP to one typed [`Call`] or reply, for JSON-RPC, REST and gRPC in A2A 1.0 and 0.3; and from
//! a finding back to an error in the caller's binding.

mod call;
mod events;
mod free_form;
pub mod grpc;
mod grpc_card;
mod head;
pub(crate) mod jsonrpc;
mod node;
mod path;
pub(crate) mod protobuf;
mod reader;
mod refusal;
mod reply;
mod reply_head;
pub(crate) mod rest;
mod route;
mod rules;
mod schema;
mod shape;
mod sse;
pub(crate) mod task_list;

pub(crate) use call::MAX_ID_BYTES;
pub use call::{Binding, Call, NamedUrl, Operation, UrlUse};
pub(crate) use events::{Events, grpc_reply};
pub use head::{CALLER, CALLER_ISSUER, CAPABILITY, Header, is_reserved_header};
pub(crate) use head::{Head, bearer, header, is_identity};
pub(crate) use path::loose as loose_path;
pub(crate) use reader::Reader;
pub(crate) use refusal::too_slow;
pub use refusal::{REASON, Refusal};
pub(crate) use reply::{Reply, scan_document};
pub(crate) use reply_head::ReplyHead;
pub use reply_head::has_odd_charset;
pub use route::Endpoints;
pub(crate) use route::{Route, card_mount, remote_card_request};
pub(crate) use shape::Dialect;
