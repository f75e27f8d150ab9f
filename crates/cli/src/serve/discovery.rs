//! Reads the agent's card at start-up, to learn its endpoints and to warn of trouble early.

use crate::draft::Draft;
use crate::envoy::Upstream;
use crate::fetch;
use crate::output::notice;
use a2a_defend::a2a::Endpoints;
use a2a_defend::checks::card::{self, Interface, Origin};
use a2a_defend::policy::{JSONRPC_PATHS, REST_PREFIXES};
use a2a_defend::{Decision, Policy};
use anyhow::Result;
use reqwest::Client;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant, UNIX_EPOCH};

const PATIENCE: Duration = Duration::from_secs(5);

/// What a card that the policy accepts declares. Empty if there is no such card.
#[derive(Default)]
pub struct Discovered {
    interfaces: Vec<Interface>,
    is_signed: bool,
}

/// An agent that stays down is no reason not to start, so only local faults are errors.
pub async fn discover(
    upstream: &Upstream,
    trusted_ca: Option<&Path>,
    policy: &Policy,
) -> Result<Discovered> {
    let client = fetch::client(trusted_ca)?.build()?;
    let bytes = match card_once_listening(&client, upstream, policy).await {
        Ok(bytes) => bytes,
        Err(error) => {
            notice(format_args!(
                "warning: cannot read the agent's card, so only the policy's endpoints are known: {error:#}"
            ));
            return Ok(Discovered::default());
        }
    };
    let assessment =
        policy.cards.assess(card::Provider::Own, &bytes, UNIX_EPOCH.elapsed()?.as_secs());
    for finding in assessment.findings {
        match policy.modes.decide(finding.code) {
            Decision::Allow => {}
            Decision::Warn => notice(format_args!("warning: {finding}")),
            Decision::Deny => {
                notice(format_args!(
                    "warning: clients will be refused the agent's card: {finding}"
                ));
                return Ok(Discovered::default());
            }
        }
    }
    let is_signed = assessment.signed_interfaces.is_some();
    Ok(Discovered { interfaces: card::interfaces(&bytes), is_signed })
}

/// The two are often started together. Without the card its REST prefix would be read as a tenant, and
/// the tasks of this run would be out of reach in the next.
async fn card_once_listening(
    client: &Client,
    upstream: &Upstream,
    policy: &Policy,
) -> Result<Vec<u8>> {
    let is_refusal = |error: &anyhow::Error| {
        let cause = error.root_cause().downcast_ref::<std::io::Error>();
        cause.is_some_and(|cause| cause.kind() == ErrorKind::ConnectionRefused)
    };
    let mut deadline = None;
    loop {
        let card = fetch::card(client, upstream.url(), policy.limits.max_card_bytes).await;
        let announce = || {
            notice(format_args!("Waiting up to {PATIENCE:?} for the agent to listen."));
            Instant::now() + PATIENCE
        };
        if !card.as_ref().is_err_and(is_refusal)
            || *deadline.get_or_insert_with(announce) < Instant::now()
        {
            return card;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

impl Discovered {
    pub fn add_endpoints(&self, draft: &mut Draft) {
        for (binding, key, default) in
            [("JSONRPC", "jsonrpc", JSONRPC_PATHS), ("HTTP+JSON", "rest", REST_PREFIXES)]
        {
            let declared = self
                .interfaces
                .iter()
                .filter(|interface| interface.binding.eq_ignore_ascii_case(binding));
            let paths =
                declared.filter_map(|interface| Some(interface.absolute_url()?.path().to_owned()));
            // An odd path in a card must not keep the policy from loading.
            let usable = paths.filter(|path| Endpoints::normal_path(path).is_ok());
            draft.extend(&["endpoints", key], default, usable.map(Into::into));
        }
    }

    /// The port that the card gives for gRPC alone. One that it shares is the proxy's or the upstream's.
    pub fn grpc_port(&self) -> Option<u16> {
        let (grpc, http): (Vec<_>, Vec<_>) = self
            .interfaces
            .iter()
            .partition(|interface| interface.binding.eq_ignore_ascii_case("GRPC"));
        let port = |interface: &&Interface| match interface.absolute_url() {
            Some(url) => url.port_or_known_default(),
            None => interface.url.rsplit_once(':')?.1.parse().ok(),
        };
        grpc.iter().filter_map(port).find(|&own| http.iter().all(|other| port(other) != Some(own)))
    }

    pub fn warn_if_elsewhere(&self, policy: &Policy, listening: SocketAddr) {
        let origin = policy
            .cards
            .public_url
            .clone()
            .or_else(|| format!("http://{listening}").parse::<Origin>().ok());
        let elsewhere = |interface: &&Interface| {
            self.is_signed && !origin.as_ref().is_some_and(|o| o.serves(interface))
        };
        if let Some(Interface { url, .. }) = self.interfaces.iter().find(elsewhere) {
            notice(format_args!(
                "warning: the agent's signed card points elsewhere, to {url:?}, and cannot be rewritten. Clients \
                 that follow it go round the proxy. Sign a card with the proxy's address, or give --public-url \
                 if that address does lead here."
            ));
        }
    }
}
