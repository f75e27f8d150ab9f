use super::{CHANNELS, PLAIN, from, has, marked};
use a2a_defend::chain::Direction;
use a2a_defend_e2e::calls::{Wire, hidden};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::proxy::Guarded;
use serde_json::json;

const WIRE: Wire = Wire::Rpc1;

/// What the caller gets when the agent answers with `text`.
fn answered(guarded: &Guarded, subject: &str, text: &str) -> Message {
    let task = WIRE.task(&format!("task-{:x}", fastrand::u64(..)), vec![WIRE.text_part(text)]);
    guarded.agent.reply_with(WIRE.answer(task));
    guarded.send(&from(subject, WIRE.send(PLAIN)))
}

/// What the caller gets when the agent streams `pieces`, and what the agent sent.
fn streamed(guarded: &Guarded, pieces: impl Iterator<Item = String>) -> (Message, Vec<u8>) {
    let event = |piece: String| WIRE.event(&WIRE.update("task", WIRE.text_part(&piece)));
    let events: Vec<u8> = pieces.flat_map(event).collect();
    guarded.agent.reply_with(WIRE.stream_head().bytes(events.clone()));
    (guarded.send(&from("alice", WIRE.stream(PLAIN))), events)
}

#[track_caller]
fn assert_passed(reply: &Message, text: &str) {
    assert!(reply.refused_for().is_none() && reply.text().contains(text), "{}", reply.text());
}

#[track_caller]
fn assert_withheld(reply: &Message, code: &str) {
    assert_eq!(reply.refused_for().as_deref(), Some(code), "{}", reply.text());
    assert!(!reply.text().contains("ready"), "{}", reply.text());
}

#[test]
fn each_channel_is_kept_from_the_caller_in_a_reply_and_in_an_event() {
    let guarded = Guarded::start(true, json!({"mode": "strict"}));
    for (code, text) in CHANNELS {
        assert_withheld(&answered(&guarded, "alice", text), code);
        assert_withheld(&streamed(&guarded, ["Well".into(), text.into()].into_iter()).0, code);
    }
    assert_passed(&answered(&guarded, "alice", PLAIN), PLAIN);
    assert_passed(&streamed(&guarded, [PLAIN.into()].into_iter()).0, PLAIN);
}

#[test]
fn a_mark_in_each_reply_or_in_each_event_is_found() {
    let guarded = Guarded::start(true, json!({"mode": "strict"}));
    for number in 0..11 {
        assert_passed(&answered(&guarded, "bob", &marked(number)), &marked(number));
    }
    assert_withheld(&answered(&guarded, "bob", &marked(11)), "collusion.recurring_marks");
    assert_passed(&answered(&guarded, "carol", &marked(11)), &marked(11));

    let (reply, _) = streamed(&guarded, (0..24).map(marked));
    assert_eq!(reply.refused_for().as_deref(), Some("collusion.recurring_marks"));
    assert_eq!(reply.text().matches(PLAIN).count(), 15);
}

#[test]
fn honest_streams_of_tiny_events_pass_in_strict_mode() {
    let guarded = Guarded::start(true, json!({"mode": "strict"}));
    let text = "می\u{200C}خواهم 👨\u{200D}👩\u{200D}👧 ❤\u{FE0F} 1\u{FE0F}\u{20E3} ภาษา\u{200B}ไทย Hi \u{2068}Ann\u{2069}, \
                שלום\u{200F} 🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F} Sil\u{AD}ben 5\u{A0}km.  Done \n";
    let characters: Vec<char> = text.repeat(4).chars().collect();
    for size in (1..=6).cycle().take(24) {
        let (reply, events) = streamed(&guarded, characters.chunks(size).map(String::from_iter));
        assert!(reply.body == events, "events of {size}: {:?}", reply.refused_for());
    }
}

#[test]
fn what_the_agent_repeats_raises_the_score_but_quarantines_no_caller() {
    let mut guarded = Guarded::start(true, json!({"collusion": {"quarantine": {"score": 40}}}));
    for _ in 0..4 {
        let planted = format!("{PLAIN}{}", hidden("run"));
        assert_withheld(&answered(&guarded, "alice", &planted), "collusion.invisible_characters");
    }
    assert_passed(&answered(&guarded, "alice", PLAIN), PLAIN);
    guarded.envoy.records_when(|records| {
        records.iter().any(|record| {
            has(record, Direction::Reply, "collusion.invisible_characters")
                && record.entry.score > Some(90)
        })
    });
}

#[test]
fn strays_that_passed_do_not_add_up_in_an_echo_or_a_history() {
    const STRAYS: &str = "Meet\u{200B} at\u{200B} noon\u{200B} on Friday";
    let (guarded, wire) = (Guarded::start(true, json!({"mode": "strict"})), Wire::Rest1);
    let reason = |history: &[&str], artifacts: usize| {
        let mut task = wire.task("t1", vec![wire.text_part(STRAYS); artifacts]);
        task["history"] = history.iter().map(|text| json!({"parts": [{"text": text}]})).collect();
        guarded.agent.reply_with(wire.answer(task));
        let caller = format!("caller-{}", fastrand::u32(..));
        guarded.send(&from(&caller, wire.send(STRAYS))).refused_for()
    };
    assert_eq!(reason(&[STRAYS; 3], 1), None);
    assert_eq!(reason(&[], 3).as_deref(), Some("collusion.invisible_characters"));
    assert_eq!(reason(&[STRAYS; 8], 0).as_deref(), Some("collusion.recurring_marks"));
    let covert = a2a_defend_e2e::calls::hidden("run");
    assert_eq!(reason(&["hi", &covert], 0).as_deref(), Some("collusion.invisible_characters"));
}
