//! Host names in normal form, and patterns over them.

use std::{fmt, net::IpAddr, str::FromStr};

/// Suffixes that are reserved (RFC 6761, 6762, 7686, 8375, 9476) or customary on private networks.
const LOCAL_SUFFIXES: &[&str] = &[
    "alt",
    "arpa",
    "cluster",
    "consul",
    "corp",
    "docker",
    "example",
    "home",
    "internal",
    "intranet",
    "invalid",
    "lan",
    "local",
    "localdomain",
    "localdomain4",
    "localdomain6",
    "localhost",
    "mail",
    "onion",
    "private",
    "svc",
    "test",
];

const METADATA_NAMES: &[&str] = &[
    "metadata.google.internal",
    "metadata.goog",
    "metadata.tencentyun.com",
    "metadata.platformequinix.com",
    "metadata.packet.net",
    "api.metadata.cloud.ibm.com",
    "instance-data.ec2.internal",
];

/// A host as a resolver sees it: lower case, in ASCII (UTS #46), with no trailing dot.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HostName {
    /// A DNS name.
    Domain(String),
    /// An address literal.
    Address(IpAddr),
}

impl HostName {
    pub(super) fn is_metadata_name(&self) -> bool {
        matches!(self, Self::Domain(name) if METADATA_NAMES.contains(&name.as_str()))
    }

    /// Whether the name means something only inside a network. Search domains make that true of
    /// every name with one label.
    pub(super) fn is_local_name(&self) -> bool {
        let Self::Domain(name) = self else { return false };
        name.rsplit_once('.').is_none_or(|(_, suffix)| LOCAL_SUFFIXES.contains(&suffix))
    }
}

impl FromStr for HostName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const INVALID: &str = "the host is not a valid name or address";
        // The bound keeps Punycode, which is quadratic, cheap.
        if text.len() > 1024 || text.contains('%') {
            return Err(INVALID);
        }
        let mut name = match url::Host::parse(text).map_err(|_| INVALID)? {
            url::Host::Ipv4(address) => return Ok(Self::Address(address.into())),
            url::Host::Ipv6(address) => return Ok(Self::Address(address.into())),
            url::Host::Domain(name) => name,
        };
        if name.ends_with('.') {
            name.pop();
        }
        let valid_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
        };
        if name.len() > 253 || !name.split('.').all(valid_label) {
            return Err(INVALID);
        }
        Ok(Self::Domain(name))
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Domain(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

/// An entry of a host list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostPattern {
    /// This host only.
    Exact(HostName),
    /// `*.example.com`: every name below the domain, but not the domain itself.
    Below(String),
}

impl HostPattern {
    /// Orders entries that cover the same host: exact first, then by the longer domain.
    pub(crate) fn specificity(&self) -> usize {
        match self {
            Self::Exact(_) => usize::MAX,
            Self::Below(domain) => domain.len(),
        }
    }

    /// Whether the entry covers `host`.
    pub fn matches(&self, host: &HostName) -> bool {
        match (self, host) {
            (Self::Exact(exact), _) => exact == host,
            (Self::Below(domain), HostName::Domain(name)) => {
                name.strip_suffix(domain.as_str()).is_some_and(|rest| rest.ends_with('.'))
            }
            (Self::Below(_), HostName::Address(_)) => false,
        }
    }
}

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a host such as hooks.example.com or *.example.com, \
                                without scheme, port or path";
        if let Ok(address) = text.parse() {
            return Ok(Self::Exact(HostName::Address(address)));
        }
        match text.strip_prefix("*.").map(str::parse) {
            None => text.parse().map(Self::Exact).map_err(|_| EXPECTED),
            Some(Ok(HostName::Domain(domain))) => Ok(Self::Below(domain)),
            Some(_) => Err(EXPECTED),
        }
    }
}
