//! The CPU that the filter adds to a request, beside bare Envoy and Envoy's own filters.

use crate::cases::Case;
use crate::{ROUND, ROUNDS, chains, load, median};
use a2a_defend_e2e::ledger::Ledger;
use a2a_defend_e2e::proxy::Envoy;
use a2a_defend_e2e::tokens::token;
use serde_json::json;
use std::net::Ipv4Addr;

pub fn run(cases: Vec<Case>) {
    let ledger = Ledger::sqlite();
    load::pin_to_core(0);
    let (agent, _server) = (load::sink(Ipv4Addr::LOCALHOST.into()), ledger.serve());
    load::pin_to_core(1);
    let proxies = chains::all(&format!("http://{}", agent.address), &ledger.dir, &ledger)
        .map(|config| Envoy::start(config, 1));
    load::pin_to_core(0);
    let token = token(json!({}));

    println!(
        "\nEnvoy's CPU per request in µs: one worker, {} connections, median of {ROUNDS} rounds",
        load::CONNECTIONS
    );
    println!(
        "{:<30}   bare  native adds  ours adds  ÷ native  with a ledger  ÷ native  target",
        "request"
    );
    let mut targeted = Vec::new();
    for Case { name, request, target } in cases {
        let request = request.with("host", "agent.test").bearer(&token).encode();
        let round =
            |time| proxies.each_ref().map(|proxy| load::cpu_per_request(proxy, &request, time));
        round(ROUND / 2);
        let rounds: Vec<[f64; 4]> = (0..ROUNDS).map(|_| round(ROUND)).collect();
        let bare = median(rounds.iter().map(|round| round[0]));
        let [native, ours, shipping] =
            [1, 2, 3].map(|proxy| median(rounds.iter().map(|round| round[proxy] - round[0])));
        let ratios @ [ratio, shipping_ratio] = [ours / native, shipping / native];
        targeted.extend(target.map(|_| ratios));
        let target = target.map_or(String::new(), |target| format!("{target:.1}"));
        println!(
            "{name:<30} {bare:>6.1} {native:>12.1} {ours:>10.1} {ratio:>9.2} {shipping:>14.1} {shipping_ratio:>9.2} {target:>7}"
        );
    }
    if !targeted.is_empty() {
        let [ours, shipping] = [0, 1].map(|column| {
            targeted
                .iter()
                .map(|ratios| ratios[column])
                .product::<f64>()
                .powf(1.0 / targeted.len() as f64)
        });
        println!(
            "Geometric mean of the rows with a target: {ours:.2}, and {shipping:.2} with a ledger"
        );
    }
}
