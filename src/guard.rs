//! A policy with the caches that go with it, and the one-call way to use it.

use crate::a2a::Header;
use crate::checks::auth::JwtCache;
use crate::checks::card::CardCache;
use crate::checks::collusion::PairTable;
use crate::checks::token::TokenCache;
use crate::exchange::Exchange;
use crate::{Host, Policy, Verdict};
use std::sync::atomic::{AtomicBool, Ordering};

/// Inspects exchanges under one policy. A new policy takes a new guard, so nothing that was cached
/// under the old one outlives it.
pub struct Guard {
    pub(crate) policy: Policy,
    pub(crate) tokens: TokenCache,
    pub(crate) jwts: JwtCache,
    pub(crate) cards: CardCache,
    pub(crate) pairs: PairTable,
    pub(crate) is_announced: AtomicBool,
}

impl Guard {
    /// A guard with empty caches.
    pub fn new(policy: Policy) -> Self {
        const MIB: usize = 1 << 20;
        let (tokens, jwts) = (TokenCache::new(24 * MIB), JwtCache::new(24 * MIB));
        Self {
            policy,
            tokens,
            jwts,
            cards: CardCache::new(8 * MIB),
            pairs: PairTable::default(),
            is_announced: false.into(),
        }
    }

    /// Says that the ledger has had time to hear of this proxy from its batches. Until then a send
    /// tells it first, or it would not wait for the task when another proxy asks.
    pub fn set_announced(&self) {
        self.is_announced.store(true, Ordering::Relaxed);
    }

    /// The policy in force.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Judges and records a whole request as the filter would, except for who owns its task: that
    /// is learnt from replies, which take an [`Exchange`].
    pub fn inspect(&self, request: &Request, host: &dyn Host) -> Verdict {
        let (mut exchange, body) = (Exchange::offline(), request.body.as_slice());
        let mut at_headers =
            exchange.on_request_headers(self, host, &request.headers(), body.is_empty());
        let outcome = at_headers.outcomes.pop().or_else(|| {
            exchange.on_request_body(self, host, body.len(), true, || body).outcomes.pop()
        });
        outcome.map_or_else(|| Verdict::new(self.policy.modes), |outcome| outcome.verdict)
    }
}

/// An HTTP request, whole.
#[derive(Clone, Debug)]
pub struct Request {
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
}

impl Request {
    /// A request with no headers and no body. `path` includes the query.
    pub fn new(method: &str, path: &str) -> Self {
        Self { headers: Vec::new(), body: Vec::new() }
            .header(":method", method)
            .header(":path", path)
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: impl Into<Vec<u8>>) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    /// Sets the body, and JSON as its content type.
    pub fn json(self, body: impl Into<Vec<u8>>) -> Self {
        self.header("content-type", "application/json").body(body)
    }

    fn headers(&self) -> Vec<Header<'_>> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_slice())).collect()
    }
}
