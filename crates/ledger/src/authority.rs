//! Answers a proxy's question about owners and tokens.
//!
//! A task or context that is unknown here may have been made a moment ago at another proxy. So a miss is held
//! until it turns up, or until every other proxy has shipped what it had.

use crate::Store;
use a2a_defend::chain::Presence;
use a2a_defend::checks::ownership::{Answer, Key, Question};
use anyhow::Result;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

/// Most records come within this time by themselves, and a roll call costs a write.
const BEFORE_ROLL_CALL: Duration = Duration::from_millis(40);
const MAX_HOLD: Duration = Duration::from_secs(5);
/// After a start or an outage, proxies need this long to report that they are running.
const WARM_UP: Duration = Duration::from_secs(1);
const MAX_HELD_PER_CALLER: usize = 256;

pub(crate) struct Authority {
    available_since: Mutex<Instant>,
    /// Each held question has a reference, so that one caller's misses cannot crowd out the rest.
    held: Mutex<HashMap<Key, Weak<()>>>,
}

impl Authority {
    pub fn new() -> Self {
        Self { available_since: Instant::now().into(), held: Mutex::default() }
    }

    /// The owners, once more records could not change the outcome. `None` if that takes too long.
    pub async fn owners(&self, store: &Store, question: &Question) -> Result<Option<Answer>> {
        let (asked, mut roll_call, mut place) = (Instant::now(), None, None);
        if question.announces {
            let agents = vec![question.agent.clone()];
            store.note_presence(&Presence { agents, epoch: question.epoch, answers: 0 }).await?;
        }
        let mut pause = Duration::from_millis(4);
        loop {
            // Known before the look-up, so that no record can arrive between the two.
            let is_complete = place.is_some()
                && self.is_warm()
                && store.has_all_records(question, roll_call).await?;
            let answer = store.owners(question).await?;
            if is_complete || !question.awaits_records(&answer) {
                return Ok(Some(answer));
            }
            if place.is_none() {
                let Some(admitted) = self.admit(question.caller) else { return Ok(None) };
                place = Some(admitted);
                continue;
            } else if asked.elapsed() > MAX_HOLD {
                return Ok(None);
            } else if roll_call.is_none() && asked.elapsed() > BEFORE_ROLL_CALL {
                roll_call = Some(store.call_roll(question).await?);
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 3 / 2).min(Duration::from_millis(25));
        }
    }

    /// While the database fails, running proxies come to look as if they were gone.
    pub fn note_outage(&self) {
        *self.available_since.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    fn is_warm(&self) -> bool {
        self.available_since.lock().unwrap_or_else(PoisonError::into_inner).elapsed() > WARM_UP
    }

    fn admit(&self, caller: Key) -> Option<Arc<()>> {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        held.retain(|_, places| places.strong_count() > 0);
        let places = held.entry(caller).or_default();
        let place = places.upgrade().unwrap_or_default();
        *places = Arc::downgrade(&place);
        (Arc::strong_count(&place) <= MAX_HELD_PER_CALLER).then_some(place)
    }
}
