//! The agent of the benchmark. Every send makes a small task with a new id.

use a2a_defend_e2e::agent::Listener;
use a2a_defend_e2e::calls::{CARD_PATH, Wire};
use a2a_defend_e2e::http::{Connection, GRPC_OK, Message, chunk};
use a2a_defend_e2e::tokens::key;
use serde_json::{Value, json};
use std::net::IpAddr;

pub const EVENTS: usize = 100;
const ID: &str = "00000000000000000000000000000000";

/// A reply as bytes, with the places of its id.
struct Template(Vec<u8>, Vec<usize>);

impl Template {
    fn new(bytes: Vec<u8>) -> Self {
        let places =
            (0..bytes.len()).filter(|&at| bytes[at..].starts_with(ID.as_bytes())).collect();
        Self(bytes, places)
    }

    fn of(wire: Wire, streams: bool) -> Self {
        let task = wire.task(ID, vec![wire.text_part("Done.")]);
        let head = wire.stream_head().with("transfer-encoding", "chunked").head();
        let end = if wire.is_grpc() { GRPC_OK } else { b"0\r\n\r\n" };
        Self::new(match (streams, wire.is_grpc()) {
            (true, _) => {
                let event =
                    chunk(&wire.event(&wire.update(ID, wire.text_part("and the next words "))));
                [head, event.repeat(EVENTS), end.into()].concat()
            }
            (false, true) => [head, chunk(&wire.answer(task).body), end.into()].concat(),
            (false, false) => wire.answer(task).encode(),
        })
    }

    fn with_new_id(&mut self) -> &[u8] {
        let id = format!("{:032x}", fastrand::u128(..));
        self.1.iter().for_each(|&at| self.0[at..at + ID.len()].copy_from_slice(id.as_bytes()));
        &self.0
    }
}

/// A card of about 2 KiB, signed by `key(2)`.
pub fn card() -> Vec<u8> {
    let skill = |n| json!({"id": format!("s{n}"), "name": "Book travel", "description": "Books flights and hotels within a budget.", "tags": ["travel"]});
    let card = json!({
        "name": "Travel", "description": "Books travel", "version": "1", "capabilities": {"streaming": true},
        "supportedInterfaces": [{"url": "http://agent.test/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"], "skills": (0..16).map(skill).collect::<Value>(),
    });
    let dir = a2a_defend_e2e::process::Workdir::default();
    let files = [
        dir.write("card.json", card.to_string()),
        dir.write("key.pem", key(2).to_pem().unwrap().0),
    ];
    dir.stdout(&["card", "sign", &files[0], "--key", &files[1]]).into()
}

/// Requests with the same `x-case` header get the same kind of reply.
pub fn start(address: IpAddr) -> Listener {
    let card = Message::reply(200).with("content-type", "application/json").bytes(card()).encode();
    Listener::start(&format!("{address}:0"), move |stream| {
        let (mut peer, mut template) = (Connection::over(stream), None);
        while let Ok(mut request) = peer.read_head() {
            if peer.read_body(&mut request).is_err() {
                return;
            }
            let case = request.header("x-case").unwrap_or_default();
            let is_known = |(known, _): &(String, _)| known == case;
            let known = template.take().filter(is_known);
            let (_, reply) = template.insert(known.unwrap_or_else(|| {
                let reply = match request.path() {
                    CARD_PATH => Template::new(card.clone()),
                    path => Template::of(Wire::of(&request), path.contains("tream")),
                };
                (case.to_owned(), reply)
            }));
            peer.write(reply.with_new_id());
        }
    })
}
