use crate::{NOW, bearer, guard, host};
use a2a_defend::chain::{
    Direction, Entry, MAX_BACKLOG, RING_SLOTS, Record, Shipper, Skipped, append,
};
use a2a_defend::{Code, Guard, Host, LocalHost, Request};
use serde_json::json;
use std::time::Duration;

fn call(guard: &Guard, host: &LocalHost, times: u64, token: Option<&str>) -> Option<Code> {
    let request = token.iter().fold(Request::new("GET", "/tasks/t1"), |request, token| {
        request.header("authorization", *token)
    });
    (0..times)
        .filter_map(|_| guard.inspect(&request, host).reason().map(|reason| reason.code))
        .last()
}

/// Where the Nth eight records lie.
fn page_slot(page: u64) -> String {
    format!("a2a-defend/3/q/{page}")
}

fn records(batch: &[u8]) -> Vec<Record> {
    str::from_utf8(batch).unwrap().lines().map(|line| Record::parse(line).unwrap()).collect()
}

fn acknowledge(shipper: &mut Shipper, batch: &[u8], host: &LocalHost) -> bool {
    let through = records(batch).last().map_or(0, |record| record.link.sequence);
    shipper.on_answer(
        Some(json!({"through": through, "close": false, "poll_ms": 60_000}).to_string().as_bytes()),
        host,
    )
}

fn drain(shipper: &mut Shipper, host: &LocalHost) -> Vec<Record> {
    let next = || shipper.poll("server", host).filter(|batch| acknowledge(shipper, batch, host));
    std::iter::from_fn(next).flat_map(|batch| records(&batch)).collect()
}

#[test]
fn only_an_acknowledgement_advances_and_frees_the_ring() {
    let (guard, mut host, token) =
        (guard(json!({"ledger": {}})), host(), bearer("1", NOW + 999, false));
    let mut shipper = Shipper::default();
    call(&guard, &host, 19, Some(&token));
    let batch = shipper.poll("server", &host).unwrap();
    for answer in [None, Some(&b"ok"[..]), Some(br#"{"through":2,"close":false,"poll_ms":1}"#)] {
        assert!(shipper.poll("server", &host).is_none() && !shipper.on_answer(answer, &host));
        host.now += Duration::from_secs(1);
        assert_eq!(shipper.poll("server", &host).unwrap(), batch);
    }
    let are_free = || [1, 2].map(|page| host.load(&page_slot(page)).unwrap().0.is_empty());
    assert_eq!(are_free(), [false; 2]);
    assert!(acknowledge(&mut shipper, &batch, &host));
    assert_eq!(are_free(), [true; 2]);
    assert!(shipper.poll("server", &host).is_none());
}

#[test]
fn every_record_is_shipped_once_wherever_the_batches_fall() {
    let (guard, host, token) =
        (guard(json!({"ledger": {}})), host(), bearer("1", NOW + 999, false));
    let (mut shipper, mut random) = (Shipper::default(), fastrand::Rng::with_seed(1));
    let (mut made, mut shipped) = (0, Vec::new());
    for _ in 0..300 {
        let (before, meanwhile) = (random.u64(..20), random.u64(..10));
        call(&guard, &host, before, Some(&token));
        let batch = shipper.poll("server", &host);
        call(&guard, &host, meanwhile, Some(&token));
        made += before + meanwhile;
        let acknowledged = batch.filter(|batch| acknowledge(&mut shipper, batch, &host));
        shipped.extend(records(&acknowledged.unwrap_or_default()));
    }
    shipped.extend(drain(&mut shipper, &host));
    assert!(shipped.iter().map(|record| record.link.sequence).eq(1..=made));
    assert!(shipped.array_windows().all(|[earlier, later]| later.follows(&earlier.link)));
    assert!((1..=made / 8).all(|page| host.load(&page_slot(page)).unwrap().0.is_empty()));
}

#[test]
fn a_stalled_workers_lease_passes_on_and_its_late_answer_harms_nothing() {
    let (guard, mut host, token) =
        (guard(json!({"ledger": {}})), host(), bearer("1", NOW + 999, false));
    let (mut stalled, mut other) = (Shipper::default(), Shipper::default());
    call(&guard, &host, 5, Some(&token));
    let batch = stalled.poll("server", &host).unwrap();
    assert!(other.poll("server", &host).is_none());
    host.now += Duration::from_secs(4);
    assert_eq!(drain(&mut other, &host).len(), 5);

    // The ring comes round to the same slots before the stalled worker hears back.
    assert_eq!(call(&guard, &host, MAX_BACKLOG, Some(&token)), None);
    assert!(acknowledge(&mut stalled, &batch, &host) && stalled.poll("server", &host).is_none());
    assert!(
        drain(&mut other, &host).iter().map(|record| record.link.sequence).eq(6..=MAX_BACKLOG + 5)
    );
}

#[test]
fn strangers_cannot_use_up_the_ring_and_a_full_one_spends_no_token() {
    let (guard, mut host) = (guard(json!({"ledger": {"anonymous_per_second": 1000}})), host());
    for _ in 0..20 {
        assert_eq!(call(&guard, &host, 1500, None), Some(Code::NoCredentials));
        host.now += Duration::from_secs(1);
    }
    let (token, once) = (bearer("1", NOW + 999, false), bearer("2", NOW + 999, true));
    assert_eq!(call(&guard, &host, 100_000, Some(&token)), None);
    assert_eq!(call(&guard, &host, 1, Some(&once)), Some(Code::BacklogFull));
    let reply = Entry {
        principal: Some("alice".into()),
        ..Entry::new(host.now, "server", Direction::Reply)
    };
    assert_eq!(append(&reply, guard.policy().ledger.as_ref(), &host).fault, None);

    let shipped = drain(&mut Shipper::default(), &host);
    let anonymous = 30_000 - (MAX_BACKLOG - 100_000);
    assert_eq!(
        shipped.iter().filter_map(|record| record.entry.skipped).collect::<Vec<_>>(),
        [Skipped { anonymous, refused: 1, lost: 0 }]
    );
    assert_eq!(call(&guard, &host, 1, Some(&once)), None);
}

#[test]
fn a_page_that_a_crashed_worker_never_wrote_is_passed_over() {
    let (guard, mut host, token) =
        (guard(json!({"ledger": {}})), host(), bearer("1", NOW + 999, false));
    let mut shipper = Shipper::default();
    call(&guard, &host, 19, Some(&token));
    host.store(&page_slot(2), b"");
    assert_eq!(drain(&mut shipper, &host).len(), 8);
    host.now += Duration::from_secs(11);
    assert_eq!(drain(&mut shipper, &host)[0].link.sequence, 17);

    shipper.close();
    assert!(drain(&mut shipper, &host).len() == 1 && shipper.is_finished(&host));
    assert_eq!(call(&guard, &host, 1, Some(&token)), Some(Code::Stopping));
    let permissive = crate::guard(json!({"ledger": {}, "mode": "permissive"}));
    assert_eq!(call(&permissive, &host, 1, Some(&token)), Some(Code::Stopping));
}

#[test]
fn neither_a_flood_nor_a_plugin_without_a_ledger_costs_a_record_that_matters() {
    let (shipping, host) = (guard(json!({"ledger": {}})), host());
    call(&shipping, &host, 2000, None);
    let rules = shipping.policy().ledger.as_ref();
    let reply = |code: Code| Entry {
        codes: vec![code.name().into()],
        ..Entry::new(host.now, "server", Direction::Reply)
    };
    let is_recorded = |code| Record::parse(&append(&reply(code), rules, &host).line).is_ok();
    assert!(!is_recorded(Code::CardUnverified) && is_recorded(Code::CardChanged));

    call(&guard(json!({})), &host, RING_SLOTS + 10, None);
    assert!(
        drain(&mut Shipper::default(), &host)
            .iter()
            .map(|record| record.link.sequence)
            .eq(1..=1002)
    );
}

#[test]
fn the_lease_holder_answers_a_roll_call_for_every_plugin_once_its_records_are_out() {
    let (guard, host, token) =
        (guard(json!({"ledger": {}})), host(), bearer("1", NOW + 999, false));
    let (mut holder, mut other) = (Shipper::default(), Shipper::default());
    assert!(holder.poll("billing", &host).is_some() && other.poll("shop", &host).is_none());
    call(&guard, &host, 3000, Some(&token));
    let answers = [0, 2048].map(|through| {
        let answer = json!({"through": through, "close": false, "poll_ms": 100, "roll_call": 7});
        assert!(holder.on_answer(Some(answer.to_string().as_bytes()), &host));
        holder.poll("billing", &host).unwrap();
        let presence = holder.presence(&host).unwrap();
        assert_eq!(presence.agents, ["billing", "shop"]);
        presence.answers
    });
    assert_eq!(answers, [0, 7]);
}

#[test]
fn a_call_that_passes_a_full_ring_says_that_its_record_is_lost() {
    let (guard, host) = (guard(json!({"ledger": {"when_full": "drop"}})), host());
    let token = bearer("1", NOW + 999, false);
    let codes = || {
        let verdict = guard
            .inspect(&Request::new("GET", "/tasks/t1").header("authorization", &*token), &host);
        assert!(verdict.reason().is_none());
        verdict.findings().iter().map(|finding| finding.code).collect::<Vec<_>>()
    };
    call(&guard, &host, MAX_BACKLOG - 1, Some(&token));
    assert_eq!([codes(), codes()], [vec![], vec![Code::RecordLost]]);
    drain(&mut Shipper::default(), &host);
    assert_eq!(codes(), []);
}
