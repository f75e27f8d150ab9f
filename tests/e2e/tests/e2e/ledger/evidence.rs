//! `trace`, proofs, retention and `report`.

use super::id;
use crate::cli::assert_says;
use crate::support::database::{execute, with_each_engine};
use a2a_defend::chain::Entry;
use a2a_defend_e2e::ledger::{Chain, Ledger};
use a2a_defend_e2e::tokens::now;

#[track_caller]
fn trace(ledger: &Ledger, args: &[&str]) -> Vec<String> {
    ledger.stdout(&[&["trace", "--json"], args].concat()).lines().map(str::to_owned).collect()
}

#[test]
fn trace_finds_exactly_what_a_scan_would_across_proxies() {
    with_each_engine(|ledger| {
        let _server = ledger.serve();
        let long_id = "é".repeat(200);
        let mut second = Chain::default();
        let odd = second.next_with(|entry| {
            (entry.agent, entry.task_id) =
                ("billing".into(), Some(Entry::id(&long_id).into_owned().into()))
        });
        // Two finished segments and an open one.
        let lines = [Chain::default().take(10_000), vec![odd], second.take(8000)].concat();
        ledger.store(&lines[..10_000]);
        ledger.store(&lines[10_000..]);
        let (task, body) =
            (Chain::task(7999), ledger.dir.write("body", format!("{}\n", Chain::body(9000))));
        let member = |name: &str, value: &str| format!(r#""{name}":"{value}""#);
        for (args, members) in [
            (&["--task", &task][..], vec![member("task_id", &task)]),
            (&["--task", &long_id], vec![member("agent", "billing")]),
            (&["--agent", "billing"], vec![member("agent", "billing")]),
            (&["--body", &body], vec![member("task_id", &Chain::task(9000))]),
            (&["--principal", "caller-5"], vec![member("principal", "caller-5")]),
            (&["--context", "context-77"], vec![member("context_id", "context-77")]),
            (&["--token-id", "token-6-0"], vec![member("token_id", "token-6-0")]),
            (&["--decision", "deny"], vec![member("decision", "deny")]),
            (
                &["--decision", "deny", "--principal", "caller-97"],
                vec![member("decision", "deny"), member("principal", "caller-97")],
            ),
        ] {
            let expected: Vec<_> = lines
                .iter()
                .filter(|line| members.iter().all(|member| line.contains(member)))
                .cloned()
                .collect();
            assert!(!expected.is_empty());
            assert_eq!(
                trace(&ledger, &[args, &["--limit", "1000"]].concat()),
                expected,
                "{args:?}"
            );
        }
        let window = [
            "--since",
            "2026-01-01T00:01:21Z",
            "--until",
            "2026-01-01 00:01:22",
            "--limit",
            "1000",
        ];
        assert_eq!(trace(&ledger, &window), lines[8100..=8200]);
        assert_eq!(trace(&ledger, &["--since", "2026-01-01"]), lines[lines.len() - 100..]);
        assert_says(&ledger.run(&["trace"]), 0, "There are more matches");
        assert_says(&ledger.run(&["trace", "--since", "1h"]), 0, "No record matches");
    });
}

#[test]
fn retention_leaves_the_rest_verifiable_searchable_and_provable() {
    with_each_engine(|ledger| {
        let (mut chain, _server) = (Chain::default(), ledger.serve());
        let mut lines = chain.take(9001);
        lines.extend((0..8000).map(|_| chain.next_with(|entry| entry.time_us = now() * 1_000_000)));
        ledger.store(&lines);
        let proves = |index: usize| {
            let proof = ledger.stdout(&["trace", "--proof", &id(&lines[index])]);
            let check = |proof: &str| {
                ledger.dir.run(&["ledger", "verify", "--proof", &ledger.dir.write("proof", proof)])
            };
            assert_says(&check(&proof), 0, &lines[index]);
            assert_says(&check(&proof.replace("send", "get")), 1, "FAILED");
        };
        [0, 8191, 8192, 17_000].into_iter().for_each(proves);
        ledger.dir.write("kept", ledger.stdout(&["checkpoint"]));

        // Retention must not be made to destroy the signs of tampering.
        execute(&ledger.database, "UPDATE lines SET position = -1 WHERE position = 9005");
        assert_says(&ledger.run(&["prune", "--older-than", "1d"]), 2, "tampered with");
        execute(&ledger.database, "UPDATE lines SET position = 9005 WHERE position = -1");

        for pruned in [9001, 0] {
            assert_eq!(
                ledger.stdout(&["prune", "--older-than", "1d"]),
                format!("{pruned} lines were pruned.")
            );
        }
        assert_eq!(ledger.lines()[..8000], lines[9001..]);
        ledger.store(&chain.take(8000));
        let export = ledger.dir.write("export", ledger.stdout(&["export"]));
        for source in [&[][..], &[&*export]] {
            assert_says(
                &ledger.run(&[&["verify", "--checkpoint", "kept"], source].concat()),
                0,
                "9001 older lines were pruned",
            );
        }
        [9001, 16_383, 17_000].into_iter().for_each(proves);
        assert_eq!(trace(&ledger, &["--context", "context-900"]), lines[9001..9010]);
        assert_says(&ledger.run(&["trace", "--proof", &id(&lines[9000])]), 1, "No record matches");
    });
}

#[test]
fn the_service_prunes_by_itself() {
    let ledger = Ledger::sqlite();
    let server = ledger.serve();
    // A writer with a wrong clock must not stop retention for everyone.
    // These are more than one step of pruning takes.
    let (mut wrong, future) =
        (Chain::default(), |entry: &mut Entry<'_>| entry.time_us = 4_000_000_000_000_000);
    ledger.store(&(0..66_000).map(|_| wrong.next_with(future)).collect::<Vec<_>>());
    ledger.store(&Chain::default().take(49));
    drop(server);
    let _server = a2a_defend_e2e::ledger::started(
        ledger.serve_command(ledger.address).args(["--retain", "30d"]),
    );
    a2a_defend_e2e::wait_for(|| (ledger.verified()["pruned"] == 66_049).then_some(())).unwrap();
    assert_eq!(ledger.lines().len(), 1);
}

#[test]
fn hostile_names_stay_text_in_the_report_and_the_terminal() {
    const HOSTILE: &str =
        "</text></svg><script>alert(1)</script>\"><img src=x>\u{1b}[2J\u{9b}\u{202e}\nforged line";
    let ledger = Ledger::sqlite();
    let (mut chain, _server) = (Chain::default(), ledger.serve());
    let hostile = |entry: &mut Entry<'_>| {
        entry.agent = format!("billing{HOSTILE}").into();
        for name in
            [&mut entry.principal, &mut entry.issuer, &mut entry.task_id, &mut entry.operation]
        {
            *name = Some(HOSTILE.into());
        }
        entry.codes = vec![HOSTILE.into()];
    };
    let delivery = |entry: &mut Entry<'_>| {
        (entry.target, entry.time_us) = (Some(HOSTILE.into()), i64::MAX as u64)
    };
    ledger.store(&[chain.next_with(hostile), chain.next_with(delivery), chain.next_with(|_| {})]);

    ledger.stdout(&["report", "--out", "report.html"]);
    let page = std::fs::read_to_string(ledger.dir.path("report.html")).unwrap();
    for expected in [
        "Verified: 3 verdicts",
        "Who talks to whom",
        "Decisions over time",
        "Findings",
        "Chain health",
        "caller-2",
        "&lt;script&gt;",
    ] {
        assert!(page.contains(expected), "{expected}");
    }
    assert!(
        !page.contains("<script")
            && !page.contains("<img")
            && !page.contains("href")
            && page.matches("</svg>").count() == 2
    );
    let terminal = [ledger.stdout(&["trace"]), ledger.stdout(&["verify"])];
    assert_eq!(terminal.each_ref().map(|text| text.lines().count()), [3, 2]);
    assert!(
        terminal.iter().chain([&page]).all(|text| !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']))
    );
}

#[test]
fn a_missing_key_is_not_replaced() {
    let ledger = Ledger::sqlite();
    let server = ledger.serve();
    ledger.store(&Chain::default().take(3));
    drop(server);
    std::fs::remove_file(ledger.dir.path(".a2a-defend/ledger.pem")).unwrap();
    assert_says(&ledger.run(&["prune", "--older-than", "1d"]), 2, "ledger.pem is missing");
    assert_eq!(ledger.verified()["records"], 3);
}

#[test]
fn a_missing_key_or_server_is_named_and_nothing_is_left_behind() {
    let (ledger, elsewhere) = (Ledger::sqlite(), a2a_defend_e2e::process::Workdir::default());
    drop(ledger.serve());
    let prune = ["ledger", "prune", "--older-than", "1d", "--database", &ledger.database];
    let writers = ledger.dir.path("writers.json");
    let serve = ["ledger", "serve", "--writers", &writers, "--database", &ledger.database];
    for command in [prune, serve] {
        assert_says(&elsewhere.run(&command), 2, "the ledger has a key already");
    }
    assert_eq!(std::fs::read_dir(elsewhere.root()).unwrap().count(), 0);
    assert_says(&ledger.dir.run(&prune), 0, "0 lines were pruned");

    // Bound and not listening, so that the port is ours and refuses.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let down = format!("postgres://{}/ledger", closed.local_addr().unwrap());
    assert_says(
        &elsewhere.run(&["ledger", "export", "--database", &down]),
        2,
        "refused the connection",
    );
}
