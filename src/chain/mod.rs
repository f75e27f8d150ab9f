//! The forensic hash chain: one for each proxy run, whatever the number of workers.
//!
//! A worker claims the next position by compare-and-swap on the head, which also puts the record
//! into a fixed ring. With a ledger, a [`Shipper`] empties the ring; without one it wraps.

mod head;
mod protocol;
mod record;
mod ring;
mod shipper;

pub use protocol::{Acknowledgement, Presence, RECORDS_PATH};
pub use record::{Direction, Entry, Link, Record, RecordError, Skipped};
pub use ring::RING_SLOTS;
pub use shipper::Shipper;

use crate::{Code, Finding, Host};
use head::Head;
use ring::{QUEUE_SLOTS, Ring};

/// With this many records waiting for the ledger, calls are refused. The rest of the ring is for
/// replies: refusing one would hide what the agent has already done.
pub const MAX_BACKLOG: u64 = 120_000;

/// However many strangers call, this much is left for verified callers and their replies.
const RESERVED_SLOTS: u64 = 100_000;

/// How many anonymous records may come at once, after a quiet time.
const ANONYMOUS_BURST: u64 = 1000;

/// The policy's `ledger` section.
#[derive(Clone)]
pub struct LedgerRules {
    /// The Envoy cluster that leads to the ledger.
    pub cluster: String,
    /// What the writer authenticates with, unless by mTLS.
    pub secret: Option<String>,
    /// Whether a call goes on unrecorded when the ring is full.
    pub prefers_availability: bool,
    /// The sustained rate of records for calls without a principal.
    pub anonymous_per_second: u64,
}

impl std::fmt::Debug for LedgerRules {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LedgerRules").field("cluster", &self.cluster).finish_non_exhaustive()
    }
}

/// What became of an entry.
#[derive(Debug)]
pub struct Appended {
    /// Its record as a line of JSON; without `id`, `prev` and `hash` if it was only counted.
    pub line: String,
    /// Why it has no record, if it should have. A note lets the call go on.
    pub fault: Option<Finding>,
    /// Whether so many records wait for the ledger that fewer should be made.
    pub ledger_is_behind: bool,
}

/// Gives an entry its place in the chain, or else counts it.
pub fn append(entry: &Entry<'_>, ledger: Option<&LedgerRules>, host: &dyn Host) -> Appended {
    let is_anonymous =
        entry.principal.is_none() && entry.target.is_none() && entry.direction != Direction::Egress;
    // A flood leaves room for the one record that says a card has changed.
    let is_news = || entry.codes.iter().any(|code| code == Code::CardChanged.name());
    let burst = is_anonymous.then(|| ANONYMOUS_BURST + if is_news() { 100 } else { 0 });
    let room = if entry.direction == Direction::Reply { QUEUE_SLOTS } else { MAX_BACKLOG };
    let mut ledger_is_behind = false;
    let (line, result) = append_if(
        if ledger.is_some() { Ring::SHIPPED } else { Ring::WRAPPING },
        entry,
        host,
        |head| match ledger {
            Some(rules) => {
                ledger_is_behind = !leaves_reserve(head);
                admit(head, rules, room, burst, entry.time_us)
            }
            None => Ok(()),
        },
    );
    Appended { line, fault: result.err().flatten(), ledger_is_behind }
}

/// `admit` refuses a place with `Err(None)`, or with `Err(Some(_))` where the verdict has to say so.
fn append_if(
    ring: Ring,
    entry: &Entry<'_>,
    host: &dyn Host,
    mut admit: impl FnMut(&mut Head) -> Result<(), Option<Finding>>,
) -> (String, Result<(), Option<Finding>>) {
    let mut record = entry.begin();
    let placed = Head::update(ring, host, |head| {
        admit(head)?;
        let link = record.link_after(&head.link);
        Ok((link.sequence, head.push(link, &record.line)))
    });
    match placed
        .unwrap_or_else(|| Err(Some(Code::Unrecorded.because("the verdict could not be recorded"))))
    {
        Ok((sequence, full_page)) => {
            if let Some(page) = full_page {
                host.store(&ring.slot(sequence), &page);
            }
            (record.line, Ok(()))
        }
        Err(fault) => (record.abandon(), Err(fault)),
    }
}

/// `burst` is set for an anonymous entry.
fn admit(
    head: &mut Head,
    rules: &LedgerRules,
    room: u64,
    burst: Option<u64>,
    now_us: u64,
) -> Result<(), Option<Finding>> {
    if let Some(burst) = burst.filter(|_| !head.is_closed) {
        let interval = 1_000_000 / rules.anonymous_per_second.max(1);
        let until = head.anonymous_until.max(now_us).saturating_add(interval);
        if until - now_us > interval * burst || !leaves_reserve(head) {
            head.skipped.anonymous += 1;
            return Err(None);
        }
        head.anonymous_until = until;
    }
    let Some(fault) = obstacle(head, room) else { return Ok(()) };
    if rules.prefers_availability && !head.is_closed {
        head.skipped.lost += 1;
        return Err(Some(Finding { code: Code::RecordLost, ..fault }));
    }
    head.skipped.refused += 1;
    Err(Some(fault))
}

fn leaves_reserve(head: &Head) -> bool {
    head.backlog() < MAX_BACKLOG - RESERVED_SLOTS
}

fn obstacle(head: &Head, room: u64) -> Option<Finding> {
    if head.is_closed {
        return Some(Code::Stopping.because("the proxy is stopping"));
    }
    (head.backlog() >= room).then(|| Code::BacklogFull.because("the ledger is too far behind"))
}

/// Why a verified caller's call would now be refused for want of a record, if it would.
pub(crate) fn obstacle_to_calls(rules: &LedgerRules, host: &dyn Host) -> Option<Finding> {
    admit(&mut Head::load(Ring::SHIPPED, host)?.0, rules, MAX_BACKLOG, None, 0)
        .err()?
        .filter(|fault| fault.code != Code::RecordLost)
}

/// The epoch of the records that go to the ledger.
pub(crate) fn shipped_epoch(host: &dyn Host) -> Option<u64> {
    match Head::load(Ring::SHIPPED, host)? {
        (head, Some(_)) => Some(head.link.epoch),
        (_, None) => Head::update(Ring::SHIPPED, host, |head| head.link.epoch),
    }
}

/// The sequence number of the newest record that waits for the ledger, if any does.
pub(crate) fn newest_unshipped(host: &dyn Host) -> Option<u64> {
    let (head, _) = Head::load(Ring::SHIPPED, host)?;
    (head.backlog() > 0).then_some(head.link.sequence)
}

/// The newest record's place in the chain of a policy without a ledger.
pub fn newest(host: &dyn Host) -> Option<Link> {
    Head::load(Ring::WRAPPING, host).map(|(head, _)| head.link).filter(|link| link.sequence > 0)
}

/// The record at `sequence`, if the ring of a policy without a ledger holds it.
pub fn read(sequence: u64, host: &dyn Host) -> Option<String> {
    let stretch = Ring::WRAPPING.read_from(sequence, &Head::load(Ring::WRAPPING, host)?.0, host)?;
    str::from_utf8(stretch.lines()).ok()?.lines().next().map(str::to_owned)
}
