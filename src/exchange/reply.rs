//! The reply's events. A reply is held until it is whole; a stream goes to `stream.rs`.

use super::stream::Streaming;
use super::{Evidence, Exchange, Flow, HeaderEdit, Step, await_body};
use crate::a2a::{Binding, Header, Operation, Refusal, Reply, ReplyHead, UrlUse, grpc_reply};
use crate::chain::Direction;
use crate::checks::collusion::Scanner;
use crate::checks::webhook;
use crate::digest::Digest;
use crate::json::Location;
use crate::{Code, Finding, Guard, Host, Verdict};
use std::ops::Range;

/// How far the reply has come.
#[derive(Default)]
pub(super) enum Stage {
    /// It has not begun, or needs nothing more.
    #[default]
    Idle,
    Whole {
        status: u16,
    },
    /// A whole task list waits for the ledger.
    Listing(Box<super::listing::Asked>),
    Streaming(Box<Streaming>),
    /// Its headers have left and an error has taken its place; the rest is dropped.
    Discarding(Box<Refusal>),
}

impl Exchange {
    /// Whether the reply's events can be skipped, and its headers need not be fetched.
    pub fn ignores_reply(&self) -> bool {
        self.refused || !(self.is_call || self.expects_card() || self.peeks_at_body)
    }

    /// The reply's headers, with `:status`. `end` says that no body follows.
    pub fn on_reply_headers(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        headers: &[Header<'_>],
        end: bool,
    ) -> Step {
        if self.ignores_reply() {
            return Step::default();
        }
        let head = ReplyHead::read(headers);
        let mut early = self.on_early_reply(guard, host, head.status).unwrap_or_default();
        if self.refused {
            return early;
        }
        let fault = match self.expects_card() || self.peeks_at_body {
            true => self.card_head_fault(&head, end),
            false => head.fault().filter(|_| !end),
        };
        let mut step = match fault {
            Some(finding) => {
                self.finish_reply(guard, host, found(guard, finding), None.into(), None)
            }
            None if end => self.check_grpc_error(guard, host, &head).unwrap_or_default(),
            None if self.peeks_at_body => Step::default(),
            None => self.await_reply_body(guard, &head),
        };
        self.reply_has_left = step.flow == Flow::Forward;
        step.outcomes.append(&mut early.outcomes);
        step
    }

    fn await_reply_body(&mut self, guard: &Guard, head: &ReplyHead<'_>) -> Step {
        let may_stream =
            matches!(self.call.operation, Some(Operation::Stream | Operation::Subscribe));
        let is_stream = may_stream
            && match self.binding {
                Binding::Grpc => head.status == 200,
                Binding::JsonRpc | Binding::Rest => head.is_event_stream(),
            };
        self.reply = match is_stream {
            true => Stage::Streaming(Streaming::new(self.binding)),
            false => Stage::Whole { status: head.status },
        };
        // An SSE client waits for the headers, and can be given an error after them.
        let flow = match is_stream && self.binding != Binding::Grpc {
            true => Flow::Forward,
            false => await_body(guard),
        };
        let mut edits = Vec::new();
        let filters_list = self.filters_list(guard);
        // The body may be replaced once the headers are out of reach.
        if head.has_length && (flow == Flow::Forward || filters_list || self.expects_card()) {
            edits.push(HeaderEdit::Remove("content-length".into()));
        }
        // Express puts the length of the whole list there.
        edits.extend(filters_list.then(|| HeaderEdit::Remove("etag".into())));
        Step { edits, ..flow.into() }
    }

    /// More of the reply's body has come, making `held` bytes that have not gone on. `read` gives a
    /// range of them.
    pub fn on_reply_body(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        held: usize,
        end: bool,
        read: impl Fn(Range<usize>) -> Vec<u8>,
    ) -> Step {
        let limits = guard.policy.limits;
        let limit =
            if self.expects_card() { limits.max_card_bytes } else { limits.max_reply_bytes };
        self.reply_has_ended = end;
        let status = match self.reply {
            Stage::Idle => return Step::default(),
            Stage::Discarding(_) => return Flow::Replace(Vec::new()).into(),
            Stage::Listing(_) => return Flow::Hold.into(),
            Stage::Streaming(_) => return self.on_events(guard, host, held, read),
            Stage::Whole { .. } if !end && held <= limit => return Flow::Hold.into(),
            Stage::Whole { status } => status,
        };
        self.reply = Stage::Idle;
        let fault = match held {
            // A gRPC error, whose status is in the trailers.
            0 if self.binding == Binding::Grpc => return Step::default(),
            _ if held > limit && self.expects_card() => {
                Code::CardUnreadable.because(format!("the card is over {limit} bytes"))
            }
            _ if held > limit => too_large(limit),
            _ => match read(0..held) {
                body if body.len() == held => {
                    return self.on_whole_reply(guard, host, &body, status);
                }
                _ => not_kept(),
            },
        };
        self.finish_reply(guard, host, found(guard, fault), None.into(), None)
    }

    /// The reply's trailers, which end a body of which `held` bytes have not gone on.
    pub fn on_reply_trailers(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        trailers: &[Header<'_>],
        held: usize,
        read: impl Fn(Range<usize>) -> Vec<u8>,
    ) -> Step {
        (self.reply_has_trailers, self.reply_has_ended) = (true, true);
        if let Stage::Discarding(refusal) = &self.reply {
            return Step { edits: self.trailer_edits(refusal), ..Step::default() };
        }
        let mut error =
            self.check_grpc_error(guard, host, &ReplyHead::read(trailers)).unwrap_or_default();
        if error.flow != Flow::Forward {
            return error;
        }
        let mut step = self.on_reply_body(guard, host, held, true, read);
        step.outcomes.append(&mut error.outcomes);
        step
    }

    /// The text of a gRPC error reaches the caller like any other.
    fn check_grpc_error(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        head: &ReplyHead<'_>,
    ) -> Option<Step> {
        let (text, details) = head.grpc_error().filter(|_| self.is_call && !self.refused)?;
        let (mut scanner, mut verdict) = (Scanner::default(), Verdict::new(guard.policy.modes));
        scanner.text(&text, &Location::Key(&Location::Root, "grpc-message"));
        // They repeat the message.
        scanner.begin_earlier();
        scanner.opaque(&details, &Location::Key(&Location::Root, "grpc-status-details-bin"));
        scanner.end_earlier();
        guard.policy.collusion.judge(
            scanner,
            &self.turn(guard, Direction::Reply),
            host,
            &mut verdict,
        );
        let digest = Some(Digest::of(text.as_bytes()));
        Some(self.finish_reply(guard, host, verdict, digest.into(), None))
    }

    pub(super) fn on_whole_reply(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        body: &[u8],
        status: u16,
    ) -> Step {
        // grpc-js reads frames whatever the status.
        let is_framed = self.grpc.is_some() && matches!(body, [0 | 1, ..]);
        let status = if is_framed { 200 } else { status };
        let mut is_error = status >= 300;
        let message = match self.grpc.filter(|_| !is_error).map_or(Ok(body), |_| grpc_reply(body)) {
            Ok(message) => message,
            Err(fault) => {
                return self.finish_reply(guard, host, found(guard, fault), None.into(), None);
            }
        };
        if self.expects_card() {
            match self.on_card(guard, host, message, status) {
                Some(step) => return step,
                None if self.is_call => is_error = true,
                None => return Step::default(),
            }
        }
        if !is_error && self.filters_list(guard) {
            return self.on_list(guard, host, message);
        }
        let (verdict, evidence) =
            self.judge_reply(guard, host, message, is_error, Scanner::default());
        self.finish_reply(guard, host, verdict, evidence, None)
    }

    /// Runs the phases on one reply or event. `scanner` has seen the text around it.
    pub(super) fn judge_reply(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        message: &[u8],
        is_error: bool,
        mut scanner: Scanner,
    ) -> (Verdict, Evidence) {
        let (policy, mut urls) = (&guard.policy, webhook::UrlCheck::new(&guard.policy));
        let mut on_file = |url: &str, at: &Location<'_>| urls.take(UrlUse::File, url, at);
        let mut reply = Reply::new(&mut on_file);
        let mut verdict = Verdict::new(policy.modes);
        verdict.check(match self.grpc.filter(|_| !is_error) {
            Some(method) => reply.read_protobuf(message, method, &mut scanner),
            None => reply.read_json(message, self.binding, is_error, &mut scanner),
        });
        let mut evidence = Evidence::from(Some(Digest::of(message)));
        if !is_error {
            evidence.creates = self.take_new_ids(guard, reply);
        }
        verdict.extend(urls.faults);
        policy.collusion.judge(scanner, &self.turn(guard, Direction::Reply), host, &mut verdict);
        (verdict, evidence)
    }

    /// Records the verdict on a whole reply and carries it out. `rewritten` is a new message.
    pub(super) fn finish_reply(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        verdict: Verdict,
        evidence: Evidence,
        rewritten: Option<Vec<u8>>,
    ) -> Step {
        let outcome = self.conclude(guard, host, Direction::Reply, verdict, evidence);
        let step = match (outcome.verdict.reason(), rewritten) {
            (Some(reason), _) => self.refuse_reply(reason, Vec::new()),
            (None, None) => Step::default(),
            (None, Some(message)) if self.grpc.is_some() => {
                Flow::Replace(crate::a2a::grpc::frame(&message)).into()
            }
            (None, Some(body)) => Flow::Replace(body).into(),
        };
        Step { outcomes: vec![outcome], ..step }
    }

    /// Ends the reply with an error, after the events in `passed`.
    pub(super) fn refuse_reply(&mut self, reason: &Finding, mut passed: Vec<u8>) -> Step {
        let refusal = Refusal::of_reply(
            reason,
            self.call.operation,
            self.binding,
            self.request_id.as_deref(),
        );
        if !self.reply_has_left && passed.is_empty() {
            (self.refused, self.reply) = (true, Stage::Idle);
            return Flow::Refuse(refusal).into();
        }
        // The agent's status has left, so a reply of our own would arrive without a body.
        match (self.binding, &self.reply) {
            (Binding::Grpc, _) => {}
            (_, Stage::Streaming(_)) => passed.extend(refusal.as_event().bytes()),
            _ => passed.extend(refusal.body.bytes()),
        }
        let edits = self.trailer_edits(&refusal);
        self.reply = Stage::Discarding(refusal.into());
        let flow = if self.reply_has_ended { Flow::Replace(passed) } else { Flow::Abort(passed) };
        Step { edits, ..flow.into() }
    }

    fn trailer_edits(&self, refusal: &Refusal) -> Vec<HeaderEdit> {
        if self.binding != Binding::Grpc || !self.reply_has_trailers {
            return Vec::new();
        }
        refusal.trailers().into_iter().map(|(name, value)| HeaderEdit::Set(name, value)).collect()
    }
}

/// A verdict with one finding.
pub(super) fn found(guard: &Guard, finding: Finding) -> Verdict {
    let mut verdict = Verdict::new(guard.policy.modes);
    verdict.add(finding);
    verdict
}

pub(super) fn too_large(limit: usize) -> Finding {
    Code::ReplyTooLarge.because(format!("the reply or event is over {limit} bytes"))
}

pub(super) fn not_kept() -> Finding {
    Code::ReplyUnreadable.because("the proxy did not keep the whole reply")
}
