//! Where an agent may be sent.

use super::{Authority, HostName, HostPattern, address};
use crate::{Code, Finding};
use ipnet::IpNet;
use std::net::IpAddr;

/// Services above the system range that read an HTTP request as commands, or that control a host:
/// databases, brokers, caches, remote desktops, and container and cluster daemons.
const SERVICE_PORTS: &[u16] = &[
    1080, 1433, 1434, 1521, 1719, 1720, 1723, 1883, 2049, 2181, 2375, 2376, 2379, 2380, 3306, 3389,
    3659, 4045, 4190, 4222, 4369, 5060, 5061, 5432, 5671, 5672, 5900, 5985, 5986, 6000, 6379, 6566,
    6665, 6666, 6667, 6668, 6669, 6679, 6697, 8883, 9042, 9092, 9300, 10250, 10255, 11211, 26257,
    26379, 27017, 27018, 27019,
];

/// A rule over hosts, addresses and ports. The default is any public host, by TLS.
#[derive(Clone, Debug, Default)]
pub struct Destinations {
    /// When not empty, only these hosts. An entry also admits a local name.
    pub hosts: Vec<HostPattern>,
    /// The agent's own destinations, which are refused unless `hosts` names them as closely.
    pub reserved: Vec<HostPattern>,
    /// Non-public ranges to permit.
    pub ranges: Vec<IpNet>,
    /// Ports of other services to permit.
    pub ports: Vec<u16>,
    /// Whether plain HTTP, and so port 80, is permitted.
    pub http: bool,
}

impl Destinations {
    /// Checks all that can be known without DNS.
    pub fn check(&self, authority: &Authority<'_>) -> Result<(), Finding> {
        let host = &authority.host;
        if let HostName::Address(address) = host {
            self.check_address(*address)?;
        }
        if authority.odd_address {
            return Err(Code::InvalidUrl.because("the address is not in dotted decimal"));
        }
        let listed = self.lists(host);
        if host.is_metadata_name() && !self.hosts.contains(&HostPattern::Exact(host.clone())) {
            return Err(Code::PrivateHost.because("the host is a cloud metadata service"));
        }
        if !listed && host.is_local_name() {
            return Err(Code::PrivateHost.because("the host is a local name"));
        }
        if closest(&self.reserved, host) > closest(&self.hosts, host) {
            return Err(Code::PrivateHost.because("the host is for the agent's own use"));
        }
        if !listed && !self.hosts.is_empty() {
            return Err(Code::HostNotListed.because("the host is not on the list"));
        }
        authority.port.map_or(Ok(()), |port| self.check_port(port))
    }

    /// Whether `hosts` has an entry for `host`.
    pub fn lists(&self, host: &HostName) -> bool {
        self.hosts.iter().any(|pattern| pattern.matches(host))
    }

    /// Checks an address, whether it was written in a URL or came from DNS.
    pub fn check_address(&self, address: IpAddr) -> Result<(), Finding> {
        address::objection(address, &self.ranges).map_or(Ok(()), |purpose| {
            Err(Code::PrivateAddress.because(format!("the address is not public ({purpose})")))
        })
    }

    fn check_port(&self, port: u16) -> Result<(), Finding> {
        match port {
            443 => Ok(()),
            80 if self.http => Ok(()),
            80 => Err(Code::ForbiddenScheme.because("port 80 is for plain http")),
            _ if self.ports.contains(&port) => Ok(()),
            _ if port >= 1024 && !SERVICE_PORTS.contains(&port) => Ok(()),
            _ => {
                Err(Code::ForbiddenPort.because(format!("port {port} belongs to another service")))
            }
        }
    }
}

/// How specific the closest entry for `host` is, if there is one.
fn closest(patterns: &[HostPattern], host: &HostName) -> Option<usize> {
    patterns.iter().filter(|pattern| pattern.matches(host)).map(HostPattern::specificity).max()
}
