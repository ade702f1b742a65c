//! What is measured of a flow's host, and how a measure beyond its limit is told.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::flow::Key;

/// Counts are over the last hours, unless they say otherwise. The order is that of their columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Measure {
    /// Of one pair: its flows, of which those within a second count once.
    Flows,
    /// All its flows in the last minutes.
    Burst,
    /// The bytes that it sent beyond those that came back.
    Sent,
    Failures,
    /// Its latest flows with about the same gaps, and those with about the same size.
    Regular,
    Alike,
    /// Of a host's new pairs on one port: the addresses in one network.
    Addresses,
    /// The networks, and those where the first flow failed.
    Networks,
    FailedNetworks,
    /// Of a host's new pairs: the ports of one peer, and the peers inside.
    Ports,
    InsidePeers,
    /// Of the new pairs of one of our servers: the hosts, and their flows in the last minutes.
    Clients,
    ClientBurst,
}

pub(super) const COUNT: usize = Measure::ALL.len();

/// A value for each measure.
pub(super) type Measures = [f32; COUNT];

impl Measure {
    pub const ALL: [Self; 13] = [
        Self::Flows,
        Self::Burst,
        Self::Sent,
        Self::Failures,
        Self::Regular,
        Self::Alike,
        Self::Addresses,
        Self::Networks,
        Self::FailedNetworks,
        Self::Ports,
        Self::InsidePeers,
        Self::Clients,
        Self::ClientBurst,
    ];

    pub const NAMES: [&str; COUNT] = [
        "flows",
        "burst",
        "sent",
        "failures",
        "regular",
        "alike",
        "addresses",
        "networks",
        "failed_networks",
        "ports",
        "inside_peers",
        "clients",
        "client_burst",
    ];

    /// What is usual in any case, however quiet the baseline was. Ordinary browsing reaches these.
    pub fn least_usual(self) -> f32 {
        match self {
            Self::InsidePeers => 2.0,
            Self::Ports => 3.0,
            Self::Failures | Self::Addresses => 5.0,
            Self::Regular | Self::FailedNetworks => 7.0,
            Self::Flows | Self::Alike | Self::Clients => 20.0,
            Self::Burst => 100.0,
            Self::Networks => 200.0,
            Self::ClientBurst => 500.0,
            Self::Sent => 1e7,
        }
    }

    /// Whether it is about one pair, and not about how far new pairs spread.
    pub fn is_of_pair(self) -> bool {
        (self as usize) < Self::Addresses as usize
    }

    pub fn is_streak(self) -> bool {
        matches!(self, Self::Regular | Self::Alike)
    }

    /// The flows among which its usual value is taken, from the narrowest to all.
    pub fn scopes(self) -> &'static [Key] {
        match self {
            Self::Ports | Self::InsidePeers => &[Key::Host, Key::Everything],
            Self::Clients | Self::ClientBurst => &[Key::Server, Key::Everything],
            _ => &[Key::HostAndPort, Key::Port, Key::Everything],
        }
    }

    /// What the flows of one such campaign have in common.
    pub fn subject(self) -> Key {
        match self {
            Self::Clients | Self::ClientBurst => Key::Server,
            Self::Networks | Self::FailedNetworks => Key::Host,
            _ => Key::Target,
        }
    }
}

/// A behaviour beyond its limit. It prints as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub(super) measure: Measure,
    pub(super) value: f32,
    pub(super) usual: f32,
    /// The value as a multiple of its limit.
    pub(super) excess: f32,
    /// The seconds between the pair's flows.
    pub(super) period: f32,
    pub(super) is_new_peer: bool,
}

impl Finding {
    /// The seconds between the flows of a beacon, and otherwise 0.
    pub fn period(&self) -> f32 {
        if self.measure == Measure::Regular { self.period } else { 0.0 }
    }

    /// Whether it is about what many hosts do to one server.
    pub fn is_of_server(&self) -> bool {
        matches!(self.measure.subject(), Key::Server)
    }
}

fn bytes(count: f32) -> String {
    match [(1e12, "TB"), (1e9, "GB")].into_iter().find(|(size, _)| count >= *size) {
        Some((size, unit)) => format!("{:.1} {unit}", count / size),
        None => format!("{:.0} MB", count / 1e6),
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { measure, period, .. } = self;
        let [value, usual] = [self.value, self.usual]
            .map(|it| if *measure == Measure::Sent { bytes(it) } else { format!("{it:.0}") });
        let peer = if self.is_new_peer { "a new peer" } else { "a known peer" };
        write!(f, "{value} ")?;
        match measure {
            Measure::Flows => write!(f, "flows to {peer} within hours"),
            Measure::Burst => write!(f, "flows to {peer} within minutes"),
            Measure::Sent => write!(f, "more sent to {peer} than received"),
            Measure::Failures => write!(f, "failed flows to {peer}"),
            Measure::Regular => write!(f, "flows to {peer}, every {period:.0} s"),
            Measure::Alike => write!(f, "flows of the same size to {peer}"),
            Measure::Addresses => write!(f, "new addresses in one network, on one port"),
            Measure::Networks => write!(f, "new networks on one port"),
            Measure::FailedNetworks => write!(f, "new networks on one port that did not answer"),
            Measure::Ports => write!(f, "new ports of one peer"),
            Measure::InsidePeers => write!(f, "new inside peers"),
            Measure::Clients => write!(f, "new clients of one server"),
            Measure::ClientBurst => {
                write!(f, "flows from new clients of one server within minutes")
            }
        }?;
        write!(f, "; usually at most {usual}")
    }
}
