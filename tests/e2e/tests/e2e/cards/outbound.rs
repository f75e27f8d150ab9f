//! On a caller's side: remote agents' cards are verified by host, and nothing else is touched.

use super::{assert_withheld_with, card, signed};
use crate::support::signer::Signer;
use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::calls::{CARD_PATH, Wire, rpc};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::proxy::{BOTH_WAYS, Guarded};
use a2a_defend_e2e::tokens::token;
use serde_json::{Value, json};

fn outbound(holds_headers: bool, mode: &str, remote: Value) -> Guarded {
    Guarded::start(
        holds_headers,
        json!({"direction": "outbound", "mode": mode, "tokens": null, "cards": {"remote": remote}}),
    )
}

#[test]
fn one_providers_key_cannot_vouch_for_another() {
    let signers = [(); 3].map(|()| Signer::es256());
    let remote = json!([
        {"host": "*.example.com", "keys": [signers[0].jwk()]},
        {"host": "shared.example.com", "keys": [signers[1].jwk()]},
        {"host": "shared.example.com", "path": "/agents/b", "keys": [signers[2].jwk()]},
    ]);
    let cards = signers.each_ref().map(|signer| signed(card(), signer, json!({})).to_string());
    for holds_headers in BOTH_WAYS {
        let mut guarded = outbound(holds_headers, "enforce", remote.clone());
        for (host, request, owner) in [
            ("a.example.com", Message::get(CARD_PATH), 0),
            ("A.Example.com.:8443", Message::get("/.well-known/agent.json?x=1"), 0),
            ("a.example.com", Message::get("//.WELL-KNOWN/agent%2Dcard.json/"), 0),
            ("a.example.com", Message::get("/v1/card"), 0),
            ("shared.example.com", Message::get("/agents/bb/extendedAgentCard"), 1),
            ("shared.example.com", Message::get("/agents/a/../b/.well-known/agent-card.json"), 2),
            (
                "shared.example.com",
                Message::post("/agents/b", rpc("GetExtendedAgentCard", json!({})).text()),
                2,
            ),
        ] {
            let status = if request.path().contains(".json") { 502 } else { 500 };
            for (signer, card) in cards.iter().enumerate() {
                let body = if request.method() == "POST" {
                    format!(r#"{{"jsonrpc":"2.0","id":7,"result":{card}}}"#)
                } else {
                    card.clone()
                };
                guarded.agent.reply_with(Message::reply(200).json(&body));
                match guarded.send(&request.clone().with("host", host)) {
                    reply if signer == owner => assert_eq!(reply.text(), body),
                    reply => assert_withheld_with(status, &guarded, &reply, "card.bad_signature"),
                }
            }
        }
        guarded.agent.reply_with(Message::reply(200).json(card()));
        assert_eq!(
            guarded.send(&Message::get(CARD_PATH).with("host", "unlisted.example.org")).value(),
            card()
        );
        let last = guarded.envoy.records(22).pop().unwrap().entry;
        assert_eq!(
            (last.target.as_deref(), &*last.codes[0]),
            (Some("unlisted.example.org"), "card.unverified")
        );
    }
}

#[test]
fn other_traffic_is_left_alone() {
    for holds_headers in BOTH_WAYS {
        let guarded = outbound(
            holds_headers,
            "strict",
            json!([{"host": "agent.example.com", "keys": [Signer::es256().jwk()]}]),
        );
        let token = token(json!({}));
        for (host, request) in [
            ("api.example.org", Message::get("/v1/card")),
            ("api.example.org", Message::post("/rpc", "[1, 1]")),
            ("agent.example.com", Message::request("PUT", "/a;b/%2e/c").bytes(*b"\xff\0")),
            ("agent.example.com", Message::post("/orders", r#"{"a": 1, "a": 2}"#)),
            ("agent.example.com", Message::post("/upload", "x".repeat(20 << 20))),
            (
                "agent.example.com",
                Message::post(
                    "/message:send",
                    Wire::Rest1.send_webhook("https://10.0.0.1/").text(),
                ),
            ),
        ] {
            let request = request
                .with("host", host)
                .bearer(&token)
                .with("accept-encoding", "gzip")
                .with("range", "bytes=0-");
            let received = guarded.passes(&request);
            for name in ["authorization", "accept-encoding", "range"] {
                assert_eq!(received.header(name), request.header(name));
            }
        }
        assert_eq!(
            guarded.send(&Wire::Rpc1.send("hi").with("host", "agent.example.com")).text(),
            MockAgent::ANSWER
        );
        assert!(!guarded.envoy.admin("/stats?filter=a2a_defend").contains("verdicts"));
    }
}

#[test]
fn a_card_call_is_noticed_at_every_path_of_a_listed_host() {
    let signer = Signer::es256();
    let remote = json!([{"host": "shared.example.com", "path": "/travel", "keys": [signer.jwk()]}]);
    let body = json!({"id": 7, "result": signed(card(), &signer, json!({}))}).to_string();
    for holds_headers in BOTH_WAYS {
        let guarded = outbound(holds_headers, "strict", remote.clone());
        guarded.agent.reply_with(Message::reply(200).json(&body));
        let call = |path| {
            let call = rpc("agent/getAuthenticatedExtendedCard", json!({})).text();
            let call = Message::post(path, call).with("host", "shared.example.com");
            call.with("accept-encoding", "gzip")
        };
        assert_withheld_with(500, &guarded, &guarded.send(&call("/rpc")), "card.unverified");
        for path in ["/travel", "/travel/rpc"] {
            assert_eq!(guarded.passes(&call(path)).header("accept-encoding"), Some("identity"));
        }
    }
}
