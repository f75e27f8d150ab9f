//! Which of a name's addresses to dial.

use std::net::IpAddr;

/// The addresses of the family that a host is best placed to reach.
pub fn best_family(addresses: &[IpAddr], has_route: impl Fn(IpAddr) -> bool) -> Vec<IpAddr> {
    // IPv4 first: hosts often have an IPv6 route that leads nowhere.
    let rank = |address: &IpAddr| (has_route(*address), address.is_ipv4());
    let ranks: Vec<_> = addresses.iter().map(rank).collect();
    let best = ranks.iter().max();
    let preferred = addresses.iter().zip(&ranks).filter(|(_, rank)| Some(*rank) == best);
    preferred.map(|(address, _)| *address).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefers_the_family_that_has_a_route() {
        let [a, b, v6]: [IpAddr; 3] =
            ["192.0.2.1", "192.0.2.2", "2001:db8::1"].map(|text| text.parse().unwrap());
        let preferred = |has_route: fn(IpAddr) -> bool| best_family(&[a, v6, b], has_route);
        assert_eq!(preferred(|address| address.is_ipv6()), [v6]);
        assert_eq!(preferred(|address| address.is_ipv4()), [a, b]);
        assert_eq!(preferred(|_| true), [a, b]);
        assert_eq!(preferred(|_| false), [a, b]);
    }
}
