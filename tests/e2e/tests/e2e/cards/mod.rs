//! Agent Cards: in replies, from remote agents, and through the CLI.

mod audit;
mod commands;
mod outbound;
mod replies;

use crate::support::signer::Signer;
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::proxy::Guarded;
use serde_json::{Value, json};

pub fn card() -> Value {
    json!({
        "name": "Echo", "description": "Echoes", "version": "1", "capabilities": {"streaming": true},
        "supportedInterfaces": [{"url": "https://agent.example.com/a2a/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "echo", "name": "Echo", "description": "Echoes", "tags": ["echo"]}],
    })
}

/// For a card without numbers or empty values, compact JSON with sorted keys is the canonical form.
pub fn signed(mut card: Value, signer: &Signer, header: Value) -> Value {
    let jws = signer.sign(header, card.to_string().as_bytes());
    let [protected, _, signature] = jws.split('.').collect::<Vec<_>>()[..] else { unreachable!() };
    card["signatures"] = json!([{"protected": protected, "signature": signature}]);
    card
}

/// Where headers cannot be held, the agent's status has left and only the body can tell.
#[track_caller]
pub fn assert_withheld(guarded: &Guarded, reply: &Message, code: &str) {
    assert_withheld_with(502, guarded, reply, code);
}

#[track_caller]
fn assert_withheld_with(status: u16, guarded: &Guarded, reply: &Message, code: &str) {
    let error = &reply.value()["error"];
    assert_eq!(
        error.get("details").unwrap_or(&error["data"])[0]["metadata"]["code"],
        code,
        "{}",
        reply.text()
    );
    assert!(!reply.text().contains("Echoes"));
    if guarded.holds_headers {
        assert_eq!((reply.status(), reply.reason()), (status, Some(code)));
    }
}
