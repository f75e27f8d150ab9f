//! Every command but `serve` and `ledger`.

pub mod audit;
pub mod card;
pub mod check_url;
pub mod completions;
pub mod egress_validator;
pub mod inspect;
pub mod keygen;
pub mod manifests;
pub mod policy;
pub mod scan;
pub mod token;
