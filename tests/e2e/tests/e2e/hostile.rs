//! Input that is meant to exhaust the proxy.

use a2a_defend_e2e::agent::Peer;
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::{Connection, Message, chunk};
use a2a_defend_e2e::proxy::{At, Guarded};
use a2a_defend_e2e::tokens::{key, signed_by, token};
use serde_json::json;
use std::net::TcpStream;
use std::time::Duration;

const MIB: usize = 1 << 20;

fn send(text: &str) -> Message {
    Wire::Rest1.send(text).with("host", "agent").bearer(&token(json!({})))
}

/// A send whose metadata is this JSON.
fn with_metadata(json: &str) -> Message {
    let send = Wire::Rest1.send_with(json!({"metadata": "here"}));
    send.clone().bytes(send.text().replace("\"here\"", json)).bearer(&token(json!({})))
}

fn begin(guarded: &Guarded, request: &Message, header: (&str, &str)) -> Connection<TcpStream> {
    let mut connection = Connection::open(guarded.envoy.address);
    connection.write(&request.clone().with(header.0, header.1).head());
    connection
}

fn oversize_bodies(guarded: &Guarded) {
    let twin = send(&"word ".repeat(3 * MIB));
    let mut announced = send("hi").with("content-length", "99999999999");
    announced.body.clear();
    guarded.refuses(&announced, "parse.too_large", At::Headers, &twin);

    let endless = twin.clone().bytes(vec![b' '; 20 * MIB]);
    guarded.refuses_by(&endless, "parse.too_large", At::Body, &twin, |request| {
        let mut connection = begin(guarded, request, ("transfer-encoding", "chunked"));
        request.body.chunks(MIB).for_each(|piece| connection.write(&chunk(piece)));
        if request.body == twin.body {
            connection.write(&chunk(b""));
        }
        connection.read_reply()
    });
}

fn deep_and_wide_bodies(guarded: &Guarded) {
    let keys: String = (0..1_200_000).map(|n| format!("\"{n}\":0,")).collect();
    let nested = format!("{{\"a\":{}{}}}", "[".repeat(30), "]".repeat(30));
    for (code, bad, twin) in [
        ("parse.too_deep", format!("{{\"a\":{}", "[".repeat(15 * MIB)), nested),
        ("parse.duplicate_key", format!("{{{keys}\"7\":0}}"), format!("{{{keys}\"x\":0}}")),
        (
            "parse.duplicate_key",
            format!("{{{}\"\":0}}", "\"\":0,".repeat(3 * MIB)),
            "{\"\":0}".to_owned(),
        ),
    ] {
        guarded.refuses(&with_metadata(&bad), code, At::Body, &with_metadata(&twin));
    }
    let [bad, twin] = [700_000, 20_000].map(|count| {
        let urls = vec![json!({"url": "s3://b/k"}); count];
        Wire::Rest1.send_parts(urls, json!({})).bearer(&token(json!({})))
    });
    guarded.refuses(&bad, "parse.too_large", At::Body, &twin);
    // A quadratic scan would outlast the cap.
    guarded.passes(&send(&("o".repeat(MIB) + "λ")));
}

fn forged_tokens(guarded: &Guarded) {
    let mut flood = Connection::open(guarded.envoy.address);
    let mut call_as = |signer, label| {
        let request =
            Message::get("/extendedAgentCard").with("host", "agent").with("x-test", label);
        flood.exchange(&request.bearer(&signed_by(&key(signer), json!({}))))
    };
    (0..3000).for_each(|_| assert_eq!(call_as(2, "forged").reason(), Some("token.bad_signature")));
    let twin = call_as(1, "signed");
    assert_eq!((twin.status(), twin.reason()), (200, None));
    guarded.assert_agent_got_nothing("forged", At::Headers);
}

fn answer(request: &Message, peer: &mut Peer) {
    let below_long_path = |innermost| {
        // As text, because `json!` would copy it at every level.
        let level = format!("{{\"{}\":", "k".repeat(64));
        format!("{}{innermost}{}", level.repeat(120), "}".repeat(120))
    };
    let mut event = |mebibytes, end: &[u8]| {
        let head = Wire::Rest1.stream_head().with("transfer-encoding", "chunked").head();
        peer.write(&[head, chunk(b"data: ")].concat());
        (0..mebibytes).for_each(|_| peer.write(&chunk(&b"a b ".repeat(MIB / 4))));
        peer.write(&[chunk(end), chunk(b"")].concat());
    };
    let body = match request.header("x-test") {
        Some("endless") => return event(70, b"a"),
        Some("long") => return event(7, b"a\n\n"),
        Some("urls") => below_long_path(json!({"parts": vec![json!({"url": "data:,"}); 200_000]})),
        Some("history") => below_long_path(json!({"history": vec!["a\u{200B}b"; 200_000]})),
        _ => "{}".to_owned(),
    };
    peer.write_reply(&Message::reply(200).json(body));
}

fn costly_replies(guarded: &Guarded) {
    let stream = Wire::Rest1.stream("hi").bearer(&token(json!({})));
    let [bad, twin] =
        ["endless", "long"].map(|kind| guarded.send(&stream.clone().with("x-test", kind)));
    assert_eq!(bad.refused_for().as_deref(), Some("reply.too_large"));
    assert!(bad.body.len() < 1024 && twin.body.len() > 7 * MIB);
    for kind in ["urls", "history"] {
        let reply = guarded.send(&send("hi").with("x-test", kind));
        assert_eq!((reply.status(), reply.reason()), (200, None));
    }
}

fn attack(guarded: &Guarded) {
    let slow = send("hi").with("x-test", "slow");
    let stall = |_| begin(guarded, &slow, ("content-length", &slow.body.len().to_string()));
    let mut stalled: Vec<_> = (0..200).map(stall).collect();
    stalled.iter_mut().step_by(2).for_each(|connection| connection.write(b"{"));
    guarded.passes_by(&send("hi"), |twin| {
        let mut connection = begin(guarded, twin, ("content-length", &twin.body.len().to_string()));
        std::thread::sleep(Duration::from_secs(2));
        connection.write(&twin.body);
        connection.read_reply()
    });

    oversize_bodies(guarded);
    deep_and_wide_bodies(guarded);
    forged_tokens(guarded);
    costly_replies(guarded);

    for mut connection in stalled {
        let refusal = connection.read_reply();
        assert_eq!((refusal.status(), refusal.reason()), (408, Some("parse.too_slow")));
    }
    guarded.assert_agent_got_nothing("slow", At::Body);
}

#[test]
fn hostile_input_is_refused_under_a_cap_on_memory_and_time_while_honest_calls_flow() {
    let mut guarded = Guarded::start(true, json!({}));
    guarded.agent.respond(answer);
    guarded.envoy.process.cap(512 * MIB, 60);
    let honest = Wire::Rpc1.send("hi").bearer(&token(json!({})));
    let calls = std::thread::scope(|scope| {
        let attack = scope.spawn(|| attack(&guarded));
        let rounds = (0..6000).take_while(|_| !attack.is_finished());
        rounds.fold(0, |calls, _| {
            std::thread::sleep(Duration::from_millis(20));
            guarded.passes(&honest);
            calls + 1
        })
    });
    let peak = guarded.envoy.process.peak_bytes();
    assert!(calls > 100 && peak < 640 * MIB, "{calls} calls, {} MiB", peak / MIB);
    let is_slow = |record: &&a2a_defend::chain::Record| record.entry.codes == ["parse.too_slow"];
    guarded.envoy.records_when(|records| records.iter().filter(is_slow).count() == 200);
}
