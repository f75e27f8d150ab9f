//! How a request comes to its verdict: once it is read, once the ledger has answered, or early.

use super::{Exchange, Flow, Outcome, Step, await_body};
use crate::a2a::{Binding, Dialect, Refusal};
use crate::chain::{self, Direction};
use crate::checks::collusion;
use crate::checks::ownership::Question;
use crate::digest::Digest;
use crate::{Code, Decision, Finding, Guard, Host, Verdict};
use std::time::Duration;

/// A request that has passed its headers.
pub(super) struct Pending {
    pub verdict: Verdict,
    /// The dialect of a REST route. A JSON-RPC body gives its own.
    pub rest: Option<Dialect>,
    pub names_grpc_codec: bool,
    /// Counts only if there turns out to be a body.
    pub media_fault: Option<Finding>,
    /// What the body showed, while a single-use token has not proved fresh. Whoever has found a
    /// spent one must not be able to raise its subject's score.
    pub unscored: Option<Box<collusion::Scanner>>,
    /// Set while the ledger is being asked.
    pub asked: Option<Box<(Question, Then)>>,
}

/// What follows once a request's owners are known.
#[derive(Clone, Copy)]
pub(super) enum Then {
    AwaitBody,
    /// With the digest of the body.
    Decide(Option<Digest>),
}

impl Exchange {
    /// Only a call that has passed all else claims a context or spends a token.
    pub(super) fn admit(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        mut pending: Pending,
        then: Then,
    ) -> Step {
        if pending.verdict.reason().is_none()
            && let Some(mut question) = self.consult_owners(guard, host, &mut pending.verdict)
        {
            let flow = super::owners::ask(&mut question, host);
            self.pending = Some(Pending { asked: Some(Box::new((question, then))), ..pending });
            return flow.into();
        }
        self.proceed(guard, host, pending, then)
    }

    pub(super) fn on_request_answer(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        answer: Option<&[u8]>,
    ) -> Step {
        let asked = self.pending.as_mut().and_then(|pending| pending.asked.take());
        let Some((asked, mut pending)) =
            asked.and_then(|asked| Some((asked, self.pending.take()?)))
        else {
            // An early reply has settled it.
            return Step::from(if self.refused { Flow::Hold } else { Flow::Forward });
        };
        self.hear_ledger(guard, host, &asked.0, answer, &mut pending.verdict);
        self.proceed(guard, host, pending, asked.1)
    }

    fn proceed(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        mut pending: Pending,
        then: Then,
    ) -> Step {
        if pending.verdict.reason().is_none() {
            pending.verdict.check(self.spend_token(guard, host));
        }
        if let Some(scanner) =
            pending.unscored.take().filter(|_| pending.verdict.reason().is_none())
        {
            let turn = self.turn(guard, Direction::Request);
            guard.policy.collusion.judge(*scanner, &turn, host, &mut pending.verdict);
        }
        let body = match then {
            Then::AwaitBody if pending.verdict.reason().is_none() => {
                self.pending = Some(pending);
                return await_body(guard).into();
            }
            Then::AwaitBody => None,
            Then::Decide(body) => body,
        };
        let outcome = self.conclude(guard, host, Direction::Request, pending.verdict, body.into());
        let refusal = (outcome.verdict.reason())
            .map(|reason| Refusal::new(reason, self.binding, self.request_id.as_deref()));
        self.refused |= refusal.is_some();
        Step { outcomes: vec![outcome], ..refusal.map_or(Flow::Forward, Flow::Refuse).into() }
    }

    /// While a body is awaited of which `held` bytes have come: how long after its headers the host
    /// is to send [`Refusal::of_slow_body`], and in which binding.
    pub fn body_deadline(&self, guard: &Guard, held: usize) -> Option<(Duration, Binding)> {
        const PATIENCE_SECONDS: usize = 15;
        const BYTES_PER_SECOND: usize = 4096;
        let is_awaited = self.pending.as_ref().is_some_and(|pending| pending.asked.is_none());
        let applies = is_awaited
            && !self.reply_has_left
            && guard.policy.modes.decide(Code::TooSlow) == Decision::Deny;
        applies.then(|| {
            (Duration::from_secs((PATIENCE_SECONDS + held / BYTES_PER_SECOND) as u64), self.binding)
        })
    }

    /// The host has sent that refusal.
    pub fn on_slow_body(&mut self, guard: &Guard, host: &dyn Host) -> Option<Outcome> {
        let mut verdict = self.pending.take()?.verdict;
        verdict.add(crate::a2a::too_slow());
        self.refused = true;
        Some(self.conclude(guard, host, Direction::Request, verdict, None.into()))
    }

    /// The exchange is over. A request that never got its verdict is recorded now.
    pub fn on_done(&mut self, guard: &Guard, host: &dyn Host) -> Option<Outcome> {
        let Pending { mut verdict, asked, .. } = self.pending.take()?;
        let no_body = "the exchange ended before the body came";
        verdict.add(match asked {
            Some(_) => Code::OwnerUnknown.because("the exchange ended before the ledger answered"),
            None if self.may_have_run(guard) => Code::BodyUnread.because(no_body),
            None => Code::Incomplete.because(no_body),
        });
        Some(self.conclude(guard, host, Direction::Request, verdict, None.into()))
    }

    /// A reply has begun although the request has no verdict yet. `None` lets it take its course.
    pub(super) fn on_early_reply(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        status: u16,
    ) -> Option<Step> {
        let is_asking = self.pending.as_ref()?.asked.is_some();
        let finding = match status {
            408 => crate::a2a::too_slow(),
            413 => Code::TooLarge.because("the body is larger than the proxy can hold"),
            // The answer could lead to a second reply, or release a call that the client gave up.
            _ if is_asking => super::owners::unavailable(),
            _ if status >= 400 || self.may_have_run(guard) => return None,
            _ => Code::Incomplete.because("the agent answered before it had the request"),
        };
        let mut pending = self.pending.take()?;
        pending.verdict.add(finding);
        Some(self.proceed(guard, host, pending, Then::Decide(None)))
    }
}

/// For a step that cannot be taken back once the record turns out to have no room.
pub(super) fn check_recordable(guard: &Guard, host: &dyn Host, verdict: &mut Verdict) {
    verdict.extend(
        guard.policy.ledger.as_ref().and_then(|rules| chain::obstacle_to_calls(rules, host)),
    );
}
