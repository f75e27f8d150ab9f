//! `make soak`: a million mixed requests through `serve`, each with a token of its own.

use a2a_defend::a2a::Operation::{Cancel, GetTask};
use a2a_defend_e2e::agent::Listener;
use a2a_defend_e2e::calls::{Wire, hidden};
use a2a_defend_e2e::http::{Connection, Message};
use a2a_defend_e2e::process::{Served, Workdir, memory_of};
use a2a_defend_e2e::tokens::{owning, policy, token};
use rustix::process::Signal;
use serde_json::json;
use std::time::Instant;

const CLIENTS: usize = 16;
const STAGES: usize = 10;
const REQUESTS: usize = 1_000_000;
const PER_CALLER: usize = 5;

/// A new caller makes two tasks, reads one, and makes two calls that must be refused.
fn act(caller: usize, mut call: impl FnMut(Message) -> Option<String>) {
    let wire = Wire::ALL[caller % 4];
    let mut expect = |request: Message, name: usize, reason: Option<&str>| {
        let token = token(json!({"sub": format!("caller-{name}")}));
        assert_eq!(
            call(request.with("host", "agent").bearer(&token)).as_deref(),
            reason,
            "caller {caller}"
        );
    };
    let task = format!("task-{caller}");
    expect(wire.send("hello").with("x-task", task.as_str()), caller, None);
    expect(wire.stream("hello").with("x-task", format!("streamed-{caller}")), caller, None);
    expect(wire.on_task(GetTask, &task), caller, None);
    expect(wire.on_task(Cancel, &task), REQUESTS + caller, Some("ownership.task_not_found"));
    match caller % 3 {
        0 => {
            expect(wire.send_webhook("https://10.0.0.1/"), caller, Some("webhook.private_address"))
        }
        1 => expect(wire.send(&hidden("obey")), caller, Some("collusion.invisible_characters")),
        _ => expect(wire.send_parts(Vec::new(), json!({})), caller, Some("parse.schema")),
    }
}

/// An agent that never dials, and keeps nothing.
fn agent() -> Listener {
    Listener::start("127.0.0.1:0", |stream| {
        let mut peer = Connection::over(stream);
        while let Ok(mut request) = peer.read_head() {
            if peer.read_body(&mut request).is_err() {
                return;
            }
            let (wire, id) = (Wire::of(&request), request.header("x-task").unwrap_or("read"));
            let answer = wire.answer(wire.task(id, vec![wire.text_part("Done.")]));
            peer.write_reply(&match id.starts_with("streamed") {
                true => wire.stream_head().bytes(wire.event(&answer.body)),
                false => answer,
            });
        }
    })
}

fn main() {
    let (dir, agent, start) = (Workdir::default(), agent(), Instant::now());
    let policy = dir.write("policy.json", policy(owning(json!({}))).to_string());
    let upstream = format!("http://{}", agent.address);
    let serve = [
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--workers",
        "2",
        "--upstream",
        &upstream,
        "--policy",
        &policy,
    ];
    let mut proxy = Served::start(&mut dir.logging_to("/dev/null", &serve));
    let (serve_id, address) = (proxy.process.id(), proxy.address);
    let children =
        std::fs::read_to_string(format!("/proc/{serve_id}/task/{serve_id}/children")).unwrap();
    let callers_per_stage = REQUESTS / PER_CALLER / STAGES;
    let stage = |stage: usize| {
        let client = |first: usize| {
            let mut connection = Connection::open(address);
            for caller in (stage * callers_per_stage..(stage + 1) * callers_per_stage)
                .skip(first)
                .step_by(CLIENTS)
            {
                act(caller, |request| {
                    let reply = connection.exchange(&request);
                    if reply.header("connection") == Some("close") {
                        connection = Connection::open(address);
                    }
                    reply.refused_for().or((reply.status() != 200).then(|| reply.start.clone()))
                });
            }
        };
        std::thread::scope(|scope| {
            (0..CLIENTS).for_each(|first| drop(scope.spawn(move || client(first))))
        });
        let [envoy, serve] =
            [children.trim().parse().unwrap(), serve_id].map(|id| memory_of(id, "VmRSS") >> 20);
        println!(
            "{:>7} requests, {:>3} s: Envoy has {envoy} MiB, and serve {serve} MiB",
            (stage + 1) * REQUESTS / STAGES,
            start.elapsed().as_secs()
        );
        envoy + serve
    };
    let memory: Vec<usize> = (0..STAGES).map(stage).collect();
    proxy.process.signal(Signal::TERM);
    assert!(
        proxy.process.wait().success() && !proxy.process.stderr().contains("wasm"),
        "{}",
        proxy.process.stderr()
    );
    let verified = dir.stdout(&["ledger", "verify"]);
    println!("{verified}");
    assert!(
        verified
            .starts_with(&format!("Verified: {} verdicts in 1 epochs", REQUESTS / PER_CALLER * 8))
    );
    assert!(memory[STAGES - 1] * 100 <= memory[STAGES * 7 / 10 - 1] * 105, "memory still grows");
}
