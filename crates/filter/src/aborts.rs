//! Streams whose reply was refused, and that the agent has not ended. A module can end a stream
//! only by resetting it, which would also drop the error; so that waits a moment.

use crate::envoy::{self, Envoy};
use a2a_defend::Host;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

pub const GRACE: Duration = Duration::from_secs(1);

/// When to reset each stream, by context id.
#[derive(Default)]
pub struct Aborts(RefCell<BTreeMap<u32, Duration>>);

impl Aborts {
    pub fn schedule(&self, stream: u32) {
        self.0.borrow_mut().insert(stream, Envoy::default().now().saturating_add(GRACE));
    }

    pub fn cancel(&self, stream: u32) {
        self.0.borrow_mut().remove(&stream);
    }

    /// Call it last in a tick: it changes the context of hostcalls.
    pub fn on_tick(&self) {
        let host = Envoy::default();
        for (stream, _) in self.0.borrow_mut().extract_if(.., |_, due| *due <= host.now()) {
            envoy::reset_other_stream(stream);
        }
    }
}
