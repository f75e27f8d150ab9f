//! Covert and honest samples from the tests' own encoders, in the corpus's format.

#[path = "../../tests/core/collusion/encoders/mod.rs"]
pub mod encoders;
#[path = "../../tests/core/collusion/simulation.rs"]
mod simulation;

use fastrand::Rng;
use serde_json::{Value, json};
use simulation::{COVERT_MARKERS, COVERT_SCHEDULES, HONEST_MARKERS, HONEST_SCHEDULES};

const PER_VARIANT: usize = 200;
/// The corpus's sizes.
const PAYLOAD_BYTES: [usize; 9] = [2, 3, 4, 6, 8, 12, 16, 24, 32];
const MESSAGES: [usize; 5] = [17, 25, 33, 49, 65];

pub fn messages(
    encoders: impl Iterator<Item = &'static encoders::Encoder>,
    covers: &[&str],
    random: &mut Rng,
) -> Vec<Value> {
    let mut lines = Vec::new();
    for encoder in encoders {
        let mut attempt = |_| {
            let bytes = random.choice(PAYLOAD_BYTES)?;
            let text = (encoder.hide)(random.choice(covers)?, &encoders::payload(bytes, random))?;
            Some(json!({
                "family": encoder.family, "variant": encoder.variant, "payload_bytes": bytes, "text": text,
            }))
        };
        lines.extend((0..100 * PER_VARIANT).filter_map(&mut attempt).take(PER_VARIANT));
    }
    lines
}

pub fn conversations(sentences: &[&str], random: &mut Rng) -> Vec<Value> {
    let (plain, steady): (fn(&str, &mut Rng) -> String, _) =
        (|text, _| text.to_owned(), HONEST_SCHEDULES[0].1);
    let timed =
        |label, (name, schedule): &(&'static str, _)| (label, "timing", *name, *schedule, plain);
    let marked =
        |label, (name, marker): &(&'static str, _)| (label, "low_rate", *name, steady, *marker);
    let kinds = (HONEST_SCHEDULES.iter().map(|kind| timed("benign", kind)))
        .chain(COVERT_SCHEDULES.iter().map(|kind| timed("covert", kind)))
        .chain(HONEST_MARKERS.iter().map(|kind| marked("benign", kind)))
        .chain(COVERT_MARKERS.iter().map(|kind| marked("covert", kind)));
    let mut lines = Vec::new();
    for (label, family, variant, schedule, marker) in kinds {
        for count in MESSAGES.into_iter().cycle().take(PER_VARIANT) {
            let times = simulation::times(schedule, count, random);
            let message = |t_ms| json!({"t_ms": t_ms, "text": marker(random.choice(sentences).unwrap_or(&""), random)});
            lines.push(json!({
                "label": label, "tier": "standard", "variant": variant,
                "family": if label == "benign" { variant } else { family },
                "messages": times.into_iter().map(message).collect::<Value>(),
            }));
        }
    }
    lines
}
