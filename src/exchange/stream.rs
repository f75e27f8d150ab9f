//! A streamed reply: each event is judged, recorded and released as soon as it is whole.

use super::reply::{Stage, found, not_kept, too_large};
use super::{Evidence, Exchange, Flow, Outcome, Step};
use crate::a2a::{Binding, Events};
use crate::chain::Direction;
use crate::checks::collusion::Scanner;
use crate::digest::Digest;
use crate::{Finding, Guard, Host, Verdict};
use std::ops::Range;

pub(super) struct Streaming {
    events: Events,
    /// The start of an event that came in one chunk with the end of another. The rest of it waits
    /// in the host's buffer, so that large events do not fill the module's memory.
    carried: Vec<u8>,
    /// How many of the held bytes are known to end no event.
    scanned: usize,
    ledger_is_behind: bool,
}

impl Streaming {
    pub fn new(binding: Binding) -> Box<Self> {
        let events = Events::of(binding);
        Box::new(Self { events, carried: Vec::new(), scanned: 0, ledger_is_behind: false })
    }
}

/// The events of one chunk.
#[derive(Default)]
struct Batch {
    outcomes: Vec<Outcome>,
    /// The end of the last event that has passed and has its record.
    passed: usize,
    /// Clean events that are to share a record, so that a fast stream cannot fill the ring.
    folded: Vec<[u8; 32]>,
    ledger_is_behind: bool,
}

impl Exchange {
    pub(super) fn on_events(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        held: usize,
        read: impl Fn(Range<usize>) -> Vec<u8>,
    ) -> Step {
        let Stage::Streaming(stream) = &mut self.reply else { return Step::default() };
        let fresh = if held > stream.scanned { read(stream.scanned..held) } else { Vec::new() };
        let (known, total) = (stream.carried.len() + stream.scanned, stream.carried.len() + held);
        let (mut ends, mut offset) = (Vec::new(), 0);
        while let Some(length) = fresh.get(offset..).and_then(|rest| stream.events.next_end(rest)) {
            offset += length;
            ends.push(known + offset);
        }
        // A client may act on an event that lacks its end, so that is judged too.
        let unfinished = total - ends.last().unwrap_or(&0);
        if unfinished > guard.policy.limits.max_reply_bytes
            || (self.reply_has_ended && unfinished > 0)
        {
            ends.push(total);
        }
        let Some(&last_end) = ends.last() else {
            stream.scanned = held;
            return if self.reply_has_ended { Flow::Forward } else { Flow::Hold }.into();
        };
        let is_as_held = stream.carried.is_empty() && last_end == total;
        let mut bytes = match std::mem::take(&mut stream.scanned) {
            _ if known == 0 => fresh,
            0 => [std::mem::take(&mut stream.carried), fresh].concat(),
            scanned => [std::mem::take(&mut stream.carried), read(0..scanned), fresh].concat(),
        };
        let events = stream.events;
        let mut batch = Batch { ledger_is_behind: stream.ledger_is_behind, ..Batch::default() };
        let step = match self.judge_events(guard, host, events, &bytes, &ends, &mut batch) {
            Err(reason) => {
                bytes.truncate(batch.passed);
                self.refuse_reply(&reason, bytes)
            }
            Ok(()) => {
                if let Stage::Streaming(stream) = &mut self.reply {
                    stream.carried = bytes.split_off(last_end.min(bytes.len()));
                    stream.ledger_is_behind = batch.ledger_is_behind;
                }
                self.reply_has_left = true;
                if is_as_held { Flow::Forward } else { Flow::Replace(bytes) }.into()
            }
        };
        Step { outcomes: batch.outcomes, ..step }
    }

    /// Stops at the first refusal, and gives its reason.
    fn judge_events(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        events: Events,
        bytes: &[u8],
        ends: &[usize],
        batch: &mut Batch,
    ) -> Result<(), Finding> {
        let mut start = 0;
        for &end in ends {
            let (verdict, evidence) = match bytes.get(start..end) {
                Some(event) => self.judge_event(guard, host, events, event),
                None => (found(guard, not_kept()), None.into()),
            };
            let is_clean = verdict.is_clean();
            match evidence.body {
                // A comment that keeps the connection alive.
                None if is_clean => {}
                Some(digest)
                    if is_clean && batch.ledger_is_behind && evidence.creates.is_empty() =>
                {
                    batch.folded.push(digest.0)
                }
                _ => {
                    self.record_folded(guard, host, start, batch)?;
                    self.record_event(guard, host, verdict, evidence, batch)?;
                    batch.passed = end;
                }
            }
            start = end;
        }
        self.record_folded(guard, host, start, batch)
    }

    fn judge_event(
        &mut self,
        guard: &Guard,
        host: &dyn Host,
        events: Events,
        event: &[u8],
    ) -> (Verdict, Evidence) {
        let (limit, mut scanner) = (guard.policy.limits.max_reply_bytes, Scanner::default());
        let message = match event.len() > limit {
            true => Err(too_large(limit)),
            false => events.message(event, &mut scanner),
        };
        let mut verdict = Verdict::new(guard.policy.modes);
        match verdict.check(message) {
            Some(Some(message)) => return self.judge_reply(guard, host, &message, false, scanner),
            // It is no message, and so no turn in the conversation.
            Some(None) => verdict.extend(scanner.findings()),
            // Where the event ends is unknown, so permissive mode lets the rest pass unread.
            None if event.len() > limit && verdict.reason().is_none() => self.reply = Stage::Idle,
            None => {}
        }
        (verdict, None.into())
    }

    /// Records the folded events, which end at `end`.
    fn record_folded(
        &self,
        guard: &Guard,
        host: &dyn Host,
        end: usize,
        batch: &mut Batch,
    ) -> Result<(), Finding> {
        let evidence = match std::mem::take(&mut batch.folded).as_slice() {
            [] => None,
            &[only] => Some(Some(Digest(only)).into()),
            digests => Some(Evidence {
                events: Some(digests.len() as u64),
                ..Some(Digest::of(digests.as_flattened())).into()
            }),
        };
        if let Some(evidence) = evidence {
            self.record_event(guard, host, Verdict::new(guard.policy.modes), evidence, batch)?;
        }
        batch.passed = end;
        Ok(())
    }

    fn record_event(
        &self,
        guard: &Guard,
        host: &dyn Host,
        verdict: Verdict,
        evidence: Evidence,
        batch: &mut Batch,
    ) -> Result<(), Finding> {
        let outcome = self.conclude(guard, host, Direction::Reply, verdict, evidence);
        let reason = outcome.verdict.reason().cloned();
        batch.ledger_is_behind = outcome.ledger_is_behind;
        batch.outcomes.push(outcome);
        reason.map_or(Ok(()), Err)
    }
}
