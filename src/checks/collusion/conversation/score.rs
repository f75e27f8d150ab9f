//! A pair's evidence as one number, which fades.

use crate::verdict::Severity;
use bytemuck::{Pod, Zeroable};

const HALF_LIFE_MS: f32 = 30.0 * 60.0 * 1000.0;

/// What a clean request leaves of the score. Without this, the rare false alarms of a busy caller
/// would add up to any threshold.
const KEPT_PER_CLEAN_REQUEST: f32 = 1.0 - 1.0 / 1024.0;

/// Honest traffic earns notes without end.
const MAX_FROM_NOTES: f32 = 20.0;

/// In three parts, because only one is the caller's doing. Others can plant text that the agent will
/// repeat, and can slow the agent to bend the caller's timing.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Score {
    requests: f32,
    replies: f32,
    notes: f32,
}

impl Score {
    pub fn decay(&mut self, elapsed_ms: u64) {
        if elapsed_ms > 0 && self.requests + self.replies + self.notes > 0.0 {
            self.scale((-(elapsed_ms as f32) / HALF_LIFE_MS).exp2());
        }
    }

    fn scale(&mut self, factor: f32) {
        for part in [&mut self.requests, &mut self.replies, &mut self.notes] {
            // Subnormal numbers are slow.
            *part = if *part < 0.01 { 0.0 } else { *part * factor };
        }
    }

    /// Counts a message by the gravest thing that it shows.
    pub fn add(&mut self, severity: Option<Severity>, is_request: bool) {
        let sender = if is_request { &mut self.requests } else { &mut self.replies };
        match severity {
            Some(Severity::Deny) => *sender += 25.0,
            Some(Severity::Warn) => *sender += 10.0,
            Some(Severity::Note) => self.notes = (self.notes + 5.0).min(MAX_FROM_NOTES),
            None if is_request => self.scale(KEPT_PER_CLEAN_REQUEST),
            None => {}
        }
    }

    pub fn of_caller(&self) -> u32 {
        self.requests.round() as u32
    }

    pub fn total(&self) -> u32 {
        (self.requests + self.replies + self.notes).round() as u32
    }
}
