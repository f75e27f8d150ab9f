//! The policy's `grants` section: what mesh identities may do without a token.

use super::{PolicyErrors, agents, document, identity};
use crate::checks::auth::{Callers, matches_name};
use crate::checks::token::{Actions, Grant};

/// Checks every grant, and keeps those for `agent`.
pub(super) fn compile(
    written: &[document::Grant],
    agent: &str,
    callers: &Callers,
    errors: &mut PolicyErrors,
) -> Vec<Grant> {
    let mut grants = Vec::new();
    for (index, grant) in written.iter().enumerate() {
        let at = |key| format!("grants[{index}].{key}");
        for (key, list) in
            [("callers", &grant.callers), ("agents", &grant.agents), ("actions", &grant.actions)]
        {
            if list.is_empty() {
                errors.add(&at(key), "needs at least one entry");
            }
        }
        errors.each(&at("callers"), &grant.callers, |pattern| check_caller(pattern, callers));
        errors.each(&at("agents"), &grant.agents, |pattern| agents::check_pattern(pattern));
        let actions = errors.each(&at("actions"), &grant.actions, |name| {
            Actions::named(name).ok_or_else(|| format!("expected one of {}", Actions::names()))
        });
        let callers = identity::patterns(&at("callers"), &grant.callers, errors);
        if grant.agents.iter().any(|pattern| matches_name(pattern, agent)) {
            grants.push(Grant { callers, actions: actions.into_iter().collect() });
        }
    }
    grants
}

fn check_caller(pattern: &str, callers: &Callers) -> Result<(), &'static str> {
    let (domain, path) = (pattern.strip_prefix("spiffe://").and_then(|rest| rest.split_once('/')))
        .ok_or("expected a SPIFFE id, such as spiffe://cluster.local/ns/shop/sa/planner")?;
    if !callers.trust_domains.iter().any(|listed| listed == domain) {
        return Err("is not in a trust domain under callers.mtls.trust_domains");
    }
    let covers_the_mesh = path.strip_suffix('*').is_some_and(|start| "ns/".starts_with(start));
    if covers_the_mesh && callers.gateways.is_empty() {
        return Err("would include the ingress gateway, and so everyone outside the mesh; \
                    list it under callers.mtls.gateways");
    }
    Ok(())
}
