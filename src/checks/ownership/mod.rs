//! Tasks and contexts belong to the principal whose call created them (A2A §13.1).
//!
//! The ledger is the authority. It learns owners from the records, with [`created`], and answers a
//! [`Question`] about what the proxy's table lacks. With no ledger, the table answers.

mod question;
mod table;

pub(crate) use question::task_not_found;
pub use question::{Answer, ContextQuestion, OWNERS_PATH, Question, Spend, TaskRule};
pub(crate) use table::{claim as remember, owner as known_owner, set as correct};

use crate::chain::Entry;
use crate::digest::Digest;
use crate::verdict::named_enum;
use serde::{Deserialize, Serialize};

named_enum! {
    /// The policy's `tasks.ownership`.
    Ownership {
        /// A caller reaches only its own tasks.
        Enforce = "enforce",
        /// The same, but a task without a known owner stays open to everyone.
        Adopt = "adopt",
        /// The agent enforces ownership itself.
        Delegated = "agent",
    }
}

/// A value of a record's `creates`.
pub(crate) const TASK: &str = "task";
/// The other one.
pub(crate) const CONTEXT: &str = "context";

/// Stands for a task, a context, a principal or a token. Ledgers store these, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(pub [u8; 16]);

impl Key {
    pub(crate) fn of(parts: &[&str]) -> Self {
        Self(Digest::of_names(parts).0.first_chunk().copied().unwrap_or_default())
    }

    /// A principal's key.
    pub fn of_caller(issuer: &str, subject: &str) -> Self {
        Self::of(&["caller", issuer, subject])
    }
}

/// Where ids are told apart. The tenant, and every id, is spelt as in records.
#[derive(Clone, Copy)]
pub(crate) struct Namespace<'a> {
    agent: &'a str,
    tenant: Option<&'a str>,
}

impl<'a> Namespace<'a> {
    pub fn new(agent: &'a str, tenant: Option<&'a str>) -> Self {
        // Below `/v1`, only some calls show whether that is a tenant or A2A 0.3.
        Self { agent, tenant: tenant.filter(|&tenant| tenant != "v1") }
    }

    pub fn task(self, id: &str) -> Key {
        Key::of(&[TASK, self.agent, self.tenant.unwrap_or_default(), id])
    }

    /// Stands for a task of any tenant. The SDKs' stores ignore tenants, so where a task without an
    /// owner is open, naming another tenant or none must not make it look free.
    fn task_in_a_tenant(self, id: &str) -> Key {
        Key::of(&["task in a tenant", self.agent, id])
    }

    /// The other keys under which the same task could have an owner.
    pub fn task_elsewhere(self, id: &str) -> impl Iterator<Item = Key> + use<> {
        let without_tenant = self.tenant.map(|_| Self { tenant: None, ..self }.task(id));
        without_tenant.into_iter().chain([self.task_in_a_tenant(id)])
    }

    /// Anyone may claim a free context, so it must not be free in a spelling that the agent's
    /// database takes for the same.
    pub fn context(self, id: &str) -> Key {
        let id = id.trim_ascii().to_ascii_lowercase();
        Key::of(&[CONTEXT, self.agent, self.tenant.unwrap_or_default(), &id])
    }

    /// The SDKs' stores ignore tenants, so naming one must not open a context that was made without.
    pub fn context_without_tenant(self, id: &str) -> Option<Key> {
        self.tenant.map(|_| Self { tenant: None, ..self }.context(id))
    }
}

/// What a record gives to its principal, unless someone has it already: pairs of item and owner.
pub fn created(entry: &Entry<'_>) -> impl Iterator<Item = (Key, Key)> + use<> {
    let principal = entry.issuer.as_deref().zip(entry.principal.as_deref());
    let owner = (principal.filter(|_| !entry.creates.is_empty()))
        .map(|(issuer, subject)| Key::of_caller(issuer, subject));
    created_items(entry).filter_map(move |item| Some((item, owner?)))
}

pub(crate) fn created_items(entry: &Entry<'_>) -> impl Iterator<Item = Key> + use<> {
    let creates = |what| entry.creates.iter().any(|created| created == what);
    let space = Namespace::new(&entry.agent, entry.tenant.as_deref());
    let task = entry.task_id.as_deref().filter(|_| creates(TASK));
    let context = entry.context_id.as_deref().filter(|_| creates(CONTEXT));
    [
        task.map(|id| space.task(id)),
        task.filter(|_| space.tenant.is_some()).map(|id| space.task_in_a_tenant(id)),
        context.map(|id| space.context(id)),
        context.and_then(|id| space.context_without_tenant(id)),
    ]
    .into_iter()
    .flatten()
}
