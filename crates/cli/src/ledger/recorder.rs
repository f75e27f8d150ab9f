//! The egress validator's own chain, which is shipped to the ledger as the filter's is.

use crate::envoy::{LedgerLink, ServiceAddress};
use crate::output::{describe, notice};
use crate::service_log;
use a2a_defend::chain::{self, LedgerRules, RECORDS_PATH, Shipper};
use a2a_defend::{Finding, LocalHost, Policy};
use a2a_defend_egress::{Delivery, Journal};
use anyhow::{Result, ensure};
use reqwest::{Client, StatusCode};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, UNIX_EPOCH};
use tokio::task::JoinHandle;

/// Nothing waits for these records, and under `serve` each commit can delay a delivery.
const INTERVAL: Duration = Duration::from_millis(250);

/// Prints the validator's decisions, and records them if there is a ledger.
pub struct EgressJournal {
    pub recorder: Option<Arc<Recorder>>,
    pub json: bool,
}

impl Journal for EgressJournal {
    fn reload(&self, policy: &Policy) {
        self.recorder.iter().for_each(|recorder| recorder.reload(policy));
    }

    fn record(&self, delivery: &Delivery) -> Result<(), Finding> {
        self.recorder.as_ref().map_or(Ok(()), |recorder| recorder.record(delivery))
    }

    fn log(&self, delivery: &Delivery) {
        service_log::line(match self.json {
            true => serde_json::to_string(delivery).unwrap_or_default(),
            false => describe(&delivery.to_entry(""), None),
        });
    }
}

pub struct Recorder {
    /// The agent's name, and the policy's `ledger` section.
    settings: RwLock<Arc<(String, LedgerRules)>>,
    slots: LocalHost,
    client: Client,
    url: String,
    is_closing: AtomicBool,
}

impl Recorder {
    /// Starts shipping, if the policy has a ledger. The task ends once the epoch is closed and shipped.
    pub fn start(
        policy: &Policy,
        ledger: Option<&LedgerLink>,
    ) -> Result<Option<(Arc<Self>, JoinHandle<()>)>> {
        let Some((rules, ledger)) = policy.ledger.clone().zip(ledger) else { return Ok(None) };
        let client = ledger.client()?;
        let (client, origin) = match &ledger.address {
            ServiceAddress::Unix(socket) => {
                (client.unix_socket(socket.as_path()), "http://ledger".to_owned())
            }
            ServiceAddress::Url(upstream) => {
                (client, upstream.url().origin().ascii_serialization())
            }
        };
        let (client, url) = (client.build()?, origin + RECORDS_PATH);
        let recorder = Arc::new(Self {
            settings: RwLock::new(Arc::new((policy.agent.clone(), rules))),
            slots: LocalHost::default(),
            client,
            url,
            is_closing: false.into(),
        });
        Ok(Some((Arc::clone(&recorder), tokio::spawn(recorder.ship()))))
    }

    /// Takes a new policy's name and secret. Records that wait go out with that secret.
    fn reload(&self, policy: &Policy) {
        if let Some(rules) = policy.ledger.clone() {
            *self.settings.write().unwrap_or_else(PoisonError::into_inner) =
                Arc::new((policy.agent.clone(), rules));
        }
    }

    fn settings(&self) -> Arc<(String, LedgerRules)> {
        Arc::clone(&self.settings.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn host(&self) -> LocalHost {
        let mut host = self.slots.clone();
        host.now = UNIX_EPOCH.elapsed().unwrap_or_default();
        host
    }

    fn record(&self, delivery: &Delivery) -> Result<(), Finding> {
        let (agent, rules) = &*self.settings();
        chain::append(&delivery.to_entry(agent), Some(rules), &self.slots).fault.map_or(Ok(()), Err)
    }

    pub fn close(&self) {
        self.is_closing.store(true, Ordering::SeqCst);
    }

    async fn ship(self: Arc<Self>) {
        let (mut shipper, mut is_failing) = (Shipper::default(), false);
        while !shipper.is_finished(&self.host()) {
            if self.is_closing.load(Ordering::SeqCst) {
                shipper.close();
            }
            let mut acknowledged = false;
            let (agent, rules) = &*self.settings();
            if let Some(batch) = shipper.poll(agent, &self.host()) {
                let answer = self.post(batch, rules).await;
                acknowledged = shipper.on_answer(answer.as_deref().ok(), &self.host());
                if let (false, Err(error)) =
                    (std::mem::replace(&mut is_failing, !acknowledged), answer)
                {
                    notice(format_args!(
                        "warning: egress records are waiting for the ledger: {error:#}"
                    ));
                }
            }
            if !(acknowledged && shipper.is_behind(&self.host())) {
                tokio::time::sleep(INTERVAL).await;
            }
        }
    }

    async fn post(&self, batch: Vec<u8>, rules: &LedgerRules) -> Result<Vec<u8>> {
        let request = rules
            .secret
            .iter()
            .fold(self.client.post(&self.url), |request, secret| request.bearer_auth(secret));
        let reply = request.body(batch).send().await?;
        let (status, body) = (reply.status(), reply.text().await?);
        ensure!(status == StatusCode::OK, "it answered {status}: {body:.200}");
        Ok(body.into())
    }
}
