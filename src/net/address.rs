//! Which IP addresses are public.

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const fn v4([a, b, c, d]: [u8; 4], length: u8) -> IpNet {
    IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), length))
}

const fn v6([a, b, c]: [u16; 3], length: u8) -> IpNet {
    IpNet::V6(Ipv6Net::new_assert(Ipv6Addr::new(a, b, c, 0, 0, 0, 0, 0), length))
}

/// IANA's special-purpose registries, multicast, and all IPv6 outside 2000::/3. Special ranges
/// that are globally reachable are here too, since no webhook lives in them.
const NON_PUBLIC_RANGES: &[(IpNet, &str)] = &[
    (v4([0, 0, 0, 0], 8), "this network"),
    (v4([10, 0, 0, 0], 8), "private"),
    (v4([100, 64, 0, 0], 10), "carrier-grade NAT"),
    (v4([127, 0, 0, 0], 8), "loopback"),
    (v4([169, 254, 0, 0], 16), "link-local"),
    (v4([172, 16, 0, 0], 12), "private"),
    (v4([192, 0, 0, 0], 24), "protocol assignments"),
    (v4([192, 0, 2, 0], 24), "documentation"),
    (v4([192, 31, 196, 0], 24), "AS112"),
    (v4([192, 52, 193, 0], 24), "multicast tunnelling"),
    (v4([192, 88, 99, 0], 24), "6to4 relay"),
    (v4([192, 168, 0, 0], 16), "private"),
    (v4([192, 175, 48, 0], 24), "AS112"),
    (v4([198, 18, 0, 0], 15), "benchmarking"),
    (v4([198, 51, 100, 0], 24), "documentation"),
    (v4([203, 0, 113, 0], 24), "documentation"),
    (v4([224, 0, 0, 0], 4), "multicast"),
    (v4([240, 0, 0, 0], 4), "reserved"),
    (v6([0, 0, 0], 3), "loopback or reserved"),
    (v6([0x2001, 0, 0], 23), "protocol assignments"),
    (v6([0x2001, 0xdb8, 0], 32), "documentation"),
    (v6([0x2002, 0, 0], 16), "6to4"),
    (v6([0x2620, 0x4f, 0x8000], 48), "AS112"),
    (v6([0x3ffe, 0, 0], 16), "6bone"),
    (v6([0x3fff, 0, 0], 20), "documentation"),
    (v6([0x4000, 0, 0], 2), "reserved"),
    (v6([0x8000, 0, 0], 1), "local, multicast or reserved"),
];

/// Cloud metadata and credential services. Allowing a range does not allow these within it.
const METADATA_ADDRESSES: &[IpAddr] = &[
    IpAddr::V4(Ipv4Addr::new(169, 254, 169, 254)),
    IpAddr::V4(Ipv4Addr::new(169, 254, 170, 2)),
    IpAddr::V4(Ipv4Addr::new(169, 254, 170, 23)),
    IpAddr::V4(Ipv4Addr::new(169, 254, 0, 23)),
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
];

/// A socket takes these for IPv4, past every rule about that. So no range can allow them.
const MAPPED: IpNet = IpNet::V6(Ipv6Net::new_assert(Ipv4Addr::UNSPECIFIED.to_ipv6_mapped(), 96));

/// Why `address` may not be reached, unless it is public or within `allowed`.
pub(super) fn objection(address: IpAddr, allowed: &[IpNet]) -> Option<&'static str> {
    if MAPPED.contains(&address) {
        return Some("IPv4-mapped");
    }
    let address = behind_nat64(address);
    if METADATA_ADDRESSES.contains(&address) {
        return (!allowed.contains(&IpNet::from(address))).then_some("cloud metadata");
    }
    let (_, purpose) = NON_PUBLIC_RANGES.iter().find(|(range, _)| range.contains(&address))?;
    (!allowed.iter().any(|range| range.contains(&address))).then_some(purpose)
}

/// A DNS64 network reaches all of IPv4 through this prefix (RFC 6052), so the inner address counts.
const NAT64: Ipv6Net = Ipv6Net::new_assert(Ipv6Addr::new(0x64, 0xff9b, 0, 0, 0, 0, 0, 0), 96);

fn behind_nat64(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if NAT64.contains(&v6) => Ipv4Addr::from_bits(v6.to_bits() as u32).into(),
        _ => address,
    }
}

/// The classifier as plain ranges, for a second check outside this code.
#[derive(Clone, Debug)]
pub struct AddressTable {
    /// Refused first: IPv4-mapped addresses, and the metadata addresses that are not allowed by themselves.
    pub never: Vec<IpNet>,
    /// Permitted next.
    pub allowed: Vec<IpNet>,
    /// Refused otherwise.
    pub non_public: Vec<IpNet>,
}

impl AddressTable {
    /// The table for these allowed ranges.
    pub fn new(allowed: &[IpNet]) -> Self {
        let metadata = METADATA_ADDRESSES.iter().map(|&address| IpNet::from(address));
        Self {
            never: metadata
                .filter(|address| !allowed.contains(address))
                .flat_map(spell_out_nat64)
                .chain([MAPPED])
                .collect(),
            allowed: allowed.iter().copied().flat_map(spell_out_nat64).collect(),
            non_public: NON_PUBLIC_RANGES
                .iter()
                .flat_map(|&(range, _)| spell_out_nat64(range))
                .collect(),
        }
    }
}

/// Repeats an IPv4 range inside the NAT64 prefix, and cuts that prefix out of an IPv6 range.
fn spell_out_nat64(range: IpNet) -> Vec<IpNet> {
    match range {
        IpNet::V4(v4) => {
            let inside =
                Ipv6Addr::from_bits(NAT64.addr().to_bits() | u128::from(v4.addr().to_bits()));
            vec![range, Ipv6Net::new_assert(inside, NAT64.prefix_len() + v4.prefix_len()).into()]
        }
        IpNet::V6(v6) if NAT64.contains(&v6) => Vec::new(),
        IpNet::V6(v6) if v6.contains(&NAT64) => range
            .subnets(v6.prefix_len() + 1)
            .into_iter()
            .flatten()
            .flat_map(spell_out_nat64)
            .collect(),
        IpNet::V6(_) => vec![range],
    }
}
