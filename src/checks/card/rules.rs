//! Which keys vouch for which agent's card, and the verdict on a card under them.

use super::{Interface, Origin, interfaces, is_signed, parse, verify};
use crate::cache::Cache;
use crate::digest::Digest;
use crate::jose::PublicKey;
use crate::net::{HostName, HostPattern};
use crate::{Code, Finding};

/// The policy's `cards` section.
#[derive(Clone, Debug, Default)]
pub struct CardRules {
    /// When not empty, our own agent's card must be signed by one of these.
    pub keys: Vec<PublicKey>,
    /// The address that unsigned cards give out, if not the one that the client asked for.
    pub public_url: Option<Origin>,
    /// The agents that we call.
    pub remote: Vec<RemoteAgent>,
}

/// The keys of an agent that we call. They vouch for no other.
#[derive(Clone, Debug)]
pub struct RemoteAgent {
    /// Its host.
    pub host: HostPattern,
    /// Its path, in lower case and without a trailing slash, if it shares the host.
    pub path: String,
    /// Its keys.
    pub keys: Vec<PublicKey>,
}

/// Whose card a reply should be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Provider {
    /// The agent behind the proxy.
    #[default]
    Own,
    /// An entry of `cards.remote`.
    Remote(usize),
    /// A remote agent for which no key is pinned.
    Unlisted,
}

/// What is known of a card whatever the request.
#[derive(Clone, Debug)]
pub struct Assessment {
    /// What the card phase has to say.
    pub findings: Vec<Finding>,
    /// The interfaces of a signed card. An unsigned one's are rewritten instead.
    pub signed_interfaces: Option<Vec<Interface>>,
    pub(crate) edition: Option<super::history::Edition>,
    /// When the key that verified it expires.
    expires: Option<u64>,
}

pub(crate) type CardCache = Cache<Assessment>;

impl CardRules {
    /// The most specific entry for a host and a path, however that is spelt.
    pub fn provider(&self, host: &HostName, path: &str) -> Provider {
        let path = crate::a2a::loose_path(path);
        let is_below = |prefix: &str| {
            path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let entries = self
            .remote
            .iter()
            .enumerate()
            .filter(|(_, agent)| agent.host.matches(host) && is_below(&agent.path));
        let best = entries.max_by_key(|(_, agent)| (agent.host.specificity(), agent.path.len()));
        best.map_or(Provider::Unlisted, |(index, _)| Provider::Remote(index))
    }

    /// The keys that may vouch for a provider's card.
    pub fn keys_of(&self, provider: Provider) -> &[PublicKey] {
        match provider {
            Provider::Own => &self.keys,
            Provider::Remote(index) => self.remote.get(index).map_or(&[], |agent| &agent.keys),
            Provider::Unlisted => &[],
        }
    }

    /// Anyone may ask for the card, so the same bytes must not cost a signature check twice.
    pub(crate) fn assess_cached(
        &self,
        provider: Provider,
        card: &[u8],
        digest: Digest,
        cache: &CardCache,
        now: u64,
    ) -> Assessment {
        let key = format!("{provider:?} {digest}");
        let cached =
            cache.get(key.as_bytes()).filter(|known| known.expires.is_none_or(|end| now < end));
        cached.unwrap_or_else(|| {
            let assessment = self.assess(provider, card, now);
            cache.insert(key.as_bytes(), assessment.clone(), card.len());
            assessment
        })
    }

    /// Judges a card. `now` is in Unix seconds.
    pub fn assess(&self, provider: Provider, bytes: &[u8], now: u64) -> Assessment {
        let card = parse(bytes);
        let signed_interfaces = card.as_ref().is_ok_and(is_signed).then(|| interfaces(bytes));
        let edition = card.as_ref().ok().map(super::history::Edition::of);
        let verified = card.and_then(|card| match self.keys_of(provider) {
            [] => Err(Code::CardUnverified.because("no key is pinned for the card")),
            keys => verify(&card, keys, now),
        });
        let (findings, expires) = match verified {
            Ok(verified) => (verified.notes, verified.key.expires()),
            Err(finding) => (vec![finding], None),
        };
        Assessment { findings, signed_interfaces, edition, expires }
    }
}
