//! Several proxies, with the ledger as their authority.

use super::*;
use crate::support::database::Postgres;
use a2a_defend::a2a::Operation::{Cancel, GetTask, ListTasks};
use a2a_defend_e2e::http::Connection;
use a2a_defend_e2e::ledger::started;
use a2a_defend_e2e::process::free_address;
use a2a_defend_e2e::proxy::At;
use a2a_defend_e2e::wait_for;
use rustix::process::Signal;
use std::time::Instant;

#[test]
fn two_proxies_and_two_ledgers_agree_at_once() {
    const CLIENTS: usize = 50;
    const PAIRS: usize = 10_000;
    let (postgres, agent) = (Postgres::start(), MockAgent::start());
    let (ledger, second) = (postgres.ledger(), free_address());
    let _servers = [ledger.serve(), started(&mut ledger.serve_command(second))];
    agent.make_tasks();
    let proxies = [(ledger.address, true), (second, false)].map(|(address, holds)| {
        replica(&agent, &format!("http://{address}"), json!({"envoy": {"holds_headers": holds}}))
    });
    let client = |client: usize| {
        let (owner, stranger) =
            (caller(&format!("owner-{client}")), caller(&format!("stranger-{client}")));
        let mut connections = proxies.each_ref().map(|proxy| Connection::open(proxy.address));
        let pair = |n: usize| {
            let (wire, task) = (Wire::ALL[n / 2 % 4], format!("task-{client}-{n}"));
            let mut call = |proxy: usize, request: Message, token: &str| {
                let reply =
                    connections[proxy % 2].exchange(&request.with("host", "agent").bearer(token));
                if reply.header("connection") == Some("close") {
                    connections[proxy % 2] = Connection::open(proxies[proxy % 2].address);
                }
                reply.reason().map(str::to_owned).ok_or(reply.status())
            };
            assert_eq!(call(n, wire.send("hi").with("x-test", task.as_str()), &owner), Err(200));
            if n.is_multiple_of(25) {
                let join =
                    in_context(wire, &format!("context-of-{task}")).with("x-test", "stranger");
                let proxy = n + n / 50;
                assert_eq!(
                    call(proxy, join, &stranger).as_deref(),
                    Ok("ownership.foreign_context")
                );
            }
            let start = Instant::now();
            assert_eq!(call(n + 1, wire.on_task(GetTask, &task), &owner), Err(200), "{task}");
            let waited = start.elapsed();
            if n.is_multiple_of(25) {
                for proxy in [n, n + 1] {
                    let cancel = wire.on_task(Cancel, &task).with("x-test", "stranger");
                    assert_eq!(call(proxy, cancel, &stranger).as_deref(), Ok(NOT_FOUND));
                }
            }
            waited
        };
        (0..PAIRS / CLIENTS).map(pair).collect::<Vec<_>>()
    };
    let mut waits: Vec<_> = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|n| scope.spawn(move || client(n))).collect();
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    waits.sort();
    println!(
        "A read at the other proxy took {:?}, and {:?} at p99",
        waits[PAIRS / 2],
        waits[PAIRS * 99 / 100]
    );
    let mut by_strangers =
        agent.received().into_iter().filter(|request| request.header("x-test") == Some("stranger"));
    assert!(
        by_strangers.all(|request| !request.path().contains(":cancel") && request.body.is_empty())
    );

    let race = |requests: [Message; 8], code| {
        let replies: Vec<_> = std::thread::scope(|scope| {
            let racers = requests.iter().zip(proxies.iter().cycle());
            let racers: Vec<_> =
                racers.map(|(request, proxy)| scope.spawn(|| proxy.send(request))).collect();
            racers.into_iter().map(|racer| racer.join().unwrap()).collect()
        });
        let count = |reason| replies.iter().filter(|reply| reply.reason() == reason).count();
        assert_eq!((count(None), count(Some(code))), (1, 7));
    };
    for round in 0..20 {
        let once = Wire::WITH_GRPC[round % 6].send("hi").bearer(&token(json!({"once": true})));
        race(std::array::from_fn(|_| once.clone()), "token.already_used");
        let claim = |n| {
            in_context(Wire::Rest1, &format!("raced-{round}"))
                .bearer(&caller(&format!("racer-{n}")))
        };
        race(std::array::from_fn(claim), "ownership.foreign_context");
    }
    ledger.verified();
}

#[test]
fn owners_and_spent_tokens_outlive_restarts_and_retention() {
    let (guarded, ledger, server) = with_ledger(false);
    let (alice, bob, once) = (caller("alice"), caller("bob"), token(json!({"once": true})));
    let task = create(&guarded, Wire::Rest1.send("hi").bearer(&once));
    assert!(wait_for(|| (ledger.lines().len() == 2).then_some(())).is_some());
    let Guarded { envoy, agent, .. } = guarded;
    drop((envoy, server));
    assert_eq!(ledger.stdout(&["prune", "--older-than", "0s"]), "2 lines were pruned.");

    // Each of these finds a new proxy whose table is empty, and no ledger at first.
    let guarded = Guarded {
        envoy: replica(&agent, &ledger.url(), json!({"envoy": {"holds_headers": false}})),
        agent,
        holds_headers: false,
    };
    let (get, send) = (Wire::Rest1.on_task(GetTask, &task), Wire::Rest1.send("hi"));
    let fresh = token(json!({"once": true}));
    for (request, code) in [
        (get.clone().bearer(&alice), "ownership.unavailable"),
        (in_context(Wire::Rpc1, "new").bearer(&alice), "ownership.unavailable"),
        (send.clone().bearer(&fresh), "token.ledger_unavailable"),
    ] {
        let refusal = guarded.refuses(&request, code, At::Body, &send.clone().bearer(&alice));
        assert_eq!((refusal.status(), refusal.header("retry-after")), (503, Some("1")));
    }
    assert_eq!(
        guarded.send(&Wire::Grpc1.on_task(GetTask, &task).bearer(&alice)).header("grpc-status"),
        Some("14")
    );
    // What this proxy has made needs no ledger.
    guarded.passes(
        &Wire::Rest1.on_task(GetTask, &create(&guarded, send.clone().bearer(&bob))).bearer(&bob),
    );
    guarded.agent.reply_with(Wire::Rest1.reply(ListTasks, json!({"tasks": [{"id": task}]})));
    assert_eq!(
        guarded.send(&Message::get("/tasks").bearer(&bob)).refused_for().as_deref(),
        Some("ownership.unavailable")
    );

    let _server = ledger.serve();
    guarded.agent.make_tasks();
    // The proxy that was stopped may still count as running, for a few seconds.
    assert!(
        wait_for(|| (guarded.send(&get.clone().bearer(&bob)).status() == 404).then_some(()))
            .is_some()
    );
    guarded.refuses(&get.clone().bearer(&bob), NOT_FOUND, At::Headers, &get.bearer(&alice));
    let context = in_context(Wire::Rest1, &format!("context-of-{task}"));
    guarded.refuses(
        &context.clone().bearer(&bob),
        "ownership.foreign_context",
        At::Body,
        &context.bearer(&alice),
    );
    guarded.refuses(
        &send.clone().bearer(&once),
        "token.already_used",
        At::Body,
        &send.bearer(&fresh),
    );
}

#[test]
fn a_miss_waits_for_a_proxy_that_is_slow_to_ship() {
    let (guarded, ledger, _server) = with_ledger(true);
    let slow_address = free_address();
    let slow_ledger = started(&mut ledger.serve_command(slow_address));
    let other = replica(&guarded.agent, &format!("http://{slow_address}"), json!({}));
    let alice = caller("alice");
    let create_there = |task: &str| {
        assert_eq!(
            other.send(&Wire::Rest1.send("hi").with("x-test", task).bearer(&alice)).status(),
            200
        )
    };
    let get = |task| Wire::Rest1.on_task(GetTask, task).bearer(&alice);
    create_there("prompt");
    guarded.passes(&get("prompt"));
    // A roll call, after which that ledger has nothing left to write and so holds no lock.
    guarded.refuses(&get("missing"), NOT_FOUND, At::Headers, &get("prompt"));

    slow_ledger.signal(Signal::STOP);
    create_there("late");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(1500));
            slow_ledger.signal(Signal::CONT);
        });
        guarded.passes(&get("late"));
    });
}

#[test]
fn a_writer_may_ask_only_about_its_own_agents() {
    let ledger = Ledger::sqlite();
    let _server = ledger.serve();
    let ask = |agent: &str, secret| {
        let question = json!({"agent": agent, "epoch": 1, "caller": ([0u8; 16]), "tasks": [], "rule": "own", "is_advisory": false});
        a2a_defend_e2e::http::send(
            ledger.address,
            &Message::post("/v1/owners", question).bearer(secret),
        )
        .status()
    };
    assert_eq!(
        [ask("payroll", SECRET), ask("server", "a guess"), ask("server", SECRET)],
        [403, 401, 200]
    );
}

#[test]
fn a_task_that_the_agent_hands_to_another_caller_stays_its_owners_at_every_proxy() {
    crate::support::database::with_each_engine(|ledger| {
        let (agent, _server) = (MockAgent::start(), ledger.serve());
        agent.make_tasks();
        let [first, second] = [(); 2].map(|()| replica(&agent, &ledger.url(), json!({})));
        let (alice, bob, wire) = (caller("alice"), caller("bob"), Wire::Rest1);
        for (proxy, token, records) in [(&first, &alice, 2), (&second, &bob, 4)] {
            assert_eq!(
                proxy.send(&wire.send("hi").with("x-test", "t1").bearer(token)).status(),
                200
            );
            wait_for(|| (ledger.lines().len() == records).then_some(())).unwrap();
        }
        let guarded = Guarded { envoy: second, agent, holds_headers: true };
        let (get, join) = (wire.on_task(GetTask, "t1"), in_context(wire, "context-of-t1"));
        // Asked first, the owner's call would mend the proxy's table by itself.
        wait_for(|| guarded.send(&get.clone().bearer(&bob)).reason().map(drop)).unwrap();
        for (request, code) in [(get, NOT_FOUND), (join, "ownership.foreign_context")] {
            guarded.refuses(&request.clone().bearer(&bob), code, At::Body, &request.bearer(&alice));
        }
    });
}
