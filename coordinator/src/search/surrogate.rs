//! Judges children before they are trained, from the trials that have ended.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use dbso_common::space::Point;

use super::gaussian_process::GaussianProcess;
use super::observations::{MOST_OBSERVATIONS, Observations};

/// The most untrained children that it keeps in mind besides the observations.
const MOST_EXPECTED: usize = 32;
/// A child's expected improvement is divided by its cost to this power. At 1 the search stays among
/// the smallest networks, and at 0 it pays any price for a slight gain.
const COST_EXPONENT: f64 = 0.5;

pub struct Surrogate {
    process: GaussianProcess,
    /// The highest value expected of any genome that has been tried or chosen.
    incumbent: f64,
}

impl Surrogate {
    pub fn new(observations: &Observations) -> Self {
        let samples = observations.samples();
        let process = GaussianProcess::fit(&samples);
        let means = samples.iter().map(|(point, _)| process.predict(point).0);
        Self { incumbent: means.fold(f64::MIN, f64::max), process }
    }

    /// The best of `children`, each given with its point and cost. The choice is remembered as if
    /// it had turned out as expected, which steers the next places elsewhere.
    pub fn choose<T>(&mut self, children: impl Iterator<Item = (T, Point, usize)>) -> Option<T> {
        let judged = children.map(|(child, point, cost)| {
            let worth = self.expected_improvement(&point) / libm::pow(cost as f64, COST_EXPONENT);
            (worth, child, point)
        });
        let (_, chosen, point) = judged.max_by(|a, b| a.0.total_cmp(&b.0))?;
        if self.process.len() < MOST_OBSERVATIONS + MOST_EXPECTED {
            let (mean, _) = self.process.predict(&point);
            self.process.observe(point, mean);
            self.incumbent = self.incumbent.max(mean);
        }
        Some(chosen)
    }

    fn expected_improvement(&self, point: &[f64]) -> f64 {
        let (mean, deviation) = self.process.predict(point);
        let z = (mean - self.incumbent) / deviation;
        let chance = libm::erfc(-z * FRAC_1_SQRT_2) / 2.0;
        let density = libm::exp(-z * z / 2.0) / TAU.sqrt();
        deviation * (z * chance + density)
    }
}

/// Each dimension's share of the total Sobol effects on the surrogate's mean, by Jansen's estimator
/// over `pairs` of random points.
pub fn importance(observations: &Observations, pairs: &[[Point; 2]]) -> Vec<f64> {
    let process = GaussianProcess::fit(&observations.samples());
    let mut effects = vec![0.0; pairs[0][0].len()];
    for [point, other] in pairs {
        let (mean, _) = process.predict(point);
        for (dimension, effect) in effects.iter_mut().enumerate() {
            let mut moved = point.clone();
            moved[dimension] = other[dimension];
            let change = process.predict(&moved).0 - mean;
            *effect += change * change;
        }
    }
    let total = effects.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    effects.into_iter().map(|effect| effect / total).collect()
}

#[cfg(test)]
mod tests {
    use dbso_common::{Outcome, Scores};

    use super::*;

    /// What a surrogate that has seen `outcome` along a line chooses among positions with costs.
    fn choice(outcome: impl Fn(f64) -> Outcome, children: &[(f64, usize)]) -> (f64, usize) {
        let line = (0..=10).map(|step| f64::from(step) / 10.0);
        let trials: Vec<_> = line.map(|at| (at, outcome(at))).collect();
        let mut observations = Observations::default();
        observations.extend(trials.iter().map(|(at, outcome)| (vec![*at], outcome, Some(0.5))));
        let children = children.iter().map(|&(at, cost)| ((at, cost), vec![at], cost));
        Surrogate::new(&observations).choose(children).unwrap()
    }

    fn finished(fitness: f64) -> Outcome {
        Outcome::Finished(Scores::new(fitness, fitness, 0.5))
    }

    #[test]
    fn the_child_near_the_best_trials_is_chosen_and_of_equals_the_cheaper() {
        let children = [(0.85, 1), (0.34, 1), (0.34, 5), (0.05, 1)];
        assert_eq!(choice(|at| finished(1.0 - (at - 0.33).abs()), &children), (0.34, 1));
    }

    #[test]
    fn stopped_and_failed_trials_warn_off_their_neighbours() {
        for bad in [Outcome::Stopped, Outcome::Failed("NaN".into())] {
            let outcome = |at| if at < 0.5 { bad.clone() } else { finished(0.9) };
            assert_eq!(choice(outcome, &[(0.25, 1), (0.75, 1), (0.15, 1)]), (0.75, 1));
        }
    }
}
