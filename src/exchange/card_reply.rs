//! The reply's events. A card is held until it is whole; every other reply streams through.

use super::{Exchange, Flow, HeaderEdit, Step, await_body};
use crate::a2a::{Binding, Header, Operation, header, is_identity};
use crate::chain::Direction;
use crate::checks::card::{self, Provider};
use crate::digest::Digest;
use crate::json::without_bom;
use crate::{Code, Finding, Guard, Host, Verdict, json};
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::ops::Range;

/// A reply that should be a card.
pub(super) enum HeldCard {
    Arriving {
        status: u16,
    },
    /// Its headers have left and an error has replaced its body; the rest is dropped.
    Discarding,
}

/// Removes what would let the agent answer with part of a card, or with none.
pub(super) fn unconditional(headers: &[Header<'_>]) -> impl Iterator<Item = HeaderEdit> {
    const CONDITIONS: [&str; 4] = ["range", "if-range", "if-none-match", "if-modified-since"];
    let present = CONDITIONS.into_iter().filter(|name| header(headers, name).is_some());
    present.map(|name| HeaderEdit::Remove(name.into()))
}

impl Exchange {
    pub(super) fn expects_card(&self) -> bool {
        matches!(self.call.operation, Some(Operation::PublicCard | Operation::ExtendedCard))
    }

    /// Whether the reply's events can be skipped, and its headers need not be fetched.
    pub fn ignores_reply(&self) -> bool {
        self.refused || (self.pending.is_none() && !self.expects_card() && !self.peeks_at_body)
    }

    /// Whether the reply's body is held, so that trailers must end it with [`Self::on_reply_body`].
    pub fn holds_reply(&self) -> bool {
        matches!(self.held_card, Some(HeldCard::Arriving { .. }))
    }

    /// The reply's headers, with `:status`. `end` says that no body follows.
    pub fn on_reply_headers(
        &mut self,
        guard: &Guard,
        host: &impl Host,
        headers: &[Header<'_>],
        end: bool,
    ) -> Step {
        if self.ignores_reply() {
            return Step::default();
        }
        let status =
            header(headers, ":status").and_then(|status| str::from_utf8(status).ok()?.parse().ok());
        let status = status.unwrap_or(0);
        if !self.expects_card() && !self.peeks_at_body {
            return self.on_early_reply(guard, host, status).unwrap_or_default();
        }
        let is_encoded =
            headers.iter().any(|&(name, value)| name == "content-encoding" && !is_identity(value));
        let fault = match status {
            400.. if end || self.peeks_at_body => return Step::default(),
            _ if self.peeks_at_body => {
                "the agent answered before it had the request, which may be for a card"
            }
            _ if is_encoded => "the card is compressed",
            206 | 300..400 => "the agent answered with a redirect or a part of the card",
            _ if end && self.is_head_request => return Step::default(),
            _ if end => "the reply is empty",
            _ => {
                self.held_card = Some(HeldCard::Arriving { status });
                // The body may be replaced after the headers have left.
                let edits = vec![HeaderEdit::Remove("content-length".into())];
                return Step { edits, ..await_body(guard).into() };
            }
        };
        let mut verdict = Verdict::new(guard.policy.modes);
        verdict.add(Code::CardUnreadable.because(fault));
        let outcome = self.conclude(guard, host, Direction::Reply, verdict, None);
        self.enforce(outcome)
    }

    /// More of the reply's body has come, making `held` bytes in all. At the `end`, `read` gives them.
    pub fn on_reply_body<B: AsRef<[u8]>>(
        &mut self,
        guard: &Guard,
        host: &impl Host,
        held: usize,
        end: bool,
        read: impl FnOnce() -> B,
    ) -> Step {
        let limit = guard.policy.limits.max_card_bytes;
        let status = match self.held_card {
            None => return Step::default(),
            Some(HeldCard::Discarding) => return Flow::Replace(Vec::new()).into(),
            Some(HeldCard::Arriving { .. }) if !end && held <= limit => return Flow::Hold.into(),
            Some(HeldCard::Arriving { status }) => status,
        };
        self.held_card = None;
        let mut verdict = Verdict::new(guard.policy.modes);
        let (mut digest, mut rewritten) = (None, None);
        if held > limit {
            verdict.add(Code::CardUnreadable.because(format!("the card is over {limit} bytes")));
        } else {
            let body = read();
            let body = body.as_ref();
            match self.locate_card(body, status) {
                Ok(None) if body.len() == held => return Step::default(),
                Ok(span) => {
                    let whole = *digest.insert(Digest::of(body));
                    rewritten = self.check_card(
                        guard,
                        host,
                        body,
                        whole,
                        span.unwrap_or_default(),
                        &mut verdict,
                    );
                }
                Err(finding) => verdict.add(finding),
            }
        }
        let outcome = self.conclude(guard, host, Direction::Reply, verdict, digest);
        let flow = match self.refusal(&outcome.verdict) {
            Some(_) if guard.policy.holds_headers => return self.enforce(outcome),
            // The agent's status has left, so a reply of our own would arrive without a body.
            Some(refusal) => {
                self.held_card = Some(HeldCard::Discarding);
                Flow::Replace(refusal.body.into_bytes())
            }
            None => rewritten.map_or(Flow::Forward, Flow::Replace),
        };
        Step { outcome: Some(outcome), ..flow.into() }
    }

    /// Where the card lies in a reply. `None` if the reply is the agent's own error.
    fn locate_card(&self, body: &[u8], status: u16) -> Result<Option<Range<usize>>, Finding> {
        #[derive(serde::Deserialize)]
        struct Reply<'a> {
            #[serde(borrow)]
            result: &'a RawValue,
        }
        // A careless client reads a card whatever the status, and as leniently as this.
        let has_any = |names: &[&str]| {
            let members: BTreeMap<String, &RawValue> =
                serde_json::from_slice(without_bom(body)).unwrap_or_default();
            names.iter().any(|name| members.contains_key(*name))
        };
        if self.binding == Binding::Rest {
            let resembles_card =
                || has_any(&["skills", "url", "supportedInterfaces"]) && has_any(&["name"]);
            return Ok((status < 400 || resembles_card()).then_some(0..body.len()));
        }
        if status >= 400 && !has_any(&["result"]) {
            return Ok(None);
        }
        let is_member =
            |name: &String| ["jsonrpc", "id", "result", "error"].contains(&name.as_str());
        if !json::parse(body).is_ok_and(|reply| {
            reply.as_object().is_some_and(|members| members.keys().all(is_member))
        }) {
            return Err(Code::CardUnreadable.because("the reply is not a JSON-RPC response"));
        }
        let card =
            serde_json::from_slice(without_bom(body)).ok().map(|Reply { result }| result.get());
        Ok(card.filter(|card| *card != "null").and_then(|card| {
            let start = body.element_offset(card.as_bytes().first()?)?;
            Some(start..start + card.len())
        }))
    }

    /// Judges the card at `span`, and returns a new body if its addresses need rewriting.
    fn check_card(
        &self,
        guard: &Guard,
        host: &impl Host,
        body: &[u8],
        body_digest: Digest,
        span: Range<usize>,
        verdict: &mut Verdict,
    ) -> Option<Vec<u8>> {
        let (before, after) = (body.get(..span.start)?, body.get(span.end..)?);
        let card = body.get(span)?;
        let digest = if card.len() == body.len() { body_digest } else { Digest::of(card) };
        let assessment = guard.policy.cards.assess_cached(
            self.provider,
            card,
            digest,
            &guard.cards,
            host.now().as_secs(),
        );
        verdict.extend(assessment.findings);
        // An extended card may differ from caller to caller.
        if let Some(edition) =
            assessment.edition.filter(|_| self.call.operation == Some(Operation::PublicCard))
        {
            let source = format!("{} {:?} {:?}", guard.policy.agent, self.provider, self.remote);
            verdict.extend(edition.note_change(&source, self.provider != Provider::Unlisted, host));
        }
        if self.provider != Provider::Own {
            return None;
        }
        let origin = self.public_origin(guard);
        if let Some(interfaces) = assessment.signed_interfaces {
            if origin
                .is_some_and(|origin| !interfaces.iter().all(|interface| origin.serves(interface)))
            {
                verdict.add(
                    Code::CardPointsElsewhere
                        .because("the signed card names another address than the proxy's"),
                );
            }
            return None;
        }
        let no_origin =
            || Code::CardUnreadable.because("the request's Host gives no address for the card");
        let origin = verdict.check(origin.ok_or_else(no_origin))?;
        Some([before, &card::rewrite(card, &origin), after].concat())
    }
}
