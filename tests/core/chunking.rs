//! The verdict does not depend on how a body or a stream is cut into chunks.

use crate::fixtures::{NOW, bearer, guard, traffic};
use crate::replay::{Half, replay};
use fastrand::Rng;
use serde_json::json;

#[test]
fn recorded_and_damaged_exchanges_end_alike_however_they_are_cut() {
    let guard = guard(
        json!({"tasks": {"ownership": "adopt"}, "webhooks": {"allow_http": true, "allow_cidrs": ["127.0.0.1"]}}),
    );
    let (token, mut random) = (bearer("1", NOW + 60, false), Rng::with_seed(6));
    let (mut streams, mut refusals) = (0, 0);
    for recorded in traffic() {
        for damage in 0..3 {
            let mut halves = Half::recorded(&recorded, &token);
            let damaged = &mut halves[usize::from(random.u8(..4) > 0)].body;
            for _ in 0..damage.min(damaged.len()) {
                let (at, any) = (random.usize(..damaged.len()), random.u8(..));
                damaged[at] = *random.choice(&[b'\r', b'\n', b'"', b':', 0, 1, any]).unwrap();
            }
            let whole = replay(&guard, &halves, || usize::MAX);
            for largest in [1, 7, 300] {
                assert_eq!(
                    replay(&guard, &halves, || random.usize(1..=largest)),
                    whole,
                    "{recorded}"
                );
            }
            streams += usize::from(whole.records.len() > 3);
            refusals += usize::from(whole.is_refused());
        }
    }
    assert!(streams > 50 && refusals > 300, "{streams} streams, {refusals} refusals");
}
