//! When alerts are more than the false-alarm budget explains, and so make an incident.
//!
//! This is Page's CUSUM test. Each row adds the base-10 logarithm of how much likelier it is during
//! an incident than on normal traffic, and the sum never falls below zero. On independent normal
//! rows, it takes over `10^ENOUGH` of them on average to reach `ENOUGH`.

use serde::{Deserialize, Serialize};

use crate::model::Model;
use crate::score::WILD_SCORE;

const ENOUGH: f32 = 5.0;
/// The sum stops here, so that a strong incident outlasts a pause but ends 34 normal rows after it.
const MOST: f32 = 2.0 * ENOUGH;
/// The most that an alert adds if it repeats the score of the row before. Loggers write one reading
/// several times, which is no news; but a sweep repeats itself for much longer.
const REPEAT: f32 = 0.3;
/// A row opens an incident alone if only this share of normal rows should score as high.
const EXTREME_SHARE: f64 = 1e-5;
/// A model whose larger probability wins has no budget, and is taken to keep the default one.
const ASSUMED_BUDGET: f64 = 0.03;
/// During an incident, half of the rows that would have been normal are taken to alert; and an alert
/// is taken to be as rare as the square of a chance alert.
const HALF: f32 = -std::f32::consts::LOG10_2;

/// What a row's score adds to the evidence.
#[derive(Clone, Copy, Debug)]
pub struct Weights {
    threshold: f32,
    /// For an alert at the threshold, and for each point of score above that.
    alert: f32,
    slope: f32,
    extreme: f32,
}

impl Weights {
    pub fn of(model: &Model) -> Self {
        let budget = model.false_alarms().unwrap_or(ASSUMED_BUDGET);
        let threshold = model.threshold();
        let quantiles = &model.description.thresholds.quantiles;
        // A point of score stands for a tenfold rarity, or less where a window evens scores out.
        // Normal rows may show that it takes more.
        let nominal = (model.window() as f32).sqrt().recip();
        let decade = quantiles
            .threshold(budget / 10.0)
            .map_or(nominal, |score| nominal.max(score - threshold));
        let weights = Self::new(budget, threshold, decade, quantiles.highest(), model.window());
        // Few calibration rows tell the tail poorly, but a row far beyond a limit is extreme in any case.
        let wild = if model.networks.limits.is_some() { WILD_SCORE } else { f32::MAX };
        Self { extreme: weights.extreme.min(wild), ..weights }
    }

    /// Scores rise by `decade` for a tenfold rarity, and that of no known normal row was above
    /// `highest`.
    pub fn new(budget: f64, threshold: f32, decade: f32, highest: f32, window: usize) -> Self {
        let alert = libm::log10((1.0 + budget) / (2.0 * budget)) as f32 + HALF;
        let decades_to_extreme = libm::log10(budget / EXTREME_SHARE).max(1.0) as f32;
        // A window draws a chance alert out to a run of about half its length, which counts as one.
        let run = (window as f32 / 2.0).max(1.0);
        Self {
            threshold,
            alert: alert.max(0.0) / run,
            slope: 0.5 / decade / run,
            extreme: (threshold + decades_to_extreme * decade).max(highest + decade),
        }
    }

    fn weigh(&self, score: f32) -> f32 {
        if score >= self.extreme {
            ENOUGH
        } else if score >= self.threshold {
            (self.alert + self.slope * (score - self.threshold)).max(f32::EPSILON)
        } else {
            HALF
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    Opened,
    /// The evidence is used up, which ends the incident if one was open.
    Spent,
}

/// The evidence since the latest alert that came when there was none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    sum: f32,
    last_score: f32,
    pub is_open: bool,
    /// The rows since the latest that would have opened an incident by itself.
    #[serde(default)]
    lull: u32,
}

impl Evidence {
    pub fn add(&mut self, score: f32, weights: &Weights) -> Change {
        let is_repeat = std::mem::replace(&mut self.last_score, score) == score;
        let weight = weights.weigh(score);
        let change = self.add_weight(if is_repeat { weight.min(REPEAT) } else { weight });
        self.lull = if weight >= ENOUGH { 0 } else { self.lull.saturating_add(1) };
        change
    }

    /// Whether an open incident has died down so far that a row with this `score`, which would open one
    /// by itself, is the start of another.
    pub fn is_superseded(&self, score: f32, weights: &Weights) -> bool {
        self.is_open
            && self.sum < ENOUGH
            && self.lull as f32 * -HALF >= ENOUGH
            && score >= weights.extreme
    }

    /// For one of the many sums that a host's campaigns have. Chance has as many tries, so each alert
    /// counts half, unless it is extreme. One that `is_echo` of the last is little news.
    pub fn add_to_campaign(&mut self, score: f32, is_echo: bool, weights: &Weights) -> Change {
        self.add_weight(match weights.weigh(score) {
            weight if score >= weights.extreme => weight,
            weight if is_echo => weight.min(REPEAT) / 2.0,
            weight => weight / 2.0,
        })
    }

    /// For an alert that already rests on many rows.
    pub fn add_proof(&mut self) -> Change {
        self.add_weight(ENOUGH)
    }

    fn add_weight(&mut self, weight: f32) -> Change {
        self.sum = (self.sum + weight).clamp(0.0, MOST);
        if self.sum == 0.0 {
            Change::Spent
        } else if self.sum >= ENOUGH && !self.is_open {
            self.is_open = true;
            Change::Opened
        } else {
            Change::None
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    use super::*;

    /// The rows at which incidents open, for scores that are `-log10` of a share.
    fn openings(budget: f64, scores: impl Iterator<Item = f32>) -> Vec<usize> {
        let weights = Weights::new(budget, -budget.log10() as f32, 1.0, 3.0, 1);
        let mut evidence = Evidence::default();
        let opens = |&(_, score): &(usize, f32)| {
            let change = evidence.add(score, &weights);
            if change == Change::Spent {
                evidence = Evidence::default();
            }
            change == Change::Opened
        };
        scores.enumerate().filter(opens).map(|(row, _)| row).collect()
    }

    #[test]
    fn chance_opens_about_one_incident_in_100_000_rows_whatever_the_budget() {
        for budget in [0.001, 0.03, 0.3] {
            let mut random = ChaCha8Rng::seed_from_u64(1);
            let scores = (0..1_000_000).map(|_| -(1.0 - random.random::<f64>()).log10() as f32);
            // At most 10 each are expected from the sum and from extreme rows; this adds 3 sigma.
            let count = openings(budget, scores).len();
            assert!(count <= 34, "{count} at {budget}");
        }
    }

    #[test]
    fn one_extreme_row_or_a_few_weak_alerts_open_one_incident() {
        let quiet = || std::iter::repeat_n(0.3, 34);
        assert_eq!(openings(0.03, [4.0].into_iter().chain(quiet()).chain([6.0])), [35]);
        let weak = || [1.6, 1.61].into_iter().cycle().take(100);
        assert_eq!(openings(0.03, weak().chain(quiet().skip(1)).chain(weak())), [5]);
        assert_eq!(openings(0.03, weak().chain(quiet()).chain(weak())), [5, 139]);
    }

    #[test]
    fn a_few_copies_of_an_alert_open_no_incident_but_many_do() {
        assert_eq!(openings(0.03, [3.0; 4].into_iter()), [0; 0]);
        assert_eq!(openings(0.03, [3.0; 254].into_iter()), [12]);
    }
}
