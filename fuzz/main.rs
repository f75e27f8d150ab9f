//! `$TARGET` names the target. Its seeds are first written into `$SEEDS`.

#![no_main]
#![allow(dead_code, reason = "the tests use more of these modules")]

#[path = "../tests/core/fixtures.rs"]
mod fixtures;
#[path = "../tests/core/fuzz_targets.rs"]
mod fuzz_targets;
#[path = "../tests/core/replay.rs"]
mod replay;

use std::sync::LazyLock;

static RUN: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("TARGET").expect("$TARGET is set");
    let target =
        fuzz_targets::ALL.iter().find(|target| target.name == name).expect("a known target");
    let directory = std::env::var("SEEDS").expect("$SEEDS is set");
    for (index, seed) in (target.seeds)().iter().enumerate() {
        std::fs::write(format!("{directory}/seed-{index}"), seed).unwrap();
    }
    target.run
});

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&RUN); }, |input: &[u8]| RUN(input));
