//! Scores, quarantine and the table of pairs.

use super::codes;
use crate::{NOW, guard, host, key};
use a2a_defend::checks::ownership::Key;
use a2a_defend::{Code, Guard, Host, LocalHost, Request, Verdict};
use serde_json::{Value, json};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

const HIDDEN: &str = "hello\u{E0041}\u{E0042}";

struct Proxy {
    guard: Guard,
    host: LocalHost,
}

impl Proxy {
    fn with(collusion: Value) -> Self {
        Self { guard: guard(json!({"collusion": collusion})), host: host() }
    }

    fn send(&self, subject: &str, text: &str) -> Verdict {
        let claims = json!({
            "iss": "ops", "sub": subject, "resource": "a2a://server/*", "actions": ["a2a.*"],
            "jti": "1", "iat": NOW, "exp": NOW + 10_000_000,
        });
        let token = key().sign("a2a-cap+jwt", claims.to_string().as_bytes());
        let message = json!({"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]});
        let request = Request::new("POST", "/message:send")
            .header("authorization", format!("Bearer {token}"))
            .json(json!({"message": message}).to_string());
        self.guard.inspect(&request, &self.host)
    }

    /// It takes the table's secret, which no caller has.
    fn names_in_the_slot_of(&self, subject: &str, seed: u64) -> Vec<String> {
        let seed = Some(seed.to_le_bytes().to_vec());
        self.host.store("a2a-defend/2/pair-seed", seed.as_ref().unwrap());
        let slot = |subject: &str| {
            let pair = (&seed, "server", Key::of_caller("ops", subject).0);
            BuildHasherDefault::<DefaultHasher>::new().hash_one(pair) % 8192
        };
        let (names, taken) = ((0..).map(|number| format!("mallory-{number}")), slot(subject));
        names.filter(|name| slot(name) == taken).take(8).collect()
    }

    fn wait(&mut self, seconds: u64) {
        self.host.now += Duration::from_secs(seconds);
    }
}

#[test]
fn the_score_adds_up_and_halves_in_half_an_hour() {
    let mut proxy = Proxy::with(json!({}));
    assert_eq!(proxy.send("alice", "hello").pair_score, None);
    let scores = [0; 8].map(|_| proxy.send("alice", HIDDEN).pair_score.unwrap());
    assert_eq!(scores, [25, 50, 75, 100, 125, 150, 175, 200]);
    assert_eq!(codes(&proxy.send("alice", "hello")), [], "quarantine is off by default");
    proxy.wait(1800);
    assert_eq!(proxy.send("alice", "it is bWlkbmlnaHQ= now").pair_score, Some(110));
    assert_eq!(proxy.send("bob", HIDDEN).pair_score, Some(25));
}

#[test]
fn quarantine_holds_one_caller_for_its_time() {
    let mut proxy = Proxy::with(json!({"quarantine": {"score": 50, "seconds": 60}}));
    assert_eq!(codes(&proxy.send("alice", HIDDEN)), [Code::InvisibleText]);
    assert_eq!(codes(&proxy.send("alice", "hello")), []);
    assert_eq!(codes(&proxy.send("alice", HIDDEN)), [Code::InvisibleText, Code::Quarantined]);
    proxy.wait(59);
    assert_eq!(codes(&proxy.send("alice", "hello")), [Code::Quarantined]);
    assert_eq!(codes(&proxy.send("bob", "hello")), []);
    proxy.wait(1);
    assert_eq!(codes(&proxy.send("alice", "hello")), []);
    assert_eq!(codes(&proxy.send("alice", HIDDEN)), [Code::InvisibleText, Code::Quarantined]);
}

#[test]
fn callers_who_share_a_slot_neither_flush_nor_inherit_a_record() {
    let mut proxy = Proxy::with(json!({"quarantine": {"score": 75, "seconds": 86_400}}));
    let crowd = proxy.names_in_the_slot_of("alice", 1);
    assert_ne!(crowd, Proxy::with(json!({})).names_in_the_slot_of("alice", 2));
    assert_eq!(proxy.send("alice", HIDDEN).pair_score, Some(25));
    for name in &crowd[..7] {
        assert_eq!([0; 3].map(|_| proxy.send(name, HIDDEN).pair_score.unwrap()), [25, 50, 75]);
    }
    assert_eq!(codes(&proxy.send(&crowd[7], HIDDEN)), [Code::InvisibleText, Code::Untracked]);
    assert_eq!(codes(&proxy.send("alice", "hello")), []);
    assert_eq!(proxy.send("alice", HIDDEN).pair_score, Some(50));

    // Only Alice's record lapses, and whoever takes its place starts afresh.
    proxy.wait(6 * 3600);
    assert_eq!(proxy.send(&crowd[7], HIDDEN).pair_score, Some(25));
    assert_eq!(codes(&proxy.send(&crowd[0], "hello")), [Code::Quarantined]);
}

#[test]
fn racing_workers_lose_no_evidence() {
    let proxy = Proxy::with(json!({}));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..25).for_each(|_| drop(proxy.send("alice", HIDDEN))));
        }
    });
    assert_eq!(proxy.send("alice", HIDDEN).pair_score, Some(101 * 25));
}
