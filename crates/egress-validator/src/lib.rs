//! The egress validator. For each delivery Envoy asks it where to connect; it resolves the name,
//! checks every address with the filter's own classifier, and names the one address to dial.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod authz;
mod metrics;
mod resolver;
mod server;
mod validator;

pub use authz::PIN_METADATA;
pub use resolver::ResolverError;
pub use server::{Listener, serve};
pub use validator::{Delivery, Journal, Validator, Way};
