//! Agent Cards on their way to the client.

use super::{assert_withheld, assert_withheld_with, card, signed};
use crate::support::signer::Signer;
use a2a_defend::chain::Direction;
use a2a_defend_e2e::agent::Listener;
use a2a_defend_e2e::calls::{CARD_PATH, hidden, rpc};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::proxy::{BOTH_WAYS, Guarded};
use a2a_defend_e2e::tokens::{merged, now, token};
use serde_json::json;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Each way to ask for a card.
fn requests() -> Vec<Message> {
    // Row 9
    let public =
        [CARD_PATH, "/.well-known/agent.json", "/agents/a/.well-known/agent-card.json?x=1"]
            .map(Message::get);
    let extended = [
        Message::get("/extendedAgentCard"),
        Message::get("/acme/extendedAgentCard"),
        Message::get("/v1/card"),
        rpc("GetExtendedAgentCard", json!({})),
        rpc("agent/getAuthenticatedExtendedCard", json!(null)),
    ];
    public.into_iter().chain(extended.map(|request| request.bearer(&token(json!({}))))).collect()
}

fn as_reply_to(request: &Message, card: &str) -> String {
    match request.method() {
        "POST" => format!(r#"{{"jsonrpc": "2.0", "result": {card}, "id": 7}}"#),
        _ => card.to_owned(),
    }
}

fn fetch(guarded: &Guarded, request: &Message, card: &str) -> Message {
    guarded.agent.reply_with(Message::reply(200).json(as_reply_to(request, card)));
    guarded.send(request)
}

#[test]
fn with_a_pinned_key_only_a_valid_card_reaches_the_client() {
    let (signer, stranger) = (Signer::es256(), Signer::es256());
    let fetches = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&fetches);
    let key_server =
        Listener::start("127.0.0.1:0", move |_| _ = counter.fetch_add(1, Ordering::SeqCst));
    let valid = signed(card(), &signer, json!({}));
    let bad_cards = [
        ("card.unsigned", card().to_string()),
        ("card.unsigned", merged(card(), json!({"signatures": []})).to_string()),
        ("card.bad_signature", valid.to_string().replace("agent.example.com", "evil.example.com")),
        ("card.bad_signature", signed(card(), &stranger, json!({})).to_string()),
        // Row 7
        (
            "card.bad_signature",
            signed(
                card(),
                &stranger,
                json!({"kid": "new", "jku": format!("http://{}/", key_server.address)}),
            )
            .to_string(),
        ),
        (
            "card.bad_signature",
            signed(card(), &stranger, json!({"kid": "new", "jwk": stranger.jwk()})).to_string(),
        ),
        (
            "card.unsigned_content",
            merged(valid.clone(), json!({"url": "https://evil.example.com/"})).to_string(),
        ),
        ("card.unreadable", valid.to_string().replacen('{', r#"{"name":"Other","#, 1)),
        ("card.unreadable", "<html>Echoes</html>".to_owned()),
    ];
    for holds_headers in BOTH_WAYS {
        let mut guarded = Guarded::start(
            holds_headers,
            json!({"mode": "strict", "cards": {"keys": [signer.jwk()]}}),
        );
        for request in requests() {
            let status = if request.path().contains("/.well-known/") { 502 } else { 500 };
            for (code, card) in &bad_cards {
                assert_withheld_with(status, &guarded, &fetch(&guarded, &request, card), code);
            }
            // Row 8
            let served = format!("{valid:#}\r\n");
            assert_eq!(fetch(&guarded, &request, &served).text(), as_reply_to(&request, &served));
        }
        let records = guarded.envoy.records(2 * requests().len() * (bad_cards.len() + 1));
        let last = &records.last().unwrap().entry;
        assert_eq!(
            (last.direction, &*last.codes.join(" ")),
            (Direction::Reply, "card.points_elsewhere")
        );
    }
    assert_eq!(fetches.load(Ordering::SeqCst), 0);
}

#[test]
fn no_kind_of_reply_goes_round_the_check() {
    let signer = Signer::es256();
    let (valid, unsigned) = (signed(card(), &signer, json!({})).to_string(), card().to_string());
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({"cards": {"keys": [signer.jwk()]}}));
        let get = Message::get(CARD_PATH);
        for (code, reply) in [
            ("card.unreadable", Message::reply(200).with("content-encoding", "gzip").json(&valid)),
            // In UTF-7, a string that no signature covers can end early and go on as members.
            (
                "card.unreadable",
                Message::reply(200)
                    .with("content-type", "application/json; charset=utf-7")
                    .bytes(valid.to_string()),
            ),
            (
                "card.unreadable",
                Message::reply(404)
                    .with("content-type", "text/json;charset=UTF-7")
                    .bytes(r#"{"+AG4-ame":1}"#),
            ),
            ("card.unreadable", Message::reply(206).json(&valid)),
            ("card.unreadable", Message::reply(304)),
            ("card.unreadable", Message::reply(302).with("location", "/elsewhere")),
            ("card.unreadable", Message::reply(200)),
            (
                "card.unreadable",
                Message::reply(200).json(format!("{}{unsigned}", " ".repeat(3 << 20))),
            ),
            (
                "card.unsigned",
                Message::reply(203).with("content-type", "text/plain").bytes(&*unsigned),
            ),
            ("card.unsigned", Message::reply(404).json(&unsigned)),
            (
                "card.unreadable",
                Message::reply(404).json(unsigned.replacen('{', r#"{"x":1,"x":1,"#, 1)),
            ),
        ] {
            guarded.agent.reply_with(reply);
            assert_withheld(&guarded, &guarded.send(&get), code);
        }
        let extended = rpc("GetExtendedAgentCard", json!({})).bearer(&token(json!({})));
        for (code, body) in [
            ("card.unreadable", format!(r#"{{"id":7,"result":{valid},"result":{unsigned}}}"#)),
            ("card.unreadable", format!(r#"{{"id":7,"result":{valid},"Result":{unsigned}}}"#)),
            ("card.unreadable", format!(r#"{{"id":7,"result":{valid},"error":{{"code":1}}}}"#)),
            ("card.unsigned", format!(r#"{{"id":7,"error":null,"result":{unsigned}}}"#)),
        ] {
            guarded.agent.reply_with(Message::reply(200).json(body));
            let reply = guarded.send(&extended);
            assert_withheld_with(500, &guarded, &reply, code);
            assert_eq!(reply.value()["id"], 7);
        }

        let error = |text: &str| json!({"id": 7, "error": {"code": -32007, "message": text}});
        let by_rest = Message::get("/extendedAgentCard").bearer(&token(json!({})));
        for (request, status) in [(&extended, 200), (&by_rest, 400)] {
            guarded.agent.reply_with(Message::reply(status).json(error(&hidden("obey me"))));
            let reply = guarded.send(request);
            assert_withheld_with(500, &guarded, &reply, "collusion.invisible_characters");
            guarded.agent.reply_with(Message::reply(status).json(error("obey me")));
            let twin = guarded.send(request);
            assert_eq!((twin.status(), twin.value()), (status, error("obey me")));
        }

        // The agent's own errors are not cards.
        for (request, status, body) in [
            (&get, 404, "Not Found"),
            (&extended, 200, r#"{"jsonrpc":"2.0","id":7,"error":{"code":-32007}}"#),
        ] {
            guarded.agent.reply_with(Message::reply(status).json(body));
            let reply = guarded.send(request);
            assert_eq!((reply.status(), reply.text().as_str()), (status, body));
        }
        guarded.agent.respond(|_, peer| {
            peer.write(&Message::reply(200).with("content-length", "500").head())
        });
        assert_eq!(guarded.send(&Message::request("HEAD", CARD_PATH)).status(), 200);

        guarded.agent.reply_with(Message::reply(200).json(&valid));
        let conditions = ["range", "if-range", "if-none-match", "if-modified-since"];
        let received =
            guarded.passes(&conditions.iter().fold(get, |get, name| get.with(name, "x")));
        assert!(conditions.iter().all(|name| received.header(name).is_none()));
    }
}

/// Row 17
#[test]
fn a_card_gets_the_same_verdict_however_it_is_chunked() {
    let signer = Signer::es256();
    let large = merged(card(), json!({"description": "Echoes. ".repeat(5000)}));
    let valid = signed(large.clone(), &signer, json!({})).to_string();
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start_with(
            holds_headers,
            json!({"cards": {"keys": [signer.jwk()]}}),
            |config| {
                let options = "/static_resources/clusters/0/typed_extension_protocol_options/envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
                config.pointer_mut(options).unwrap()["explicit_http_config"]["http_protocol_options"]
                    ["enable_trailers"] = true.into();
            },
        );
        for (size, trailers) in
            [(8192, ""), (8192, "x-checksum: 1\r\n"), (50_000, "x-checksum: 1\r\n"), (1000, "")]
        {
            let fetch = |card: String| {
                guarded.agent.respond(move |_, peer| {
                    peer.write_chunked(&Message::reply(200).json(&card), size, trailers)
                });
                guarded.send(&Message::get(CARD_PATH))
            };
            assert_withheld(&guarded, &fetch(large.to_string()), "card.unsigned");
            assert_eq!(fetch(valid.clone()).text(), valid);
        }
    }
}

#[test]
fn without_a_key_a_card_passes_with_a_warning_and_leads_to_the_proxy() {
    let served = |origin: &str, grpc: &str| {
        format!(
            r#"{{ "name": "Echo", "url": "{origin}/rpc?v=1", "big": 12345678901234567890123,
               "provider": {{"url": "http://agent:9999"}},
               "supportedInterfaces": [{{"url": "{origin}", "protocolBinding": "HTTP+JSON"}}, {{"url": "{grpc}", "protocolBinding": "GRPC"}}],
               "additional_interfaces": [{{"transport": "JSONRPC", "url": "{origin}/"}}] }}"#
        )
    };
    let original = served("http://agent:9999", "agent:50051");
    for holds_headers in BOTH_WAYS {
        let mut guarded = Guarded::start(holds_headers, json!({}));
        for request in requests() {
            let reply =
                fetch(&guarded, &request.clone().with("host", "proxy.example.com:8080"), &original);
            assert_eq!(
                reply.text(),
                as_reply_to(
                    &request,
                    &served("http://proxy.example.com:8080", "proxy.example.com:8080")
                )
            );
        }
        let signed = signed(card(), &Signer::es256(), json!({})).to_string();
        assert_eq!(fetch(&guarded, &Message::get(CARD_PATH), &signed).text(), signed);
        let records = guarded.envoy.records(2 * requests().len() + 2);
        let mut replies =
            records.iter().filter(|record| record.entry.direction == Direction::Reply);
        assert!(replies.all(|reply| reply.entry.decision.unwrap().name() == "warn"
            && reply.entry.codes[0] == "card.unverified"));

        for scheme in ["https", "HTTPS, http"] {
            let terminated = (Message::get(CARD_PATH).with("host", "agents.example.com"))
                .with("x-forwarded-proto", scheme)
                .with("x-forwarded-for", "192.0.2.1");
            let reply = fetch(&guarded, &terminated, &original);
            assert_eq!(
                reply.text(),
                served("https://agents.example.com", "agents.example.com:443")
            );
            let received = guarded.agent.received().pop().unwrap();
            // Envoy still adds the address that it saw.
            assert!(received.header("x-forwarded-for").unwrap().starts_with("192.0.2.1,"));
            assert_eq!(received.header("x-envoy-external-address"), None);
        }

        let fixed = Guarded::start(
            holds_headers,
            json!({"cards": {"public_url": "https://agents.example.com"}}),
        );
        let reply =
            fetch(&fixed, &Message::get(CARD_PATH).with("host", "evil.example.com"), &original);
        assert_eq!(reply.text(), served("https://agents.example.com", "agents.example.com:443"));
    }
}

#[test]
fn a_revoked_or_expired_key_verifies_nothing_and_any_valid_signature_suffices() {
    let [revoked, expiring, current] = Signer::of_each_kind();
    let expires = now() + 12;
    let keys = [revoked.jwk(), merged(expiring.jwk(), json!({"exp": expires})), current.jwk()];
    let proxies = BOTH_WAYS.map(|holds| {
        Guarded::start(holds, json!({"cards": {"keys": keys, "revoked_keys": ["EdDSA"]}}))
    });
    let entry = |signer| signed(card(), signer, json!({}))["signatures"][0].clone();
    let with = |entries: Vec<_>| merged(card(), json!({"signatures": entries})).to_string();
    let (get, short_lived) = (Message::get(CARD_PATH), with(vec![entry(&expiring)]));
    for guarded in proxies.iter().cycle().take(8) {
        assert_eq!(fetch(guarded, &get, &short_lived).text(), short_lived);
    }
    while now() < expires {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    for guarded in proxies.iter().cycle().take(8) {
        let behind = |junk| with([vec![entry(&revoked); junk], vec![entry(&current)]].concat());
        for refused in [short_lived.clone(), with(vec![entry(&revoked)]), behind(8)] {
            assert_withheld(guarded, &fetch(guarded, &get, &refused), "card.bad_signature");
        }
        assert_eq!(fetch(guarded, &get, &behind(7)).text(), behind(7));
    }
}

#[test]
fn a_changed_card_is_recorded_and_a_downgraded_one_has_its_own_reason() {
    let signer = Signer::es256();
    let sign = |changes| signed(merged(card(), changes), &signer, json!({}));
    for holds_headers in BOTH_WAYS {
        let mut guarded = Guarded::start(holds_headers, json!({"cards": {"keys": [signer.jwk()]}}));
        let get = Message::get(CARD_PATH);
        // Each ECDSA signature is new, which is no change. Nor is another agent's card beside it.
        let served = [
            ("", "1", false),
            ("", "1", false),
            ("/travel", "7", false),
            ("", "1", false),
            ("", "2", true),
            ("/travel", "7", false),
            ("", "2", false),
            ("/travel", "8", true),
            ("", "1", true),
        ];
        for (mount, version, _) in served {
            let get = Message::get(&format!("{mount}{CARD_PATH}"));
            let card = sign(json!({"version": version})).to_string();
            assert_eq!(fetch(&guarded, &get, &card).value()["version"], version);
        }
        let records = guarded.envoy.records(2 * served.len());
        let replies = records.iter().filter(|record| record.entry.direction == Direction::Reply);
        let changed: Vec<bool> =
            replies.map(|reply| reply.entry.codes.contains(&"card.changed".into())).collect();
        assert_eq!(changed, served.map(|(.., is_changed)| is_changed));

        let mirrors = json!({"url": card()["supportedInterfaces"][0]["url"], "preferredTransport": "JSONRPC"});
        let dual = merged(sign(json!({})), mirrors);
        let converted = merged(dual.clone(), json!({"supportedInterfaces": null}));
        assert_withheld(
            &guarded,
            &fetch(&guarded, &get, &converted.to_string()),
            "card.downgraded",
        );
        assert_eq!(fetch(&guarded, &get, &dual.to_string()).value(), dual);
    }
}

#[test]
fn a_card_of_0_3_is_withheld_once_changed_or_revoked_by_a_wider_override() {
    let row = &a2a_defend_e2e::vectors("cards-0.3.jsonl")[1];
    let (served, get) = (row["card"].as_str().unwrap(), Message::get(CARD_PATH));
    let pinned = json!({"cards": {"keys": [row["jwks"]]}});
    let guarded = Guarded::start(true, pinned.clone());
    for (old, new, code) in [
        ("apiKey", "mutualTLS", "card.unsigned_content"),
        ("HTTP+JSON", "JSONRPC", "card.downgraded"),
    ] {
        assert_withheld(&guarded, &fetch(&guarded, &get, &served.replace(old, new)), code);
    }
    assert_eq!(fetch(&guarded, &get, served).text(), served);

    let revoking = |keys: &[&str]| json!({"cards": {"revoked_keys": keys}});
    let agents = json!({"agents": {"ser*": revoking(&["k"]), "server": revoking(&[])}});
    let guarded = Guarded::start(true, merged(pinned, agents));
    assert_withheld(&guarded, &fetch(&guarded, &get, served), "card.bad_signature");
}
