//! What a token grants, a set of actions on a pattern of resources, and what the policy grants.

use crate::a2a::{Call, Operation};
use crate::checks::auth::{Principal, matches_name};
use crate::{Code, Finding};
use percent_encoding::percent_decode_str;
use std::str::FromStr;

/// A set of actions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Actions(u16);

impl Actions {
    const SEND: Self = Self(1);
    const GET: Self = Self(1 << 1);
    const LIST: Self = Self(1 << 2);
    const CANCEL: Self = Self(1 << 3);
    const SUBSCRIBE: Self = Self(1 << 4);
    const PUSH_SET: Self = Self(1 << 5);
    const PUSH_GET: Self = Self(1 << 6);
    const PUSH_DELETE: Self = Self(1 << 7);
    const CARD: Self = Self(1 << 8);
    const ADMIN_TASKS: Self = Self(1 << 9);

    const NAMES: &[(&str, Self)] = &[
        ("a2a.send", Self::SEND),
        ("a2a.get", Self::GET),
        ("a2a.list", Self::LIST),
        ("a2a.cancel", Self::CANCEL),
        ("a2a.subscribe", Self::SUBSCRIBE),
        ("a2a.push.set", Self::PUSH_SET),
        ("a2a.push.get", Self::PUSH_GET),
        ("a2a.push.delete", Self::PUSH_DELETE),
        ("a2a.card", Self::CARD),
        ("a2a.*", Self(Self::ADMIN_TASKS.0 - 1)),
        ("admin.tasks", Self::ADMIN_TASKS),
    ];

    /// The actions that a name in a token stands for.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, _)| *known == name).map(|&(_, actions)| actions)
    }

    pub(crate) fn administer_tasks(self) -> bool {
        self.0 & Self::ADMIN_TASKS.0 != 0
    }

    pub(crate) fn names() -> String {
        Self::NAMES.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn check(self, call: &Call) -> Result<(), Finding> {
        use Operation::*;
        let needed = match call.operation {
            Some(Send | Stream) if call.has_webhook() => Self(Self::SEND.0 | Self::PUSH_SET.0),
            Some(Send | Stream) => Self::SEND,
            Some(GetTask) => Self::GET,
            Some(ListTasks) => Self::LIST,
            Some(Cancel) => Self::CANCEL,
            Some(Subscribe) => Self::SUBSCRIBE,
            Some(SetWebhook) => Self::PUSH_SET,
            Some(GetWebhook | ListWebhooks) => Self::PUSH_GET,
            Some(DeleteWebhook) => Self::PUSH_DELETE,
            Some(ExtendedCard) => Self::CARD,
            Some(PublicCard | Preflight) | None => return Ok(()),
        };
        match Self::NAMES.iter().find(|(_, action)| action.0 & needed.0 & !self.0 != 0) {
            Some((name, _)) => Err(Code::ActionDenied.because(format!("the call needs {name}"))),
            None => Ok(()),
        }
    }
}

impl FromIterator<Self> for Actions {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        Self(sets.into_iter().fold(0, |all, set| all | set.0))
    }
}

/// Actions that the policy gives to mesh identities, with no token.
#[derive(Clone, Debug)]
pub(crate) struct Grant {
    pub callers: Vec<String>,
    pub actions: Actions,
}

impl Grant {
    /// All that `grants` give to a caller, or `None` if they do not name it.
    pub fn all_for(caller: &Principal, grants: &[Self]) -> Option<Actions> {
        // A JWT's subject can look like a SPIFFE id, but only mTLS vouches under this name.
        let by_mtls = caller.issuer.starts_with("spiffe://");
        let names = |grant: &&Self| {
            by_mtls && grant.callers.iter().any(|pattern| matches_name(pattern, &caller.subject))
        };
        grants.iter().filter(names).map(|grant| grant.actions).reduce(|a, b| Actions(a.0 | b.0))
    }
}

/// A pattern over `a2a://AGENT/[tenants/T/]{messages, tasks, tasks/ID, card}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource(Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Segment {
    Literal(String),
    /// `*`: any one segment, or all that remain when it comes last.
    Any,
}

impl FromStr for Resource {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let expected = || {
            "a resource is a2a://AGENT/[tenants/T/] and then messages, tasks, tasks/ID or card; \
             a * stands for a whole segment, or for the rest"
                .to_owned()
        };
        let written: Vec<&str> =
            text.strip_prefix("a2a://").ok_or_else(expected)?.split('/').collect();
        let below_tenant = match written.as_slice() {
            [_, "tenants", "*"] | ["*"] => &["*"],
            [_, "tenants", _, rest @ ..] | [_, rest @ ..] => rest,
            [] => &[],
        };
        if !matches!(below_tenant, ["*" | "messages" | "tasks" | "card"] | ["tasks", _]) {
            return Err(expected());
        }
        let segments = written.iter().map(|segment| match *segment {
            "*" => Some(Segment::Any),
            _ if segment.is_empty() || segment.contains('*') => None,
            _ => {
                Some(Segment::Literal(percent_decode_str(segment).decode_utf8().ok()?.into_owned()))
            }
        });
        segments.collect::<Option<_>>().map(Self).ok_or_else(expected)
    }
}

impl Resource {
    pub(super) fn check(&self, agent: &str, call: &Call) -> Result<(), Finding> {
        use Operation::*;
        let denied = |what: &str| {
            Err(Code::ResourceDenied.because(format!("the token does not cover {what}")))
        };
        if !self.0.first().is_some_and(|first| first.matches(agent)) {
            return denied("this agent");
        }
        let (object, what): (&[&str], _) = match call.operation {
            _ if call.awaits_ids => return Ok(()),
            Some(Send | Stream) => (&["messages"], "messages"),
            Some(ListTasks) => (&["tasks"], "the task list"),
            Some(ExtendedCard) => (&["card"], "the extended card"),
            Some(PublicCard | Preflight) | None => return Ok(()),
            Some(_) => (&["tasks", call.task_id.as_deref().unwrap_or_default()], "this task"),
        };
        if let Some(tenant) = &call.tenant
            && !self.covers([agent, "tenants", tenant].iter().chain(object))
        {
            return denied(&format!("{what} of this tenant"));
        }
        if !call.tenant_is_certain && !self.covers([agent].iter().chain(object)) {
            return denied(&format!("{what} outside a tenant"));
        }
        Ok(())
    }

    fn covers<'a>(&self, mut path: impl Iterator<Item = &'a &'a str>) -> bool {
        self.0.iter().all(|segment| path.next().is_some_and(|next| segment.matches(next)))
            && (self.0.last() == Some(&Segment::Any) || path.next().is_none())
    }
}

impl Segment {
    fn matches(&self, segment: &str) -> bool {
        match self {
            Self::Literal(literal) => literal == segment,
            Self::Any => true,
        }
    }
}
