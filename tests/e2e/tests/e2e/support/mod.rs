//! Helpers that only the tests need.

pub mod database;
pub mod http2;
pub mod signer;
