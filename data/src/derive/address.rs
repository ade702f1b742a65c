//! The ends of a flow, as hashes that are the same in every spelling.

use std::net::IpAddr;

use crate::encoder::UNSET;
use crate::encoder::spelling::spelling;
use crate::hash;
use crate::table::number::Decimal;

/// An IP address, or any other name for a host.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Address {
    /// 0 for none.
    pub exact: u64,
    /// Its /24 or /48, among whose addresses a service moves about. For a name, the name.
    pub network: u64,
    /// A name is neither.
    pub is_private: bool,
    pub is_public: bool,
    /// Nobody answers a multicast or a broadcast.
    pub is_group: bool,
}

impl Address {
    pub fn of(cell: &[u8], decimal: Decimal) -> Self {
        let ip =
            str::from_utf8(cell.trim_ascii()).ok().and_then(|text| text.parse::<IpAddr>().ok());
        let (bits, host_bits, is_private, is_group) = match ip.map(|ip| ip.to_canonical()) {
            Some(IpAddr::V4(ip)) => {
                let is_group = ip.is_multicast() || ip.octets()[3] == u8::MAX;
                (ip.to_ipv6_mapped().to_bits(), 8, ip.is_private() || ip.is_link_local(), is_group)
            }
            Some(IpAddr::V6(ip)) => {
                let is_private = ip.is_unique_local() || ip.is_unicast_link_local();
                (ip.to_bits(), 80, is_private, ip.is_multicast())
            }
            None => {
                let name = hash_of_name(cell, decimal);
                return Self { exact: name, network: name, ..Self::default() };
            }
        };
        let hash = |bits: u128| hash::of_words(0, [(bits >> 64) as u64, bits as u64].into_iter());
        Self {
            exact: hash(bits),
            network: !hash(bits >> host_bits),
            is_private,
            is_public: !is_private,
            is_group,
        }
    }
}

/// For a port or another name, or 0 if the `cell` is blank.
pub(super) fn hash_of_name(cell: &[u8], decimal: Decimal) -> u64 {
    match &spelling(cell, decimal)[..] {
        "" | UNSET => 0,
        name => hash::of_words(0, name.bytes().map(u64::from)),
    }
}
