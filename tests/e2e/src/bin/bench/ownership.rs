//! The two ways in which a task made at one proxy could be made to work at another.

use crate::{agent, load, percentile};
use a2a_defend::a2a::Operation::GetTask;
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::{Connection, Message};
use a2a_defend_e2e::ledger::{Chain, Ledger, SECRET, batch};
use a2a_defend_e2e::proxy::{Envoy, bootstrap_with};
use a2a_defend_e2e::tokens::{owning, policy, token};
use serde_json::json;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

const SAMPLES: usize = 200;

pub fn run() {
    load::pin_to_core(0);
    let (ledger, agent) = (Ledger::sqlite(), agent::start(Ipv4Addr::LOCALHOST.into()));
    let _server = ledger.serve();
    let policy = policy(owning(json!({"ledger": {"secret": SECRET}})));
    let config =
        bootstrap_with(&policy, &format!("http://{}", agent.address), &["--ledger", &ledger.url()]);
    load::pin_to_core(1);
    let proxies = [(); 2].map(|()| Envoy::start(config.clone(), 1));
    load::pin_to_core(0);
    let mut connections =
        [proxies[0].address, proxies[1].address, ledger.address].map(Connection::open);
    let (token, mut chain, mut samples) =
        (token(json!({})), Chain::default(), [const { Vec::new() }; 5]);
    let call = |request: Message| request.with("host", "agent").bearer(&token);
    for _ in 0..SAMPLES {
        // Calls come at any point between two batches.
        std::thread::sleep(Duration::from_micros(fastrand::u64(..20_000)));
        let mut time = |row: usize, to: usize, request: Message, status| {
            let start = Instant::now();
            let reply = connections[to].exchange(&request);
            assert_eq!(reply.status(), status);
            samples[row].push(start.elapsed().as_secs_f64() * 1e3);
            reply
        };
        let task = time(0, 0, call(Wire::Rest1.send("hi")), 200).value()["task"]["id"].clone();
        time(1, 1, call(Wire::Rest1.on_task(GetTask, task.as_str().unwrap())), 200);
        time(2, 1, call(Wire::Rest1.on_task(GetTask, task.as_str().unwrap())), 200);
        time(3, 1, call(Wire::Rest1.on_task(GetTask, "missing")), 404);
        time(4, 2, batch(SECRET, &chain.take(2)), 200);
    }
    println!("\nOwnership with two proxies, in ms: p50 / p99 of {SAMPLES}");
    let names = [
        "a send",
        "a read at the other proxy, at once",
        "the same read again",
        "a read of an unknown task",
        "a commit of one call's records",
    ];
    for (name, samples) in names.into_iter().zip(samples) {
        println!(
            "{name:<36} {:>6.1} / {:.1}",
            percentile(samples.clone(), 50),
            percentile(samples, 99)
        );
    }
}
