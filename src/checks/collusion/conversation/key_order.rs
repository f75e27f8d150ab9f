//! Objects that keep their keys and keep changing their order. Hash maps do that too.

use super::super::message::KeyOrder;
use super::{capacity, changes, shift_in};
use crate::{Code, Finding};
use bytemuck::{Pod, Zeroable};

const MIN_MESSAGES: usize = 12;
const MIN_CHANGES: usize = 4;

/// The symbols of the last messages that had objects, the newest first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct History([[u8; 2]; 24]);

impl History {
    pub fn push(&mut self, message: &KeyOrder) -> Option<Finding> {
        let symbol @ [keys, _] = message.symbol()?;
        shift_in(&mut self.0, symbol);
        let alike = self.0.iter().filter(|[other, _]| *other == keys);
        let count = alike.clone().count();
        if count < MIN_MESSAGES || changes(alike.clone()) < MIN_CHANGES {
            return None;
        }
        let bits = capacity(alike);
        // Each message is evidence once.
        *self = Self::zeroed();
        Some(Code::KeyOrder.because(format!(
            "the same keys keep changing their order (in {count} recent messages, about {bits} bits)"
        )))
    }
}
