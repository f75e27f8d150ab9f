//! `make bench`: the CPU that the filter adds to a request, beside bare Envoy and Envoy's own
//! filters, interleaved in one run. Arguments select cases by part of their name.

mod cases;
mod chains;
mod load;

use a2a_defend_e2e::process::{Workdir, envoy_path, run};
use a2a_defend_e2e::proxy::Envoy;
use a2a_defend_e2e::tokens::token;
use serde_json::json;
use std::process::Command;
use std::time::Duration;

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_millis(700);

fn main() {
    let filters: Vec<String> = std::env::args().skip(1).collect();
    let logs = Workdir::default();
    load::pin_to_core(0);
    let agent = load::sink();
    load::pin_to_core(1);
    let proxies = chains::bare_native_ours(&format!("http://{}", agent.address), &logs)
        .map(|config| Envoy::start(config, 1));
    load::pin_to_core(0);
    let token = token(json!({}));

    println!("{}", run(Command::new(envoy_path()).arg("--version")).stdout.trim());
    println!(
        "Envoy's CPU per request in µs: one worker, {} connections, median of {ROUNDS} rounds\n",
        load::CONNECTIONS
    );
    println!(
        "{:<34} {:>8} {:>11} {:>9} {:>14} {:>7}",
        "request", "bare", "native adds", "ours adds", "ours ÷ native", "target"
    );
    let mut targeted = Vec::new();
    for case in cases::all()
        .into_iter()
        .filter(|case| filters.is_empty() || filters.iter().any(|f| case.name.contains(f)))
    {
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

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
