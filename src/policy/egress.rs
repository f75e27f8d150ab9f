//! The policy's `egress` section: what the validator needs beyond the webhook rules.

use super::compile::{range, webhook_rules};
use super::{Policy, PolicyErrors, document};
use crate::net::{Destinations, HostName, HostPattern};
use ipnet::IpNet;
use std::net::SocketAddr;

/// The policy's `egress` section.
#[derive(Clone, Debug, Default)]
pub struct Egress {
    /// The DNS servers to ask; empty for the system's.
    pub nameservers: Vec<SocketAddr>,
    /// Who may use an egress listener that is not on loopback.
    pub clients: Vec<IpNet>,
    /// Where else the agent may connect, such as its model API. Each lists its hosts.
    pub destinations: Vec<Destinations>,
}

pub(super) fn compile(written: &document::Egress, errors: &mut PolicyErrors) -> Egress {
    let destinations = written.destinations.iter().enumerate().map(|(index, written)| {
        let path = format!("egress.destinations[{index}]");
        if written.allow_hosts.is_empty() {
            errors.add(&format!("{path}.allow_hosts"), "needs at least one host");
        }
        webhook_rules(&path, written, errors)
    });
    Egress {
        destinations: destinations.collect(),
        nameservers: errors.each("egress.nameservers", &written.nameservers, |server| {
            server.parse().map_err(|_| "expected ip:port")
        }),
        clients: errors.each("egress.clients", &written.clients, |text| match range(text) {
            Ok(range) if range.prefix_len() == 0 => {
                Err("would make an open proxy; list the agent's own range".to_owned())
            }
            other => other,
        }),
    }
}

impl Egress {
    /// Hosts to which the validator grants more than to any public one. It cannot tell a webhook
    /// from the agent's own call, so callers must not be able to name these.
    pub(super) fn privileged_hosts(&self) -> Vec<HostPattern> {
        let privileged = self
            .destinations
            .iter()
            .filter(|rules| !rules.ranges.is_empty() || !rules.ports.is_empty());
        privileged.flat_map(|rules| rules.hosts.iter().cloned()).collect()
    }
}

impl Policy {
    /// The rules for a connection to `host`: those of the first other destination that lists it,
    /// or else the webhook rules.
    pub fn egress_rules(&self, host: &HostName) -> &Destinations {
        self.egress.destinations.iter().find(|rules| rules.lists(host)).unwrap_or(&self.webhooks)
    }
}
