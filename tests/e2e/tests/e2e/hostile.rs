//! Input that is meant to exhaust the proxy.

use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::{Connection, Message, chunk};
use a2a_defend_e2e::proxy::Guarded;
use a2a_defend_e2e::tokens::{key, signed_by, token};
use serde_json::json;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const MIB: usize = 1 << 20;

/// A send whose metadata is this JSON.
fn with_metadata(json: &str) -> Message {
    let send = Wire::Rest1.send_with(json!({"metadata": "here"}));
    send.clone().bytes(send.text().replace("\"here\"", json)).bearer(&token(json!({})))
}

fn attack(guarded: &Guarded) {
    let (address, token) = (guarded.envoy.address, token(json!({})));
    let begin = |headers: &[(&str, &str)]| {
        let request = Message::post("/message:send", "").with("host", "agent").bearer(&token);
        let mut connection = Connection::open(address);
        connection.write(
            &headers
                .iter()
                .fold(request, |request, (name, value)| request.with(name, *value))
                .head(),
        );
        connection
    };
    let mut stalled: Vec<_> = (0..200).map(|_| begin(&[("content-length", "1000")])).collect();
    stalled.iter_mut().step_by(2).for_each(|connection| connection.write(b"{"));

    assert_eq!(
        begin(&[("content-length", "99999999999")]).read_reply().reason(),
        Some("parse.too_large")
    );
    let mut endless = begin(&[("transfer-encoding", "chunked")]);
    (0..20).for_each(|_| endless.write(&chunk(&vec![b' '; MIB])));
    assert_eq!(endless.read_reply().reason(), Some("parse.too_large"));

    let keys: String = (0..1_200_000).map(|n| format!("\"{n}\":0,")).collect();
    for (code, metadata) in [
        ("parse.too_deep", format!("{{\"a\":{}", "[".repeat(15 * MIB))),
        ("parse.duplicate_key", format!("{{{keys}\"7\":0}}")),
        ("parse.duplicate_key", format!("{{{}\"\":0}}", "\"\":0,".repeat(3 * MIB))),
    ] {
        assert_eq!(guarded.send(&with_metadata(&metadata)).reason(), Some(code));
    }
    for (count, reason) in [(700_000, Some("parse.too_large")), (20_000, None)] {
        let urls = Wire::Rest1.send_parts(vec![json!({"url": "s3://b/k"}); count], json!({}));
        let reply = guarded.send(&urls.bearer(&token));
        assert_eq!((reply.reason(), reply.status() == 200), (reason, reason.is_none()));
    }

    let mut flood = Connection::open(address);
    for _ in 0..3000 {
        let forged =
            Message::get("/tasks/t1").with("host", "agent").bearer(&signed_by(&key(2), json!({})));
        assert_eq!(flood.exchange(&forged).reason(), Some("token.bad_signature"));
    }
    let reply = guarded.send(&Wire::Rest1.stream("hi").with("x-test", "endless").bearer(&token));
    assert_eq!(reply.refused_for().as_deref(), Some("reply.too_large"));
    // Many URLs, each at a long path.
    assert_eq!(
        guarded.send(&Wire::Rest1.send("hi").with("x-test", "deep").bearer(&token)).status(),
        200
    );
    // A quadratic scan of either would outlast the client's patience.
    let long_word = Wire::Rest1.send(&("o".repeat(MIB) + "λ"));
    assert_eq!(guarded.send(&long_word.bearer(&token)).status(), 200);
    let reply = guarded.send(&Wire::Rest1.send("hi").with("x-test", "history").bearer(&token));
    assert_eq!((reply.status(), reply.reason()), (200, None));
    for mut connection in stalled {
        let refusal = connection.read_reply();
        assert_eq!((refusal.status(), refusal.reason()), (408, Some("parse.too_slow")));
    }
}

#[test]
fn hostile_input_is_refused_within_a_cap_on_memory_while_honest_calls_flow() {
    let mut guarded = Guarded::start(true, json!({}));
    guarded.agent.respond(|request, peer| {
        let innermost = match request.header("x-test") {
            Some("deep") => Some(json!({"parts": vec![json!({"url": "data:,"}); 200_000]})),
            Some("history") => Some(json!({"history": vec!["a\u{200B}b"; 200_000]})),
            _ => None,
        };
        if let Some(innermost) = innermost {
            // As text, because `json!` would copy it at every level.
            let level = format!("{{\"{}\":", "k".repeat(64));
            let deep = format!("{}{innermost}{}", level.repeat(120), "}".repeat(120));
            return peer.write_reply(&Message::reply(200).json(deep));
        }
        if request.header("x-test") != Some("endless") {
            return peer.write_reply(&Message::reply(200).json("{}"));
        }
        peer.write(
            &[
                Wire::Rest1.stream_head().with("transfer-encoding", "chunked").head(),
                chunk(b"data: "),
            ]
            .concat(),
        );
        (0..70).for_each(|_| peer.write(&chunk(&vec![b'a'; MIB])));
        peer.write(&chunk(b""));
    });
    let (is_over, honest) =
        (AtomicBool::new(false), Wire::Rpc1.send("hi").bearer(&token(json!({}))));
    let calls = std::thread::scope(|scope| {
        let calls = scope.spawn(|| {
            let rounds = (0..3000).take_while(|_| !is_over.load(Ordering::SeqCst));
            rounds.fold(0, |calls, _| {
                std::thread::sleep(Duration::from_millis(20));
                guarded.passes(&honest);
                calls + 1
            })
        });
        attack(&guarded);
        is_over.store(true, Ordering::SeqCst);
        calls.join().unwrap()
    });
    let peak = guarded.envoy.process.peak_bytes();
    assert!(calls > 100 && peak < 640 * MIB, "{calls} calls, {} MiB", peak / MIB);
    assert!(guarded.agent.received().iter().all(|request| !request.body.is_empty()));
    // Beside the honest calls, only the five requests above that are themselves in order.
    assert_eq!(guarded.agent.received().len(), calls + 5);
    let is_slow = |record: &&a2a_defend::chain::Record| record.entry.codes == ["parse.too_slow"];
    guarded.envoy.records_when(|records| records.iter().filter(is_slow).count() == 200);
}
