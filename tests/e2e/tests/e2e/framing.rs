//! How bodies arrive: chunks, frames, trailers, sizes and streams.

use a2a_defend::{Code, Decision};
use a2a_defend_e2e::PATIENCE;
use a2a_defend_e2e::calls::{PUBLIC_HOOK, Wire};
use a2a_defend_e2e::http::{Connection, Message, chunk};
use a2a_defend_e2e::http2;
use a2a_defend_e2e::proxy::{At, BOTH_WAYS, Guarded, LISTENER, MANAGER};
use a2a_defend_e2e::tokens::token;
use serde_json::json;
use std::io::ErrorKind;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

const MIB: usize = 1 << 20;

/// A send of exactly `bytes`, whose last part is a file at `url`.
fn sized(bytes: usize, url: &str) -> Message {
    let wire = Wire::Rpc1;
    let send =
        |text: &str| wire.send_parts(vec![wire.text_part(text), wire.file_part(url)], json!({}));
    let empty = send("");
    let filler = format!(r#""text":"{}""#, "a".repeat(bytes - empty.body.len()));
    empty.clone().bytes(empty.text().replace(r#""text":"""#, &filler)).bearer(&token(json!({})))
}

fn chunked(guarded: &Guarded, request: &Message, size: usize) -> Message {
    let mut connection = Connection::open(guarded.envoy.address);
    connection.write_chunked(request, size, "");
    connection.read_reply()
}

/// Rows 14, 15, 17 and 18
#[test]
fn the_verdict_does_not_depend_on_the_framing() {
    let (bad, good) = (sized(40_000, "https://10.0.0.1/"), sized(40_000, PUBLIC_HOOK));
    for holds_headers in BOTH_WAYS {
        let mut guarded = Guarded::start(holds_headers, json!({}));
        let address = guarded.envoy.address;
        let mut records = 0;
        for size in [1000, 8192, 39_999, 40_000] {
            let framings: [&dyn Fn(&Message) -> Message; 3] = [
                &|request| chunked(&guarded, request, size),
                &|request| http2::send(address, request, size, &[]),
                &|request| http2::send(address, request, size, &[("x-checksum", "1")]),
            ];
            for send in framings {
                let refusal =
                    guarded.refuses_by(&bad, "webhook.private_address", At::Body, &good, send);
                assert_eq!(refusal.value()["id"], 7);
                records += 3;
            }
        }
        // Trailers and nothing else.
        let trailers_only =
            |request: &Message| http2::send(address, request, 1, &[("x-checksum", "1")]);
        let cancel = Message::request("POST", "/tasks/t1:cancel").bearer(&token(json!({})));
        guarded.refuses_by(
            &good.clone().bytes(""),
            "parse.invalid_json",
            At::Body,
            &cancel,
            trailers_only,
        );

        // A refusal is one reply, with nothing after it.
        let mut connection = Connection::open(address);
        assert_eq!(
            connection
                .exchange(&guarded.label(&bad.clone().with("connection", "close")).1)
                .status(),
            400
        );
        assert!(connection.read_head().is_err_and(|error| error.kind() != ErrorKind::WouldBlock));
        let expected = records + 4;
        assert_eq!(
            guarded.envoy.records(expected).len(),
            expected,
            "one for each request and reply"
        );
    }
}

/// Row 16
#[test]
fn the_shipped_configuration_takes_16_mib_and_no_more() {
    let (largest, too_large) = (sized(16 * MIB, PUBLIC_HOOK), sized(16 * MIB + 1, PUBLIC_HOOK));
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({}));
        let twin = sized(1_200_000, PUBLIC_HOOK);
        guarded.refuses(&too_large, "parse.too_large", At::Headers, &twin);
        guarded.passes(&largest);
        guarded.refuses_by(&too_large, "parse.too_large", At::Body, &largest, |request| {
            chunked(&guarded, request, MIB)
        });
        let framed = |request: &Message| http2::send(guarded.envoy.address, request, MIB, &[]);
        guarded.refuses_by(&too_large, "parse.too_large", At::Body, &largest, framed);
    }
}

#[test]
fn a_body_over_envoys_own_buffer_gets_a_reason() {
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start_with(holds_headers, json!({}), |config| {
            config.pointer_mut(LISTENER).unwrap()["per_connection_buffer_limit_bytes"] =
                32768.into();
        });
        let (large, small) = (sized(100_000, PUBLIC_HOOK), sized(10_000, PUBLIC_HOOK));
        let refusal = guarded.refuses_by(&large, "parse.too_large", At::Body, &small, |request| {
            chunked(&guarded, request, 8192)
        });
        assert_eq!(refusal.status(), 413);
    }
}

#[test]
fn a_call_without_credentials_is_refused_before_its_body() {
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({}));
        let reader = token(json!({"actions": ["a2a.get"]}));
        for (request, code) in [
            (Wire::Rpc1.send("hi"), "auth.missing_credentials"),
            (Message::post("/tasks/t1:cancel", "{}").bearer(&reader), "token.action_denied"),
        ] {
            let (label, request) = guarded.label(&request.with("content-length", "1000"));
            let mut connection = Connection::open(guarded.envoy.address);
            connection.write(&request.head());
            assert_eq!(connection.read_reply().reason(), Some(code));
            guarded.passes(&Message::get("/tasks/t1").bearer(&reader));
            guarded.assert_agent_got_nothing(&label, At::Headers);
        }
    }
}

#[test]
fn a_body_that_never_comes_is_still_recorded() {
    for holds_headers in BOTH_WAYS {
        let mut guarded = Guarded::start(holds_headers, json!({}));
        guarded.agent.answer_early();
        let announce = |guarded: &Guarded, request: Message| {
            let request =
                guarded.label(&request.bearer(&token(json!({}))).with("content-length", "100")).1;
            let mut connection = Connection::open(guarded.envoy.address);
            connection.write(&[request.head(), b"{".to_vec()].concat());
            connection
        };
        let mut cancel = announce(&guarded, Message::post("/tasks/t1:cancel", ""));
        let mut send = announce(&guarded, Message::post("/rpc", ""));
        if holds_headers {
            std::thread::sleep(Duration::from_millis(300));
            assert!(guarded.agent.received().is_empty());
        } else {
            assert_eq!(cancel.read_reply().status(), 200);
            // The reply could be a card that nothing has checked.
            assert_eq!(send.read_reply().reason(), Some("parse.incomplete"));
        }
        drop((cancel, send));
        let records = guarded.envoy.records(if holds_headers { 2 } else { 3 });
        let cancel = &records.iter().rfind(|record| record.entry.task_id.is_some()).unwrap().entry;
        let expected = if holds_headers {
            (Decision::Deny, Code::Incomplete.name())
        } else {
            (Decision::Allow, Code::BodyUnread.name())
        };
        assert_eq!((cancel.decision.unwrap(), &*cancel.codes[0]), expected);
    }
}

/// Rows 10 and 11
#[test]
fn events_arrive_as_soon_as_they_are_whole_however_long_the_stream() {
    let streams = BOTH_WAYS.map(|holds_headers| {
        std::thread::spawn(move || {
            let guarded = Guarded::start(holds_headers, json!({}));
            let (go_on, gate) = mpsc::channel::<()>();
            let gate = Mutex::new(gate);
            guarded.agent.respond(move |_, peer| {
                peer.write(
                    &Message::reply(200)
                        .with("content-type", "text/event-stream")
                        .with("transfer-encoding", "chunked")
                        .head(),
                );
                peer.write(&chunk(b"data: {\"n\""));
                std::thread::sleep(Duration::from_millis(50));
                peer.write(&chunk(b":1}\r\n\r\n"));
                gate.lock().unwrap().recv_timeout(PATIENCE).unwrap();
                peer.write(&[chunk(b"data: {\"n\":2}\n\n"), chunk(b"")].concat());
            });
            let request = Message::post("/message:stream", Wire::Rest1.send("hi").text())
                .with("accept-encoding", "gzip");
            let (label, request) = guarded.label(&request.bearer(&token(json!({}))));
            let mut connection = Connection::open(guarded.envoy.address);
            connection.write(&request.encode());
            let mut reply = connection.read_head().unwrap();
            while reply.body != b"data: {\"n\":1}\r\n\r\n" {
                assert!(connection.read_chunk(&mut reply).unwrap());
            }
            assert_eq!(
                guarded.agent.find(&label).unwrap().header("accept-encoding"),
                Some("identity")
            );
            // Envoy's default route timeout is 15 seconds.
            std::thread::sleep(Duration::from_secs(16));
            go_on.send(()).unwrap();
            connection.read_body(&mut reply).unwrap();
            assert!(reply.text().ends_with("data: {\"n\":2}\n\n"));
        })
    });
    streams.into_iter().for_each(|stream| stream.join().unwrap());
}

#[test]
fn upgrades_and_trailers_carry_nothing_past_the_filter() {
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start_with(holds_headers, json!({}), |config| {
            // As Istio does.
            config.pointer_mut(MANAGER).unwrap()["upgrade_configs"] =
                json!([{"upgrade_type": "websocket"}]);
            let options = "/static_resources/clusters/0/typed_extension_protocol_options/envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
            config.pointer_mut(options).unwrap()["explicit_http_config"]["http_protocol_options"]
                ["enable_trailers"] = true.into();
        });
        let get = Message::get("/tasks/t1").bearer(&token(json!({})));
        let upgrade = get.clone().with("connection", "upgrade").with("upgrade", "websocket");
        guarded.refuses(&upgrade, "parse.ambiguous_header", At::Headers, &get);

        let trailers = [("x-a2a-caller-issuer", "forged"), ("x-checksum", "1")];
        let received = guarded.passes_by(&sized(1000, PUBLIC_HOOK), |request| {
            http2::send(guarded.envoy.address, request, 500, &trailers)
        });
        assert_eq!(received.header("x-checksum"), Some("1"));
        assert!(received.headers.iter().all(|(_, value)| value != b"forged"));
    }
}

#[test]
fn envoys_own_deadline_for_a_body_has_a_reason_too() {
    for holds_headers in BOTH_WAYS {
        let mut guarded = Guarded::start_with(holds_headers, json!({}), |bootstrap| {
            bootstrap.pointer_mut(MANAGER).unwrap()["request_timeout"] = "2s".into();
        });
        let (slow, twin) = (sized(2000, PUBLIC_HOOK), sized(1000, PUBLIC_HOOK));
        let refusal = guarded.refuses_by(&slow, "parse.too_slow", At::Body, &twin, |request| {
            let mut connection = Connection::open(guarded.envoy.address);
            let unsent = request.body.len() - twin.body.len();
            let whole = request.encode();
            connection.write(&whole[..whole.len() - unsent]);
            connection.read_reply()
        });
        assert_eq!(refusal.status(), 408);
        assert_eq!(guarded.envoy.records(1)[0].entry.codes, ["parse.too_slow"]);
    }
}
