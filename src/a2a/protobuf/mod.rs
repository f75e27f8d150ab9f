//! Protobuf, read as its ProtoJSON form so that the readers of JSON serve gRPC too.

pub mod messages;
mod schema;
mod view;
pub(super) mod wire;

pub use schema::{Field, Kind, MessageType, Presence};
pub(super) use view::View;

use crate::{Code, Finding};
use std::fmt;

/// Why a message was not read.
#[derive(Debug)]
pub struct Error(pub Box<Finding>);

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Self(Box::new(finding))
    }
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        *error.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.detail)
    }
}

impl std::error::Error for Error {}

impl serde::de::Error for Error {
    #[cold]
    fn custom<T: fmt::Display>(why: T) -> Self {
        Code::InvalidProtobuf.because(why.to_string()).into()
    }
}
