//! What normal flows have shown: which pairs are known, and how far each measure usually goes.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::flow::{Flow, Key};
use super::measures::{Finding, Measure};
use super::watch::{Familiarity, Measured};
use crate::hash;

/// A limit is this many times the usual value. It is wider for the addresses of a known network and for
/// a known peer, since a baseline of a day does not show the most that a host does with those.
const MARGIN: f32 = 1.5;
const KNOWN_NETWORK_MARGIN: f32 = 4.0;
const KNOWN_PEER_MARGIN: f32 = 10.0;
const LEARNT: [Key; 7] = [
    Key::Host,
    Key::Port,
    Key::Site,
    Key::Service,
    Key::Server,
    Key::AnyonesSite,
    Key::AnyonesService,
];

pub(super) type Leaders = HashMap<u32, (f32, u64)>;

/// It holds salted 32-bit fingerprints in place of addresses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub(super) struct Baseline {
    salt: u64,
    known: HashSet<u32>,
    /// For a scope and a measure, the highest value, if that is above the least usual one.
    highest: HashMap<u32, f32>,
}

/// In order, so that a model's bytes follow from its data.
#[derive(Serialize, Deserialize)]
struct Stored {
    salt: u64,
    known: Vec<u32>,
    highest: Vec<(u32, f32)>,
}

impl From<Baseline> for Stored {
    fn from(Baseline { salt, known, highest }: Baseline) -> Self {
        let highest = BTreeMap::from_iter(highest).into_iter().collect();
        Self { salt, known: BTreeSet::from_iter(known).into_iter().collect(), highest }
    }
}

impl From<Stored> for Baseline {
    fn from(Stored { salt, known, highest }: Stored) -> Self {
        Self { salt, known: known.into_iter().collect(), highest: highest.into_iter().collect() }
    }
}

impl Baseline {
    /// An empty one, whose salt follows from these `flows` and so differs from any other site's.
    pub fn salted_by(flows: &[Flow]) -> Self {
        let salt = hash::of_words(0, flows.iter().map(|flow| flow.key(Key::Pair)));
        Self { salt, known: HashSet::default(), highest: HashMap::default() }
    }

    fn fingerprint(&self, key: u64) -> u32 {
        hash::mix(self.salt, key) as u32
    }

    #[inline(always)]
    fn knows(&self, flow: &Flow, key: Key) -> bool {
        self.known.contains(&self.fingerprint(flow.key(key)))
    }

    pub fn familiarity(&self, flow: &Flow) -> Familiarity {
        let host = self.knows(flow, Key::Host);
        // A desk with a new address goes where the others have gone.
        let [site, service] = match host {
            true => [Key::Site, Key::Service],
            false if flow.is_outbound => [Key::AnyonesSite, Key::AnyonesService],
            false => return Familiarity::default(),
        };
        let service = self.knows(flow, service);
        Familiarity { host, site: service || self.knows(flow, site), service }
    }

    pub fn learn_pair(&mut self, flow: &Flow) {
        for key in LEARNT {
            self.known.insert(self.fingerprint(flow.key(key)));
        }
    }

    /// Takes the measures of a normal `flow` as usual.
    ///
    /// A streak has no natural end, so one poller would excuse any beacon. It counts only as far as
    /// that of a second service goes, for which `leaders` has each slot's longest and its service.
    pub fn learn_measures(&mut self, flow: &Flow, measured: &Measured, leaders: &mut Leaders) {
        for (measure, value) in notable(measured) {
            // What is usual with a new peer is so with a known one too.
            let is_known = margin(measure, measured.known) > MARGIN;
            for (&scope, is_known) in
                measure.scopes().iter().flat_map(|it| [(it, is_known), (it, true)])
            {
                let (slot, service) =
                    (self.slot(flow, scope, measure, is_known), flow.key(Key::Service));
                let mut value = value;
                if measure.is_streak() {
                    let leader = leaders.entry(slot).or_insert((value, service));
                    let before = *leader;
                    *leader = if value > before.0 { (value, service) } else { before };
                    value = if before.1 == service { continue } else { value.min(before.0) };
                }
                let highest = self.highest.entry(slot).or_default();
                *highest = highest.max(value);
            }
        }
    }

    fn slot(&self, flow: &Flow, scope: Key, measure: Measure, is_known: bool) -> u32 {
        self.fingerprint(hash::mix(flow.key(scope), 2 * measure as u64 + u64::from(is_known)))
    }

    /// The geometric mean of the highest values in the two narrowest scopes that the baseline has
    /// seen. One host shows too little of what is normal, and all together would excuse too much.
    fn usual(&self, flow: &Flow, measure: Measure, is_known: bool) -> f32 {
        let is_seen = |scope: &&Key| match scope {
            Key::Everything => true,
            // That a host has done nothing on a port is known of it too.
            Key::HostAndPort => self.knows(flow, Key::Host),
            _ => self.knows(flow, **scope),
        };
        let mut highest = measure.scopes().iter().filter(is_seen).map(|&scope| {
            let slot = self.slot(flow, scope, measure, is_known);
            self.highest.get(&slot).copied().unwrap_or(0.0).max(measure.least_usual())
        });
        let own = highest.next().expect("every flow is in the last scope");
        (own * highest.next().unwrap_or(own)).sqrt()
    }

    /// The measure of a `flow` that is furthest beyond its limit, if any is.
    pub fn judge(&self, flow: &Flow, measured: &Measured) -> Option<Finding> {
        let finding = |(measure, value): (Measure, f32)| {
            let margin = margin(measure, measured.known);
            if value <= margin * measure.least_usual() {
                return None;
            }
            let usual = self.usual(flow, measure, margin > MARGIN);
            let (excess, period) = (value / (margin * usual), measured.period);
            let is_new_peer = !measured.known.site;
            (excess > 1.0).then_some(Finding { measure, value, usual, excess, period, is_new_peer })
        };
        // A wide campaign speaks before its parts, so that it stays one.
        let rank =
            |it: &Finding| (!matches!(it.measure.subject(), Key::Target), it.excess.to_bits());
        notable(measured).filter_map(finding).max_by_key(rank)
    }
}

fn margin(measure: Measure, known: Familiarity) -> f32 {
    match measure {
        Measure::Addresses if known.service => KNOWN_NETWORK_MARGIN,
        _ if measure.is_of_pair() && known.site => KNOWN_PEER_MARGIN,
        _ => MARGIN,
    }
}

/// The measures that are above what is usual in any case. Polling a known peer is no news.
fn notable(measured: &Measured) -> impl Iterator<Item = (Measure, f32)> {
    Measure::ALL.into_iter().zip(measured.values).filter(|&(measure, value)| {
        value > measure.least_usual() && !(measured.known.site && measure.is_streak())
    })
}
