//! A policy on its way from a file to the filter.

use crate::state::{self, ISSUER};
use a2a_defend::Policy;
use a2a_defend::jose::PublicKey;
use a2a_defend::policy::{
    Fleet, JSONRPC_PATHS, LEDGER_CLUSTER, PolicyErrors, REST_PREFIXES, Workload,
};
use anyhow::{Result, ensure};
use serde_json::{Value, json};

/// Each list under `endpoints`: its key, its binding's name in cards, and its default.
pub const ENDPOINT_LISTS: [(&str, &str, &[&str]); 2] =
    [("jsonrpc", "JSONRPC", JSONRPC_PATHS), ("rest", "HTTP+JSON", REST_PREFIXES)];

/// A policy document that commands can still add to.
#[derive(Clone)]
pub struct Draft {
    document: Value,
    errors: PolicyErrors,
}

impl Default for Draft {
    fn default() -> Self {
        Self { document: json!({}), errors: PolicyErrors::default() }
    }
}

impl Draft {
    pub fn is_blank(&self) -> bool {
        self.errors.0.is_empty() && self.document == json!({})
    }

    /// `errors` are those of its file, and come out of [`Self::compile`].
    pub fn new(document: Value, errors: PolicyErrors) -> Self {
        Self { document, errors }
    }

    /// Gives every phase of every agent one mode.
    pub fn force_mode(&mut self, mode: &str) {
        self.remove("mode");
        self.remove("phases");
        self.set(&["mode"], mode.into());
    }

    pub fn document(&self) -> &Value {
        &self.document
    }

    /// The value at `path`, made on the way. `None` if a section is not a mapping, which
    /// [`Self::compile`] reports.
    fn entry(&mut self, path: &[&str]) -> Option<&mut Value> {
        path.iter().try_fold(&mut self.document, |section, key| {
            (section.is_object() || section.is_null()).then(|| &mut section[key])
        })
    }

    pub fn set(&mut self, path: &[&str], value: Value) {
        if let Some(entry) = self.entry(path) {
            *entry = value;
        }
    }

    /// Sets what the policy leaves out.
    pub fn set_default(&mut self, path: &[&str], value: Value) {
        if let Some(entry) = self.entry(path).filter(|entry| entry.is_null()) {
            *entry = value;
        }
    }

    /// Takes a section out of the policy, and out of each agent's overrides.
    pub fn remove(&mut self, section: &str) {
        let remove = |part: &mut Value| drop(part.as_object_mut().map(|keys| keys.remove(section)));
        overrides(&mut self.document).for_each(remove);
        remove(&mut self.document);
    }

    /// Changes a key of the policy, and of each override that would replace it.
    pub fn change(&mut self, path: &[&str], mut change: impl FnMut(&mut Value)) {
        let pointer: String = path.iter().map(|key| format!("/{key}")).collect();
        overrides(&mut self.document)
            .filter_map(|changes| changes.pointer_mut(&pointer))
            .filter(|written| !written.is_null())
            .for_each(&mut change);
        self.entry(path).into_iter().for_each(change);
    }

    /// Adds to a list, which starts as `default` if the policy leaves it out. `items` sees that list.
    pub fn extend(
        &mut self,
        path: &[&str],
        default: &[&str],
        items: impl Fn(&[Value]) -> Vec<Value>,
    ) {
        self.change(path, |entry| {
            let written = if entry.is_null() { &json!(default) } else { &*entry };
            let Some(mut list) = written.as_array().cloned() else { return };
            let added = items(&list);
            if added.is_empty() {
                return;
            }
            for item in added {
                if !list.contains(&item) {
                    list.push(item);
                }
            }
            *entry = list.into();
        });
    }

    /// Makes the policy agree with whether the command has a ledger to ship to.
    pub fn use_ledger(&mut self, has_ledger: bool) -> Result<()> {
        ensure!(
            has_ledger || self.document.get("ledger").is_none(),
            "the policy has a ledger section; say where the ledger is with --ledger"
        );
        if has_ledger {
            self.set(&["ledger", "cluster"], LEDGER_CLUSTER.into());
        }
        Ok(())
    }

    /// Leaves it to each proxy to name its agent.
    pub fn name_by_workload(&mut self) {
        self.set(&["agent"], Value::Null);
        self.set_default(&["agent_from"], "workload".into());
    }

    /// Marks identities as gateways, for every agent that takes mTLS callers.
    pub fn add_gateways(&mut self, gateways: &[String]) {
        const MTLS: &str = "/callers/mtls";
        let add = |mtls: &mut Value| {
            let listed = mtls["gateways"].as_array().cloned().unwrap_or_default();
            let missing = gateways.iter().map(|id| json!(id)).filter(|id| !listed.contains(id));
            mtls["gateways"] = listed.iter().cloned().chain(missing).collect();
        };
        let base = self.document.pointer_mut(MTLS).filter(|mtls| mtls.is_object());
        let is_inherited = base.map(add).is_some();
        overrides(&mut self.document)
            .filter_map(|changes| changes.pointer_mut(MTLS))
            .filter(|mtls| mtls.is_object() && (!is_inherited || !mtls["gateways"].is_null()))
            .for_each(add);
    }

    pub fn needs_issuer(&self) -> bool {
        let is_outbound = self.document["direction"]
            .as_str()
            .is_some_and(|text| text.eq_ignore_ascii_case("outbound"));
        let has_grants = self.document["grants"].as_array().is_some_and(|list| !list.is_empty());
        self.document["tokens"]["issuers"].is_null() && !is_outbound && !has_grants
    }

    /// Trusts `key` to issue tokens, unless the policy names its own issuers.
    pub fn default_issuer(&mut self, key: impl FnOnce() -> Result<PublicKey>) -> Result<()> {
        if self.needs_issuer() {
            self.set(&["tokens", "issuers"], json!([{"name": ISSUER, "keys": [key()?.to_jwk()]}]));
        }
        Ok(())
    }

    /// Like [`Self::default_issuer`], for commands that verify no token and so should leave no key behind.
    pub fn throwaway_issuer(&mut self) -> Result<()> {
        self.default_issuer(|| Ok(state::new_key()?.public_key().clone()))
    }

    /// The policy of such a command.
    pub fn compile_without_tokens(&self) -> Result<Policy> {
        let mut draft = self.clone();
        draft.throwaway_issuer()?;
        Ok(draft.compile()?)
    }

    pub fn compile(&self) -> Result<Policy, PolicyErrors> {
        Ok(self.load(None)?.own)
    }

    /// Checks the policy as any workload's proxy would.
    pub fn fleet(&self) -> Result<Fleet, PolicyErrors> {
        let any = || "any".to_owned();
        self.load(Some(&Workload { namespace: any(), service_account: any() }))
    }

    fn load(&self, workload: Option<&Workload>) -> Result<Fleet, PolicyErrors> {
        let mut errors = self.errors.clone();
        match Fleet::load(self.document.clone(), workload) {
            Ok(fleet) if errors.0.is_empty() => return Ok(fleet),
            Ok(_) => {}
            Err(more) => {
                more.0.into_iter().for_each(|error| errors.add(&error.path, error.message))
            }
        }
        Err(errors)
    }
}

/// The entries of `agents`.
fn overrides(document: &mut Value) -> impl Iterator<Item = &mut Value> {
    let entries = document.get_mut("agents").and_then(Value::as_object_mut);
    entries.into_iter().flat_map(|entries| entries.values_mut())
}
