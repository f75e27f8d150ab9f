//! `make bench`. Arguments select cases by part of their name. `$CHART` names a file for the chart.

mod agent;
mod cases;
mod chains;
mod chart;
mod egress;
mod filter;
mod footprint;
mod growth;
mod ledger;
mod load;
mod ownership;

use a2a_defend_e2e::process::{envoy_path, run};
use std::process::Command;
use std::time::Duration;

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_millis(500);

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let selected = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));
    let version = run(Command::new(envoy_path()).arg("--version")).stdout;
    println!("Envoy {}", version.split_once("version: ").unwrap().1.trim());
    let cases: Vec<_> = cases::all().into_iter().filter(|case| selected(&case.name)).collect();
    if !cases.is_empty() {
        let rows = filter::run(cases);
        if let Some(file) = std::env::var_os("CHART") {
            std::fs::write(file, chart::svg(&rows)).unwrap();
        }
    }
    let others: [(_, fn()); 7] = [
        ("growth", growth::run),
        ("latency", footprint::latency),
        ("module", footprint::module),
        ("commands", footprint::commands),
        ("ownership", ownership::run),
        ("egress", egress::run),
        ("ledger", ledger::run),
    ];
    others.into_iter().filter(|(name, _)| selected(name)).for_each(|(_, run)| run());
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    percentile(values.collect(), 50)
}

fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}
