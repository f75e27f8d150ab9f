//! The policy: one JSON document, checked whole before any of it is used.

mod cards;
mod collusion;
mod compile;
mod document;
mod egress;
mod errors;
mod identity;

pub use egress::Egress;
pub use errors::{PolicyError, PolicyErrors};

use crate::a2a::Endpoints;
use crate::checks::auth::Callers;
use crate::checks::card::CardRules;
use crate::checks::collusion::CollusionRules;
use crate::checks::ownership::Ownership;
use crate::checks::token::TokenRules;
use crate::checks::webhook::FileRules;
use crate::json;
use crate::net::Destinations;
use crate::verdict::Modes;
use serde_json::Value;

/// The default of `endpoints.jsonrpc`.
pub const JSONRPC_PATHS: &[&str] = &["/", "/rpc", "/a2a", "/a2a/jsonrpc", "/jsonrpc"];

/// The default of `endpoints.rest`.
pub const REST_PREFIXES: &[&str] = &["/"];

/// The default of `ledger.cluster`.
pub const LEDGER_CLUSTER: &str = "a2a_defend_ledger";

/// A valid policy. It always has a key to verify with: there is no unverified mode.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The `AGENT` of `a2a://AGENT/…`.
    pub agent: String,
    /// Whether the filter sits on a caller's side, and so only verifies the cards of remote agents.
    pub is_outbound: bool,
    /// Which findings refuse.
    pub modes: Modes,
    /// Where webhooks may lead.
    pub webhooks: Destinations,
    /// What the egress validator needs beyond that.
    pub egress: Egress,
    /// Where file URLs may lead.
    pub files: FileRules,
    /// Where records are shipped, if anywhere.
    pub ledger: Option<crate::chain::LedgerRules>,
    /// Which cards may reach clients.
    pub cards: CardRules,
    /// What follows from evidence of covert channels.
    pub collusion: CollusionRules,
    /// Whether tasks belong to their callers.
    pub ownership: Ownership,
    /// Bounds on what is read.
    pub limits: Limits,
    /// Whether Envoy's plugin configuration sets `allow_on_headers_stop_iteration`.
    pub holds_headers: bool,
    pub(crate) endpoints: Endpoints,
    pub(crate) callers: Callers,
    pub(crate) tokens: TokenRules,
}

/// Bounds on what is read.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The largest request body.
    pub max_body_bytes: usize,
    /// The largest reply, or event of a stream.
    pub max_reply_bytes: usize,
    /// The deepest nesting of objects and arrays.
    pub max_depth: usize,
    /// The largest Agent Card.
    pub max_card_bytes: usize,
}

impl Policy {
    /// Loads a policy, or gives every error in it.
    pub fn from_json(json: &[u8]) -> Result<Self, PolicyErrors> {
        match json::parse(json) {
            Ok(document) => Self::from_value(document),
            Err(error) => {
                Err(PolicyErrors(vec![PolicyError::new("", format!("not JSON: {error}"))]))
            }
        }
    }

    /// Like [`Policy::from_json`], for a document that is already parsed.
    pub fn from_value(document: Value) -> Result<Self, PolicyErrors> {
        let mut errors = PolicyErrors::default();
        let document = document::read(document, &mut errors);
        let policy = compile::policy(document, &mut errors);
        if errors.0.is_empty() { Ok(policy) } else { Err(errors) }
    }
}
