//! `egress-validator` as a service of its own, behind the configuration of `manifests envoy`.

use super::{Egress, WAYS, Way};
use a2a_defend::chain::MAX_BACKLOG;
use a2a_defend_e2e::agent::MockAgent;
use a2a_defend_e2e::dns::Entry;
use a2a_defend_e2e::http::{self, Connection, Message};
use a2a_defend_e2e::outside::{ALLOWED, CANARY, HOOKS};
use a2a_defend_e2e::process::Served;
use a2a_defend_e2e::proxy::Envoy;
use a2a_defend_e2e::{project, wait_for};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::time::Duration;

fn start(egress: &Egress, edit: impl FnOnce(&mut Value)) -> (Served, Envoy) {
    start_with(egress, json!({}), &[], edit)
}

/// `options` are those of both commands.
fn start_with(
    egress: &Egress,
    changes: Value,
    options: &[&str],
    edit: impl FnOnce(&mut Value),
) -> (Served, Envoy) {
    let (dir, args) = (&egress.outside.dir, egress.args(changes));
    let validator = ["egress-validator", "--listen", "127.0.0.1:0", "--policy", "policy.json"];
    let validator = Served::start(dir.command(&validator).args(options));
    let (module, address) = (project("dist/a2a-defend.wasm"), validator.address.to_string());
    let mut command = vec![
        "manifests",
        "envoy",
        "--json",
        "--listen",
        "127.0.0.1:0",
        "--module",
        module.to_str().unwrap(),
        "--validator",
        &address,
    ];
    command.extend(args.iter().map(String::as_str).chain(options.iter().copied()));
    let mut config = serde_json::from_str(&dir.stdout(&command)).unwrap();
    edit(&mut config);
    (validator, Envoy::start(config, 2))
}

fn assert_nothing_gets_out(egress: &Egress, code: &str) {
    let before = egress.outside.receiver.received().len();
    std::thread::scope(|scope| {
        for (way, host) in WAYS.into_iter().flat_map(|way| [(way, HOOKS), (way, "127.0.0.1")]) {
            let expected = if way == Way::Redirected { "closed" } else { code };
            scope.spawn(move || assert_eq!(egress.deliver(way, host, &[]).unwrap_err(), expected));
        }
    });
    assert_eq!(
        (egress.outside.receiver.received().len(), egress.outside.canary_connections()),
        (before, 0)
    );
}

#[test]
fn nothing_gets_out_while_the_validator_is_hung_or_down() {
    let egress = Egress::new();
    let (mut validator, _envoy) = start(&egress, |_| {});
    egress.delivers(Way::Plain, HOOKS);
    validator.process.signal(Signal::STOP);
    assert_nothing_gets_out(&egress, "egress.validator_unavailable");
    validator.process.signal(Signal::CONT);
    WAYS.into_iter().for_each(|way| egress.delivers(way, HOOKS));
    validator.process.signal(Signal::KILL);
    validator.process.wait();
    assert_nothing_gets_out(&egress, "egress.validator_unavailable");
}

#[test]
fn envoy_checks_the_pinned_address_itself() {
    let egress = Egress::new();
    let (mut validator, mut envoy) = start(&egress, |_| {});
    let outside = &egress.outside;
    outside.dns.set("internal.example.com", Entry::fixed(&[CANARY], 60));
    outside.dns.set("mapped.example.com", Entry::fixed(&["::ffff:127.0.0.1".parse().unwrap()], 60));
    // The validator now approves what Envoy's table does not.
    outside.policy(json!({"webhooks": {"allow_cidrs": ["127.0.0.0/8", "::/3"]}}));
    validator.process.wait_until(|process| process.stderr().contains("reloaded").then_some(()));
    for way in WAYS {
        egress.refuses(way, "internal.example.com", &[], "egress.pin_rejected");
        // No range can allow this spelling.
        egress.refuses(way, "mapped.example.com", &[], "webhook.private_address");
    }
    let target = outside.target("internal.example.com");
    let logged = json!({"decision": "deny", "code": "egress.pin_rejected", "target": target});
    envoy.process.wait_until(|envoy| {
        let log = envoy.stderr();
        let lines: Vec<Value> = log.lines().filter_map(|line| line.parse().ok()).collect();
        (lines == vec![logged.clone(); WAYS.len()]).then_some(())
    });

    let unpinned = Egress::new();
    let _running = start(&unpinned, |config| {
        *config =
            config.to_string().replace("ext_authz:address", "ext_authz:absent").parse().unwrap()
    });
    assert_eq!(unpinned.deliver(Way::Plain, HOOKS, &[]).unwrap_err(), "egress.pin_rejected");
    assert!(unpinned.outside.receiver.received().is_empty());
    egress.delivers(Way::Plain, HOOKS);
}

#[test]
fn envoy_refuses_a_pin_that_spells_a_private_address_as_ipv6() {
    let pinned_to = |address: &str| {
        let egress = Egress::new();
        let pin = egress.outside.target(address);
        let _running = start(&egress, |config| {
            let chosen = "%DYNAMIC_METADATA(envoy.filters.http.ext_authz:address)%";
            *config = config.to_string().replace(chosen, &pin).parse().unwrap()
        });
        let refusal = egress.deliver(Way::Plain, HOOKS, &[]).err();
        (refusal, egress.outside.receiver.received().len(), egress.outside.canary_connections())
    };
    assert_eq!(pinned_to(&ALLOWED.to_string()), (None, 1, 0));
    assert_eq!(
        pinned_to(&format!("[::ffff:{CANARY}]")),
        (Some("egress.pin_rejected".into()), 0, 0)
    );
}

#[test]
fn it_reports_reloads_and_stops_gracefully() {
    let egress = Egress::new();
    let (mut validator, _envoy) = start(&egress, |_| {});
    let outside = &egress.outside;
    let get = |path| http::send(validator.address, &Message::get(path));
    assert_eq!(get("/healthz").status(), 200);

    for (bad, complaint) in
        [("webhooks: {allow_cidrs: [ten]}", "webhooks.allow_cidrs[0]"), ("", "is empty")]
    {
        outside.dir.write("policy.json", bad);
        validator.process.wait_until(|process| process.stderr().contains(complaint).then_some(()));
        egress.delivers(Way::Plain, HOOKS);
    }
    outside.policy(json!({"webhooks": {"allow_hosts": ["slow.example.com"]}}));
    validator.process.signal(Signal::HUP);
    validator.process.wait_until(|process| process.stderr().contains("reloaded").then_some(()));
    assert_eq!(egress.deliver(Way::Connect, HOOKS, &[]).unwrap_err(), "webhook.host_not_listed");
    // Only the two twins from before the reload.
    assert_eq!(outside.receiver.received().len(), 2);

    let metrics = get("/metrics").text();
    for line in [
        r#"a2a_defend_egress_decisions_total{decision="allow",code=""} 2"#,
        r#"a2a_defend_egress_decisions_total{decision="deny",code="webhook.host_not_listed"} 1"#,
        r#"a2a_defend_egress_policy_reloads_total{result="rejected"} 2"#,
        "a2a_defend_egress_decision_seconds_count 3",
    ] {
        assert!(metrics.contains(line), "{line} in {metrics}");
    }

    // A decision that is under way is finished first.
    outside.dns.set(
        "slow.example.com",
        Entry::Delayed(Duration::from_secs(1), Box::new(Entry::fixed(&[CANARY], 60))),
    );
    std::thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!(
                egress.deliver(Way::Plain, "slow.example.com", &[]).unwrap_err(),
                "webhook.private_address"
            )
        });
        wait_for(|| (outside.dns.queries("slow") > 0).then_some(())).unwrap();
        validator.process.signal(Signal::TERM);
    });
    assert!(validator.process.wait().success());

    let mut log: Vec<Value> =
        validator.process.stdout().iter().map(|line| line.parse().unwrap()).collect();
    log.iter_mut()
        .for_each(|line| assert!(line.as_object_mut().unwrap().remove("time_us").is_some()));
    assert_eq!(log.len(), 4);
    assert_eq!(
        log[0],
        json!({"decision": "allow", "way": "https", "target": outside.target(HOOKS), "address": ALLOWED})
    );
    assert_eq!(
        log[2],
        json!({"decision": "deny", "way": "tunnel", "target": outside.target(HOOKS), "code": "webhook.host_not_listed"})
    );
}

#[test]
fn deliveries_that_a_full_ring_leaves_unrecorded_are_counted() {
    const CLIENTS: u64 = 32;
    let (egress, ledger) = (Egress::new(), MockAgent::start());
    ledger.reply_with(Message::reply(503));
    let (mut validator, _envoy) =
        start_with(&egress, json!({}), &["--ledger", &ledger.url()], |_| {});
    let unrecorded = |address| {
        let metrics = http::send(address, &Message::get("/metrics")).text();
        let count = metrics.split_once("\na2a_defend_egress_unrecorded_total ").unwrap().1;
        count.lines().next().unwrap().parse::<u64>().unwrap()
    };
    egress.delivers(Way::Plain, HOOKS);
    assert_eq!(unrecorded(validator.address), 0);

    let target = egress.outside.target(&CANARY.to_string());
    let refused = Message::get(&format!("https://{target}/")).with("host", &*target);
    std::thread::scope(|scope| {
        for _ in 0..CLIENTS {
            scope.spawn(|| {
                let mut proxy = Connection::open(egress.address);
                for _ in 0..MAX_BACKLOG / CLIENTS {
                    assert_eq!(proxy.exchange(&refused).status(), 403);
                }
            });
        }
    });
    assert_eq!(unrecorded(validator.address), 1);
    assert_eq!(egress.deliver(Way::Plain, HOOKS, &[]).unwrap_err(), "forensics.backlog_full");
    assert_eq!((unrecorded(validator.address), egress.outside.receiver.received().len()), (2, 1));

    egress.outside.policy(json!({"ledger": {"when_full": "drop"}}));
    validator.process.wait_until(|process| process.stderr().contains("reloaded").then_some(()));
    egress.delivers(Way::Plain, HOOKS);
    assert_eq!((unrecorded(validator.address), egress.outside.canary_connections()), (3, 0));
    let noted = r#""decision":"allow","code":"forensics.record_lost""#;
    validator
        .process
        .wait_until(|process| process.stdout().pop().filter(|line| line.contains(noted)));
    // It would wait for the ledger.
    validator.process.signal(Signal::KILL);
}
