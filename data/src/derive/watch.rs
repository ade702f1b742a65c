//! Follows hosts from flow to flow, and measures what they do. It never looks ahead.

use serde::{Deserialize, Serialize};

use super::flow::{Flow, Key};
use super::measures::{COUNT, Measure, Measures};
use super::tracks::{HOURS, MEMORY, Track, Tracks};
use crate::time::Clock;

/// Flows of a pair within this many seconds are one visit, as when a browser loads a page.
const VISIT: f32 = 1.0;
/// The logarithms of a beacon's gaps and sizes stay this close to their mean.
const GAP_TOLERANCE: f32 = 0.35;
const SIZE_TOLERANCE: f32 = 0.1;

/// The count that marks a host's sweep on a port, and each network that it turns to after that.
const SWEPT: usize = 2;
/// A flow within this many seconds of a beat is part of it, if the beats are far longer apart.
const BEAT: f32 = 10.0;
/// What a new client adds to the worth of a server's track, which a sweep must not fill memory with.
const ONE_OFF_WORTH: f32 = 1e-6;

/// What is known of a flow from before.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Familiarity {
    pub host: bool,
    /// The host has had to do with the peer's site, and has done so on this port.
    pub site: bool,
    pub service: bool,
}

/// A flow's measures, and what they were taken under.
pub(super) struct Measured {
    pub values: Measures,
    pub known: Familiarity,
    pub period: f32,
    pub failure_share: f32,
    /// The host turned to this network just after it had swept another.
    pub is_further_sweep: bool,
}

/// All that a stream remembers of its hosts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Watch {
    tracks: Tracks,
    clock: Clock,
    /// The keys that had to be forgotten while they were still active.
    lost_keys: u64,
}

impl Watch {
    /// The time of the latest flow, in seconds.
    pub(super) fn now(&self) -> f64 {
        self.clock.now
    }

    pub fn lost_keys(&self) -> u64 {
        self.lost_keys
    }

    /// Brings the tracks of these `flows`' pairs into the cache.
    pub(super) fn prefetch(&self, flows: &[Flow]) {
        flows.iter().for_each(|flow| self.tracks.prefetch(flow.key(Key::Pair)));
    }

    /// Takes in the next `flow`, of which the baseline has `known` this much.
    pub(super) fn measure(&mut self, flow: &Flow, mut known: Familiarity) -> Measured {
        let (step, now) = (self.clock.reach(flow.time), self.now());
        let mut measured = Measured {
            values: [0.0; COUNT],
            known,
            period: 0.0,
            failure_share: 0.0,
            is_further_sweep: false,
        };
        if flow.host == 0 {
            return measured;
        }
        // One row with a wild time must not make all keys look idle.
        if step.abs() < HOURS.into() {
            self.lost_keys += self.tracks.sweep(now) as u64;
        }

        let pair = self.tracks.of(flow.key(Key::Pair));
        let gap = pair.reach(now);
        add_flow(pair, flow, gap);
        let [flows, sent, failures] = pair.counts;
        let regular = pair.gaps.length + 1.0;
        measured.values[..Measure::Addresses as usize].copy_from_slice(&[
            flows,
            pair.burst,
            sent,
            failures,
            regular,
            pair.sizes.length,
        ]);
        measured.period = pair.gaps.usual;
        measured.failure_share = (failures / flows).min(1.0);
        if pair.harmless_for >= MEMORY {
            known = Familiarity { site: true, service: true, ..known };
            measured.known = known;
        }
        let is_first = gap > HOURS;
        let is_new_pair = is_first && !known.service;
        if is_new_pair {
            measured.is_further_sweep = self.count_new_pair(flow, known, &mut measured.values);
        } else {
            pair.worth += 1.0;
        }
        if is_first && known.service && !flow.is_inside {
            // A network is known by any one of its addresses, and the others can still be swept.
            let (range, _) = self.count(flow, Key::Range, 1.0, [1.0, 0.0]);
            measured.values[Measure::Addresses as usize] = range.counts[0];
        }
        if !known.service && !flow.is_outbound {
            let worth = if is_first { ONE_OFF_WORTH } else { 1.0 };
            let (server, _) = self.count(flow, Key::Server, worth, [f32::from(is_first), 0.0]);
            server.burst += 1.0;
            measured.values[Measure::Clients as usize] = server.counts[0];
            measured.values[Measure::ClientBurst as usize] = server.burst;
        }
        measured
    }

    /// For the first flow of a new pair, or its first for hours. Returns whether it is of a further sweep.
    fn count_new_pair(&mut self, flow: &Flow, known: Familiarity, values: &mut Measures) -> bool {
        // The more new pairs a host has, the less each is worth, so a flood pushes out only its own
        // keys. All unknown hosts count as one, since a flood can make them up.
        let crowd = if known.host { Key::Host } else { Key::Everything };
        let worth = self.count(flow, crowd, 1.0, [1.0, 0.0]).0.counts[0].recip();
        self.tracks.of(flow.key(Key::Pair)).worth += worth;
        let mut set = |measure: Measure, value: f32| values[measure as usize] = value;

        let (range, is_new_network) = self.count(flow, Key::Range, worth, [1.0, 0.0]);
        set(Measure::Addresses, range.counts[0]);
        let mut is_further_sweep = range.counts[SWEPT] > 0.0;
        let (peer, is_new_peer) = self.count(flow, Key::HostAndPeer, worth, [1.0, 0.0]);
        set(Measure::Ports, peer.counts[0]);
        if flow.is_inside && is_new_peer && !known.site {
            set(Measure::InsidePeers, self.count(flow, Key::Target, worth, [1.0, 0.0]).0.counts[0]);
        }
        if is_new_network {
            let failed = f32::from(flow.has_failed);
            let (port, _) = self.count(flow, Key::HostAndPort, worth, [1.0, failed]);
            set(Measure::Networks, port.counts[0]);
            set(Measure::FailedNetworks, port.counts[1] * failed);
            is_further_sweep = !flow.is_inside && port.counts[SWEPT] > 0.5;
            if is_further_sweep {
                self.tracks.of(flow.key(Key::Range)).counts[SWEPT] = 1.0;
            }
        }
        is_further_sweep
    }

    /// Adds to the `worth` and the counts of one `key` of a flow. Returns its track, and whether this
    /// is its first flow for hours.
    #[inline(always)]
    fn count(&mut self, flow: &Flow, key: Key, worth: f32, more: [f32; 2]) -> (&mut Track, bool) {
        let now = self.now();
        let track = self.tracks.of(flow.key(key));
        let is_first = track.reach(now) > HOURS;
        track.worth += worth;
        track.counts[0] += more[0];
        track.counts[1] += more[1];
        (track, is_first)
    }

    /// Keeps the pair of a `flow` that raised an alert from becoming known, and notes a sweep.
    pub(super) fn suspect(&mut self, flow: &Flow, measure: Measure) {
        if measure == Measure::Addresses {
            self.count(flow, Key::HostAndPort, 1.0, [0.0; 2]).0.counts[SWEPT] = 1.0;
        }
        let pair = self.tracks.of(flow.key(Key::Pair));
        if pair.harmless_for < MEMORY {
            pair.harmless_for = 0.0;
        }
    }

    #[cfg(test)]
    pub(super) fn keys(&self) -> usize {
        self.tracks.len()
    }
}

/// Adds a `flow` that came `gap` seconds after the `pair`'s last.
fn add_flow(pair: &mut Track, flow: &Flow, gap: f32) {
    pair.burst += 1.0;
    pair.counts[1] += (flow.sent - flow.received).max(0.0);
    pair.counts[2] += f32::from(flow.has_failed);
    if gap >= VISIT {
        pair.counts[0] += 1.0;
        if gap.is_finite() && gap > BEAT.min(pair.gaps.usual / BEAT) {
            pair.gaps.add(gap, GAP_TOLERANCE);
        }
        if flow.sent > 0.0 {
            pair.sizes.add(flow.sent, SIZE_TOLERANCE);
        }
    }
}
