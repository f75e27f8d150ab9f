//! The commands that run and finish.

pub mod check_url;
pub mod inspect;
pub mod keygen;
pub mod manifests;
pub mod policy;
pub mod token;
