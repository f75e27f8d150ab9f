//! The proxy's own table of owners.

use crate::{NOW, guard, host, key};
use a2a_defend::checks::ownership::Question;
use a2a_defend::exchange::{Exchange, Flow};
use a2a_defend::{Guard, LocalHost};
use serde_json::json;

struct Caller<'a>(&'a Guard, &'a LocalHost, String);

impl<'a> Caller<'a> {
    fn new(guard: &'a Guard, host: &'a LocalHost, name: &str) -> Self {
        let claims = json!({
            "iss": "ops", "sub": name, "resource": "a2a://server/*", "actions": ["a2a.*"], "jti": name, "iat": NOW, "exp": NOW + 60,
        });
        Self(
            guard,
            host,
            format!("Bearer {}", key().sign("a2a-cap+jwt", claims.to_string().as_bytes())),
        )
    }

    fn begin(&self, method: &str, path: &str) -> (Exchange, Flow) {
        let mut exchange = Exchange::default();
        let headers = [
            (":method", method),
            (":path", path),
            ("authorization", &self.2),
            ("content-type", "application/json"),
        ];
        let headers = headers.map(|(name, value)| (name, value.as_bytes()));
        let flow = exchange.on_request_headers(self.0, self.1, &headers, method == "GET").flow;
        (exchange, flow)
    }

    fn create(&self, task: &str) {
        let (Self(guard, host, _), (mut exchange, _)) = (self, self.begin("POST", "/message:send"));
        let send = r#"{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":""}]}}"#;
        assert_eq!(
            exchange.on_request_body(guard, *host, send.len(), true, || send).flow,
            Flow::Forward
        );
        exchange.on_reply_headers(guard, *host, &[(":status", b"200")], false);
        let reply = json!({"task": {"id": task}}).to_string();
        exchange.on_reply_body(guard, *host, reply.len(), true, |_| reply.clone().into());
    }

    fn reaches(&self, task: &str) -> bool {
        self.begin("GET", &format!("/tasks/{task}")).1 == Flow::Forward
    }
}

/// Twenty task ids that share this one's slot.
fn rivals_of(task: &str) -> Vec<String> {
    let slot = |task: &str| {
        let digest = a2a_defend::digest::Digest::of(format!("task\0server\0\0{task}").as_bytes()).0;
        (digest[0] & 0x7f, digest[1])
    };
    let target = slot(task);
    (0..2_000_000).map(|n| format!("t{n}")).filter(|task| slot(task) == target).take(20).collect()
}

#[test]
fn the_ledger_is_told_to_wait_for_a_task_that_was_pushed_out_before_it_was_shipped() {
    let (guard, host) = (guard(json!({"ledger": {}})), host());
    guard.set_announced();
    let alice = Caller::new(&guard, &host, "alice");
    let awaited = |task: &str| match alice.begin("GET", &format!("/tasks/{task}")).1 {
        Flow::Ask(question) => serde_json::from_slice::<Question>(&question).unwrap().awaits_own,
        flow => panic!("{flow:?}"),
    };
    alice.create("hers");
    rivals_of("hers").iter().for_each(|task| alice.create(task));
    assert_eq!([awaited("hers"), awaited("unknown")], [42, 0]);
}

#[test]
fn a_flood_into_one_slot_pushes_out_only_the_flooders_tasks() {
    let (guard, host) = (guard(json!({})), host());
    let [alice, mallory] = ["alice", "mallory"].map(|name| Caller::new(&guard, &host, name));
    let rivals = rivals_of("hers");
    alice.create("hers");
    rivals.iter().for_each(|task| mallory.create(task));
    // An agent that hands the same task to another does not change its owner.
    mallory.create("hers");
    assert!(alice.reaches("hers") && !mallory.reaches("hers"));
    let kept: Vec<bool> = rivals.iter().map(|task| mallory.reaches(task)).collect();
    assert_eq!(kept, [[false; 5].as_slice(), &[true; 15]].concat());
}
