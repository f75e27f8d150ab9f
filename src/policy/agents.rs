//! One policy for many agents: which agent this is, and the overrides that apply to it.

use super::{PolicyErrors, compile, document};
use crate::checks::auth::matches_name;
use serde_json::{Map, Value};

/// The keys that an entry of `agents` may set. The others hold for the whole fleet: an override of
/// `tokens` could undo a revocation, and `egress` and `ledger` describe shared services.
pub(super) const OVERRIDABLE: &[&str] = &[
    "mode",
    "phases",
    "endpoints",
    "callers",
    "webhooks",
    "files",
    "cards",
    "collusion",
    "tasks",
    "limits",
];

/// The Kubernetes identity under which a proxy runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workload {
    /// Its namespace.
    pub namespace: String,
    /// Its service account.
    pub service_account: String,
}

impl Workload {
    /// Reads `spiffe://DOMAIN/ns/NAMESPACE/sa/ACCOUNT`.
    pub fn from_spiffe_id(id: &str) -> Option<Self> {
        match id.strip_prefix("spiffe://")?.split('/').collect::<Vec<_>>().as_slice() {
            &[_, "ns", namespace, "sa", account] => {
                Some(Self { namespace: namespace.to_owned(), service_account: account.to_owned() })
            }
            _ => None,
        }
    }

    /// `NAMESPACE.ACCOUNT`, or `None` if that could also be another workload's name.
    pub fn agent(&self) -> Option<String> {
        let Self { namespace, service_account } = self;
        let is_unambiguous =
            !namespace.is_empty() && !namespace.contains('.') && !service_account.is_empty();
        Some(format!("{namespace}.{service_account}"))
            .filter(|name| is_unambiguous && check_name(name).is_ok())
    }
}

fn check_name(name: &str) -> Result<(), &'static str> {
    let is_valid = (1..=253).contains(&name.len())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
    is_valid.then_some(()).ok_or("expected a name of letters, digits, '-', '_' and '.'")
}

pub(super) fn check_pattern(pattern: &str) -> Result<(), &'static str> {
    match pattern {
        "*" => Ok(()),
        _ => check_name(pattern.strip_suffix('*').unwrap_or(pattern))
            .map_err(|_| "expected an agent's name, in which a final * matches the rest"),
    }
}

/// The agent that this proxy guards.
pub(super) fn name(
    written: &document::Document,
    workload: Option<&Workload>,
    errors: &mut PolicyErrors,
) -> String {
    let Some(source) = &written.agent_from else {
        let agent = written.agent.clone().unwrap_or_else(|| "server".to_owned());
        errors.check("agent", check_name(&agent));
        return agent;
    };
    errors.check("agent_from", compile::one_of(compile::AGENT_SOURCES, source));
    if written.agent.is_some() {
        errors.add("agent_from", "cannot stand beside agent");
    }
    let named = workload.and_then(Workload::agent).ok_or(
        "needs an Istio sidecar, whose node has a NAMESPACE and a SERVICE_ACCOUNT; \
         anywhere else, set agent instead",
    );
    errors.check("agent_from", named).unwrap_or_default()
}

/// The entries of `agents`, the widest first.
pub(super) struct Overrides(Vec<(String, Map<String, Value>)>);

impl Overrides {
    pub fn read(written: &document::Document, errors: &mut PolicyErrors) -> Self {
        let mut entries = Vec::new();
        for (pattern, changes) in &written.agents {
            let path = format!("agents.{pattern}");
            errors.check(&path, check_pattern(pattern));
            let mut changes = changes.clone();
            changes.retain(|key, _| {
                let allowed = OVERRIDABLE.contains(&key.as_str());
                if !allowed {
                    let why = format!("an agent can override only {}", OVERRIDABLE.join(", "));
                    errors.add(&format!("{path}.{key}"), why);
                }
                allowed
            });
            entries.push((pattern.clone(), changes));
        }
        entries.sort_unstable_by_key(|(pattern, _)| (!pattern.ends_with('*'), pattern.len()));
        Self(entries)
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(pattern, _)| pattern.as_str())
    }

    /// The document as it reads for an agent. A pattern stands for the agents that nothing narrower names.
    /// `on_wider` sees the document before each override.
    pub fn apply(&self, base: &Value, agent: &str, mut on_wider: impl FnMut(&Value)) -> Value {
        let mut document = base.clone();
        for (_, changes) in self.0.iter().filter(|(pattern, _)| matches_name(pattern, agent)) {
            on_wider(&document);
            merge(&mut document, changes);
        }
        document
    }
}

/// Mappings merge key by key; anything else, a list too, is replaced.
fn merge(base: &mut Value, changes: &Map<String, Value>) {
    let Some(members) = base.as_object_mut() else { return };
    for (key, change) in changes {
        match (members.get_mut(key), change) {
            (Some(old), Value::Object(change)) if old.is_object() => merge(old, change),
            _ => drop(members.insert(key.clone(), change.clone())),
        }
    }
}
