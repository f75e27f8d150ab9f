//! The checks. They see a typed call, never a binding or a protocol version.

pub mod auth;
pub mod card;
pub mod collusion;
pub mod ownership;
pub mod token;
pub mod webhook;
