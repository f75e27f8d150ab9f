//! Sends the shipper's batches to the ledger, from the tick.

use crate::envoy::{self, Envoy};
use a2a_defend::Policy;
use a2a_defend::chain::{Presence, RECORDS_PATH, Shipper};

#[derive(Default)]
pub struct Shipping {
    shipper: Shipper,
    is_failing: bool,
    failures: std::cell::OnceCell<Option<u32>>,
}

impl Shipping {
    pub fn on_tick(&mut self, policy: &Policy) {
        let host = Envoy::default();
        let Some(ledger) = &policy.ledger else { return };
        let Some(batch) = self.shipper.poll(&policy.agent, &host) else { return };
        let presence = self.shipper.presence(&host).map(|proxy| proxy.to_header());
        let header = presence.as_deref().map(|value| (Presence::HEADER, value));
        if envoy::post_to_ledger(ledger, RECORDS_PATH, header, &batch).is_err() {
            self.on_answer(
                policy,
                Err(format!("Envoy cannot reach the cluster {:?}", ledger.cluster)),
            );
        }
    }

    pub fn on_answer(&mut self, policy: &Policy, answer: Result<Vec<u8>, String>) {
        let host = Envoy::default();
        let acknowledged = self.shipper.on_answer(answer.as_deref().ok(), &host);
        let failures =
            self.failures.get_or_init(|| envoy::define_counter("a2a_defend.ledger_failures"));
        if let Some(counter) = failures.filter(|_| !acknowledged) {
            envoy::increment(counter);
        }
        // One line for each outage, not one for each retry.
        match (std::mem::replace(&mut self.is_failing, !acknowledged), answer) {
            (false, Err(why)) => {
                log::error!("a2a-defend: records are waiting for the ledger: {why}")
            }
            (false, Ok(_)) if !acknowledged => {
                log::error!("a2a-defend: the ledger's answer is not an acknowledgement")
            }
            (true, _) if acknowledged => log::warn!("a2a-defend: the ledger takes records again"),
            _ => {}
        }
        if acknowledged && self.shipper.is_behind(&host) && !self.shipper.is_finished(&host) {
            self.on_tick(policy);
        }
    }
}
