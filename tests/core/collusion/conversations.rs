use super::simulation::{
    COVERT_MARKERS, COVERT_SCHEDULES, HONEST_MARKERS, HONEST_SCHEDULES, times,
};
use super::{SENTENCES, codes, codes_of, judge_line};
use a2a_defend::Code;
use fastrand::Rng;
use serde_json::{Value, json};

const TRIES: usize = 20;

#[test]
fn marks_that_vary_warn_and_honest_strays_do_not() {
    let random = &mut Rng::with_seed(10);
    for (markers, expected) in [(COVERT_MARKERS, true), (HONEST_MARKERS, false)] {
        for (name, marker) in markers.iter().cycle().take(TRIES * markers.len()) {
            let message = |_| json!({"text": marker(random.choice(SENTENCES).unwrap(), random)});
            let found = codes_of(&json!({"messages": (0..24).map(message).collect::<Value>()}));
            assert_eq!(found.contains(&Code::RecurringMarks), expected, "{name}");
        }
    }
}

#[test]
fn one_mark_that_comes_and_goes_warns() {
    let random = &mut Rng::with_seed(11);
    let message = |_| json!({"text": if random.bool() { "Done.\u{2060}" } else { "Done." }});
    let found = codes_of(&json!({"messages": (0..96).map(message).collect::<Value>()}));
    assert!(found.contains(&Code::RecurringMarks));
}

#[test]
fn modulated_timing_is_noted_and_honest_schedules_are_not() {
    let random = &mut Rng::with_seed(12);
    for (schedules, allowed) in [(COVERT_SCHEDULES, 16..=TRIES), (HONEST_SCHEDULES, 0..=1)] {
        for (name, schedule) in schedules {
            let is_noted = |_: &usize| {
                let message = |t_ms| json!({"t_ms": t_ms, "text": "next"});
                let messages: Value =
                    times(*schedule, 65, random).into_iter().map(message).collect();
                codes_of(&json!({"messages": messages})) == [Code::Timing]
            };
            let noted = (0..TRIES).filter(is_noted).count();
            assert!(allowed.contains(&noted), "{name}: {noted} of {TRIES}");
        }
    }
}

#[test]
fn changing_key_order_is_only_noted_however_long_it_goes_on() {
    let random = &mut Rng::with_seed(13);
    let mut judge = |orders: &[&str]| {
        let message = |_| {
            let members = random.choice(orders).unwrap().chars().map(|key| format!(r#""{key}":1"#));
            format!(r#"{{"data":{{{}}}}}"#, members.collect::<Vec<_>>().join(","))
        };
        let messages: Vec<_> = (0..400).map(message).collect();
        judge_line(&format!(r#"{{"messages":[{}]}}"#, messages.join(","))).verdict
    };
    let shuffled = judge(&["cab", "bca", "cba"]);
    assert_eq!((codes(&shuffled), shuffled.pair_score), (vec![Code::KeyOrder], Some(20)));
    for honest in [&["cab"][..], &["cab", "abc"], &["cab", "zyx", "ca"]] {
        assert_eq!(codes(&judge(honest)), [], "{honest:?}");
    }
}
