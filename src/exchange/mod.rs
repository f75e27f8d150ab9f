//! One HTTP exchange as a state machine: events in, [`Step`]s out.
//!
//! Unless the host holds headers, they reach the agent before the body has been judged. So all that
//! the headers can decide is decided there: credentials always, and the whole action for REST.

mod card_reply;
mod credentials;
mod outbound;
mod request;
mod step;

pub use step::{Flow, HeaderEdit, Outcome, Step};

use crate::a2a::{Binding, Call, Refusal};
use crate::chain::{self, Appended, Direction, Entry};
use crate::checks::auth::Principal;
use crate::checks::card::{Origin, Provider};
use crate::checks::collusion::Turn;
use crate::checks::token::VerifiedToken;
use crate::digest::Digest;
use crate::{Guard, Host, Verdict};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::sync::Arc;

/// The state of one request and its reply. Pass the same guard to every event.
#[derive(Default)]
pub struct Exchange {
    binding: Binding,
    call: Call,
    principal: Option<Arc<Principal>>,
    token: Option<Arc<VerifiedToken>>,
    /// Set from the request's headers until its verdict.
    pending: Option<request::Pending>,
    /// Set from a card reply's headers until its verdict.
    held_card: Option<card_reply::HeldCard>,
    /// Our own reply re-enters the reply events, and a second one would hang the stream.
    refused: bool,
    is_head_request: bool,
    /// Scheme and authority as the client gave them; read only if a card comes back.
    requested_origin: String,
    request_id: Option<Box<RawValue>>,
    provider: Provider,
    /// Outbound: the host that is asked for a card.
    remote: Option<String>,
    /// Outbound: the body may turn out to ask for a card.
    peeks_at_body: bool,
}

impl Exchange {
    /// Records a verdict. One that cannot be recorded gains a finding that says so.
    fn conclude(
        &self,
        guard: &Guard,
        host: &impl Host,
        direction: Direction,
        mut verdict: Verdict,
        body: Option<Digest>,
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
            score: verdict.pair_score,
            ..Entry::new(host.now(), &guard.policy.agent, direction)
        };
        let Appended { line, fault } = chain::append(&entry, guard.policy.ledger.as_ref(), host);
        let Some(fault) = fault else { return Outcome { direction, verdict, record: line } };
        // The access log still gets the verdict, as it now stands.
        let code = fault.code;
        verdict.add(fault);
        let codes = entry.codes.iter().cloned().chain([code.name().into()]).collect();
        let record =
            serde_json::to_string(&Entry { decision: Some(verdict.decision()), codes, ..entry })
                .unwrap_or(line);
        Outcome { direction, verdict, record }
    }

    fn turn<'a>(&'a self, guard: &'a Guard, direction: Direction) -> Turn<'a> {
        let (principal, operation) = (self.principal.as_deref(), self.call.operation);
        Turn { agent: &guard.policy.agent, principal, direction, operation }
    }

    fn refusal(&self, verdict: &Verdict) -> Option<Refusal> {
        verdict
            .reason()
            .map(|reason| Refusal::new(reason, self.binding, self.request_id.as_deref()))
    }

    /// Refuses with a reply of our own if the verdict says so, and forwards otherwise.
    fn enforce(&mut self, outcome: Outcome) -> Step {
        let refusal = self.refusal(&outcome.verdict);
        self.refused |= refusal.is_some();
        Step {
            flow: refusal.map_or(Flow::Forward, Flow::Refuse),
            edits: Vec::new(),
            outcome: Some(outcome),
        }
    }

    fn public_origin(&self, guard: &Guard) -> Option<Origin> {
        guard.policy.cards.public_url.clone().or_else(|| self.requested_origin.parse().ok())
    }
}

/// Waits for the body. A host that cannot hold headers would hang if asked to.
fn await_body(guard: &Guard) -> Flow {
    if guard.policy.holds_headers { Flow::Hold } else { Flow::Forward }
}
