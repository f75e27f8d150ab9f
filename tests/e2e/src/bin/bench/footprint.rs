//! What the filter costs apart from CPU: latency, size, start-up and memory. And the CLI's speed.

use crate::chains::{self, Chains};
use crate::{ROUNDS, agent, cases, load, median, percentile};
use a2a_defend_e2e::http::Connection;
use a2a_defend_e2e::process::Workdir;
use a2a_defend_e2e::project;
use a2a_defend_e2e::proxy::Envoy;
use a2a_defend_e2e::tokens::key;
use std::time::{Duration, Instant};

const MIB: f64 = (1 << 20) as f64;

/// Each call is timed from when it was due, so that a slow one also counts against those behind it.
fn latencies(proxy: &Envoy, request: &[u8], interval: Duration, count: u32) -> Vec<f64> {
    let (mut connection, start) = (Connection::open(proxy.address), Instant::now());
    let call = |n| {
        let due = start + interval * n;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        connection.write(request);
        assert_eq!(connection.read_reply().status(), 200);
        due.elapsed().as_secs_f64() * 1e6
    };
    (0..count).map(call).collect()
}

pub fn latency() {
    const PER_SECOND: u32 = 500;
    println!("\nAdded latency in µs at {PER_SECOND} calls a second, p50 / p99");
    let chains = Chains::start(1);
    for case in
        cases::all().into_iter().filter(|case| case.target.is_some() && !case.name.contains("data"))
    {
        let (request, mut samples) = (&case.requests()[0], [const { Vec::new() }; 3]);
        for round in 0..=ROUNDS {
            for (proxy, samples) in
                [&chains.bare, &chains.native, &chains.ours].into_iter().zip(&mut samples)
            {
                let taken =
                    latencies(proxy, request, Duration::from_secs(1) / PER_SECOND, PER_SECOND);
                samples.extend(taken.into_iter().filter(|_| round > 0));
            }
        }
        let [bare, native, ours] =
            samples.map(|samples| [50, 99].map(|percent| percentile(samples.clone(), percent)));
        let added =
            |chain: [f64; 2]| format!("{:.0} / {:.0}", chain[0] - bare[0], chain[1] - bare[1]);
        println!("{:<34} native {}, ours {}", case.name, added(native), added(ours));
    }
}

pub fn module() {
    let bytes = std::fs::metadata(project("dist/a2a-defend.wasm")).unwrap().len();
    println!("\nThe module has {:.2} MB", bytes as f64 / 1e6);
    let [bare, _, ours] =
        chains::configurations("http://127.0.0.1:1", &Workdir::default(), "http://127.0.0.1:1");
    let start = |config: &serde_json::Value, workers| {
        let run = |_| {
            let start = Instant::now();
            let envoy = Envoy::start(config.clone(), workers);
            (start.elapsed().as_secs_f64(), envoy.process.resident_bytes() as f64 / MIB)
        };
        let (seconds, memory): (Vec<_>, Vec<_>) = (0..3).map(run).unzip();
        (median(seconds.into_iter()), median(memory.into_iter()))
    };
    let [bare_one, one, bare_five, five] = [(&bare, 1), (&ours, 1), (&bare, 5), (&ours, 5)]
        .map(|(config, workers)| start(config, workers));
    let per_worker = (five.1 - one.1 - (bare_five.1 - bare_one.1)) / 4.0;
    println!(
        "It adds {:.2} s to Envoy's start on one core, and {:.0} MiB with one worker",
        one.0 - bare_one.0,
        one.1 - bare_one.1
    );
    println!("Each further worker adds {per_worker:.1} MiB, before its caches fill");
}

pub fn commands() {
    let dir = Workdir::default();
    load::pin_to_core(0);
    dir.write("card.json", agent::card());
    dir.write("card.pem", key(2).to_pem().unwrap().1);
    for (file, name) in [("small.json", "0.3, 1 KiB"), ("large.json", "0.3, 16 MiB file")] {
        dir.write(
            file,
            cases::all().into_iter().find(|case| case.name == name).unwrap().request.body,
        );
    }
    dir.write("policy.yaml", "webhooks: {allow_hosts: ['*.example.com']}");
    println!("\nCommands, in ms");
    for line in [
        "token --sub a --resource a2a://server/* --actions a2a.*",
        "check-url https://hooks.example.com/",
        "policy check policy.yaml",
        "inspect small.json",
        "inspect large.json",
        "card verify card.json --key card.pem",
        "manifests envoy",
    ] {
        let time = |_| {
            let start = Instant::now();
            assert!(
                dir.command(&line.split(' ').collect::<Vec<_>>())
                    .output()
                    .unwrap()
                    .status
                    .success(),
                "{line}"
            );
            start.elapsed().as_secs_f64() * 1e3
        };
        println!("{line:<58} {:>6.1}", median((0..ROUNDS).map(time)));
    }
}
