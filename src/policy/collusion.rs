//! The policy's `collusion` section.

use super::compile::within;
use super::{PolicyErrors, document};
use crate::checks::collusion::{CollusionRules, Quarantine};
use std::time::Duration;

pub(super) fn compile(written: &document::Collusion, errors: &mut PolicyErrors) -> CollusionRules {
    let quarantine = written.quarantine.as_ref().map(|written| {
        let mut number = |key, written: Option<usize>, default, range| {
            within(
                &format!("collusion.quarantine.{key}"),
                written.unwrap_or(default),
                range,
                errors,
            )
        };
        Quarantine {
            score: number("score", written.score, 100, 1..=10_000) as u32,
            duration: Duration::from_secs(
                number("seconds", written.seconds, 900, 1..=604_800) as u64
            ),
        }
    });
    CollusionRules { quarantine }
}
