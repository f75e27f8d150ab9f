//! The request's events on a caller's side, where the only job is to notice requests for cards.

use super::{Exchange, Flow, Step, await_body, card_reply};
use crate::Guard;
use crate::a2a::{
    Binding, Head, Header, Operation, grpc, header, jsonrpc, loose_path, remote_card_request,
};
use crate::checks::card::Provider;
use crate::net::Authority;

/// A JSON-RPC request for a card has no parameters to speak of.
const MAX_CARD_REQUEST_BYTES: u64 = 16 << 10;

impl Exchange {
    pub(super) fn on_outbound_headers(
        &mut self,
        guard: &Guard,
        headers: &[Header<'_>],
        end: bool,
    ) -> Step {
        let head = Head::read(headers);
        let authority = header(headers, ":authority")
            .and_then(|text| Authority::parse(str::from_utf8(text).ok()?).ok());
        let target = String::from_utf8_lossy(head.target);
        let path = loose_path(&target);
        self.provider = authority
            .as_ref()
            .map_or(Provider::Unlisted, |to| guard.policy.cards.provider(&to.host, &target));
        let (cards, endpoints) = (&guard.policy.cards, &guard.policy.endpoints);
        let is_listed = authority
            .as_ref()
            .is_some_and(|to| cards.remote.iter().any(|agent| agent.host.matches(&to.host)));
        let below_agent = match self.provider {
            Provider::Remote(index) => {
                cards.remote.get(index).and_then(|agent| path.strip_prefix(&agent.path))
            }
            _ => None,
        };
        // 0.3 clients send no version.
        let is_a2a = header(headers, "a2a-version").is_some()
            || below_agent.into_iter().chain([&*path]).any(|path| endpoints.takes_jsonrpc(path));
        let grpc = grpc::Method::at(head.target);
        match head.method {
            b"POST" if grpc.is_some_and(|method| method.operation == Operation::ExtendedCard) => {
                (self.binding, self.grpc) = (Binding::Grpc, grpc);
                self.call.operation = Some(Operation::ExtendedCard);
            }
            b"GET" | b"HEAD" => {
                self.call.operation = remote_card_request(&path, below_agent.is_some())
            }
            // A body of unknown length may be a stream that waits for the reply, and must not be held.
            b"POST" if is_listed && !end && head.check_media(Binding::JsonRpc).is_ok() => {
                self.peeks_at_body =
                    head.content_length.map_or(is_a2a, |length| length <= MAX_CARD_REQUEST_BYTES);
            }
            _ => {}
        }
        if !self.expects_card() && !self.peeks_at_body {
            return Step::default();
        }
        self.take_card_mount(&path);
        self.is_head_request = head.method == b"HEAD";
        self.remote = authority.map(|to| {
            format!("{}{}", to.host, to.port.map(|port| format!(":{port}")).unwrap_or_default())
        });
        let mut edits = Vec::new();
        if self.expects_card() || is_a2a {
            edits.extend(card_reply::unconditional(headers).chain([self.uncompressed()]));
        }
        Step { edits, ..if self.peeks_at_body { await_body(guard) } else { Flow::Forward }.into() }
    }

    pub(super) fn on_outbound_body<B: AsRef<[u8]>>(
        &mut self,
        held: usize,
        end: bool,
        read: impl FnOnce() -> B,
    ) -> Step {
        let is_small = held as u64 <= MAX_CARD_REQUEST_BYTES;
        if is_small && !end {
            return Flow::Hold.into();
        }
        self.peeks_at_body = false;
        if let Some(body) = is_small
            .then(read)
            .filter(|body| jsonrpc::operation(body.as_ref()) == Some(Operation::ExtendedCard))
        {
            (self.binding, self.call.operation) = (Binding::JsonRpc, Some(Operation::ExtendedCard));
            self.request_id = jsonrpc::request_id(body.as_ref());
        }
        Step::default()
    }
}
