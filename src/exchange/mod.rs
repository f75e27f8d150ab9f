//! One HTTP exchange as a state machine: events in, [`Step`]s out.
//!
//! Unless the host holds headers, they reach the agent before the body has been judged. So all that
//! the headers can decide is decided there: credentials always, and the whole action for REST.

mod admission;
mod card_reply;
mod credentials;
mod listing;
mod outbound;
mod owners;
mod reply;
mod request;
mod step;
mod stream;

pub use step::{Flow, HeaderEdit, Outcome, Step};

use crate::a2a::{Binding, Call, grpc};
use crate::chain::{self, Appended, Direction, Entry};
use crate::checks::auth::Principal;
use crate::checks::card::{Origin, Provider};
use crate::checks::collusion::Turn;
use crate::checks::ownership;
use crate::checks::token::VerifiedToken;
use crate::digest::Digest;
use crate::{Guard, Host, Verdict};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

/// The state of one request and its reply. Pass the same guard to every event.
#[derive(Default)]
pub struct Exchange {
    binding: Binding,
    grpc: Option<&'static grpc::Method>,
    /// Whether the request is an A2A operation, rather than a public card or a preflight.
    is_call: bool,
    call: Call,
    principal: Option<Arc<Principal>>,
    token: Option<Arc<VerifiedToken>>,
    /// What the policy's `grants` give to a caller that sent no token.
    granted: Option<crate::checks::token::Actions>,
    /// Whether the caller may reach the tasks of others.
    administers_tasks: bool,
    /// Set from the request's headers until its verdict.
    pending: Option<admission::Pending>,
    token_is_spent: bool,
    reply: reply::Stage,
    /// Whether the reply's headers have gone on to the client.
    reply_has_left: bool,
    reply_has_ended: bool,
    reply_has_trailers: bool,
    /// Only the request will be seen, and no ledger can be asked.
    is_offline: bool,
    /// Our own reply re-enters the reply events, and a second one would hang the stream.
    refused: bool,
    is_head_request: bool,
    /// Scheme and authority as the client gave them; read only if a card comes back.
    requested_origin: String,
    request_id: Option<Box<RawValue>>,
    provider: Provider,
    /// The path below which a public card was asked for.
    card_mount: String,
    /// Outbound: the host that is asked for a card.
    remote: Option<String>,
    /// Outbound: the body may turn out to ask for a card.
    peeks_at_body: bool,
}

/// What a record says of a message, beyond its verdict.
struct Evidence {
    body: Option<Digest>,
    events: Option<u64>,
    creates: Vec<Cow<'static, str>>,
}

impl From<Option<Digest>> for Evidence {
    fn from(body: Option<Digest>) -> Self {
        Self { body, events: None, creates: Vec::new() }
    }
}

impl Exchange {
    /// For a request by itself. Owners come from replies, so they are not checked.
    pub(crate) fn offline() -> Self {
        Self { is_offline: true, ..Self::default() }
    }

    /// The ledger's answer to [`Flow::Ask`]: its body if the status was 200. `read` gives a range
    /// of the held reply.
    pub fn on_answer(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        answer: Option<&[u8]>,
        read: impl Fn(Range<usize>) -> Vec<u8>,
    ) -> Step {
        match self.reply {
            reply::Stage::Listing(_) => self.on_list_answer(guard, host, answer, read),
            _ => self.on_request_answer(guard, host, answer),
        }
    }

    /// Records a verdict. One that cannot be recorded gains a finding that says so.
    fn conclude(
        &self,
        guard: &Guard,
        host: &dyn Host,
        direction: Direction,
        mut verdict: Verdict,
        Evidence { body, events, creates }: Evidence,
    ) -> Outcome {
        let (call, principal) = (&self.call, self.principal.as_deref());
        let entry = Entry {
            operation: call.operation.map(|operation| operation.name().into()),
            principal: principal.map(|principal| principal.subject.as_str().into()),
            issuer: principal.map(|principal| principal.issuer.as_str().into()),
            token_id: self.token.as_ref().map(|token| token.id.as_str().into()),
            tenant: call.tenant.as_deref().map(Entry::id),
            task_id: call.task_id.as_deref().map(Entry::id),
            context_id: call.context_id.as_deref().map(Entry::id),
            target: self.remote.as_deref().map(Cow::Borrowed),
            decision: Some(verdict.decision()),
            codes: verdict.findings().iter().map(|finding| finding.code.name().into()).collect(),
            body,
            events,
            creates,
            score: verdict.pair_score,
            ..Entry::new(host.now(), &guard.policy.agent, direction)
        };
        if let Some(owner) = principal.filter(|_| !entry.creates.is_empty()) {
            for item in ownership::created_items(&entry) {
                ownership::remember(item, owner.key(), host);
            }
        }
        let Appended { line: mut record, fault, ledger_is_behind } =
            chain::append(&entry, guard.policy.ledger.as_ref(), host);
        if let Some(fault) = fault {
            // The access log still gets the verdict, as it now stands.
            let codes = entry.codes.iter().cloned().chain([fault.code.name().into()]).collect();
            verdict.add(fault);
            let entry = Entry { decision: Some(verdict.decision()), codes, ..entry };
            record = serde_json::to_string(&entry).unwrap_or(record);
        }
        let is_routine =
            direction == Direction::Reply && !self.expects_card() && verdict.is_clean();
        Outcome { direction, verdict, record, is_routine, ledger_is_behind }
    }

    fn turn<'a>(&'a self, guard: &'a Guard, direction: Direction) -> Turn<'a> {
        let (principal, operation) = (self.principal.as_deref(), self.call.operation);
        Turn { table: &guard.pairs, agent: &guard.policy.agent, principal, direction, operation }
    }

    fn public_origin(&self, guard: &Guard) -> Option<Origin> {
        guard.policy.cards.public_url.clone().or_else(|| self.requested_origin.parse().ok())
    }
}

/// Waits for the body. A host that cannot hold headers would hang if asked to.
fn await_body(guard: &Guard) -> Flow {
    if guard.policy.holds_headers { Flow::Hold } else { Flow::Forward }
}
