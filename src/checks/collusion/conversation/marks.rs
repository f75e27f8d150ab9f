//! A mark or two in each message. Honest strays are rare, or always the same.

use super::{Symbol, capacity, changes, shift_in};
use bytemuck::{Pod, Zeroable};

/// The messages whose symbols are kept, and how many of them must be marked.
const WINDOW: usize = 16;
const MIN_MARKED: usize = 12;

/// How many messages were marked, and the bits that they could carry.
type Modulation = (usize, usize);

/// The newest message comes first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct History {
    /// A bit for each of the last 64 messages.
    marked: u64,
    messages: u64,
    carriers: [u8; WINDOW],
    places: [u8; WINDOW],
}

impl History {
    pub fn push(&mut self, symbol: Symbol) {
        self.marked = self.marked << 1 | u64::from(symbol.carriers != 0);
        self.messages = self.messages.saturating_add(1);
        shift_in(&mut self.carriers, symbol.carriers);
        shift_in(&mut self.places, symbol.places);
    }

    pub fn is_newest_marked(&self) -> bool {
        self.marked & 1 == 1
    }

    pub fn mark_newest(&mut self, symbol: Symbol) {
        if !self.is_newest_marked() {
            self.marked |= 1;
            (self.carriers[0], self.places[0]) = (symbol.carriers, symbol.places);
        }
    }

    pub fn modulation(&self) -> Option<Modulation> {
        self.by_choice().or_else(|| self.by_presence())
    }

    /// Nearly every message is marked, but not with the same marks or not in the same place.
    fn by_choice(&self) -> Option<Modulation> {
        let marked = self.carriers.iter().zip(self.places).filter(|(carriers, _)| **carriers != 0);
        let count = marked.clone().count();
        let varies = changes(marked.clone().map(|(carriers, _)| carriers)) >= 2
            || changes(marked.clone().map(|(_, places)| places)) >= 6;
        (count >= MIN_MARKED && varies).then(|| (count, capacity(marked)))
    }

    /// Marks come and go like tosses of a coin: well above a stray in every fourth message.
    fn by_presence(&self) -> Option<Modulation> {
        let (messages, count) = (self.messages.min(64) as f32, self.marked.count_ones());
        let by_accident = messages / 4.0 + 3.0 * (messages * 3.0 / 16.0).sqrt();
        let switches = (self.marked ^ (self.marked >> 1)).count_ones() as f32;
        (messages >= 24.0 && count as f32 >= by_accident && switches >= messages / 3.0)
            .then_some((count as usize, messages as usize))
    }
}

/// The marked events of streams. Those without marks are not counted, so time stands in for them.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct StreamHistory {
    last_seconds: u32,
    carriers: [u8; WINDOW],
}

impl StreamHistory {
    const MAX_PAUSE_SECONDS: u32 = 10;

    pub fn push(&mut self, symbol: Symbol, now_ms: u64) -> Option<Modulation> {
        let seconds = (now_ms / 1000) as u32;
        if std::mem::replace(&mut self.last_seconds, seconds).abs_diff(seconds)
            > Self::MAX_PAUSE_SECONDS
        {
            self.carriers = [0; _];
        }
        shift_in(&mut self.carriers, symbol.carriers);
        (!self.carriers.contains(&0) && changes(self.carriers.iter()) >= 5)
            .then_some((WINDOW, WINDOW))
    }
}
