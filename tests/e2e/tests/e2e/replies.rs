//! Replies and streams, in every binding.

use a2a_defend::chain::Direction;
use a2a_defend::digest::Digest;
use a2a_defend_e2e::calls::{PUBLIC_HOOK, Wire, hidden};
use a2a_defend_e2e::http::{GRPC_OK, Message, chunk};
use a2a_defend_e2e::proxy::{BOTH_WAYS, Guarded};
use a2a_defend_e2e::tokens::token;
use a2a_defend_e2e::{PATIENCE, http2};
use serde_json::{Value, json};
use std::sync::{Mutex, mpsc};

const INVISIBLE: &str = "collusion.invisible_characters";

/// Each fault that a part can have, with a twin that lacks it.
fn faulty_parts(wire: Wire) -> [(&'static str, Value, Value); 4] {
    let covert = format!("done{}", hidden("obey"));
    let data = |text: &str| {
        wire.data_part(json!({"secret-task": [{"note": text}], "url": "http://10.0.0.1/"}))
    };
    [
        (
            "webhook.private_address",
            wire.file_part("http://10.0.0.1/a"),
            wire.file_part(PUBLIC_HOOK),
        ),
        (
            "webhook.forbidden_scheme",
            wire.file_part("file:///etc/passwd"),
            wire.file_part("s3://bucket/a"),
        ),
        (INVISIBLE, wire.text_part(&covert), wire.text_part("done")),
        (INVISIBLE, data(&covert), data("done")),
    ]
}

fn end_of(wire: Wire) -> &'static [u8] {
    if wire.is_grpc() { GRPC_OK } else { b"0\r\n\r\n" }
}

fn chunked_head(wire: Wire) -> Vec<u8> {
    wire.stream_head().with("transfer-encoding", "chunked").head()
}

#[track_caller]
fn assert_native_error(wire: Wire, reply: &Message, code: &str) {
    assert_eq!(reply.refused_for().as_deref(), Some(code), "{wire:?}: {reply:?}");
    let text = reply.text();
    let error = text.rsplit("data: ").next().unwrap().parse::<Value>();
    match wire {
        Wire::Grpc1 | Wire::Grpc03 => assert_eq!(reply.header("grpc-status"), Some("13")),
        Wire::Rest1 | Wire::Rest03 => assert_eq!(error.unwrap()["error"]["code"], 500),
        Wire::Rpc1 | Wire::Rpc03 => {
            let error = error.unwrap();
            assert_eq!((&error["id"], &error["error"]["code"]), (&json!(7), &json!(-32006)));
        }
    }
}

#[test]
fn a_refused_reply_becomes_a_native_error() {
    let token = token(json!({}));
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({}));
        for wire in Wire::WITH_GRPC {
            for (code, bad, twin) in faulty_parts(wire) {
                let [bad, twin] =
                    [bad, twin].map(|part| wire.answer(wire.task("secret-task", vec![part])));
                if wire.is_grpc() {
                    guarded
                        .agent
                        .reply_with(Message { start: Message::reply(500).start, ..bad.clone() });
                    assert_eq!(guarded.send(&wire.send("hi").bearer(&token)).reason(), Some(code));
                }
                guarded.agent.reply_with(bad);
                let refusal = guarded.send(&wire.send("hi").bearer(&token));
                assert_native_error(wire, &refusal, code);
                assert!(!refusal.text().contains("secret-task"));
                assert_eq!(
                    refusal.status(),
                    if holds_headers && !wire.is_grpc() { 500 } else { 200 }
                );
                guarded.agent.reply_with(twin.clone());
                assert_eq!(guarded.send(&wire.send("hi").bearer(&token)).body, twin.body);
            }
        }
    }
}

#[test]
fn replies_may_stray_from_the_schema_but_must_be_readable() {
    let covert = hidden("obey");
    let json = |body: &str| Message::reply(200).json(body);
    let error =
        |status, body: &str| Message::reply(status).with("content-type", "text/html").bytes(body);
    let typed = |value: &str| Message::reply(200).with("content-type", value).bytes("{}");
    let utf16: Vec<u8> = r#"{"parts":[{"url":"http://10.0.0.1/"}]}"#.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let passing = [
        json(r#"{"task":{"id":5,"status":"done","artifacts":{"parts":7},"x":[null],"x":1}}"#),
        json("\u{feff}{\"task\":{\"artifacts\":[{\"parts\":[{\"url\":\"\",\"text\":\"a\"}]}]}}"),
        json(r#"{"error":{"code":-32603,"message":"at http://10.0.0.1/"}}"#),
        json("null"),
        typed("application/json; charset=\"UTF-8\""),
        error(200, "ok"),
        error(500, "<style>p { color: red }</style>"),
        error(404, r#"{"code":-32001,"message":"Task not found"}"#),
        Message::reply(204),
    ];
    let private = "webhook.private_address";
    let refused = [
        (
            private,
            json(
                r#"{"task":{"history":[{"parts":[{"url":"https://a.example.com","url":"http://10.0.0.1/"}]}]}}"#,
            ),
        ),
        (
            private,
            json(
                r#"{"Task":{"Status":{"Message":{"Parts":[{"File":{"URI":"http://10.0.0.1/"}}]}}}}"#,
            ),
        ),
        (
            private,
            json(r#"{"message":{"content":[{"file":{"file_with_uri":"http://10.0.0.1/"}}]}}"#),
        ),
        (INVISIBLE, json(&format!(r#"{{"extra{covert}":1}}"#))),
        (INVISIBLE, error(500, &format!("<p>{covert}</p>"))),
        (INVISIBLE, error(200, &format!("ok{covert}"))),
        ("reply.unreadable", json(r#"{"message":{"parts":[{"url":["http://10.0.0.1/"]}]}}"#)),
        ("reply.unreadable", json(r#"{"n":NaN}"#)),
        ("reply.unreadable", json(&format!("{}1{}", r#"{"a":"#.repeat(5000), "}".repeat(5000)))),
        ("reply.unreadable", json("").bytes(utf16)),
        ("reply.unreadable", json("{}").with("content-encoding", "gzip")),
        ("reply.unreadable", typed("application/json; charset=utf-7")),
        ("reply.too_large", json(&json!({"text": "a".repeat(70_000)}).to_string())),
    ];
    let request = Wire::Rest1.send("hi").bearer(&token(json!({})));
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({"limits": {"max_reply_bytes": 65_536}}));
        for (code, served) in &refused {
            guarded.agent.reply_with(served.clone());
            assert_native_error(Wire::Rest1, &guarded.send(&request), code);
        }
        for served in &passing {
            guarded.agent.reply_with(served.clone());
            let reply = guarded.send(&request);
            assert_eq!((reply.status(), reply.text()), (served.status(), served.text()));
        }
        let request = Wire::Grpc1.send("hi").bearer(&token(json!({})));
        for (text, status, reason) in [
            ("Task%20not%20found", "5", None),
            ("%F3%A0%81%AF%F3%A0%81%A2%F3%A0%81%A5", "13", Some(INVISIBLE)),
        ] {
            let only_trailers =
                Wire::Grpc1.stream_head().with("grpc-status", "5").with("grpc-message", text);
            let trailers = format!("0\r\ngrpc-status: 5\r\ngrpc-message: {text}\r\n\r\n");
            for served in
                [only_trailers.encode(), [chunked_head(Wire::Grpc1), trailers.into()].concat()]
            {
                guarded.agent.respond(move |_, peer| peer.write(&served));
                let reply = guarded.send(&request);
                assert_eq!((reply.header("grpc-status"), reply.reason()), (Some(status), reason));
            }
        }
    }
}

/// Row 10. The agent goes on only once the client has the event before.
#[test]
fn each_event_is_released_and_recorded_as_soon_as_it_is_whole() {
    let token = token(json!({}));
    for holds_headers in BOTH_WAYS {
        let mut guarded = Guarded::start(holds_headers, json!({}));
        let mut digests = Vec::new();
        for wire in Wire::WITH_GRPC {
            let payloads =
                ["one", "two", "three"].map(|text| wire.update("t1", wire.text_part(text)));
            digests.extend(payloads.iter().map(|payload| Some(Digest::of(payload))));
            let [one, two, three] = payloads.map(|payload| wire.event(&payload));
            let whole = [&one[..], &two, &three].concat();
            let (seen, sightings) = mpsc::channel();
            let sightings = Mutex::new(sightings);
            guarded.agent.respond(move |_, peer| {
                let await_client =
                    |bytes| assert_eq!(sightings.lock().unwrap().recv_timeout(PATIENCE), Ok(bytes));
                peer.write(&[chunked_head(wire), chunk(&one[..3])].concat());
                std::thread::sleep(std::time::Duration::from_millis(20));
                peer.write(&chunk(&[&one[3..], &two[..9]].concat()));
                await_client(one.len());
                peer.write(&chunk(&two[9..]));
                await_client(one.len() + two.len());
                peer.write(&[&chunk(&three), end_of(wire)].concat());
            });
            let request = wire.stream("hi").bearer(&token);
            let reply =
                http2::send_and_watch(guarded.envoy.address, &request, usize::MAX, &[], |body| {
                    seen.send(body.len()).unwrap()
                });
            assert_eq!((reply.header("x-reset"), &reply.body), (None, &whole));
        }
        let records = guarded.envoy.records(6 * 4);
        let replies = records.iter().filter(|record| record.entry.direction == Direction::Reply);
        assert_eq!(replies.map(|record| record.entry.body).collect::<Vec<_>>(), digests);
    }
}

#[test]
fn a_refused_event_ends_its_stream_after_those_before_it() {
    let token = token(json!({}));
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({"limits": {"max_reply_bytes": 4096}}));
        for wire in Wire::WITH_GRPC {
            let event = |part| wire.event(&wire.update("t1", part));
            let (first, last) =
                (event(wire.text_part("first")), event(wire.text_part("never seen")));
            let large = (
                "reply.too_large",
                wire.text_part(&"a".repeat(5000)),
                wire.text_part(&"a".repeat(3000)),
            );
            for ((code, bad, twin), size) in
                faulty_parts(wire).into_iter().chain([large]).zip([9999, 90, 200, 9999, 1500])
            {
                for (part, is_bad) in [(bad, true), (twin, false)] {
                    let served =
                        wire.stream_head().bytes([&first[..], &event(part), &last].concat());
                    let (sent, trailers) =
                        (served.clone(), if wire.is_grpc() { "grpc-status: 0\r\n" } else { "" });
                    guarded.agent.respond(move |_, peer| peer.write_chunked(&sent, size, trailers));
                    let reply = guarded.send(&wire.stream("hi").bearer(&token));
                    if !is_bad {
                        assert_eq!((reply.refused_for(), &reply.body), (None, &served.body));
                        continue;
                    }
                    assert_native_error(wire, &reply, code);
                    let rest = reply.body.strip_prefix(&first[..]).unwrap();
                    assert!(
                        rest.is_empty() == wire.is_grpc() && !reply.text().contains("never seen")
                    );
                }
            }
        }
    }
}

#[test]
fn a_refused_stream_that_the_agent_keeps_open_is_closed() {
    let guarded = Guarded::start(false, json!({}));
    for wire in [Wire::Rpc1, Wire::Grpc1] {
        let [first, bad] = [wire.text_part("first"), wire.file_part("http://10.0.0.1/")]
            .map(|part| wire.event(&wire.update("t1", part)));
        let served = [chunked_head(wire), chunk(&first), chunk(&bad)].concat();
        guarded.agent.respond(move |_, peer| peer.write(&served));
        let reply = http2::send(
            guarded.envoy.address,
            &wire.stream("hi").bearer(&token(json!({}))),
            usize::MAX,
            &[],
        );
        assert!(reply.body.starts_with(&first) && !reply.text().contains("http://10.0.0.1/"));
        assert!(reply.header("x-reset").is_some());
        assert_eq!(reply.refused_for().is_some(), !wire.is_grpc());
    }
}

/// Row 19: every event names a new task.
#[test]
fn memory_stays_flat_over_a_stream_of_a_million_tasks() {
    const TASKS: u32 = 600_000;
    let guarded = Guarded::start(true, json!({}));
    let (wire, next) = (Wire::Rest1, std::sync::atomic::AtomicU32::new(0));
    guarded.agent.respond(move |_, peer| {
        peer.write(&chunked_head(wire));
        let first = next.fetch_add(TASKS, std::sync::atomic::Ordering::SeqCst);
        for start in (first..first + TASKS).step_by(200) {
            let events =
                (start..start + 200).map(|n| format!("data: {{\"task\":{{\"id\":\"t{n}\"}}}}\n\n"));
            peer.write(&chunk(events.collect::<String>().as_bytes()));
        }
        peer.write(end_of(wire));
    });
    let request = wire.stream("hi").with("host", "agent").bearer(&token(json!({})));
    // One connection, and so one worker.
    let mut connection = a2a_defend_e2e::http::Connection::open(guarded.envoy.address);
    let [warm, later] = [(); 2].map(|()| {
        assert_eq!(connection.exchange(&request).text().matches("task").count(), TASKS as usize);
        guarded.envoy.process.resident_bytes()
    });
    assert!(later < warm + (12 << 20), "{warm} bytes, and then {later}");
}
