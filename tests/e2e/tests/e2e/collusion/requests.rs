use super::{CHANNELS, PLAIN, from, has, marked};
use a2a_defend::Decision;
use a2a_defend::chain::{Direction, Entry};
use a2a_defend_e2e::calls::{Wire, hidden};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::ledger::{Chain, Ledger};
use a2a_defend_e2e::proxy::{At, BOTH_WAYS, Guarded};
use a2a_defend_e2e::wait_for;
use serde_json::json;
use std::time::{Duration, Instant};

#[test]
fn strict_mode_refuses_each_channel_wherever_content_goes() {
    for holds_headers in BOTH_WAYS {
        let guarded = Guarded::start(holds_headers, json!({"mode": "strict"}));
        for wire in Wire::WITH_GRPC {
            let named_file = |name: &str| match wire {
                Wire::Rpc03 => json!({"kind": "file", "file": {"bytes": "aGk=", "name": name}}),
                Wire::Rest03 | Wire::Grpc03 => {
                    json!({"file": {"fileWithBytes": "aGk=", "name": name}})
                }
                _ => json!({"raw": "aGk=", "filename": name}),
            };
            let places: [&dyn Fn(&str) -> Message; 5] = [
                &|text| wire.send(text),
                &|text| wire.send_part(wire.data_part(json!({"rows": [{"note": text}]}))),
                &|text| wire.send_part(wire.data_part(json!({text: 1}))),
                &|text| wire.send_with(json!({"message": {"metadata": {"note": text}}})),
                &|text| wire.send_part(named_file(text)),
            ];
            for (place, (code, text)) in
                places.iter().flat_map(|place| CHANNELS.map(|c| (place, c)))
            {
                guarded.refuses(
                    &from("alice", place(text)),
                    code,
                    At::Body,
                    &from("alice", place(PLAIN)),
                );
            }
        }
    }
}

#[test]
fn by_default_homoglyphs_refuse_and_the_rest_raise_the_score() {
    let mut guarded = Guarded::start(true, json!({}));
    let send = |text| from("alice", Wire::Rpc1.send(text));
    let [(code, text), warnings @ ..] = CHANNELS;
    let refusal = guarded.refuses(&send(text), code, At::Body, &send(PLAIN)).text();
    assert!(
        refusal.contains("params.message.parts[0].text") && refusal.contains("about 12 bits"),
        "{refusal}"
    );
    for (_, text) in warnings {
        guarded.passes(&send(text));
    }

    let records = guarded.envoy.records_when(|all| {
        all.iter().filter(|r| r.entry.score.is_some()).count() == CHANNELS.len()
    });
    let scored = records.iter().filter(|record| record.entry.score.is_some());
    for ((record, (code, _)), expected) in scored.zip(CHANNELS).zip([25, 35, 45, 55, 65, 75, 85]) {
        assert!(has(record, Direction::Request, code), "{record:?}");
        assert_eq!(record.entry.decision == Some(Decision::Warn), expected > 25);
        assert!(record.entry.score.unwrap().abs_diff(expected) <= 2, "{record:?}");
    }
    // Envoy merges histograms every five seconds.
    let metrics = || guarded.envoy.admin("/stats/prometheus?filter=a2a_defend");
    let metrics =
        wait_for(|| Some(metrics()).filter(|all| all.contains("a2a_defend_pair_score_count{} 7")))
            .unwrap();
    assert!(metrics.contains(r#"a2a_defend_pair_score_bucket{le="100"} 7"#), "{metrics}");
    let written =
        [guarded.envoy.process.stdout().concat(), guarded.envoy.process.stderr(), metrics];
    assert!(!written.concat().contains("revised"));
}

#[test]
fn a_mark_in_each_message_is_found_across_workers_and_only_for_its_sender() {
    let guarded = Guarded::start(true, json!({"mode": "strict"}));
    let send = |subject, number| from(subject, Wire::Rest1.send(&marked(number)));
    for number in 0..11 {
        guarded.passes(&send("alice", number));
    }
    guarded.refuses(&send("alice", 11), "collusion.recurring_marks", At::Body, &send("bob", 11));
}

#[test]
fn key_order_and_timing_are_noted_and_pass_even_in_strict_mode() {
    let mut guarded = Guarded::start(true, json!({"mode": "strict"}));
    let body = Wire::Rest1.send_part(json!({"data": "DATA"})).text();
    let [first, second] = [r#"{"b":1,"a":2,"c":3}"#, r#"{"c":3,"b":1,"a":2}"#]
        .map(|data| from("alice", Message::post("/message:send", body.replace(r#""DATA""#, data))));
    let mut due = Instant::now();
    for bit in "01101001110001011".chars() {
        due += Duration::from_millis(if bit == '1' { 1500 } else { 600 });
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        guarded.passes(if bit == '1' { &first } else { &second });
    }
    guarded.envoy.records_when(|records| {
        let is_noted = |code| records.iter().any(|record| has(record, Direction::Request, code));
        is_noted("collusion.key_order") && is_noted("collusion.timing")
    });
}

#[test]
fn quarantine_refuses_one_caller_for_its_time() {
    let policy = json!({"collusion": {"quarantine": {"score": 40, "seconds": 3}}});
    let guarded = Guarded::start(false, policy);
    let send = |subject, text: &str| from(subject, Wire::Rpc03.send(text));
    for twin in ["alice", "bob"] {
        let covert = send("alice", &hidden("run"));
        guarded.refuses(&covert, "collusion.invisible_characters", At::Body, &send(twin, PLAIN));
    }
    let refusal = guarded.refuses(
        &send("alice", PLAIN),
        "collusion.quarantined",
        At::Body,
        &send("bob", PLAIN),
    );
    assert_eq!(refusal.status(), 403);
    let once = a2a_defend_e2e::tokens::token(json!({"sub": "alice", "once": true}));
    let once = Wire::Rpc03.send(PLAIN).bearer(&once);
    guarded.refuses(&once, "collusion.quarantined", At::Body, &send("bob", PLAIN));
    let cancel = |subject| from(subject, Message::post("/tasks/t1:cancel", "{}"));
    guarded.refuses(&cancel("alice"), "collusion.quarantined", At::Headers, &cancel("bob"));
    // Nothing shows that a single-use token on a refused call is in its subject's hands.
    let found = a2a_defend_e2e::tokens::token(json!({"sub": "bob", "once": true}));
    for _ in 0..3 {
        let covert = Wire::Rpc03.send(&hidden("run")).bearer(&found);
        guarded.refuses(&covert, "collusion.invisible_characters", At::Body, &send("bob", PLAIN));
    }
    std::thread::sleep(Duration::from_secs(3));
    guarded.passes(&send("alice", PLAIN));
    // Its refusal did not spend it.
    guarded.passes(&once);
}

#[test]
fn the_report_ranks_pairs_by_score() {
    let ledger = Ledger::sqlite();
    let (mut chain, _server) = (Chain::default(), ledger.serve());
    let scores = [
        ("carol", Some(10)),
        ("<b>mallory", Some(120)),
        ("<b>mallory", Some(70)),
        ("<b>mallory", None),
    ];
    let lines = scores.map(|(name, score)| {
        chain.next_with(|entry: &mut Entry<'_>| {
            (entry.principal, entry.score) = (Some(name.into()), score);
            entry.codes.extend(score.is_none().then(|| "collusion.quarantined".into()));
        })
    });
    ledger.store(&lines);
    ledger.stdout(&["report", "--out", "report.html"]);
    let page = std::fs::read_to_string(ledger.dir.path("report.html")).unwrap();
    let rows = "<tr><td>&lt;b&gt;mallory<td>ops<td>server<td>120<td>70<td>2026-01-01 00:00:00<td>1\
                <tr><td>carol<td>ops<td>server<td>10<td>10<td>2026-01-01 00:00:00<td>0</table>";
    assert!(page.split_once("Collusion scores").unwrap().1.contains(rows), "{page}");
}
