//! The CPU that the filter adds to a request, beside bare Envoy and Envoy's own filters.

use crate::cases::Case;
use crate::{ROUND, ROUNDS, chains, load, median};
use a2a_defend_e2e::process::Workdir;
use a2a_defend_e2e::proxy::Envoy;
use a2a_defend_e2e::tokens::token;
use serde_json::json;
use std::net::Ipv4Addr;

pub fn run(cases: Vec<Case>) {
    let logs = Workdir::default();
    load::pin_to_core(0);
    let agent = load::sink(Ipv4Addr::LOCALHOST.into());
    load::pin_to_core(1);
    let proxies = chains::bare_native_ours(&format!("http://{}", agent.address), &logs)
        .map(|config| Envoy::start(config, 1));
    load::pin_to_core(0);
    let token = token(json!({}));

    println!(
        "\nEnvoy's CPU per request in µs: one worker, {} connections, median of {ROUNDS} rounds",
        load::CONNECTIONS
    );
    println!(
        "{:<34} {:>8} {:>11} {:>9} {:>14} {:>7}",
        "request", "bare", "native adds", "ours adds", "ours ÷ native", "target"
    );
    let mut targeted = Vec::new();
    for case in cases {
        let request = case.request.with("host", "agent.test").bearer(&token).encode();
        let round =
            |time| proxies.each_ref().map(|proxy| load::cpu_per_request(proxy, &request, time));
        round(ROUND / 2);
        let rounds: Vec<[f64; 3]> = (0..ROUNDS).map(|_| round(ROUND)).collect();
        let bare = median(rounds.iter().map(|[bare, ..]| *bare));
        let native = median(rounds.iter().map(|[bare, native, _]| native - bare));
        let ours = median(rounds.iter().map(|[bare, _, ours]| ours - bare));
        let target = case.target.map_or(String::new(), |target| format!("{target:.1}"));
        println!(
            "{:<34} {bare:>8.1} {native:>11.1} {ours:>9.1} {:>14.2} {target:>7}",
            case.name,
            ours / native
        );
        targeted.extend(case.target.map(|_| ours / native));
    }
    if !targeted.is_empty() {
        let mean = targeted.iter().product::<f64>().powf(1.0 / targeted.len() as f64);
        println!("\nGeometric mean of the rows with a target: {mean:.2}");
    }
}
