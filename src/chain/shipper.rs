//! Moves the ring to the ledger. It is a state machine without I/O: the host sends what
//! [`Shipper::poll`] returns, and reports the answer.

use super::head::Head;
use super::protocol::{Acknowledgement, Presence};
use super::ring::{PAGE_RECORDS, Ring};
use super::{Direction, Entry, Skipped, append_if, leaves_reserve, shipped_epoch};
use crate::Host;
use crate::checks::ownership;
use std::time::Duration;

const RING: Ring = Ring::SHIPPED;
const LEASE_SLOT: &str = "a2a-defend/3/lease";
const AGENTS_SLOT: &str = "a2a-defend/3/agents";
const LEASE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(250);
/// A worker stores a page right after filling it. One that has not in this time has crashed.
const HOLE_PATIENCE: Duration = Duration::from_secs(10);
const MARKER_INTERVAL: Duration = Duration::from_secs(5);
const MAX_BATCH_RECORDS: u64 = 2048;
/// Under Envoy's default buffer limit of 1 MiB.
const MAX_BATCH_BYTES: usize = 960 << 10;

/// A batch that is on its way.
#[derive(Debug, Default)]
struct Sent {
    /// Its last record; 0 if it is empty.
    through: u64,
    /// The last record and the slot's version of each full page.
    pages: Vec<(u64, u32)>,
}

/// Every worker has one. Whichever holds the lease ships.
#[derive(Debug, Default)]
pub struct Shipper {
    id: Option<u64>,
    in_flight: Option<Sent>,
    retry_at: Duration,
    heartbeat_at: Duration,
    marker_at: Duration,
    hole: Option<(u64, Duration)>,
    is_closing: bool,
    /// The last roll call heard, and the newest record at that time.
    roll_call: (u64, u64),
    answers: u64,
    is_enrolled: bool,
}

impl Shipper {
    /// How often a proxy polls. A task made here reaches the others about this much later.
    pub const TICK: Duration = Duration::from_millis(20);

    /// The next batch, if one is due. Call it from a timer, and after each answer.
    pub fn poll(&mut self, agent: &str, host: &dyn Host) -> Option<Vec<u8>> {
        let now = host.now();
        self.is_enrolled = self.is_enrolled || enrol(agent, host);
        if !self.holds_lease(host) || self.in_flight.is_some() || now < self.retry_at {
            return None;
        }
        self.write_marker(agent, host);
        let (head, _) = Head::load(RING, host)?;
        let (mut batch, mut sent) = (Vec::new(), Sent::default());
        let (mut first, mut next) = (head.shipped + 1, head.shipped + 1);
        while next <= head.link.sequence
            && next - first < MAX_BATCH_RECORDS
            && batch.len() < MAX_BATCH_BYTES
        {
            match RING.read_from(next, &head, host) {
                Some(stretch) => {
                    batch.extend_from_slice(stretch.lines());
                    sent.pages.extend(stretch.version.map(|version| (stretch.last, version)));
                    (sent.through, next) = (stretch.last, stretch.last + 1);
                }
                // The ledger sees the jump, and records a gap.
                None if batch.is_empty() && self.has_waited_for(head.shipped + 1, now) => {
                    next = next.next_multiple_of(PAGE_RECORDS) + 1;
                    first = next;
                }
                None => break,
            }
        }
        if batch.is_empty() && now < self.heartbeat_at {
            return None;
        }
        if sent.through.max(head.shipped) >= self.roll_call.1 {
            self.answers = self.roll_call.0;
        }
        self.in_flight = Some(sent);
        Some(batch)
    }

    /// What a proxy sends with the batch that [`Self::poll`] has just returned.
    pub fn presence(&self, host: &dyn Host) -> Option<Presence> {
        let agents = String::from_utf8(host.load(AGENTS_SLOT)?.0).ok()?;
        let agents = agents.split_whitespace().map(str::to_owned).collect();
        Some(Presence { agents, epoch: shipped_epoch(host)?, answers: self.answers })
    }

    /// The answer to the last batch: its body if the status was 200. Returns whether that
    /// acknowledged the batch; if not, the batch will be sent again.
    pub fn on_answer(&mut self, body: Option<&[u8]>, host: &dyn Host) -> bool {
        let Sent { through, pages } = self.in_flight.take().unwrap_or_default();
        let answer = body.and_then(|body| serde_json::from_slice::<Acknowledgement>(body).ok());
        let Some(answer) = answer.filter(|answer| answer.through == through) else {
            self.retry_at = host.now().saturating_add(RETRY);
            return false;
        };
        self.heartbeat_at = host.now().saturating_add(Duration::from_millis(answer.poll_ms));
        self.is_closing |= answer.close;
        answer.owners.iter().for_each(|&(item, owner)| ownership::correct(item, owner, host));
        if answer.roll_call != self.roll_call.0
            && let Some((head, _)) = Head::load(RING, host)
        {
            (self.roll_call, self.heartbeat_at) =
                ((answer.roll_call, head.link.sequence), host.now());
        }
        if through > 0 {
            Head::update(RING, host, |head| head.shipped = head.shipped.max(through));
        }
        // Frees the memory. By version, since a slot may hold a new page from now on.
        for (last, version) in pages {
            host.swap(&RING.slot(last), &[], Some(version));
        }
        true
    }

    /// Whether a whole batch is waiting, so that it is better not to wait for the timer.
    pub fn is_behind(&self, host: &dyn Host) -> bool {
        self.is_closing
            || Head::load(RING, host).is_some_and(|(head, _)| head.backlog() >= MAX_BATCH_RECORDS)
    }

    /// Ends the epoch at the next poll. From then on calls are refused.
    pub fn close(&mut self) {
        self.is_closing = true;
    }

    /// Whether the epoch has ended, and the ledger has all of it.
    pub fn is_finished(&self, host: &dyn Host) -> bool {
        Head::load(RING, host).is_none_or(|(head, _)| head.is_closed && head.backlog() == 0)
    }

    fn holds_lease(&mut self, host: &dyn Host) -> bool {
        let (id, now) = (*self.id.get_or_insert_with(|| host.random()), host.now());
        let (lease, version) = host.load(LEASE_SLOT).unzip();
        if let [holder, until] = lease.unwrap_or_default().as_chunks().0 {
            let left = Duration::from_micros(u64::from_le_bytes(*until)).saturating_sub(now);
            let is_ours = u64::from_le_bytes(*holder) == id;
            // A lease that is too long was taken before the clock was set back.
            if left <= LEASE * 2 && left > if is_ours { LEASE / 2 } else { Duration::ZERO } {
                return is_ours;
            }
        }
        let until = now.saturating_add(LEASE).as_micros() as u64;
        host.swap(LEASE_SLOT, [id, until].map(u64::to_le_bytes).as_flattened(), version)
    }

    fn has_waited_for(&mut self, sequence: u64, now: Duration) -> bool {
        let (_, since) = *self
            .hole
            .insert(self.hole.filter(|&(known, _)| known == sequence).unwrap_or((sequence, now)));
        now.saturating_sub(since) >= HOLE_PATIENCE
    }

    /// Puts the count of skipped verdicts, and the end of the epoch, into the chain.
    fn write_marker(&mut self, agent: &str, host: &dyn Host) {
        let Some((head, _)) = Head::load(RING, host).filter(|(head, _)| !head.is_closed) else {
            return;
        };
        let (skipped, now) = (head.skipped, host.now());
        let has_skipped = skipped != Skipped::default();
        if !(self.is_closing || (has_skipped && now >= self.marker_at)) {
            return;
        }
        let direction = if self.is_closing { Direction::Close } else { Direction::Skipped };
        let entry =
            Entry { skipped: has_skipped.then_some(skipped), ..Entry::new(now, agent, direction) };
        let (_, result) = append_if(RING, &entry, host, |head| {
            // Counts only grow, unless another worker has just written them; and the last must be whole.
            let rest = head
                .skipped
                .less(skipped)
                .filter(|rest| !self.is_closing || *rest == Skipped::default());
            head.skipped = rest.filter(|_| leaves_reserve(head) && !head.is_closed).ok_or(None)?;
            head.is_closed = self.is_closing;
            Ok(())
        });
        if result.is_ok() {
            self.marker_at = now.saturating_add(MARKER_INTERVAL);
        }
    }
}

/// Lists the agent for whichever plugin's worker holds the lease.
fn enrol(agent: &str, host: &dyn Host) -> bool {
    let (agents, version) = host.load(AGENTS_SLOT).unzip();
    let agents = agents.unwrap_or_default();
    agents.split(|&b| b == b' ').any(|known| known == agent.as_bytes())
        || host.swap(AGENTS_SLOT, &[&agents, agent.as_bytes(), b" "].concat(), version)
}
