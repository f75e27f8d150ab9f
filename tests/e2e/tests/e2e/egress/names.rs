//! What the validator makes of DNS. Row 24.

use super::{Egress, WAYS, Way};
use a2a_defend_e2e::dns::Entry;
use a2a_defend_e2e::outside::{ALLOWED, CANARY, HOOKS};
use hickory_proto::rr::RecordType;
use serde_json::json;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

#[test]
fn rebinding_never_reaches_the_canary() {
    const DELIVERIES: usize = 1002;
    let (egress, _served) = Egress::served(json!({}));
    let outside = &egress.outside;
    outside.dns.set(HOOKS, Entry::Addresses(vec![vec![ALLOWED], vec![CANARY]], 0));
    let mut delivered = 0;
    for way in WAYS.into_iter().cycle().take(DELIVERIES) {
        match egress.deliver(way, HOOKS, &[]) {
            Ok(_) => delivered += 1,
            Err(reason) => assert_eq!(
                reason,
                if way == Way::Redirected { "closed" } else { "webhook.private_address" }
            ),
        }
    }
    assert_eq!((outside.canary_connections(), outside.receiver.received().len()), (0, delivered));
    // One look-up for each delivery. A busy machine can make the resolver repeat a query.
    assert!(
        (DELIVERIES..DELIVERIES + 20).contains(&outside.dns.queries(HOOKS))
            && delivered.abs_diff(DELIVERIES / 2) < 20
    );
}

#[test]
fn one_bad_address_or_any_error_refuses_the_whole_answer() {
    let (egress, _served) = Egress::served(json!({}));
    let dns = &egress.outside.dns;
    let good = || Box::new(Entry::fixed(&[ALLOWED], 60));
    dns.set("internal.example.com", Entry::fixed(&[CANARY], 60));
    for (name, entry, code) in [
        ("mixed", Entry::fixed(&[ALLOWED, CANARY, ALLOWED], 60), "webhook.private_address"),
        (
            "mixed6",
            Entry::fixed(&[ALLOWED, Ipv6Addr::LOCALHOST.into()], 60),
            "webhook.private_address",
        ),
        (
            "mapped",
            Entry::fixed(&[Ipv4Addr::LOCALHOST.to_ipv6_mapped().into()], 60),
            "webhook.private_address",
        ),
        ("alias", Entry::Alias("internal.example.com"), "webhook.private_address"),
        ("failing", Entry::Failing(RecordType::A, good()), "egress.dns_failed"),
        ("failing6", Entry::Failing(RecordType::AAAA, good()), "egress.dns_failed"),
        ("empty", Entry::fixed(&[], 60), "egress.name_not_found"),
        ("dangling", Entry::Alias("gone.example.com"), "egress.name_not_found"),
    ] {
        let host = format!("{name}.example.com");
        dns.set(&host, entry);
        WAYS.into_iter().for_each(|way| egress.refuses(way, &host, &[], code));
    }
}

#[test]
fn only_dns_is_asked_and_only_for_listed_names() {
    let hostname = std::fs::read_to_string("/etc/hostname")
        .map_or("unknown".to_owned(), |name| name.trim().to_lowercase());
    let (egress, _served) =
        Egress::served(json!({"webhooks": {"allow_hosts": [HOOKS, "hooks", hostname]}}));
    // The machine's own name is in its hosts file, and a short name invites a search domain.
    for name in [&*hostname, "hooks"].into_iter().filter(|name| *name != "localhost") {
        egress.refuses(Way::Connect, name, &[], "egress.name_not_found");
    }
    egress.refuses(Way::Connect, "data.example.com", &[], "webhook.host_not_listed");
    let dns = &egress.outside.dns;
    assert_eq!((dns.queries("hooks.") - dns.queries(HOOKS), dns.queries("data")), (1, 0));
}

#[test]
fn answers_are_shared_cached_and_spread_and_a_slow_name_delays_no_other() {
    let (egress, _served) = Egress::served(json!({"webhooks": {"allow_cidrs": ["127.0.0.2/31"]}}));
    let (outside, dns) = (&egress.outside, &egress.outside.dns);
    let second = outside.authority.issue(HOOKS).serve(&outside.target("127.0.0.3"));
    dns.set(
        "slow.example.com",
        Entry::Delayed(Duration::from_secs(10), Box::new(Entry::fixed(&[ALLOWED], 60))),
    );
    dns.set(HOOKS, Entry::fixed(&[ALLOWED, second.address().ip()], 4));
    std::thread::scope(|scope| {
        let slow: Vec<_> = (0..40)
            .map(|_| scope.spawn(|| egress.deliver(Way::Plain, "slow.example.com", &[])))
            .collect();
        a2a_defend_e2e::wait_for(|| (dns.queries("slow") > 0).then_some(())).unwrap();
        egress.delivers(Way::Plain, HOOKS);
        assert!(slow.iter().all(|delivery| !delivery.is_finished()));
        (0..40).for_each(|_| egress.delivers(Way::Plain, HOOKS));
        assert_eq!(dns.queries(HOOKS), 1);
        assert!(
            slow.into_iter()
                .all(|delivery| delivery.join().unwrap().unwrap_err() == "egress.dns_failed")
        );
    });
    // One look-up, and its retransmissions.
    assert!(dns.queries("slow") < 10);
    assert!(!second.received().is_empty() && !outside.receiver.received().is_empty());

    dns.set(HOOKS, Entry::fixed(&[CANARY], 60));
    std::thread::sleep(Duration::from_secs(2));
    for _ in 0..3 {
        assert_eq!(egress.deliver(Way::Plain, HOOKS, &[]).unwrap_err(), "webhook.private_address");
    }
    assert_eq!((dns.queries(HOOKS), outside.canary_connections()), (2, 0));
}
