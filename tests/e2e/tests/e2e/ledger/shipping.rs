//! From the filter in real Envoy, and from the validator, to the ledger.

use crate::support::database::with_each_engine;
use a2a_defend::chain::{Direction, MAX_BACKLOG, Record};
use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::calls::Wire;
use a2a_defend_e2e::http::{self, Connection, Message};
use a2a_defend_e2e::ledger::{Ledger, SECRET};
use a2a_defend_e2e::outside::{HOOKS, Outside, open_tunnel};
use a2a_defend_e2e::process::{Served, Workdir, free_address};
use a2a_defend_e2e::proxy::{Envoy, MANAGER, bootstrap_with};
use a2a_defend_e2e::tokens::{merged, policy, token};
use a2a_defend_e2e::wait_for;
use rustix::process::Signal;
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const CLIENTS: usize = 8;

/// Reads each of these tasks, for as long as `goes_on`. Returns each one with its status.
fn read_tasks_while(
    proxy: SocketAddr,
    token: &str,
    tasks: Range<usize>,
    goes_on: impl Fn() -> bool + Sync,
) -> Vec<(usize, u16)> {
    let client = |first: usize| -> Vec<_> {
        let mut connection = Connection::open(proxy);
        let read = |task| {
            (
                task,
                connection
                    .exchange(
                        &Message::get(&format!("/tasks/{task}"))
                            .with("host", "agent")
                            .bearer(token),
                    )
                    .status(),
            )
        };
        tasks.clone().skip(first).step_by(CLIENTS).take_while(|_| goes_on()).map(read).collect()
    };
    std::thread::scope(|scope| {
        let clients: Vec<_> =
            (0..CLIENTS).map(|first| scope.spawn(move || client(first))).collect();
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    })
}

fn count_passed(proxy: SocketAddr, token: &str, tasks: Range<usize>) -> usize {
    read_tasks_while(proxy, token, tasks, || true)
        .iter()
        .filter(|(_, status)| *status == 200)
        .count()
}

/// The task of each request, sorted, once the records have been seen to form one chain from its start.
fn tasks_in_one_chain(lines: &[String]) -> Vec<usize> {
    let records: Vec<Record> = lines.iter().map(|line| Record::parse(line).unwrap()).collect();
    assert!(
        records[0].link.sequence == 1
            && records.array_windows().all(|[earlier, later]| later.follows(&earlier.link))
    );
    let mut tasks: Vec<usize> = records
        .iter()
        .filter(|record| record.entry.direction == Direction::Request)
        .filter_map(|record| record.entry.task_id.as_ref()?.parse().ok())
        .collect();
    tasks.sort();
    tasks
}

fn proxy_for(ledger: &Ledger, agent: &MockAgent, holds_headers: bool, section: Value) -> Envoy {
    let changes = json!({"ledger": merged(json!({"secret": SECRET}), section), "envoy": {"holds_headers": holds_headers}, "tasks": {"ownership": "agent"}});
    let mut config = bootstrap_with(&policy(changes), &agent.url(), &["--ledger", &ledger.url()]);
    config.pointer_mut(MANAGER).unwrap()["access_log"] = json!([]);
    Envoy::start(config, 2)
}

fn wait_for_size(ledger: &Ledger, size: usize) {
    wait_for(|| {
        (ledger.stdout(&["checkpoint"]).lines().nth(1)?.parse::<usize>().ok()? >= size)
            .then_some(())
    })
    .expect("the records arrive");
}

#[test]
fn four_workers_give_exactly_the_expected_records_and_a_clean_stop_ships_them_all() {
    const REQUESTS: usize = 100_000;
    let (dir, agent) = (Workdir::default(), MockAgent::start());
    let policy = dir.write("policy.yaml", "tasks: {ownership: agent}");
    let serve = [
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--workers",
        "4",
        "--upstream",
        &agent.url(),
        "--policy",
        &policy,
    ];
    let mut proxy = Served::start(&mut dir.logging_to("verdicts", &serve));
    assert_eq!(count_passed(proxy.address, &dir.token("alice", "a2a.get"), 0..REQUESTS), REQUESTS);
    proxy.process.signal(Signal::TERM);
    assert!(proxy.process.wait().success());

    let lines: Vec<String> =
        dir.stdout(&["ledger", "export"]).lines().skip(1).map(str::to_owned).collect();
    assert!(
        lines.len() == 2 * REQUESTS + 1 && tasks_in_one_chain(&lines).into_iter().eq(0..REQUESTS)
    );
    assert_eq!(
        dir.stdout(&["ledger", "verify"]),
        "Verified: 200000 verdicts in 1 epochs, under a checkpoint of 200001 lines."
    );
}

#[test]
fn killing_the_ledger_loses_and_doubles_nothing_and_killing_envoy_leaves_its_epoch_unclosed() {
    with_each_engine(|ledger| {
        let (agent, token, is_done) =
            (MockAgent::start(), token(json!({})), AtomicBool::new(false));
        let mut envoy = proxy_for(&ledger, &agent, ledger.database.contains("://"), json!({}));
        let calls = std::thread::scope(|scope| {
            let paced = || {
                std::thread::sleep(Duration::from_millis(2));
                !is_done.load(Ordering::SeqCst)
            };
            let (address, token) = (envoy.address, &token);
            let load = scope.spawn(move || read_tasks_while(address, token, 0..60_000, paced));
            for round in 0..10 {
                let mut server = ledger.serve();
                std::thread::sleep(Duration::from_millis(260 + 23 * round));
                server.signal(Signal::KILL);
                server.wait();
            }
            is_done.store(true, Ordering::SeqCst);
            load.join().unwrap()
        });
        assert!(calls.iter().all(|(_, status)| *status == 200));
        assert!(!ledger.lines().is_empty(), "the kills came while records were being stored");
        let _server = ledger.serve();
        wait_for_size(&ledger, 2 * calls.len());
        envoy.process.signal(Signal::KILL);
        envoy.process.wait();

        let mut expected: Vec<usize> = calls.iter().map(|(task, _)| *task).collect();
        expected.sort();
        assert!(tasks_in_one_chain(&ledger.lines()) == expected);
        assert!(
            ledger
                .stdout(&["verify"])
                .contains(&format!("is unclosed after record {}", 2 * calls.len()))
        );
    });
}

#[test]
fn the_ring_rides_out_an_outage_and_then_refuses_or_shows_a_gap() {
    // Each call has two records.
    const RING: usize = MAX_BACKLOG as usize / 2;
    for (when_full, passed, skipped) in
        [("refuse", RING, json!([100, 0])), ("drop", RING + 100, json!([0, 100]))]
    {
        let (ledger, agent, token) = (Ledger::sqlite(), MockAgent::start(), token(json!({})));
        let envoy =
            proxy_for(&ledger, &agent, when_full == "drop", json!({"when_full": when_full}));
        assert_eq!(count_passed(envoy.address, &token, 0..RING), RING);
        let replies_after = passed - RING;
        assert_eq!(
            RING + count_passed(envoy.address, &token, RING..RING + 99),
            passed.min(RING + 99)
        );
        let cancel = Message::post("/tasks/last:cancel", "{}").bearer(&token);
        let reply = envoy.send(&cancel);
        if when_full == "refuse" {
            assert_eq!(
                (reply.status(), reply.reason(), reply.header("retry-after")),
                (503, Some("forensics.backlog_full"), Some("1"))
            );
        }
        assert_eq!(agent.received().len(), passed);
        let metrics = envoy.admin("/stats/prometheus?filter=a2a_defend");
        let lost = r#"{decision="allow",phase="forensics",code="forensics.record_lost"} 100"#;
        assert_eq!(metrics.contains(lost), when_full == "drop", "{metrics}");
        assert_eq!(envoy.process.stderr().matches("records are waiting for the ledger").count(), 1);

        let _server = ledger.serve();
        wait_for_size(&ledger, 2 * RING + replies_after + 1);
        assert!(tasks_in_one_chain(&ledger.lines()).into_iter().eq(0..RING));
        let summary = ledger.verified();
        assert_eq!(json!([summary["skipped"]["refused"], summary["skipped"]["lost"]]), skipped);
        assert_eq!(
            ledger.stdout(&["verify"]).contains("Gap: 100 calls went unrecorded"),
            when_full == "drop"
        );
        assert_eq!(envoy.send(&cancel).status(), 200);
    }
}

#[test]
fn a_stranger_is_counted_beyond_a_rate_and_no_secret_is_kept() {
    let (outside, agent) = (Outside::start(), MockAgent::start());
    let (dir, egress, metrics) = (&outside.dir, free_address(), free_address());
    let options = [
        "--policy",
        &outside.policy(json!({})),
        "--egress-listen",
        &egress.to_string(),
        "--metrics-listen",
        &metrics.to_string(),
    ];
    let mut proxy = dir.serve(&agent.url(), &options);
    assert_eq!(count_passed(proxy.address, "SECRET-guess", 0..3000), 0);
    let token = dir.token("alice", "a2a.*");
    for url in ["https://hooks.example.com/SECRET-path", "https://10.0.0.1/SECRET-path"] {
        let webhook = json!({"url": url, "token": "SECRET-hook", "authentication": {"scheme": "Bearer", "credentials": "SECRET-key"}});
        let send = Wire::Rpc1.send_parts(
            vec![json!({"text": "SECRET-text"})],
            json!({"configuration": {"taskPushNotificationConfig": webhook}}),
        );
        proxy.send(&send.bearer(&token));
    }
    assert!(
        open_tunnel(egress, &outside.target(HOOKS), &[("proxy-authorization", "SECRET-proxy")])
            .is_ok()
    );
    assert!(open_tunnel(egress, &outside.target("user:SECRET-password@localhost"), &[]).is_err());
    assert!(open_tunnel(egress, &outside.target("localhost"), &[]).is_err());
    let scraped =
        ["/metrics", "/metrics/egress"].map(|path| http::send(metrics, &Message::get(path)).text());
    assert!(scraped.iter().all(|text| text.contains("a2a_defend_")));
    proxy.process.signal(Signal::INT);
    proxy.process.wait();

    let records: Vec<Record> = dir
        .stdout(&["ledger", "export"])
        .lines()
        .skip(1)
        .map(|line| Record::parse(line).unwrap())
        .collect();
    let of = |direction| {
        records.iter().map(|record| &record.entry).filter(move |entry| entry.direction == direction)
    };
    let (known, anonymous): (Vec<_>, Vec<_>) =
        of(Direction::Request).partition(|entry| entry.principal.is_some());
    let summary: Value = dir.stdout(&["ledger", "verify", "--json"]).parse().unwrap();
    assert!(known.len() == 2 && (1000..1300).contains(&anonymous.len()));
    assert_eq!(summary["skipped"]["anonymous"], 3000 - anonymous.len());
    assert_eq!(
        proxy
            .process
            .stdout()
            .iter()
            .filter(|line| line.contains("auth.missing_credentials"))
            .count(),
        3000
    );
    let deliveries: Vec<_> = of(Direction::Egress)
        .map(|entry| (entry.address.as_deref(), entry.codes.join(" ")))
        .collect();
    assert_eq!(
        [&deliveries[0], deliveries.last().unwrap()],
        [&(Some("127.0.0.2"), String::new()), &(None, "webhook.private_host".to_owned())]
    );
    assert_eq!(of(Direction::Close).count(), 2);

    let files = std::fs::read_dir(dir.path(".a2a-defend"))
        .unwrap()
        .map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let kept = files
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .chain(scraped)
        .chain([proxy.process.stdout().concat(), proxy.process.stderr()]);
    assert!(
        kept.into_iter()
            .all(|text| !text.contains("SECRET")
                && !text.contains(token.rsplit('.').next().unwrap()))
    );
}

#[test]
fn a_validator_by_itself_ships_its_decisions_too_and_takes_a_new_secret() {
    let (ledger, outside, egress) = (Ledger::sqlite(), Outside::start(), free_address());
    let _server = ledger.serve();
    let policy = outside.policy(json!({"ledger": {"secret": "one-that-has-been-retired"}}));
    let mut validator = Served::start(&mut outside.dir.command(&[
        "egress-validator",
        "--listen",
        "127.0.0.1:0",
        "--policy",
        &policy,
        "--ledger",
        &ledger.url(),
    ]));
    let options =
        ["--egress-listen", &egress.to_string(), "--validator", &validator.address.to_string()];
    let _envoy = Envoy::start(
        bootstrap_with(
            &a2a_defend_e2e::tokens::policy(json!({})),
            &MockAgent::start().url(),
            &options,
        ),
        2,
    );
    assert!(open_tunnel(egress, &outside.target("localhost"), &[]).is_err());
    validator
        .process
        .wait_until(|process| process.stderr().contains("unknown writer").then_some(()));
    outside.policy(json!({"ledger": {"secret": SECRET}}));
    validator.process.signal(Signal::HUP);
    validator.process.wait_until(|process| process.stderr().contains("reloaded").then_some(()));
    validator.process.signal(Signal::TERM);
    assert!(validator.process.wait().success());
    assert!(
        ledger.stdout(&["trace", "--decision", "deny"]).contains(&format!(
            "egress target={} webhook.private_host",
            outside.target("localhost")
        ))
    );
    assert!(!ledger.stdout(&["verify"]).contains("unclosed"));
}

#[test]
fn an_unread_output_and_a_dead_envoy_cost_no_record_of_the_validator() {
    let (outside, agent, egress) = (Outside::start(), MockAgent::start(), free_address());
    let dir = &outside.dir;
    // A pipe that is open and never read.
    rustix::fs::mkfifoat(rustix::fs::CWD, dir.path("pipe"), rustix::fs::Mode::RWXU).unwrap();
    let _reader = std::fs::File::options().read(true).write(true).open(dir.path("pipe")).unwrap();
    let serve = [
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--upstream",
        &agent.url(),
        "--policy",
        &outside.policy(json!({"tasks": {"ownership": "agent"}})),
        "--egress-listen",
        &egress.to_string(),
    ];
    let mut proxy = Served::start(&mut dir.logging_to("pipe", &serve));
    assert_eq!(count_passed(proxy.address, &dir.token("alice", "a2a.get"), 0..3000), 3000);
    std::thread::sleep(Duration::from_millis(300));
    assert!(open_tunnel(egress, &outside.target(HOOKS), &[]).is_ok());

    // The only child of the process that this test started.
    let children =
        std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", proxy.process.id()))
            .unwrap();
    let envoy = rustix::process::Pid::from_raw(children.trim().parse().unwrap()).unwrap();
    rustix::process::kill_process(envoy, Signal::KILL).unwrap();
    assert_eq!(proxy.process.wait().code(), Some(2));
    assert!(dir.stdout(&["ledger", "trace"]).contains("allow egress target=hooks.example.com"));
    assert_eq!(dir.stdout(&["ledger", "verify"]).matches("unclosed").count(), 1);
}
