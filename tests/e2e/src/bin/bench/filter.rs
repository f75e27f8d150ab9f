//! The CPU that the filter adds to a request, beside bare Envoy and Envoy's own filters.

use crate::cases::{Case, RETURNING_TOKENS};
use crate::chains::Chains;
use crate::{ROUND, ROUNDS, load, median};
use a2a_defend_e2e::http::Connection;
use std::time::Duration;

pub struct Row {
    pub name: String,
    /// Ours ÷ native.
    pub ratio: f64,
}

struct Trial<'a> {
    case: &'a Case,
    chains: &'a Chains,
    requests: Vec<Vec<u8>>,
}

impl<'a> Trial<'a> {
    fn warmed_up(case: &'a Case, chains: &'a Chains) -> Self {
        let trial = Self { case, chains, requests: case.requests() };
        if case.tokens == RETURNING_TOKENS {
            // The rounds are too short to come back to a token.
            for proxy in [&chains.native, &chains.ours] {
                let mut connection = Connection::open(proxy.address);
                for request in &trial.requests {
                    connection.write(request);
                    assert_eq!(connection.read_reply().status(), 200);
                }
            }
        }
        trial.round(ROUND / 2);
        trial
    }

    /// The cost in bare Envoy, and what the native chain and ours add to it.
    fn round(&self, time: Duration) -> [f64; 3] {
        let Self { case, chains, requests } = self;
        let cost = |proxy, status| load::cpu_per_request(proxy, requests, status, time);
        let bare = cost(&chains.bare, 200);
        let native = case.has_native.then(|| cost(&chains.native, case.native_status) - bare);
        let ours = cost(&chains.ours, case.status) - bare;
        chains.let_ledger_catch_up();
        [bare, native.unwrap_or(f64::NAN), ours]
    }
}

pub fn run(cases: Vec<Case>) -> Vec<Row> {
    println!(
        "\nEnvoy's CPU per request in µs: {} connections, median of {ROUNDS} rounds",
        load::CONNECTIONS
    );
    println!("{:<34}    bare  native adds  ours adds  ÷ native  target", "request");
    let (mut rows, mut targeted, mut chains) = (Vec::new(), Vec::new(), None::<Chains>);
    // A machine's speed drifts, so cases take turns too, unless one would empty another's token cache.
    for group in cases.chunk_by(|a, b| (a.workers, a.tokens) == (b.workers, b.tokens)) {
        let kept = chains.take().filter(|chains| chains.workers == group[0].workers);
        let chains = chains.insert(kept.unwrap_or_else(|| Chains::start(group[0].workers)));
        let trials: Vec<_> = group.iter().map(|case| Trial::warmed_up(case, chains)).collect();
        let rounds: Vec<Vec<_>> =
            (0..ROUNDS).map(|_| trials.iter().map(|trial| trial.round(ROUND)).collect()).collect();
        for (index, case) in group.iter().enumerate() {
            let [bare, native, ours] =
                [0, 1, 2].map(|column| median(rounds.iter().map(|round| round[index][column])));
            // A refusal never reaches the agent, so its whole cost is compared.
            let [native, ours] =
                [native, ours].map(|added| if case.status == 200 { added } else { added + bare });
            let (name, ratio) = (case.name.clone(), ours / native);
            let target = case.target.map_or(String::new(), |target| format!("{target:.1}"));
            println!("{name:<34} {bare:>7.1} {native:>12.1} {ours:>10.1} {ratio:>9.2} {target:>7}");
            targeted.extend(case.target.map(|_| ratio));
            rows.extend(case.has_native.then_some(Row { name, ratio }));
        }
    }
    if !targeted.is_empty() {
        let mean = targeted.iter().product::<f64>().powf(1.0 / targeted.len() as f64);
        println!("Geometric mean of the rows with a target: {mean:.2}");
    }
    rows
}
