//! The library through its public API. Property tests are seeded, so a failure repeats.

mod cards;
mod chain;
mod chunking;
mod collusion;
mod fixtures;
mod fuzz;
mod fuzz_targets;
mod invisible;
mod keys;
mod mesh;
mod ownership;
mod policy;
mod properties;
mod replay;
mod shipping;

use fixtures::*;
