//! The policy: one JSON document, checked whole before any of it is used.

mod agents;
mod cards;
mod collusion;
mod compile;
mod document;
mod egress;
mod errors;
mod grants;
mod identity;
mod schema;

pub use agents::Workload;
pub use document::fill_blanks;
pub use egress::Egress;
pub use errors::{PolicyError, PolicyErrors};
pub use schema::json_schema;

use crate::a2a::Endpoints;
use crate::checks::auth::Callers;
use crate::checks::card::CardRules;
use crate::checks::collusion::CollusionRules;
use crate::checks::ownership::Ownership;
use crate::checks::token::{Grant, TokenRules};
use crate::checks::webhook::FileRules;
use crate::json;
use crate::net::Destinations;
use crate::verdict::Modes;
use agents::Overrides;
use serde_json::Value;

/// The default of `endpoints.jsonrpc`.
pub const JSONRPC_PATHS: &[&str] = &["/", "/rpc", "/a2a", "/a2a/jsonrpc", "/jsonrpc"];

/// The default of `endpoints.rest`.
pub const REST_PREFIXES: &[&str] = &["/"];

/// The default of `ledger.cluster`.
pub const LEDGER_CLUSTER: &str = "a2a_defend_ledger";

/// A valid policy. It always has a key or a mesh identity to verify: there is no unverified mode.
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
    pub(crate) grants: Vec<Grant>,
    has_both_directions: bool,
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

impl Limits {
    /// How much a proxy must be able to hold. It is above every limit, so that the filter refuses
    /// with a reason before the proxy does.
    pub fn buffer_bytes(&self) -> usize {
        self.max_body_bytes.max(self.max_reply_bytes).max(self.max_card_bytes) + (1 << 20)
    }
}

impl Policy {
    /// Loads a policy, or gives every error in it.
    pub fn from_json(json: &[u8]) -> Result<Self, PolicyErrors> {
        Self::for_workload(json, None)
    }

    /// Like [`Policy::from_json`], in a proxy that may know which workload it belongs to.
    pub fn for_workload(json: &[u8], workload: Option<&Workload>) -> Result<Self, PolicyErrors> {
        let document = json::parse(json).map_err(|error| {
            PolicyErrors(vec![PolicyError::new("", format!("not JSON: {error}"))])
        })?;
        Fleet::check(document, workload, drop)
    }

    /// Like [`Policy::from_json`], for a document that is already parsed.
    pub fn from_value(document: Value) -> Result<Self, PolicyErrors> {
        Fleet::check(document, None, drop)
    }

    /// With `direction: both`, the policy for the proxy's outbound listeners.
    pub fn outbound_side(&self) -> Option<Self> {
        self.has_both_directions.then(|| Self { is_outbound: true, ..self.clone() })
    }
}

/// All that one document says, for every agent that shares it.
#[derive(Clone, Debug)]
pub struct Fleet {
    /// The policy of the agent that loaded the document.
    pub own: Policy,
    /// The policy without overrides, and then with those of each entry of `agents`.
    pub variants: Vec<Policy>,
}

impl Fleet {
    /// Checks every override, so that a document is valid for all agents or for none.
    pub fn load(document: Value, workload: Option<&Workload>) -> Result<Self, PolicyErrors> {
        let mut variants = Vec::new();
        let own = Self::check(document, workload, |variant| variants.push(variant))?;
        Ok(Self { own, variants })
    }

    fn check(
        mut base: Value,
        workload: Option<&Workload>,
        mut on_variant: impl FnMut(Policy),
    ) -> Result<Policy, PolicyErrors> {
        fill_blanks(&mut base);
        let mut errors = PolicyErrors::default();
        let written = document::read(base.clone(), &mut errors);
        let agent = agents::name(&written, workload, &mut errors);
        let overrides = Overrides::read(&written, &mut errors);
        on_variant(compile::policy(&written, &agent, &mut errors));
        if let Some(members) = base.as_object_mut() {
            members.remove("agents");
        }
        let overridden = |name: &str| {
            let mut errors = PolicyErrors::default();
            let mut revoked = Vec::new();
            let merged =
                overrides.apply(&base, name, |wider| revoked.extend(cards::revoked(wider)));
            let written = document::read(merged, &mut errors);
            let mut policy = compile::policy(&written, &agent, &mut errors);
            cards::revoke(&mut policy.cards, &revoked);
            (policy, errors)
        };
        for pattern in overrides.patterns() {
            let (variant, faults) = overridden(pattern);
            for fault in faults.0 {
                // What is wrong in the base is wrong for every agent, and is reported once.
                if !errors.0.contains(&fault) {
                    errors.add(&format!("agents.{pattern}.{}", fault.path), fault.message);
                }
            }
            on_variant(variant);
        }
        if !errors.0.is_empty() {
            return Err(errors);
        }
        let (own, errors) = overridden(&agent);
        if errors.0.is_empty() { Ok(own) } else { Err(errors) }
    }
}
