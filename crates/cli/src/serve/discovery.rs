//! Reads the agent's card, to learn its endpoints and to warn of trouble early.

use crate::draft::{Draft, ENDPOINT_LISTS};
use crate::envoy::Upstream;
use crate::fetch;
use crate::output::notice;
use a2a_defend::a2a::Endpoints;
use a2a_defend::checks::card::{self, Interface, Origin};
use a2a_defend::{Decision, Policy};
use anyhow::Result;
use reqwest::Client;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant, UNIX_EPOCH};
use tokio::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(5);

/// What a card that the policy accepts declares. Empty if there is no such card.
#[derive(Default)]
pub struct Discovered {
    interfaces: Vec<Interface>,
    is_signed: bool,
    /// The agent has not answered yet.
    pub is_pending: bool,
}

pub struct Discovery<'a> {
    client: Client,
    upstream: &'a Upstream,
    policy: &'a Policy,
}

impl<'a> Discovery<'a> {
    pub fn new(
        upstream: &'a Upstream,
        trusted_ca: Option<&Path>,
        policy: &'a Policy,
    ) -> Result<Self> {
        Ok(Self { client: fetch::client(trusted_ca)?.build()?, upstream, policy })
    }

    /// The two are often started together. But an agent that stays down is no reason not to start.
    pub async fn at_start(&self) -> Discovered {
        let is_refusal = |error: &anyhow::Error| {
            let cause = error.root_cause().downcast_ref::<std::io::Error>();
            cause.is_some_and(|cause| cause.kind() == ErrorKind::ConnectionRefused)
        };
        let mut card = self.fetch().await;
        if card.as_ref().is_err_and(is_refusal) {
            notice(format_args!("Waiting up to {PATIENCE:?} for the agent to listen."));
            card = timeout(PATIENCE, self.fetch_once_answered()).await.unwrap_or(card);
        }
        self.read(card)
    }

    pub async fn once_answered(&self) -> Discovered {
        self.read(self.fetch_once_answered().await)
    }

    async fn fetch(&self) -> Result<Vec<u8>> {
        fetch::card(&self.client, self.upstream.url(), self.policy.limits.max_card_bytes).await
    }

    async fn fetch_once_answered(&self) -> Result<Vec<u8>> {
        let started = Instant::now();
        loop {
            sleep((started.elapsed() / 50).clamp(Duration::from_millis(100), PATIENCE)).await;
            let card = self.fetch().await;
            if !card.as_ref().is_err_and(fetch::agent_is_absent) {
                return card;
            }
        }
    }

    fn read(&self, card: Result<Vec<u8>>) -> Discovered {
        let bytes = match card {
            Ok(bytes) => bytes,
            Err(error) => {
                let is_pending = fetch::agent_is_absent(&error);
                let until = if is_pending { " until it answers" } else { "" };
                notice(format_args!(
                    "warning: cannot read the agent's card, so only the policy's endpoints are known{until}: {error:#}"
                ));
                return Discovered { is_pending, ..Discovered::default() };
            }
        };
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let assessment = self.policy.cards.assess(card::Provider::Own, &bytes, now);
        for finding in assessment.findings {
            match self.policy.modes.decide(finding.code) {
                Decision::Allow => {}
                Decision::Warn => notice(format_args!("warning: {finding}")),
                Decision::Deny => {
                    notice(format_args!(
                        "warning: clients will be refused the agent's card: {finding}"
                    ));
                    return Discovered::default();
                }
            }
        }
        let is_signed = assessment.signed_interfaces.is_some();
        Discovered { interfaces: card::interfaces(&bytes), is_signed, is_pending: false }
    }
}

impl Discovered {
    pub fn add_endpoints(&self, draft: &mut Draft) {
        if self.is_pending {
            // The card's REST prefix would pass for a tenant, and the tasks made below it would be out
            // of reach once it is known.
            draft.set_default(&["endpoints", "rest_tenants"], false.into());
        }
        for (key, binding, default) in ENDPOINT_LISTS {
            let declared = self
                .interfaces
                .iter()
                .filter(|interface| interface.binding.eq_ignore_ascii_case(binding));
            let paths =
                declared.filter_map(|interface| Some(interface.absolute_url()?.path().to_owned()));
            // An odd path in a card must not keep the policy from loading.
            let usable = paths.filter(|path| Endpoints::normal_path(path).is_ok());
            draft
                .extend(&["endpoints", key], default, |_| usable.clone().map(Into::into).collect());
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
