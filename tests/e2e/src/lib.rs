//! The harness for running `dist/` in real Envoy. Every socket that it opens is on loopback, and
//! leads to a process or thread that it started.

pub mod agent;
pub mod answers;
pub mod calls;
pub mod dns;
pub mod http;
pub mod http2;
pub mod ledger;
pub mod manifests;
pub mod outside;
pub mod process;
pub mod protobuf;
pub mod proxy;
pub mod tls;
pub mod tokens;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The longest that anything is waited for.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A path in the checkout.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The lines of a file in `tests/vectors`.
pub fn vectors(name: &str) -> Vec<serde_json::Value> {
    let text = std::fs::read_to_string(project("tests/vectors").join(name)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Polls until there is a value, or `None` once patience runs out.
pub fn wait_for<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(value) = poll() {
            return Some(value);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    None
}
