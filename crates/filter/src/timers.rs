//! Deadlines of streams. Envoy gives a module one tick, and no timer for each stream.

use crate::envoy;
use a2a_defend::a2a::{Binding, Refusal};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

/// What happens to a stream when its time is up.
#[derive(Clone, Copy, PartialEq)]
pub enum Alarm {
    /// Its request body is too slow.
    Refuse(Binding),
    /// Its reply was refused and the agent has not ended it.
    Reset,
    /// The refusal has been sent.
    Rung,
}

pub struct Timers {
    period: Duration,
    /// Ticks so far, as time. It costs no hostcall, and a worker that is stalled blames no client.
    elapsed: Cell<Duration>,
    /// By context id.
    streams: RefCell<BTreeMap<u32, (Duration, Alarm)>>,
}

impl Timers {
    pub fn new(period: Duration) -> Self {
        Self { period, elapsed: Cell::default(), streams: RefCell::default() }
    }

    pub fn now(&self) -> Duration {
        self.elapsed.get()
    }

    pub fn set(&self, stream: u32, due: Duration, alarm: Alarm) {
        self.streams.borrow_mut().insert(stream, (due, alarm));
    }

    pub fn cancel(&self, stream: u32) -> Option<Alarm> {
        self.streams.borrow_mut().remove(&stream).map(|(_, alarm)| alarm)
    }

    /// Call it last in a tick: it changes the context of hostcalls.
    pub fn on_tick(&self) {
        let now = self.now() + self.period;
        self.elapsed.set(now);
        for (&stream, (_, alarm)) in
            self.streams.borrow_mut().iter_mut().filter(|(_, (due, _))| *due < now)
        {
            match std::mem::replace(alarm, Alarm::Rung) {
                Alarm::Refuse(binding) => envoy::in_stream(stream, || {
                    envoy::send_refusal(&Refusal::of_slow_body(binding))
                }),
                Alarm::Reset => envoy::in_stream(stream, || {
                    envoy::reset_stream();
                    Ok(())
                }),
                Alarm::Rung => {}
            }
        }
    }
}
