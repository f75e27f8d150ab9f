//! The verdict does not depend on how a body or a stream is cut into chunks.

use crate::{NOW, bearer, guard, host, vectors};
use a2a_defend::chain::Record;
use a2a_defend::exchange::{Exchange, Flow, Step};
use a2a_defend::{Guard, LocalHost};
use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use serde_json::{Value, json};

/// What a client and the ledger get of one exchange.
#[derive(Debug, Default, PartialEq)]
struct Seen {
    to_agent: Vec<u8>,
    to_client: Vec<u8>,
    records: Vec<String>,
}

impl Seen {
    /// Plays Envoy's part. Returns whether the exchange goes on.
    fn apply(&mut self, step: Step, held: &mut Vec<u8>, is_reply: bool) -> bool {
        for outcome in step.outcomes {
            self.records.push(format!("{:?}", Record::parse(&outcome.record).unwrap().entry));
        }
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

fn body(message: &Value) -> Vec<u8> {
    match message["body_b64"].as_str() {
        Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap(),
        None => message["body"].as_str().unwrap().into(),
    }
}

fn headers(message: &Value, first: &[(&str, &str)]) -> Vec<(String, String)> {
    let recorded = message["headers"].as_object().unwrap().iter();
    let recorded =
        recorded.map(|(name, value)| (name.to_lowercase(), value.as_str().unwrap().to_owned()));
    let recorded = recorded.filter(|(name, _)| ["content-type", "host"].contains(&name.as_str()));
    first.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).chain(recorded).collect()
}

fn borrowed(headers: &[(String, String)]) -> Vec<(&str, &[u8])> {
    headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())).collect()
}

fn replay(
    guard: &Guard,
    recorded: &Value,
    bodies: &[Vec<u8>; 2],
    token: &str,
    mut size: impl FnMut() -> usize,
) -> Seen {
    let (request, reply, host): (_, _, LocalHost) =
        (&recorded["request"], &recorded["response"], host());
    let (mut exchange, mut seen, mut held) = (Exchange::default(), Seen::default(), Vec::new());
    let [method, path] = ["method", "path"].map(|name| request[name].as_str().unwrap());
    let head = headers(
        request,
        &[(":method", method), (":path", path), (":authority", "proxy"), ("authorization", token)],
    );
    let step = exchange.on_request_headers(guard, &host, &borrowed(&head), bodies[0].is_empty());
    let (mut goes_on, mut rest) = (seen.apply(step, &mut held, false), &bodies[0][..]);
    while goes_on && !rest.is_empty() {
        held.extend(rest.split_off(..size().min(rest.len())).unwrap());
        let step = exchange.on_request_body(guard, &host, held.len(), rest.is_empty(), || &held);
        goes_on = seen.apply(step, &mut held, false);
    }
    if goes_on {
        let head = headers(reply, &[(":status", &reply["status"].to_string())]);
        let step = exchange.on_reply_headers(guard, &host, &borrowed(&head), false);
        goes_on = seen.apply(step, &mut held, true);
    }
    let mut rest = &bodies[1][..];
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

#[test]
fn recorded_and_damaged_exchanges_end_alike_however_they_are_cut() {
    let guard = guard(
        json!({"tasks": {"ownership": "adopt"}, "webhooks": {"allow_http": true, "allow_cidrs": ["127.0.0.1"]}}),
    );
    let (token, mut random) = (bearer("1", NOW + 60, false), Rng::with_seed(6));
    let (mut streams, mut refusals) = (0, 0);
    for recorded in [vectors("traffic.jsonl"), vectors("grpc-traffic.jsonl")].concat() {
        for damage in 0..3 {
            let mut bodies = [&recorded["request"], &recorded["response"]].map(body);
            let damaged = &mut bodies[usize::from(random.u8(..4) > 0)];
            for _ in (0..damage).filter(|_| !damaged.is_empty()).collect::<Vec<_>>() {
                let (at, any) = (random.usize(..damaged.len()), random.u8(..));
                damaged[at] = *random.choice(&[b'\r', b'\n', b'"', b':', 0, 1, any]).unwrap();
            }
            let whole = replay(&guard, &recorded, &bodies, &token, || usize::MAX);
            for largest in [1, 7, 300] {
                let cut = replay(&guard, &recorded, &bodies, &token, || random.usize(1..=largest));
                assert_eq!(cut, whole, "{recorded}");
            }
            streams += usize::from(whole.records.len() > 3);
            refusals += usize::from(whole.records.iter().any(|record| record.contains("Deny")));
        }
    }
    assert!(streams > 50 && refusals > 300, "{streams} streams, {refusals} refusals");
}
