//! Who may write to the ledger, and for which agents.

use a2a_defend::checks::auth::matches_name;
use a2a_defend::digest::Digest;
use a2a_defend::policy::Workload;
use anyhow::{Result, ensure};
use serde::Deserialize;
use std::borrow::Cow;
use std::net::{IpAddr, Ipv6Addr};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Writer {
    /// Owns the epochs that it starts. Entries that share a name share them, as in a rotation.
    pub name: String,
    /// Sent as a bearer token.
    pub secret: Option<String>,
    /// The URI SAN of its client certificate; a final `*` matches the rest.
    pub identity: Option<String>,
    /// A final `*` matches the rest.
    #[serde(default)]
    pub agents: Vec<String>,
    /// Makes each identity that matches a writer of its own, for the agent of its workload.
    #[serde(default)]
    pub own_agent: bool,
}

impl Writer {
    pub(crate) fn may_write(&self, agent: &str) -> bool {
        self.agents.iter().any(|pattern| matches_name(pattern, agent))
    }

    /// This entry as it applies to one client.
    fn narrowed_to(&self, identity: &str) -> Option<Cow<'_, Self>> {
        if !self.own_agent {
            return Some(Cow::Borrowed(self));
        }
        let agents = vec![Workload::from_spiffe_id(identity)?.agent()?];
        Some(Cow::Owned(Self { name: identity.to_owned(), agents, ..self.clone() }))
    }
}

pub struct Writers {
    list: Vec<Writer>,
    is_behind_sidecar: bool,
}

impl Writers {
    pub fn new(writers: Vec<Writer>) -> Result<Self> {
        ensure!(!writers.is_empty(), "there are no writers");
        for Writer { name, secret, identity, agents, own_agent } in &writers {
            ensure!(
                secret.is_some() != identity.is_some(),
                "the writer {name:?} needs either a secret or an identity"
            );
            ensure!(
                secret.as_ref().is_none_or(|secret| secret.len() >= 16),
                "the secret of {name:?} needs at least 16 characters"
            );
            ensure!(*own_agent || !agents.is_empty(), "the writer {name:?} has no agents");
            ensure!(
                !own_agent || (identity.is_some() && agents.is_empty()),
                "the writer {name:?} has own_agent, which needs an identity and no agents"
            );
        }
        Ok(Self { list: writers, is_behind_sidecar: false })
    }

    /// Takes identities from the mesh sidecar that ends mTLS for the ledger.
    pub fn behind_sidecar(self, is_behind_sidecar: bool) -> Self {
        Self { is_behind_sidecar, ..self }
    }

    /// Whether a connection comes from that sidecar. Anyone else could write its header too.
    pub(crate) fn is_sidecar(&self, peer: IpAddr) -> bool {
        // Istio connects from 127.0.0.6, or from this.
        const ISTIO_V6: Ipv6Addr = Ipv6Addr::new(0, 0, 0, 0, 0, 0, 0, 6);
        self.is_behind_sidecar && (peer.to_canonical().is_loopback() || peer == ISTIO_V6)
    }

    pub fn use_identities(&self) -> bool {
        self.list.iter().any(|writer| writer.identity.is_some())
    }

    pub(crate) fn authenticate(
        &self,
        bearer: Option<&str>,
        identity: Option<&str>,
    ) -> Option<Cow<'_, Writer>> {
        // Digests are compared, so that the time taken says nothing about a secret.
        let digest = |secret: &str| Digest::of(secret.as_bytes());
        self.list.iter().find_map(|writer| match (&writer.secret, &writer.identity) {
            (Some(secret), _) => {
                (bearer.map(digest) == Some(digest(secret))).then_some(Cow::Borrowed(writer))
            }
            (_, pattern) => {
                let pattern = pattern.as_deref()?;
                writer.narrowed_to(identity.filter(|identity| matches_name(pattern, identity))?)
            }
        })
    }
}

/// The peer that the sidecar names in `x-forwarded-client-cert`.
pub(crate) fn forwarded_identity(headers: &hyper::HeaderMap) -> Option<&str> {
    let header = headers.get_all("x-forwarded-client-cert").iter().next_back()?.to_str().ok()?;
    // What comes before the sidecar's own element is the client's, and may hold open quotes. So
    // this reads from the end, where the URI follows the quoted subject.
    let fields = header.rsplit([',', '"']).next()?.split(';');
    let mut uris = fields.filter_map(|field| field.strip_prefix("URI="));
    uris.next().filter(|_| uris.next().is_none())
}
