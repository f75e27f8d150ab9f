//! The owners that this proxy knows, in a fixed set of slots that all workers share.

use super::Key;
use crate::Host;
use crate::host::{self, Change, numbered_slot};

const SLOTS: u64 = 1 << 15;
const ROWS_PER_SLOT: usize = 16;

/// An item and its owner. A slot has the oldest first.
type Row = [[u8; 16]; 2];

fn slot(Key([high, low, ..]): Key) -> String {
    numbered_slot("a2a-defend/1/owners/", u64::from(u16::from_be_bytes([high, low])) % SLOTS)
}

fn rows(stored: &[u8]) -> &[Row] {
    stored.as_chunks().0.as_chunks().0
}

fn find(stored: &[u8], item: Key) -> Option<Key> {
    rows(stored).iter().find(|[known, _]| *known == item.0).map(|&[_, owner]| Key(owner))
}

pub(crate) fn owner(item: Key, host: &dyn Host) -> Option<Key> {
    find(&host.load(&slot(item))?.0, item)
}

/// Whether the item's slot is full. Only such a slot has lost rows.
pub(super) fn is_crowded(item: Key, host: &dyn Host) -> bool {
    host.load(&slot(item)).is_some_and(|(stored, _)| rows(&stored).len() >= ROWS_PER_SLOT)
}

/// Gives an item to `owner` unless someone has it, and returns who has it then.
pub(crate) fn claim(item: Key, owner: Key, host: &dyn Host) -> Option<Key> {
    write(item, owner, false, host)
}

/// Takes the ledger's word.
pub(crate) fn set(item: Key, owner: Key, host: &dyn Host) {
    write(item, owner, true, host);
}

fn write(item: Key, owner: Key, overrules: bool, host: &dyn Host) -> Option<Key> {
    host::update(host, &slot(item), |stored| {
        let displaced = match find(stored, item) {
            Some(known) if known == owner || !overrules => return Change::Spared(known),
            Some(_) => rows(stored).iter().position(|[known, _]| *known == item.0),
            None => to_evict(rows(stored), owner),
        };
        if let Some(index) = displaced {
            stored.drain(index * size_of::<Row>()..(index + 1) * size_of::<Row>());
        }
        stored.extend_from_slice([item.0, owner.0].as_flattened());
        Change::Made(owner)
    })
}

/// The oldest row of whoever has the most, so that a caller who floods the table pushes out only
/// its own.
fn to_evict(rows: &[Row], newcomer: Key) -> Option<usize> {
    let share = |owner: &[u8; 16]| {
        rows.iter().filter(|[_, known]| known == owner).count() + usize::from(*owner == newcomer.0)
    };
    match rows {
        _ if rows.len() < ROWS_PER_SLOT => None,
        [[_, oldest], ..] if share(oldest) > ROWS_PER_SLOT / 2 => Some(0),
        _ => (rows.iter().enumerate().rev().max_by_key(|(_, [_, owner])| share(owner)))
            .map(|(index, _)| index),
    }
}
