//! Who may write to the ledger, and for which agents.

use a2a_defend::checks::auth::matches_name;
use a2a_defend::digest::Digest;
use anyhow::{Result, ensure};
use serde::Deserialize;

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
    pub agents: Vec<String>,
}

impl Writer {
    pub(crate) fn may_write(&self, agent: &str) -> bool {
        self.agents.iter().any(|pattern| matches_name(pattern, agent))
    }
}

pub struct Writers(Vec<Writer>);

impl Writers {
    pub fn new(writers: Vec<Writer>) -> Result<Self> {
        ensure!(!writers.is_empty(), "there are no writers");
        for Writer { name, secret, identity, agents } in &writers {
            ensure!(
                secret.is_some() != identity.is_some(),
                "the writer {name:?} needs either a secret or an identity"
            );
            ensure!(
                secret.as_ref().is_none_or(|secret| secret.len() >= 16),
                "the secret of {name:?} needs at least 16 characters"
            );
            ensure!(!agents.is_empty(), "the writer {name:?} has no agents");
        }
        Ok(Self(writers))
    }

    pub fn use_identities(&self) -> bool {
        self.0.iter().any(|writer| writer.identity.is_some())
    }

    pub(crate) fn authenticate(
        &self,
        bearer: Option<&str>,
        identity: Option<&str>,
    ) -> Option<&Writer> {
        // Digests are compared, so that the time taken says nothing about a secret.
        let digest = |secret: &str| Digest::of(secret.as_bytes());
        self.0.iter().find(|writer| match (&writer.secret, &writer.identity) {
            (Some(secret), _) => bearer.map(digest) == Some(digest(secret)),
            (_, pattern) => pattern
                .as_deref()
                .zip(identity)
                .is_some_and(|(pattern, identity)| matches_name(pattern, identity)),
        })
    }
}
