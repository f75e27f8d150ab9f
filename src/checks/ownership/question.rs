//! What a proxy has to know before a call goes on, and what follows from the answer.

use super::{Key, table};
use crate::{Code, Finding, Host};
use serde::{Deserialize, Serialize};

/// Where a [`Question`] is posted, as JSON.
pub const OWNERS_PATH: &str = "/v1/owners";

/// Everything is decided at once, so that a refused call claims and spends nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// The agent that is called.
    pub agent: String,
    /// The epoch of the asking proxy, whose own records need no roll call.
    pub epoch: u64,
    /// Its records up to this one have to be in before a miss counts, because its table may have
    /// dropped an owner that is not shipped yet. 0 for none.
    #[serde(default)]
    pub awaits_own: u64,
    /// The principal.
    pub caller: Key,
    /// The tasks that the call names, or that its reply lists.
    pub tasks: Vec<Key>,
    /// What is asked of them.
    pub rule: TaskRule,
    /// The context that the call names.
    pub context: Option<ContextQuestion>,
    /// A single-use token to spend.
    pub token: Option<Spend>,
    /// The call goes on whoever the owners are.
    pub is_advisory: bool,
    /// The proxy has just started, and is to count as running from now on.
    #[serde(default)]
    pub announces: bool,
}

/// What is asked of tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskRule {
    /// They are the caller's.
    Own,
    /// They are no one else's.
    OwnOrFree,
    /// Only whose they are.
    Listed,
}

/// A context must be no one else's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ContextQuestion {
    /// The context.
    pub key: Key,
    /// The same id outside the call's tenant. Its owner counts while `key` has none.
    pub without_tenant: Option<Key>,
    /// Whether the caller gets it, if it is free.
    pub claims: bool,
}

/// A single-use token.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Spend {
    /// Its issuer and id.
    pub key: Key,
    /// The Unix time from which it need not be remembered.
    pub forget_at: u64,
}

/// The answer to a [`Question`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    /// The owner of each task.
    pub tasks: Vec<Option<Key>>,
    /// The owner of the context.
    pub context: Option<Key>,
    /// Whether the token had been spent before.
    pub token_was_spent: bool,
}

impl ContextQuestion {
    /// Who has the context, given each key's owner. `None` if the caller may claim it.
    pub fn owner(&self, caller: Key, owner_of: impl Fn(Key) -> Option<Key>) -> Option<Key> {
        owner_of(self.key).or_else(|| owner_of(self.without_tenant?).filter(|&key| key != caller))
    }
}

impl Question {
    /// The most tasks in one question.
    pub const MAX_TASKS: usize = 10_000;

    /// Whether the answer could still improve once every proxy has shipped its records. Another's
    /// task counts like an unknown one, so that the time taken does not tell them apart.
    pub fn awaits_records(&self, answer: &Answer) -> bool {
        let may_be_unshipped = match self.rule {
            TaskRule::Own => !self.admits_tasks(answer),
            TaskRule::OwnOrFree | TaskRule::Listed => answer.tasks.contains(&None),
        };
        may_be_unshipped || (self.context.is_some() && answer.context.is_none())
    }

    /// Whether the owners let the call go on.
    pub fn goes_on(&self, answer: &Answer) -> bool {
        self.is_advisory || (self.admits_tasks(answer) && !self.is_anothers(&answer.context))
    }

    /// The context to give to the caller, if any.
    pub fn claim(&self, answer: &Answer) -> Option<Key> {
        let is_due = answer.context.is_none() && self.goes_on(answer);
        self.context.filter(|context| context.claims && is_due).map(|context| context.key)
    }

    fn admits_tasks(&self, answer: &Answer) -> bool {
        answer.tasks.iter().all(|owner| match self.rule {
            TaskRule::Own => *owner == Some(self.caller),
            TaskRule::OwnOrFree => !self.is_anothers(owner),
            TaskRule::Listed => true,
        })
    }

    fn is_anothers(&self, owner: &Option<Key>) -> bool {
        owner.is_some_and(|owner| owner != self.caller)
    }

    /// What the owners have against the call.
    pub(crate) fn findings(&self, answer: &Answer) -> Vec<Finding> {
        let mut findings = Vec::new();
        if !self.admits_tasks(answer) {
            findings.push(task_not_found());
            // For the record only: a refusal names the first finding.
            if answer.tasks.iter().any(|owner| self.is_anothers(owner)) {
                findings.push(Code::ForeignTask.because("the task is another caller's"));
            }
        }
        if self.is_anothers(&answer.context) {
            findings.push(foreign_context());
        }
        findings
    }

    /// Every task and context whose owner the answer can depend on.
    pub fn items(&self) -> impl Iterator<Item = Key> {
        let contexts =
            self.context.iter().flat_map(|context| [Some(context.key), context.without_tenant]);
        self.tasks.iter().copied().chain(contexts.flatten())
    }

    /// The answer from these owners, before anything is claimed or spent.
    pub fn answer(&self, owner_of: impl Fn(Key) -> Option<Key>) -> Answer {
        Answer {
            tasks: self.tasks.iter().copied().map(&owner_of).collect(),
            context: self.context.and_then(|context| context.owner(self.caller, &owner_of)),
            token_was_spent: false,
        }
    }

    /// The answer of a proxy that has no ledger.
    pub(crate) fn answer_from_table(&self, host: &dyn Host) -> Option<Answer> {
        let mut answer = self.answer(|item| table::owner(item, host));
        if let Some(context) = self.claim(&answer) {
            answer.context = Some(table::claim(context, self.caller, host)?);
        }
        Some(answer)
    }

    /// Takes out what the table settles, and returns those of the tasks that are the caller's.
    pub(crate) fn narrow(&mut self, host: &dyn Host) -> Vec<Key> {
        let mut own = Vec::new();
        self.tasks.retain(|&task| match table::owner(task, host) {
            Some(owner) if owner == self.caller => {
                own.push(task);
                false
            }
            owner => owner.is_none() || self.rule != TaskRule::Listed,
        });
        self.context.take_if(|context| table::owner(context.key, host) == Some(self.caller));
        own
    }

    /// Takes out what the ledger could take for free, because this proxy has not shipped its owner
    /// yet, and returns the objection.
    pub(crate) fn take_known_foreign(&mut self, host: &dyn Host) -> Vec<Finding> {
        let owner_of = |item| table::owner(item, host);
        let context = self.context.and_then(|context| context.owner(self.caller, owner_of));
        if self.is_anothers(&context) {
            self.context = None;
            return vec![foreign_context()];
        }
        if self.rule != TaskRule::OwnOrFree {
            return Vec::new();
        }
        self.findings(&Answer {
            tasks: self.tasks.iter().copied().map(owner_of).collect(),
            ..Answer::default()
        })
    }

    /// Whether the table could have held one of these ids, and dropped it for want of room.
    pub(crate) fn may_be_forgotten(&self, host: &dyn Host) -> bool {
        self.items().any(|item| table::is_crowded(item, host))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tasks.is_empty() && self.context.is_none() && self.token.is_none() && !self.announces
    }

    /// Reads the ledger's answer, and keeps its owners in the table.
    pub(crate) fn read_answer(&self, body: &[u8], host: &dyn Host) -> Option<Answer> {
        let mut answer: Answer = serde_json::from_slice(body).ok()?;
        if answer.tasks.len() != self.tasks.len() {
            return None;
        }
        let own_context = self.context.filter(|_| answer.context == Some(self.caller));
        let tasks =
            self.tasks.iter().zip(&answer.tasks).filter_map(|(&task, &owner)| Some((task, owner?)));
        for (item, owner) in tasks.chain(own_context.map(|context| (context.key, self.caller))) {
            table::set(item, owner, host);
        }
        // What this proxy has just learnt may not have been shipped. But the ledger has spent a token
        // only if its own answer lets the call go on.
        for (&task, owner) in
            self.tasks.iter().zip(&mut answer.tasks).filter(|_| self.token.is_none())
        {
            *owner = owner.or_else(|| table::owner(task, host));
        }
        Some(answer)
    }

    /// The caller's tasks among those asked about.
    pub(crate) fn own_tasks(&self, answer: &Answer) -> impl Iterator<Item = Key> {
        let owned = self.tasks.iter().zip(&answer.tasks);
        owned.filter(|(_, owner)| **owner == Some(self.caller)).map(|(&task, _)| task)
    }
}

/// The one answer for another's task and for one that does not exist (A2A §3.3.2).
pub(crate) fn task_not_found() -> Finding {
    Code::TaskNotFound.because("Task not found")
}

fn foreign_context() -> Finding {
    Code::ForeignContext.because("the context id is not available")
}
