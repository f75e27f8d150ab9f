//! What the messages between one principal and one agent show together.

mod key_order;
mod marks;
mod score;
mod table;
mod timing;

pub(crate) use table::PairTable;

use super::message::{Scanner, Symbol};
use super::{CollusionRules, Turn};
use crate::a2a::Operation;
use crate::chain::Direction;
use crate::verdict::Severity;
use crate::{Code, Finding, Host, Verdict};
use bytemuck::{Pod, Zeroable};

/// After this long in silence, a conversation starts afresh.
const IDLE_MS: u64 = 60 * 60 * 1000;

/// All that is known of a pair. It is stored as its bytes: a new layout needs new slot names.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pair {
    fingerprint: [u8; 16],
    updated_ms: u64,
    last_request_ms: u64,
    quarantined_until_ms: u64,
    score: score::Score,
    stream: marks::StreamHistory,
    requests: Lane,
    replies: Lane,
}

/// One direction.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Lane {
    marks: marks::History,
    key_orders: key_order::History,
    delays: timing::History,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A request that carries a message.
    Message,
    OtherRequest,
    /// The one reply to a message.
    Answer,
    /// An event of a stream.
    Fragment,
    /// A reply that can repeat earlier ones, such as a task that is polled.
    OtherReply,
}

impl Kind {
    fn of(turn: &Turn<'_>) -> Self {
        use Operation::{Send, Stream, Subscribe};
        match (turn.direction, turn.operation) {
            (Direction::Request, Some(Send | Stream)) => Self::Message,
            (Direction::Request, _) => Self::OtherRequest,
            (_, Some(Send)) => Self::Answer,
            (_, Some(Stream | Subscribe)) => Self::Fragment,
            _ => Self::OtherReply,
        }
    }

    fn is_request(self) -> bool {
        matches!(self, Self::Message | Self::OtherRequest)
    }
}

/// One message, as the conversation sees it.
struct Event<'a> {
    kind: Kind,
    now_ms: u64,
    scanner: &'a Scanner,
    symbol: Symbol,
    /// The gravest thing that the message shows by itself.
    severity: Option<Severity>,
}

/// Adds a message to its conversation, and what that now shows to `verdict`.
pub(super) fn follow(
    rules: &CollusionRules,
    scanner: &Scanner,
    turn: &Turn<'_>,
    host: &dyn Host,
    verdict: &mut Verdict,
) {
    // Anonymous callers would share one record, and so answer for each other.
    let Some(principal) = turn.principal else { return };
    let kind = Kind::of(turn);
    let severity = scanner.codes().map(Code::severity).max().filter(|&s| s > Severity::Note);
    let symbol = scanner.marks().symbol(kind == Kind::Fragment);
    let has_evidence = severity.is_some() || symbol != Symbol::default();
    if matches!(kind, Kind::Fragment | Kind::OtherReply) && !has_evidence {
        return;
    }
    let now_ms = now_ms(host);
    let event = Event { kind, now_ms, scanner, symbol, severity };
    match turn.table.update(host, turn.agent, principal, now_ms, |pair| pair.take(&event, rules)) {
        Some((findings, score)) => {
            verdict.extend(findings);
            verdict.pair_score = score;
        }
        None => verdict.add(Code::Untracked.because("there is no room to follow the conversation")),
    }
}

/// The quarantine that a caller is already in. Asking adds nothing to its conversation.
pub(super) fn quarantine(turn: &Turn<'_>, host: &dyn Host) -> Option<Finding> {
    let now_ms = now_ms(host);
    turn.table.update(host, turn.agent, turn.principal?, now_ms, |pair| pair.quarantine(now_ms))?
}

fn now_ms(host: &dyn Host) -> u64 {
    u64::try_from(host.now().as_millis()).unwrap_or(u64::MAX)
}

impl Pair {
    /// Returns the findings, and the score if the message raised it.
    fn take(&mut self, event: &Event<'_>, rules: &CollusionRules) -> (Vec<Finding>, Option<u32>) {
        self.advance_to(event.now_ms);
        let mut findings: Vec<Finding> = self.take_marks(event).into_iter().collect();
        findings.extend(self.take_habits(event).into_iter().flatten());
        let gravest = findings.iter().map(|finding| finding.code.severity()).max();
        let gravest = gravest.max(event.severity);
        self.score.add(gravest, event.kind.is_request());

        if let Some(quarantine) = rules.quarantine.filter(|_| event.kind.is_request()) {
            if gravest > Some(Severity::Note)
                && self.score.of_caller() >= quarantine.score
                && self.quarantined_until_ms <= event.now_ms
            {
                let duration = quarantine.duration.as_millis() as u64;
                self.quarantined_until_ms = event.now_ms.saturating_add(duration);
            }
            findings.extend(self.quarantine(event.now_ms));
        }
        (findings, gravest.map(|_| self.score.total()))
    }

    fn quarantine(&self, now_ms: u64) -> Option<Finding> {
        let seconds = self.quarantined_until_ms.saturating_sub(now_ms).div_ceil(1000);
        (seconds > 0).then(|| {
            Code::Quarantined.because(format!("the caller is in quarantine for {seconds} s more"))
        })
    }

    fn advance_to(&mut self, now_ms: u64) {
        let elapsed_ms = now_ms.saturating_sub(self.updated_ms);
        self.score.decay(elapsed_ms);
        if elapsed_ms >= IDLE_MS {
            (self.requests, self.replies, self.last_request_ms) = Zeroable::zeroed();
        }
        self.updated_ms = self.updated_ms.max(now_ms);
    }

    fn take_marks(&mut self, event: &Event<'_>) -> Option<Finding> {
        let Event { kind, symbol, .. } = *event;
        let is_marked = symbol != Symbol::default();
        let (requests, replies) = (&mut self.requests.marks, &mut self.replies.marks);
        match kind {
            Kind::Message => {
                requests.push(symbol);
                // Its reply has a place already, so that a stream without marks need not say so.
                replies.push(Symbol::default());
            }
            _ if !is_marked => {}
            Kind::OtherRequest => requests.push(symbol),
            Kind::Answer if replies.is_newest_marked() => replies.push(symbol),
            Kind::Answer | Kind::Fragment | Kind::OtherReply => replies.mark_newest(symbol),
        }
        if !is_marked {
            return None;
        }
        let in_stream = (kind == Kind::Fragment).then(|| self.stream.push(symbol, event.now_ms));
        let history = if kind.is_request() { requests } else { replies };
        let (count, bits) = in_stream.flatten().or_else(|| history.modulation())?;
        Some(Code::RecurringMarks.because(format!(
            "{}: marks that vary from message to message (in {count} recent ones, about {bits} bits)",
            event.scanner.marks().path
        )))
    }

    /// Key order and timing: of requests, and of the replies that come one to a request.
    fn take_habits(&mut self, event: &Event<'_>) -> [Option<Finding>; 2] {
        let since = self.last_request_ms;
        let lane = match event.kind {
            Kind::Message | Kind::OtherRequest => {
                self.last_request_ms = event.now_ms;
                &mut self.requests
            }
            Kind::Answer => &mut self.replies,
            Kind::Fragment | Kind::OtherReply => return [None, None],
        };
        let delay_ms = (since > 0).then(|| event.now_ms.saturating_sub(since));
        [
            lane.key_orders.push(event.scanner.order_of_keys()),
            delay_ms.and_then(|delay_ms| lane.delays.push(delay_ms)),
        ]
    }

    /// Whether nothing would be lost by forgetting the pair.
    fn has_lapsed(mut self, now_ms: u64) -> bool {
        let is_idle = now_ms.saturating_sub(self.updated_ms) >= IDLE_MS;
        self.advance_to(now_ms);
        is_idle && self.score.total() == 0 && self.quarantined_until_ms <= now_ms
    }
}

/// Puts `newest` first, and drops the oldest.
fn shift_in<T: Copy, const N: usize>(history: &mut [T; N], newest: T) {
    history.copy_within(..N - 1, 1);
    if let Some(first) = history.first_mut() {
        *first = newest;
    }
}

/// The bits in a sequence of free choices among the items that it has.
fn capacity<T: PartialEq>(items: impl Iterator<Item = T> + Clone) -> usize {
    let is_first =
        |(index, item): &(usize, T)| items.clone().take(*index).all(|other| other != *item);
    let kinds = items.clone().enumerate().filter(is_first).count();
    (items.count() as f32 * (kinds as f32).log2()) as usize
}

/// How often an item differs from the one before.
fn changes<T: PartialEq>(items: impl Iterator<Item = T> + Clone) -> usize {
    items.clone().zip(items.skip(1)).filter(|(a, b)| a != b).count()
}
