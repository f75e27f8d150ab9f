//! A reply that should be an Agent Card.

use super::{Exchange, HeaderEdit, Step};
use crate::a2a::{Binding, Header, Operation, ReplyHead, card_mount, grpc, header};
use crate::checks::card::{self, Provider};
use crate::digest::Digest;
use crate::json::without_bom;
use crate::{Code, Finding, Guard, Host, Verdict, json};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::ops::Range;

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

    pub(super) fn take_card_mount(&mut self, loose_path: &str) {
        card_mount(loose_path).unwrap_or_default().clone_into(&mut self.card_mount);
    }

    /// Where a public card came from, and whether the policy knows that place. One host can serve
    /// several agents' cards, each below its own path.
    fn card_source(&self, guard: &Guard) -> (String, bool) {
        let Self { provider, remote, card_mount, .. } = self;
        let is_listed = match provider {
            Provider::Own => card_mount.is_empty() || guard.policy.endpoints.lie_within(card_mount),
            Provider::Remote(_) => true,
            Provider::Unlisted => false,
        };
        (format!("{} {provider:?} {remote:?}{card_mount}", guard.policy.agent), is_listed)
    }

    /// Why no card can follow these headers, unless they are the agent's own error.
    pub(super) fn card_head_fault(&self, head: &ReplyHead<'_>, end: bool) -> Option<Finding> {
        let fault = match head.status {
            400.. if end || self.peeks_at_body => return None,
            _ if self.peeks_at_body => {
                "the agent answered before it had the request, which may be for a card"
            }
            _ if head.is_encoded => "the card is compressed",
            _ if head.has_odd_charset => "the card's charset is not UTF-8",
            206 | 300..400 => "the agent answered with a redirect or a part of the card",
            _ if end && !self.is_head_request && self.grpc.is_none() => "the reply is empty",
            _ => return None,
        };
        Some(Code::CardUnreadable.because(fault))
    }

    /// `None` if the reply is the agent's own error.
    pub(super) fn on_card(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        body: &[u8],
        status: u16,
    ) -> Option<Step> {
        let (digest, mut verdict) = (Digest::of(body), Verdict::new(guard.policy.modes));
        let rewritten = match self.grpc {
            Some(_) if status >= 400 => return None,
            Some(method) => self.check_protobuf_card(guard, host, method, body, &mut verdict),
            None => match verdict.check(self.locate_card(body, status)) {
                Some(None) => return None,
                Some(Some(span)) => self.check_card(guard, host, body, digest, span, &mut verdict),
                None => None,
            },
        };
        Some(self.finish_reply(guard, host, verdict, Some(digest).into(), rewritten))
    }

    /// Signatures cover the ProtoJSON form (A2A §8.4.1), so that is what is judged.
    fn check_protobuf_card(
        &self,
        guard: &Guard,
        host: &dyn Host,
        method: &grpc::Method,
        card: &[u8],
        verdict: &mut Verdict,
    ) -> Option<Vec<u8>> {
        let json = verdict.check(method.card_as_json(card))?;
        let edited =
            self.check_card(guard, host, &json, Digest::of(&json), 0..json.len(), verdict)?;
        verdict.check(
            method.readdress_card(card, &serde_json::from_slice(&edited).unwrap_or_default()),
        )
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
        let is_response = |members: &Map<String, Value>| {
            let is_given = |name| members.get(name).is_some_and(|member| !member.is_null());
            members.keys().all(is_member) && !(is_given("result") && is_given("error"))
        };
        if !json::parse(body).is_ok_and(|reply| reply.as_object().is_some_and(is_response)) {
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
        host: &dyn Host,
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
            let (source, is_listed) = self.card_source(guard);
            verdict.extend(edition.note_change(&source, is_listed, host));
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
