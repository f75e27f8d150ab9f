//! The request's events.

use super::{Exchange, Flow, HeaderEdit, Outcome, Step, await_body, card_reply, credentials};
use crate::a2a::{
    Binding, Call, Dialect, Head, Header, Operation, Reader, Route, header, jsonrpc, rest,
};
use crate::chain::{self, Direction};
use crate::checks::{collusion, webhook};
use crate::digest::Digest;
use crate::{Code, Decision, Finding, Guard, Host, Verdict};

/// A request that has passed its headers.
pub(super) struct Pending {
    verdict: Verdict,
    /// The dialect of a REST route. A JSON-RPC body gives its own.
    rest: Option<Dialect>,
    /// Counts only if there turns out to be a body.
    media_fault: Option<Finding>,
    token_spent: bool,
}

impl Exchange {
    /// The request's headers, with `:method` and `:path`. `end` says that no body follows.
    pub fn on_request_headers(
        &mut self,
        guard: &Guard,
        host: &impl Host,
        headers: &[Header<'_>],
        end: bool,
    ) -> Step {
        if guard.policy.is_outbound {
            return self.on_outbound_headers(guard, headers, end);
        }
        let head = Head::read(headers);
        let has_body = !end && head.content_length != Some(0);
        let mut verdict = Verdict::new(guard.policy.modes);
        let route = verdict.check(guard.policy.endpoints.route(&head));
        verdict.check(head.check_unambiguous());
        let mut pending = Pending { verdict, rest: None, media_fault: None, token_spent: false };
        let mut edits = Vec::with_capacity(6);
        let mut is_call = false;
        match route {
            Some(Route::Open) if pending.verdict.findings().is_empty() => {
                self.identity_edits(&head, headers, &mut edits);
                return Step { edits, ..Step::default() };
            }
            Some(Route::Open) => {}
            Some(Route::Preflight) => self.call.operation = Some(Operation::Preflight),
            Some(Route::PublicCard) => self.call.operation = Some(Operation::PublicCard),
            Some(Route::JsonRpc) => (self.binding, is_call) = (Binding::JsonRpc, true),
            Some(Route::Rest(call, dialect)) => {
                (self.call, pending.rest, is_call) = (call, Some(dialect), true)
            }
            None if head.is_grpc() => self.binding = Binding::Grpc,
            None => {}
        }
        // A request that passes unread in permissive mode is still put down to its caller.
        if is_call || pending.verdict.decision() == Decision::Warn {
            self.authenticate(guard, host, &head, &mut pending.verdict);
            self.check_grant(guard, &mut pending.verdict);
        }
        if has_body && head.method != b"POST" {
            pending.verdict.add(Code::UnexpectedBody.because("this method takes no body"));
        } else if has_body && is_call {
            self.check_announced_body(guard, &head, &mut pending);
        }

        self.identity_edits(&head, headers, &mut edits);
        edits.push(HeaderEdit::Set("accept-encoding", "identity".into()));
        if self.expects_card() || self.binding == Binding::JsonRpc {
            self.is_head_request = head.method == b"HEAD";
            self.requested_origin = requested_origin(headers);
            edits.extend(card_reply::unconditional(headers));
        }
        let step = if !is_call || pending.verdict.reason().is_some() {
            self.decide(guard, host, pending, None)
        } else if has_body {
            self.await_request_body(guard, host, pending)
        } else {
            self.read_body(guard, host, pending, &[])
        };
        Step { edits, ..step }
    }

    /// More of the body has come, making `held` bytes in all. At the `end`, `read` gives them.
    pub fn on_request_body<B: AsRef<[u8]>>(
        &mut self,
        guard: &Guard,
        host: &impl Host,
        held: usize,
        end: bool,
        read: impl FnOnce() -> B,
    ) -> Step {
        if self.peeks_at_body {
            return self.on_outbound_body(held, end, read);
        }
        let too_large = check_size(guard, held as u64).err();
        if !end && too_large.is_none() && self.pending.is_some() {
            return Flow::Hold.into();
        }
        let Some(mut pending) = self.pending.take() else {
            return Step::from(if self.refused { Flow::Hold } else { Flow::Forward });
        };
        match too_large.map_or_else(|| Ok(read()), Err) {
            Ok(body) if body.as_ref().len() == held => {
                return self.read_body(guard, host, pending, body.as_ref());
            }
            Ok(_) => pending
                .verdict
                .add(Code::Incomplete.because("the proxy did not keep the whole body")),
            Err(finding) => pending.verdict.add(finding),
        }
        self.decide(guard, host, pending, None)
    }

    /// The changes to a request's trailers, which some servers merge into its headers.
    pub fn request_trailer_edits(guard: &Guard, trailers: &[Header<'_>]) -> Vec<HeaderEdit> {
        credentials::strip(trailers, |_| true).filter(|_| !guard.policy.is_outbound).collect()
    }

    /// The exchange is over. A request that never got its verdict is recorded now.
    pub fn on_done(&mut self, guard: &Guard, host: &impl Host) -> Option<Outcome> {
        let mut verdict = self.pending.take()?.verdict;
        verdict.add(match self.may_have_run(guard) {
            true => Code::BodyUnread.because("the exchange ended before the body came"),
            false => Code::Incomplete.because("the exchange ended before the body came"),
        });
        Some(self.conclude(guard, host, Direction::Request, verdict, None))
    }

    /// A reply has begun although the request has no verdict yet. `None` lets it take its course.
    pub(super) fn on_early_reply(
        &mut self,
        guard: &Guard,
        host: &impl Host,
        status: u16,
    ) -> Option<Step> {
        let finding = match status {
            413 => Code::TooLarge.because("the body is larger than the proxy can hold"),
            _ if status >= 400 || self.may_have_run(guard) => return None,
            _ => Code::Incomplete.because("the agent answered before it had the request"),
        };
        let mut pending = self.pending.take()?;
        pending.verdict.add(finding);
        Some(self.decide(guard, host, pending, None))
    }

    /// Whether the agent has the headers of a call that needs nothing more, such as a REST cancel.
    fn may_have_run(&self, guard: &Guard) -> bool {
        !guard.policy.holds_headers
            && self.call.operation.is_some_and(|operation| !operation.needs_body())
    }

    fn check_announced_body(&self, guard: &Guard, head: &Head<'_>, pending: &mut Pending) {
        let may_be_empty =
            head.content_length.is_none() && self.call.operation.is_some_and(|op| !op.needs_body());
        if may_be_empty && !head.has_content_type() {
            pending.media_fault = head.check_media().err();
        } else {
            pending.verdict.check(head.check_media());
        }
        pending.verdict.check(check_size(guard, head.content_length.unwrap_or(0)));
    }

    fn await_request_body(
        &mut self,
        guard: &Guard,
        host: &impl Host,
        mut pending: Pending,
    ) -> Step {
        if self.may_have_run(guard) {
            check_recordable(guard, host, &mut pending.verdict);
            self.spend_token(guard, host, &mut pending);
            if pending.verdict.reason().is_some() {
                return self.decide(guard, host, pending, None);
            }
        }
        self.pending = Some(pending);
        await_body(guard).into()
    }

    fn read_body(
        &mut self,
        guard: &Guard,
        host: &impl Host,
        mut pending: Pending,
        body: &[u8],
    ) -> Step {
        let (policy, verdict) = (&guard.policy, &mut pending.verdict);
        verdict.extend(pending.media_fault.take().filter(|_| !body.is_empty()));
        let mut scanner = collusion::Scanner::default();
        let mut reader =
            Reader::new(&mut self.call, verdict, &mut scanner, policy.limits.max_depth);
        let read = match pending.rest {
            Some(dialect) => rest::read_body(body, dialect, &mut reader),
            None => jsonrpc::read_body(body, &mut reader),
        };
        if verdict.check(read).is_some() {
            self.check_grant(guard, verdict);
        }
        webhook::check(&self.call, policy, verdict);
        policy.collusion.judge(scanner, &self.turn(guard, Direction::Request), host, verdict);
        // A stream can stay open for hours; only the ids are needed from here on.
        self.call = Call {
            urls: Vec::new(),
            reference_task_ids: Vec::new(),
            ..std::mem::take(&mut self.call)
        };
        self.decide(guard, host, pending, Some(body).filter(|body| !body.is_empty()))
    }

    /// A single-use token is spent only on a call that goes through.
    fn spend_token(&self, guard: &Guard, host: &impl Host, pending: &mut Pending) {
        if let Some(token) = self.token.as_ref().filter(|token| token.once)
            && !std::mem::replace(&mut pending.token_spent, true)
        {
            check_recordable(guard, host, &mut pending.verdict);
            if pending.verdict.reason().is_none() {
                pending.verdict.check(guard.policy.tokens.single_use.spend(
                    token,
                    host,
                    host.now().as_secs(),
                ));
            }
        }
    }

    fn decide(
        &mut self,
        guard: &Guard,
        host: &impl Host,
        mut pending: Pending,
        body: Option<&[u8]>,
    ) -> Step {
        self.spend_token(guard, host, &mut pending);
        let outcome =
            self.conclude(guard, host, Direction::Request, pending.verdict, body.map(Digest::of));
        if self.binding == Binding::JsonRpc
            && (outcome.verdict.reason().is_some() || self.expects_card())
        {
            self.request_id = body.and_then(jsonrpc::request_id);
        }
        self.enforce(outcome)
    }
}

fn check_size(guard: &Guard, bytes: u64) -> Result<(), Finding> {
    match guard.policy.limits.max_body_bytes {
        limit if bytes > limit as u64 => {
            Err(Code::TooLarge.because(format!("the body is over {limit} bytes")))
        }
        _ => Ok(()),
    }
}

/// Envoy sets `x-forwarded-proto` from the connection, or keeps that of a proxy which it trusts.
fn requested_origin(headers: &[Header<'_>]) -> String {
    let text = |name| header(headers, name).and_then(|value| str::from_utf8(value).ok());
    let scheme = text("x-forwarded-proto").or_else(|| text(":scheme")).unwrap_or("https");
    [scheme, "://", text(":authority").unwrap_or_default()].concat()
}

/// For a step that cannot be taken back once the record turns out to have no room.
fn check_recordable(guard: &Guard, host: &impl Host, verdict: &mut Verdict) {
    verdict.extend(
        guard.policy.ledger.as_ref().and_then(|rules| chain::obstacle_to_calls(rules, host)),
    );
}
