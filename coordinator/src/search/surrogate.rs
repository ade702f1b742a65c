//! Judges children before they are trained, from the trials that have ended.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use dbso_common::{Individual, Outcome};

use super::regression::Regression;
use super::space::{self, HIGH, LOW, Point};
use crate::task::Task;

/// The most trials that the surrogate learns from, which bounds the time it takes.
const MOST_EVIDENCE: usize = 96;
/// The most untrained children that it keeps in mind besides.
const MOST_EXPECTED: usize = 32;
/// A child's promise is divided by its cost to this power.
const THRIFT: f64 = 0.5;

#[derive(Clone, Copy)]
struct Observation {
    individual: Individual,
    /// The fitness; for a stopped trial the cut-off that it fell short of.
    level: f64,
    stopped: bool,
}

/// The best trials so far and an even sample of the others, from best to worst.
#[derive(Default)]
pub struct Evidence(Vec<Observation>);

impl Evidence {
    pub fn extend<'a>(
        &mut self,
        trials: impl Iterator<Item = (Individual, Option<f64>, &'a Outcome)>,
    ) {
        self.0.extend(trials.map(|(individual, cutoff, outcome)| {
            let stopped = *outcome == Outcome::Stopped;
            let level = if stopped { cutoff } else { outcome.scores().map(|s| s.fitness) };
            Observation { individual, level: level.unwrap_or(f64::NEG_INFINITY), stopped }
        }));
        self.0.sort_by(|a, b| b.level.total_cmp(&a.level).then(a.stopped.cmp(&b.stopped)));
        if self.0.len() > MOST_EVIDENCE {
            let half = MOST_EVIDENCE / 2;
            let rest = self.0.split_off(half);
            self.0.extend((1..=half).map(|i| rest[i * rest.len() / half - 1]));
        }
    }

    /// Each trial's rank as a score of about unit variance. Ranks keep a few collapsed networks
    /// from drowning the small differences among the good ones.
    fn samples(&self) -> Vec<(Point, f64)> {
        let count = self.0.len() as f64;
        let sample = |seen: &Observation| {
            let above = self.0.partition_point(|other| other.level > seen.level);
            let not_below = self.0.partition_point(|other| other.level >= seen.level);
            let rank = 1.0 - (above + not_below) as f64 / 2.0 / count;
            // A stopped trial lies somewhere below its cut-off, so it is put half-way down.
            let rank = if seen.stopped { rank / 2.0 } else { rank };
            (coordinates(seen.individual), (rank - 0.5) * 12_f64.sqrt())
        };
        self.0.iter().map(sample).collect()
    }
}

pub struct Surrogate {
    regression: Regression,
    /// The highest value expected of any individual that has been tried or chosen.
    incumbent: f64,
    inputs: usize,
}

impl Surrogate {
    pub fn new(evidence: &Evidence, inputs: usize) -> Self {
        let samples = evidence.samples();
        let regression = Regression::fit(&samples);
        let means = samples.iter().map(|&(point, _)| regression.predict(point).0);
        Self { incumbent: means.fold(f64::MIN, f64::max), regression, inputs }
    }

    /// The most promising of `children`. The choice is remembered as if it had turned out as
    /// expected, which steers the next places elsewhere.
    pub fn choose(&mut self, children: impl Iterator<Item = Individual>) -> Option<Individual> {
        let judged = children.map(|child| (self.promise(child), child));
        let (_, chosen) = judged.max_by(|a, b| a.0.total_cmp(&b.0))?;
        if self.regression.len() < MOST_EVIDENCE + MOST_EXPECTED {
            let (mean, _) = self.regression.predict(coordinates(chosen));
            self.regression.observe(coordinates(chosen), mean);
            self.incumbent = self.incumbent.max(mean);
        }
        Some(chosen)
    }

    /// The expected improvement on the incumbent, discounted by cost.
    fn promise(&self, child: Individual) -> f64 {
        let (mean, deviation) = self.regression.predict(coordinates(child));
        let z = (mean - self.incumbent) / deviation;
        let (chance, density) =
            (libm::erfc(-z * FRAC_1_SQRT_2) / 2.0, libm::exp(-z * z / 2.0) / TAU.sqrt());
        let cost = Task::cost_of(child, self.inputs) as f64;
        deviation * (z * chance + density) / libm::pow(cost, THRIFT)
    }
}

/// The unit cube, with `N` on a root scale since a node matters more in a narrow layer.
fn coordinates(individual: Individual) -> Point {
    let point = space::point(individual);
    let [layers, nodes, masking] = [0, 1, 2].map(|d| (point[d] - LOW[d]) / (HIGH[d] - LOW[d]));
    [layers, nodes.sqrt(), masking]
}

#[cfg(test)]
mod tests {
    use dbso_common::{Masking, Scores};

    use super::*;

    fn at(nodes: usize, masking: f64) -> Individual {
        Individual::new(1, nodes, Masking::nearest(masking)).unwrap()
    }

    /// A surrogate that has seen `outcome` along `V` at 20 and at 100 nodes.
    fn taught(outcome: impl Fn(f64) -> Outcome) -> Surrogate {
        let steps = (0..=10).map(|step| f64::from(step) / 10.0);
        let trials: Vec<_> =
            steps.flat_map(|v| [20, 100].map(|n| (at(n, v), outcome(v)))).collect();
        let mut evidence = Evidence::default();
        evidence
            .extend(trials.iter().map(|(individual, outcome)| (*individual, Some(0.9), outcome)));
        Surrogate::new(&evidence, 100)
    }

    fn finished(fitness: f64) -> Outcome {
        Outcome::Finished(Scores::new(fitness, fitness, 0.5))
    }

    #[test]
    fn the_child_near_the_best_trials_is_chosen_and_of_equals_the_cheaper() {
        let mut surrogate = taught(|v| finished(1.0 - (v - 0.33).abs()));
        let children = [at(20, 0.85), at(100, 0.34), at(20, 0.34), at(20, 0.05)];
        assert_eq!(surrogate.choose(children.into_iter()), Some(at(20, 0.34)));
    }

    #[test]
    fn stopped_and_failed_trials_warn_off_their_neighbours() {
        for bad in [Outcome::Stopped, Outcome::Failed("NaN".into())] {
            let mut surrogate = taught(|v| if v < 0.5 { bad.clone() } else { finished(0.9) });
            let children = [at(20, 0.25), at(20, 0.75), at(20, 0.15)];
            assert_eq!(surrogate.choose(children.into_iter()), Some(at(20, 0.75)));
        }
    }

    #[test]
    fn the_evidence_is_bounded_and_keeps_both_ends() {
        let outcomes: Vec<_> = (0..1000).map(|i| finished(f64::from(i) / 1000.0)).collect();
        let mut evidence = Evidence::default();
        evidence.extend(outcomes.iter().map(|outcome| (Individual::PAPER, None, outcome)));
        let ends = [0, MOST_EVIDENCE - 1].map(|i| evidence.0[i].level);
        assert_eq!((evidence.0.len(), ends), (MOST_EVIDENCE, [0.999, 0.0]));
    }
}
