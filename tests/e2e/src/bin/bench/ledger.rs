//! The ledger on SQLite and one core: records stored and verified a second, and the time to trace.
//! `LEDGER_RECORDS` sets its size.

use crate::{ROUNDS, load, median};
use a2a_defend_e2e::http::Connection;
use a2a_defend_e2e::ledger::{Chain, Ledger, SECRET, batch};
use a2a_defend_e2e::process::Process;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// As many as a proxy sends at once when it is behind.
const BATCH: usize = 2000;

pub fn run() {
    let records: usize =
        std::env::var("LEDGER_RECORDS").map_or(1_000_000, |count| count.parse().unwrap());
    let ledger = Ledger::sqlite();
    load::pin_to_core(1);
    let server = ledger.serve();
    load::pin_to_core(0);

    let (mut chain, mut connection) = (Chain::default(), Connection::open(ledger.address));
    let mut next = || batch(SECRET, &chain.take(BATCH)).encode();
    let (mut request, mut memory_at_a_tenth, start) = (next(), 0, Instant::now());
    for round in 1..=records / BATCH {
        connection.write(&request);
        request = next();
        assert_eq!(connection.read_reply().status(), 200);
        if round == records / BATCH / 10 {
            memory_at_a_tenth = peak_mib(&server);
        }
    }
    println!("\nThe ledger: SQLite, one core, {records} records");
    let rate = |start: Instant| records as f64 / start.elapsed().as_secs_f64();
    println!(
        "stored    {:>7.0} /s   {} MiB at most ({memory_at_a_tenth} after a tenth)",
        rate(start),
        peak_mib(&server)
    );
    drop(server);

    load::pin_to_core(1);
    let (mut memory, start) = (0, Instant::now());
    let mut verify = Process::start(&mut ledger.command(&["verify"]));
    while verify.stdout().is_empty() && start.elapsed() < Duration::from_secs(1800) {
        memory = memory.max(peak_mib(&verify));
        std::thread::sleep(Duration::from_millis(20));
    }
    println!("verified  {:>7.0} /s   {memory} MiB at most", rate(start));
    assert!(verify.wait().success());
    println!(
        "on disk   {:>7} bytes a record",
        std::fs::metadata(&ledger.database).unwrap().len() / records as u64
    );

    let early = records as u64 / 7;
    let (task, body) = (Chain::task(early), ledger.dir.write("body", Chain::body(early)));
    for (name, args) in [
        ("task", &["--task", &task][..]),
        ("body", &["--body", &body]),
        ("context", &["--context", "context-77"]),
        ("token", &["--token-id", "token-5-0"]),
        ("principal", &["--principal", "caller-5"]),
        ("decision", &["--decision", "deny"]),
        ("time", &["--since", "2026-01-01T00:10:00Z", "--until", "2026-01-01T00:11:00Z"]),
        ("principal and decision", &["--principal", "caller-5", "--decision", "deny"]),
    ] {
        let time =
            median((0..ROUNDS).map(|_| milliseconds(ledger.command(&[&["trace"], args].concat()))));
        println!("trace by {name:<23} {time:>6.0} ms");
    }
}

/// The whole command, from its start.
fn milliseconds(mut command: Command) -> f64 {
    let start = Instant::now();
    let output = command.stderr(Stdio::null()).output().unwrap();
    assert!(output.status.success() && !output.stdout.is_empty(), "{command:?}");
    start.elapsed().as_secs_f64() * 1e3
}

fn peak_mib(process: &Process) -> u64 {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap_or_default();
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    kib.unwrap_or(0u64) >> 10
}
