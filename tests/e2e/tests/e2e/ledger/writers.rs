//! What `ledger serve` accepts, and from whom.

use super::{id, rewritten};
use crate::cli::assert_says;
use crate::support::database::with_each_engine;
use a2a_defend::chain::Record;
use a2a_defend::checks::ownership::{OWNERS_PATH, created};
use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::http::{self, Message};
use a2a_defend_e2e::ledger::{Chain, Ledger, OTHER_SECRET, SECRET, batch, post, started};
use a2a_defend_e2e::process::free_address;
use a2a_defend_e2e::proxy::{Envoy, bootstrap_with};
use a2a_defend_e2e::tls::Authority;
use a2a_defend_e2e::tokens::{policy, token};
use a2a_defend_e2e::wait_for;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::json;
use std::process::Command;

#[test]
fn it_checks_writers_and_links_and_records_gaps_and_forks() {
    with_each_engine(|ledger| {
        let _server = ledger.serve();
        let lines = Chain::default().take(30);
        let status = |secret, lines: &[String]| post(ledger.address, secret, lines).status();
        let for_agent = |agent: &str| {
            [Chain::default().next_with(|entry| entry.agent = agent.to_owned().into())]
        };
        assert_eq!(status("a-guess-that-is-long-enough", &lines[..5]), 401);
        assert_eq!(status(SECRET, &for_agent("payroll")), 403);
        assert_eq!(status(SECRET, &[lines[0].clone(), lines[2].clone()]), 400);
        assert_eq!(status(SECRET, &[lines[0].replace("caller-0", "caller-9")]), 400);
        assert_eq!(
            status(SECRET, &[r#"{"ledger":"pruned","time_us":1,"before":5}"#.to_owned()]),
            400
        );
        assert!(ledger.lines().is_empty());

        // Resending is harmless: the same again, an overlap, and an old batch that comes late.
        for range in [0..5, 0..5, 3..10, 0..4, 10..10] {
            ledger.store(&lines[range]);
        }
        assert_eq!(status(OTHER_SECRET, &lines[10..15]), 403);
        assert_eq!(ledger.lines(), lines[..10]);
        assert_eq!(status(SECRET, &for_agent("billing-eu")), 200);

        ledger.store(&lines[20..25]);
        assert!(ledger.stdout(&["verify"]).contains(&format!(
            "Gap: {} to {} never reached",
            id(&lines[10]),
            id(&lines[19])
        )));

        let forged = rewritten(&lines[22..28], "caller-22", "caller-0");
        for batch in [&forged[..], &forged[..], &lines[25..]] {
            ledger.store(batch);
        }
        assert_says(
            &ledger.run(&["verify"]),
            1,
            &format!("holds 6 records that contradict it, from {}", id(&forged[0])),
        );
        assert_eq!(ledger.lines().last(), lines.last());
    });
}

#[test]
fn replicas_on_one_database_keep_one_log() {
    with_each_engine(|ledger| {
        let addresses = [ledger.address, free_address()];
        // They start together, on an empty database and without a key.
        let _servers = std::thread::scope(|scope| {
            addresses
                .map(|at| {
                    scope.spawn({
                        let mut command = ledger.serve_command(at);
                        move || started(&mut command)
                    })
                })
                .map(|start| start.join().unwrap())
        });
        let write = || {
            for batch in Chain::default().take(3000).chunks(100) {
                // Each batch goes to both at once, as after a time-out.
                std::thread::scope(|scope| {
                    addresses
                        .map(|at| {
                            scope.spawn(move || assert_eq!(post(at, SECRET, batch).status(), 200))
                        })
                        .len()
                });
            }
        };
        std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(write)).len());
        let summary = ledger.verified();
        assert_eq!((&summary["records"], &summary["size"]), (&json!(9000), &json!(9000)));
    });
}

#[test]
fn a_proxy_can_authenticate_by_its_mtls_identity() {
    let (ledger, authority, agent) = (Ledger::sqlite(), Authority::generate(), MockAgent::start());
    let dir = &ledger.dir;
    dir.write("writers.json", json!([{"name": "shop", "identity": "spiffe://cluster.local/ns/shop/*", "agents": ["server"]}]).to_string());
    let save = |name: &str, subject| {
        let identity = authority.issue(subject);
        [
            dir.write(&format!("{name}.crt"), identity.certificate.pem()),
            dir.write(&format!("{name}.key"), identity.key.serialize_pem()),
        ]
    };
    let (ca, [certificate, key]) =
        (dir.write("ca.pem", authority.pem()), save("ledger", "localhost"));
    let _server = started(ledger.serve_command(ledger.address).args([
        "--tls-cert",
        &certificate,
        "--tls-key",
        &key,
        "--client-ca",
        &ca,
    ]));
    for identity in [None, Some(authority.issue("spiffe://cluster.local/ns/other/sa/a"))] {
        assert_eq!(
            authority
                .send(ledger.address, identity.as_ref(), &batch(SECRET, &Chain::default().take(1)))
                .status(),
            401
        );
    }
    let impostor = Authority::generate().issue("spiffe://cluster.local/ns/shop/sa/a");
    let mut connection = authority.connect(
        std::net::TcpStream::connect(ledger.address).unwrap(),
        "localhost",
        Some(&impostor),
    );
    connection.write(&batch(SECRET, &Chain::default().take(1)).encode());
    assert!(connection.read_head().is_err() && ledger.lines().is_empty());

    let [certificate, key] = save("proxy", "spiffe://cluster.local/ns/shop/sa/a");
    let url = format!("https://localhost:{}", ledger.address.port());
    let options =
        ["--ledger", &url, "--ledger-ca", &ca, "--ledger-cert", &certificate, "--ledger-key", &key];
    let envoy = Envoy::start(bootstrap_with(&policy(json!({})), &agent.url(), &options), 2);
    assert_eq!(envoy.send(&Message::get("/tasks/t1").bearer(&token(json!({})))).status(), 200);
    assert!(wait_for(|| ledger.lines().pop()).unwrap().contains(r#""task_id":"t1""#));
}

/// A limit on file size makes writes fail as a full disk does, and needs no privileges.
#[test]
fn a_full_disk_loses_nothing_that_was_acknowledged() {
    let ledger = Ledger::sqlite();
    let serve = ledger.serve_command(ledger.address);
    let mut command = Command::new("sh");
    command
        .args(["-c", r#"trap '' XFSZ; exec "$0" "$@""#])
        .arg(serve.get_program())
        .args(serve.get_args())
        .current_dir(ledger.dir.root());
    let server = started(&mut command);
    let limit = |bytes| {
        prlimit(
            Pid::from_raw(server.id() as i32),
            Resource::Fsize,
            Rlimit { current: bytes, maximum: None },
        )
        .unwrap()
    };
    limit(Some(1 << 20));
    let lines = Chain::default().take(6000);
    let acknowledged = 200
        * lines
            .chunks(200)
            .take_while(|batch| post(ledger.address, SECRET, batch).status() == 200)
            .count();
    assert!(
        (200..6000).contains(&acknowledged)
            && post(ledger.address, SECRET, &lines[acknowledged..]).status() == 503
    );
    assert!(
        ledger.lines() == lines[..acknowledged] && ledger.verified()["records"] == acknowledged
    );

    limit(None);
    ledger.store(&lines[acknowledged..]);
    assert!(ledger.lines() == lines && ledger.verified()["records"] == 6000);
    assert_eq!(server.stderr().matches("cannot store records").count(), 1);
}

#[test]
fn a_miss_is_held_for_the_askers_own_records_if_it_says_so() {
    with_each_engine(|ledger| {
        let _server = ledger.serve();
        let line = Chain::default().next_with(|entry| entry.creates = vec!["task".into()]);
        let record = Record::parse(&line).unwrap();
        let (task, owner) = created(&record.entry).next().unwrap();
        let ask = |awaits_own: u64| {
            let question = json!({
                "agent": "server", "epoch": record.link.epoch, "awaits_own": awaits_own,
                "caller": owner, "tasks": [task], "rule": "own", "is_advisory": false,
            });
            let request = Message::post(OWNERS_PATH, question).bearer(SECRET);
            http::send(ledger.address, &request).value()["tasks"][0].take()
        };
        assert_eq!(ask(0), json!(null));
        std::thread::scope(|scope| {
            let held = scope.spawn(|| ask(1));
            std::thread::sleep(std::time::Duration::from_millis(300));
            ledger.store(std::slice::from_ref(&line));
            assert_eq!(held.join().unwrap(), json!(owner));
        });
    });
}

#[test]
fn a_faulty_writers_file_is_not_quoted() {
    let ledger = Ledger::sqlite();
    let key = a2a_defend_e2e::tokens::key(1).to_pem().unwrap().0.to_string();
    for (content, secret) in [
        (&*key, "PRIVATE"),
        ("- 0123456789abcdef", "0123"),
        ("- {name: a, secret: 1234567890123456, agents: [a]}", "1234"),
    ] {
        ledger.dir.write("writers.json", content);
        let output = ledger.run(&["serve", "--writers", "writers.json"]);
        let is_named = output.status == 2 && output.stderr.contains("wrong type");
        assert!(is_named && !output.stderr.contains(secret), "{output:?}");
    }
}
