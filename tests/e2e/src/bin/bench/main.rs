//! `make bench`. Arguments select cases by part of their name.

mod cases;
mod chains;
mod egress;
mod filter;
mod ledger;
mod load;

use a2a_defend_e2e::process::{envoy_path, run};
use std::process::Command;
use std::time::Duration;

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_millis(700);

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let selected = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));
    let version = run(Command::new(envoy_path()).arg("--version")).stdout;
    println!("Envoy {}", version.split_once("version: ").unwrap().1.trim());
    let cases: Vec<_> = cases::all().into_iter().filter(|case| selected(&case.name)).collect();
    if !cases.is_empty() {
        filter::run(cases);
    }
    if selected("egress") {
        egress::run();
    }
    if selected("ledger") {
        ledger::run();
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    percentile(values.collect(), 50)
}

fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}
