//! From HTTP to one typed [`Call`], for JSON-RPC and REST in A2A 1.0 and 0.3; and from a finding
//! back to an error in the caller's binding.

mod call;
mod head;
pub(crate) mod jsonrpc;
mod path;
mod reader;
mod refusal;
pub(crate) mod rest;
mod route;
mod rules;
mod schema;
mod shape;

pub use call::{Binding, Call, NamedUrl, Operation, TextSink, UrlUse};
pub use head::{CALLER, CALLER_ISSUER, CAPABILITY, Header, is_reserved_header};
pub(crate) use head::{Head, bearer, header, is_identity};
pub(crate) use path::loose as loose_path;
pub(crate) use reader::Reader;
pub use refusal::{REASON, Refusal};
pub use route::Endpoints;
pub(crate) use route::{Route, remote_card_request};
pub(crate) use shape::Dialect;
