//! The request's events: reading its headers and its body.

use super::admission::{Pending, Then, check_recordable};
use super::{Exchange, Flow, HeaderEdit, Step, await_body, card_reply, credentials};
use crate::a2a::{
    Binding, Head, Header, Operation, Reader, Route, grpc, header, jsonrpc, loose_path, rest,
};
use crate::chain::Direction;
use crate::checks::{collusion, webhook};
use crate::digest::Digest;
use crate::{Code, Decision, Finding, Guard, Host, Verdict};

impl Exchange {
    /// The request's headers, with `:method` and `:path`. `end` says that no body follows.
    pub fn on_request_headers(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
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
        let mut pending = Pending {
            verdict,
            rest: None,
            names_grpc_codec: head.names_grpc_codec,
            media_fault: None,
            unscored: None,
            asked: None,
        };
        let mut edits = Vec::with_capacity(6);
        match route {
            Some(Route::Open) if pending.verdict.findings().is_empty() => {
                self.identity_edits(&head, headers, &mut edits);
                return Step { edits, ..Step::default() };
            }
            Some(Route::Open) => {}
            Some(Route::Preflight) => self.call.operation = Some(Operation::Preflight),
            Some(Route::PublicCard) => {
                self.call.operation = Some(Operation::PublicCard);
                self.take_card_mount(&loose_path(&String::from_utf8_lossy(head.target)));
            }
            Some(Route::JsonRpc) => (self.binding, self.is_call) = (Binding::JsonRpc, true),
            Some(Route::Rest(call, dialect)) => {
                (self.call, pending.rest, self.is_call) = (call, Some(dialect), true)
            }
            Some(Route::Grpc(method)) => {
                (self.binding, self.grpc, self.is_call) = (Binding::Grpc, Some(method), true);
                (self.call.operation, self.call.awaits_ids) = (Some(method.operation), true);
            }
            None if head.is_grpc() => self.binding = Binding::Grpc,
            None => {}
        }
        // A request that passes unread in permissive mode is still put down to its caller.
        if self.is_call || pending.verdict.decision() == Decision::Warn {
            self.authenticate(guard, host, &head, &mut pending.verdict);
            self.check_grant(guard, &mut pending.verdict);
        }
        if has_body && head.method != b"POST" {
            pending.verdict.add(Code::UnexpectedBody.because("this method takes no body"));
        } else if has_body && self.is_call {
            self.check_announced_body(guard, &head, &mut pending);
        }

        self.identity_edits(&head, headers, &mut edits);
        edits.push(self.uncompressed());
        if self.expects_card() || self.binding == Binding::JsonRpc {
            self.is_head_request = head.method == b"HEAD";
            self.requested_origin = requested_origin(headers);
            edits.extend(card_reply::unconditional(headers));
        } else if self.filters_list(guard) {
            edits.extend(card_reply::unconditional(headers));
        }
        let step = if !self.is_call || pending.verdict.reason().is_some() {
            self.admit(guard, host, pending, Then::Decide(None))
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
        host: &dyn Host,
        held: usize,
        end: bool,
        read: impl FnOnce() -> B,
    ) -> Step {
        if self.peeks_at_body {
            return self.on_outbound_body(held, end, read);
        }
        let too_large = check_size(guard, held as u64).err();
        let is_early = !end && too_large.is_none();
        if self.pending.as_ref().is_some_and(|pending| is_early || pending.asked.is_some()) {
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
        self.admit(guard, host, pending, Then::Decide(None))
    }

    /// Asks the agent not to compress its reply.
    pub(super) fn uncompressed(&self) -> HeaderEdit {
        let name = if self.grpc.is_some() { "grpc-accept-encoding" } else { "accept-encoding" };
        HeaderEdit::Set(name, "identity".into())
    }

    /// The changes to a request's trailers, which some servers merge into its headers.
    pub fn request_trailer_edits(guard: &Guard, trailers: &[Header<'_>]) -> Vec<HeaderEdit> {
        credentials::strip(trailers, |_| true).filter(|_| !guard.policy.is_outbound).collect()
    }

    /// Whether the agent has the headers of a call that needs nothing more, such as a REST cancel.
    pub(super) fn may_have_run(&self, guard: &Guard) -> bool {
        !guard.policy.holds_headers && self.runs_without_body()
    }

    fn runs_without_body(&self) -> bool {
        self.binding == Binding::Rest
            && self.call.operation.is_some_and(|operation| !operation.needs_body())
    }

    fn check_announced_body(&self, guard: &Guard, head: &Head<'_>, pending: &mut Pending) {
        let media = head.check_media(self.binding);
        if head.content_length.is_none() && self.runs_without_body() && !head.has_content_type() {
            pending.media_fault = media.err();
        } else {
            pending.verdict.check(media);
        }
        pending.verdict.check(check_size(guard, head.content_length.unwrap_or(0)));
    }

    fn await_request_body(&mut self, guard: &Guard, host: &dyn Host, mut pending: Pending) -> Step {
        if self.may_have_run(guard) {
            check_recordable(guard, host, &mut pending.verdict);
            let turn = self.turn(guard, Direction::Request);
            pending.verdict.extend(guard.policy.collusion.standing_quarantine(&turn, host));
            return self.admit(guard, host, pending, Then::AwaitBody);
        }
        self.pending = Some(pending);
        await_body(guard).into()
    }

    fn read_body(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        mut pending: Pending,
        mut body: &[u8],
    ) -> Step {
        let (policy, verdict) = (&guard.policy, &mut pending.verdict);
        verdict.extend(pending.media_fault.take().filter(|_| !body.is_empty()));
        let mut scanner = collusion::Scanner::default();
        let mut reader =
            Reader::new(&mut self.call, verdict, &mut scanner, policy.limits.max_depth);
        let read = match (self.grpc, pending.rest) {
            (Some(method), _) => {
                grpc::only_message(body, pending.names_grpc_codec).and_then(|message| {
                    body = message;
                    method.read_request(message, &mut reader)
                })
            }
            (None, Some(dialect)) => rest::read_body(body, dialect, &mut reader),
            (None, None) => jsonrpc::read_body(body, &mut reader, &mut self.request_id),
        };
        self.call.awaits_ids = false;
        if verdict.check(read).is_some() {
            self.check_grant(guard, verdict);
        }
        let mut urls = webhook::UrlCheck::new(policy);
        self.call.urls.iter().for_each(|url| urls.take(url.purpose, &url.value, &url.location));
        verdict.extend(urls.faults);
        let turn = self.turn(guard, Direction::Request);
        if self.token.as_ref().is_some_and(|token| token.once) {
            verdict.extend(scanner.findings());
            verdict.extend(policy.collusion.standing_quarantine(&turn, host));
            pending.unscored = Some(scanner.into());
        } else {
            policy.collusion.judge(scanner, &turn, host, verdict);
        }
        let digest = (!body.is_empty()).then(|| Digest::of(body));
        let step = self.admit(guard, host, pending, Then::Decide(digest));
        // A stream can stay open for hours; only the ids are needed from here on.
        (self.call.urls, self.call.reference_task_ids) = (Vec::new(), Vec::new());
        step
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
    // Of a chain of proxies, the first met the client.
    let named = text("x-forwarded-proto").or_else(|| text(":scheme"));
    let is_plain = |list: &str| {
        list.split(',').next().is_some_and(|first| first.trim().eq_ignore_ascii_case("http"))
    };
    let scheme = if named.is_some_and(is_plain) { "http" } else { "https" };
    [scheme, "://", text(":authority").unwrap_or_default()].concat()
}
