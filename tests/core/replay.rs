//! Plays Envoy's part in one exchange.

use crate::fixtures::host;
use a2a_defend::chain::{Entry, Record};
use a2a_defend::exchange::{Exchange, Flow, Step};
use a2a_defend::{Decision, Guard};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

/// A request or a reply.
#[derive(Clone, Debug, Default)]
pub struct Half {
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Vec<u8>,
}

impl Half {
    pub fn new(headers: &[(&str, &[u8])], body: &[u8]) -> Self {
        Self {
            headers: headers.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
            body: body.into(),
        }
    }

    /// The request and the reply of a line of recorded traffic.
    pub fn recorded(exchange: &Value, token: &str) -> [Self; 2] {
        let [request, reply] = [&exchange["request"], &exchange["response"]];
        let text = |name: &str| request[name].as_str().unwrap().as_bytes();
        let status = reply["status"].to_string();
        let heads: [&[(&str, &[u8])]; 2] = [
            &[
                (":method", text("method")),
                (":path", text("path")),
                (":authority", b"proxy"),
                ("authorization", token.as_bytes()),
            ],
            &[(":status", status.as_bytes())],
        ];
        [(request, heads[0]), (reply, heads[1])].map(|(message, head)| {
            let body = match message["body_b64"].as_str() {
                Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap(),
                None => message["body"].as_str().unwrap().into(),
            };
            let mut half = Self::new(head, &body);
            let media = message["headers"]
                .as_object()
                .unwrap()
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
            half.headers.extend(
                media.map(|(_, value)| ("content-type".into(), value.as_str().unwrap().into())),
            );
            half
        })
    }

    pub fn borrowed(&self) -> Vec<(&str, &[u8])> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_slice())).collect()
    }
}

/// What the agent, the client and the ledger get of one exchange.
#[derive(Debug, Default, PartialEq)]
pub struct Seen {
    pub to_agent: Vec<u8>,
    pub to_client: Vec<u8>,
    pub records: Vec<Entry<'static>>,
}

impl Seen {
    pub fn is_refused(&self) -> bool {
        self.records.iter().any(|record| record.decision == Some(Decision::Deny))
    }

    /// Returns whether the exchange goes on.
    fn apply(&mut self, step: Step, held: &mut Vec<u8>, is_reply: bool) -> bool {
        self.records.extend(
            step.outcomes.iter().map(|outcome| Record::parse(&outcome.record).unwrap().entry),
        );
        let passed = if is_reply { &mut self.to_client } else { &mut self.to_agent };
        match step.flow {
            Flow::Hold => return true,
            Flow::Forward => passed.extend(&*held),
            Flow::Replace(body) | Flow::Abort(body) => passed.extend(body),
            Flow::Refuse(refusal) => {
                self.to_client = refusal.body.into();
                return false;
            }
            Flow::Ask(_) => panic!("there is no ledger"),
        }
        held.clear();
        true
    }
}

/// `size` gives the length of each chunk.
pub fn replay(
    guard: &Guard,
    [request, reply]: &[Half; 2],
    mut size: impl FnMut() -> usize,
) -> Seen {
    let (mut exchange, mut seen, mut held, host) =
        (Exchange::default(), Seen::default(), Vec::new(), host());
    let step =
        exchange.on_request_headers(guard, &host, &request.borrowed(), request.body.is_empty());
    let (mut goes_on, mut rest) = (seen.apply(step, &mut held, false), &request.body[..]);
    while goes_on && !rest.is_empty() {
        held.extend(rest.split_off(..size().min(rest.len())).unwrap());
        let step = exchange.on_request_body(guard, &host, held.len(), rest.is_empty(), || &held);
        goes_on = seen.apply(step, &mut held, false);
    }
    if goes_on {
        let step =
            exchange.on_reply_headers(guard, &host, &reply.borrowed(), reply.body.is_empty());
        goes_on = seen.apply(step, &mut held, true);
    }
    let mut rest = &reply.body[..];
    while goes_on && !rest.is_empty() {
        held.extend(rest.split_off(..size().min(rest.len())).unwrap());
        let step = exchange
            .on_reply_body(guard, &host, held.len(), rest.is_empty(), |range| held[range].to_vec());
        goes_on = seen.apply(step, &mut held, true);
    }
    // An event is whole at the CR of its last line, so the LF may come too late to pass with it.
    seen.to_client.retain(|&byte| byte != b'\n');
    seen
}
