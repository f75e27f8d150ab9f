//! Helpers that only the tests need.

pub mod database;
pub mod signer;
