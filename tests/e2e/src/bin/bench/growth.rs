//! How time and memory grow with a request, for each shape of request.

use crate::cases::{ENGLISH, KIB, prose, table};
use crate::chains::{Chains, configurations};
use crate::{ROUND, agent, load, median};
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::ledger::Ledger;
use a2a_defend_e2e::proxy::Envoy;
use a2a_defend_e2e::tokens::token;
use serde_json::{Value, json};
use std::net::Ipv4Addr;

/// Makes a request of about this many bytes.
type Shape = fn(usize) -> Message;

const SHAPES: [(&str, Shape); 6] = [
    ("text", |bytes| Wire::Rpc1.send(&prose(ENGLISH, bytes))),
    ("a data part", |bytes| Wire::Rpc1.send_part(Wire::Rpc1.data_part(table(bytes)))),
    ("the same by gRPC", |bytes| {
        Wire::Grpc1.send_part(Wire::Grpc1.data_part(table(bytes * 3 / 4)))
    }),
    ("small parts", |bytes| {
        Wire::Rpc1.send_parts(vec![json!({"text": "a few words"}); bytes / 23], json!({}))
    }),
    ("keys of one object", |bytes| {
        let keys = (0..bytes / 15).map(|_| (format!("{:010x}", fastrand::u64(..1 << 40)), 0));
        Wire::Rpc1.send_with(json!({"metadata": keys.collect::<Value>()}))
    }),
    ("a file", |bytes| Wire::Rpc1.send_part(json!({"raw": "QUJD".repeat(bytes / 4)}))),
];

pub fn run() {
    println!("\nGrowth: CPU added per request in µs, and the rise of Envoy's peak memory in MiB");
    println!(
        "{:<20} {:>8} {:>8} {:>6} {:>9} {:>8} {:>6}",
        "request", "64 KiB", "640 KiB", "×", "1.5 MiB", "15 MiB", "×"
    );
    let chains = Chains::start(1);
    let (ledger, agent) = (Ledger::sqlite(), agent::start(Ipv4Addr::LOCALHOST.into()));
    let _server = ledger.serve();
    let [.., ours] =
        configurations(&format!("http://{}", agent.address), &ledger.dir, &ledger.url());
    for (name, shape) in SHAPES {
        let request = |bytes| {
            shape(bytes).with("host", "agent.test").with("x-case", name).bearer(&token(json!({})))
        };
        let [usual, large] = [64, 640].map(|kibibytes| {
            let requests = [request(kibibytes * KIB).encode()];
            let cost = |proxy| load::cpu_per_request(proxy, &requests, 200, ROUND / 2);
            median((0..5).map(|_| cost(&chains.ours) - cost(&chains.bare)))
        });
        // Memory is never given back, so each size needs a new proxy.
        let [less, more] = [1536, 15_360].map(|kibibytes| {
            let proxy = Envoy::start(ours.clone(), 1);
            assert_eq!(proxy.send(&request(KIB)).status(), 200);
            let before = proxy.process.resident_bytes();
            // The peak so far is that of compiling the module.
            std::fs::write(format!("/proc/{}/clear_refs", proxy.process.id()), "5").unwrap();
            assert_eq!(proxy.send(&request(kibibytes * KIB)).status(), 200);
            (proxy.process.peak_bytes() - before) as f64 / (KIB * KIB) as f64
        });
        println!(
            "{name:<20} {usual:>8.0} {large:>8.0} {:>6.1} {less:>9.1} {more:>8.1} {:>6.1}",
            large / usual,
            more / less
        );
    }
}
