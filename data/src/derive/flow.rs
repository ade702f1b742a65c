//! What behaviour needs to know of one row.

use super::address::Address;
use crate::hash;
use crate::time::{Clock, Moment};

/// Who turned to whom, when, and how it went. Addresses and the port are hashes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flow {
    pub(super) time: Moment,
    /// 0 for a row without one, which has no behaviour.
    pub(super) host: u64,
    pub(super) peer: u64,
    pub(super) network: u64,
    pub(super) port: u64,
    pub(super) sent: f32,
    pub(super) received: f32,
    /// The peer is private, or in the host's own network.
    pub(super) is_inside: bool,
    /// The host is private and the peer is not, so the server is none of ours.
    pub(super) is_outbound: bool,
    pub(super) has_failed: bool,
}

/// The things that are remembered, each of which has keys of its own. Models and state files hold
/// hashes of these numbers.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Everything = 0,
    Host = 1,
    Port = 2,
    HostAndPort = 3,
    HostAndPeer = 4,
    /// A host, a peer and a port.
    Pair = 5,
    /// A host, a peer's network and a port.
    Range = 6,
    /// A host and a site, which is a peer inside and otherwise the peer's network.
    Site = 7,
    /// A host, a site and a port.
    Service = 8,
    /// A peer and a port.
    Server = 9,
    /// A host, and a peer's network or else all that is inside.
    Target = 10,
    /// A site, and a site and a port, without a host.
    AnyonesSite = 11,
    AnyonesService = 12,
}

impl Flow {
    pub(super) fn new(time: Moment, host: Address, peer: Address, port: u64) -> Self {
        Self {
            time,
            host: host.exact,
            peer: peer.exact,
            network: peer.network,
            port,
            sent: 0.0,
            received: 0.0,
            is_inside: peer.is_private || peer.network == host.network,
            is_outbound: host.is_private && !peer.is_private,
            has_failed: false,
        }
    }

    #[inline(always)]
    pub(super) fn key(&self, kind: Key) -> u64 {
        let Self { host, peer, network, port, is_inside, .. } = *self;
        let site = if is_inside { peer } else { network };
        let parts = match kind {
            Key::Everything => [0; 3],
            Key::Host => [host, 0, 0],
            Key::Port => [0, 0, port],
            Key::HostAndPort => [host, 0, port],
            Key::HostAndPeer => [host, peer, 0],
            Key::Pair => [host, peer, port],
            Key::Range => [host, network, port],
            Key::Site => [host, site, 0],
            Key::Service => [host, site, port],
            Key::AnyonesSite => [0, site, 0],
            Key::AnyonesService => [0, site, port],
            Key::Server => [0, peer, port],
            Key::Target => [host, if is_inside { 0 } else { network }, 0],
        };
        hash::of_words(kind as u64, parts.into_iter())
    }

    /// Whether most of these `flows` are later than the one a twentieth of them before. A log is, even
    /// if it has each flow only once that has ended, or was joined from days in any order.
    pub(crate) fn are_in_order(flows: &[Self]) -> bool {
        let pairs = flows.iter().zip(&flows[flows.len().div_ceil(20)..]);
        let goes_back = |(earlier, later): &(&Self, &Self)| {
            let mut clock = Clock::default();
            clock.reach(earlier.time);
            clock.reach(later.time) < 0.0
        };
        3 * pairs.filter(goes_back).count() < flows.len()
    }
}
