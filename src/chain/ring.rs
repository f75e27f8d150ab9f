//! Where records wait. Every read or write of shared data is a call into the host, so records are
//! kept in pages: the newest page rides along in the head, and gets its slot when it is full.

use super::head::Head;
use super::record::sequence_of;
use crate::Host;
use crate::host::numbered_slot;

/// Page N has the records from `N * PAGE_RECORDS + 1`, each with a newline after it.
pub(super) const PAGE_RECORDS: u64 = 8;

/// The number of records that the ring holds where there is no ledger.
pub const RING_SLOTS: u64 = 1 << 16;

/// The same, with a ledger.
pub(super) const QUEUE_SLOTS: u64 = 1 << 17;

/// The plugins of one proxy can share their data, so records that may be overwritten have a chain
/// apart from those that wait for a ledger. The names carry the version of the encoding, because
/// shared data outlives the module.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ring {
    pub head: &'static str,
    pages: &'static str,
    records: u64,
}

/// The records from some place to the end of their page.
pub(super) struct Stretch {
    page: Vec<u8>,
    start: usize,
    pub last: u64,
    /// The version of its slot, once the page has one.
    pub version: Option<u32>,
}

impl Stretch {
    pub fn lines(&self) -> &[u8] {
        self.page.get(self.start..).unwrap_or_default()
    }
}

impl Ring {
    pub const WRAPPING: Self =
        Self { head: "a2a-defend/3/head", pages: "a2a-defend/3/r/", records: RING_SLOTS };
    pub const SHIPPED: Self =
        Self { head: "a2a-defend/3/q-head", pages: "a2a-defend/3/q/", records: QUEUE_SLOTS };

    /// The slot of the page that ends with the record `last`.
    pub fn slot(self, last: u64) -> String {
        numbered_slot(self.pages, last % self.records / PAGE_RECORDS)
    }

    /// `None` if the page's slot holds another round's records, or nothing yet.
    pub fn read_from(self, first: u64, head: &Head, host: &dyn Host) -> Option<Stretch> {
        let skipped = first.checked_sub(1)? % PAGE_RECORDS;
        let last = first.checked_next_multiple_of(PAGE_RECORDS)?.min(head.link.sequence);
        let (page, version) = match last.is_multiple_of(PAGE_RECORDS) {
            true => host.load(&self.slot(last)).map(|(page, version)| (page, Some(version)))?,
            false => (head.open_page().to_vec(), None),
        };
        let starts = memchr::memchr_iter(b'\n', &page).map(|end| end + 1);
        let mut starts = [0].into_iter().chain(starts).skip(skipped as usize);
        let (start, next) = (starts.next()?, starts.next()?);
        let is_current = sequence_of(page.get(start..next - 1)?) == Some(first);
        is_current.then_some(Stretch { page, start, last, version })
    }
}
