use crate::{NOW, bearer, guard, host};
use a2a_defend::chain::{self, RING_SLOTS, Record, RecordError};
use a2a_defend::digest::Digest;
use a2a_defend::{Code, Host, LocalHost, Request};
use serde_json::json;
use std::time::Duration;

fn record(sequence: u64, host: &LocalHost) -> Option<Record> {
    chain::read(sequence, host).map(|line| Record::parse(&line).unwrap())
}

#[test]
fn the_ring_wraps_and_keeps_the_newest_records_linked() {
    const EXTRA: u64 = 400;
    let (guard, host) = (guard(json!({})), host());
    let request = Request::new("GET", "/.well-known/agent.json");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..(RING_SLOTS + EXTRA) / 4).for_each(|_| drop(guard.inspect(&request, &host)))
            });
        }
    });
    let head = chain::newest(&host).unwrap();
    assert_eq!(head.sequence, RING_SLOTS + EXTRA);
    assert!(record(EXTRA, &host).is_none());
    let kept: Vec<Record> =
        (EXTRA + 1..=head.sequence).map(|sequence| record(sequence, &host).unwrap()).collect();
    assert!(kept.array_windows().all(|[earlier, later]| later.follows(&earlier.link)));
    assert_eq!(kept.last().unwrap().link, head);
}

#[test]
fn any_changed_byte_of_a_record_shows() {
    let host = host();
    guard(json!({})).inspect(
        &Request::new("GET", "/tasks/t1").header("authorization", bearer("1", NOW + 60, false)),
        &host,
    );
    let line = chain::read(1, &host).unwrap();
    assert!(matches!(Record::parse(&line.replace("alice", "carol")), Err(RecordError::Altered(_))));
    for index in 0..line.len() {
        let mut changed = line.clone().into_bytes();
        changed[index] ^= 1;
        assert!(Record::parse(str::from_utf8(&changed).unwrap()).is_err(), "byte {index}");
    }
}

#[test]
fn a_long_or_unprintable_id_is_recorded_by_its_digest() {
    let (guard, host) = (guard(json!({})), host());
    for (sequence, id) in
        (1..).zip(["x".repeat(2000), "\u{1b}[2J".to_owned(), "sha512-256:0".to_owned()])
    {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": id}});
        guard.inspect(
            &Request::new("POST", "/")
                .header("authorization", bearer("1", NOW + 60, false))
                .json(body.to_string()),
            &host,
        );
        assert_eq!(
            record(sequence, &host).unwrap().entry.task_id.unwrap(),
            format!("sha512-256:{}", Digest::of(id.as_bytes()))
        );
    }
    // FIPS 180-4's example.
    assert_eq!(
        Digest::of(b"abc").to_string(),
        "53048e2681941ef99b2e29b76b4c7dabe4c2d0c634fc6d46e0e2f13107e7af23"
    );
}

#[test]
fn a_call_that_cannot_be_recorded_is_refused() {
    let (guard, host) = (guard(json!({})), host());
    let request =
        Request::new("GET", "/tasks/t1").header("authorization", bearer("1", NOW + 60, false));
    assert!(guard.inspect(&request, &host).reason().is_none());
    host.store("a2a-defend/3/head", b"damaged");
    assert_eq!(guard.inspect(&request, &host).reason().unwrap().code, Code::Unrecorded);
}

#[test]
fn spent_tokens_make_room_only_once_they_have_expired() {
    let (guard, mut host) = (guard(json!({"tokens": {"single_use_capacity": 1024}})), host());
    let spend = |id: usize, expires, host: &LocalHost| {
        let request = Request::new("GET", "/tasks/t1")
            .header("authorization", bearer(&id.to_string(), expires, true));
        guard.inspect(&request, host).reason().map(|reason| reason.code)
    };
    let crowded_out =
        (0..1025).find(|&id| spend(id, NOW + 10, &host) == Some(Code::TokenTableFull)).unwrap();
    host.now += Duration::from_secs(9);
    assert_eq!(spend(crowded_out, NOW + 999, &host), Some(Code::TokenTableFull));
    host.now += Duration::from_secs(100);
    assert_eq!(spend(crowded_out, NOW + 999, &host), None);
    assert_eq!(spend(crowded_out, NOW + 999, &host), Some(Code::TokenSpent));
}
