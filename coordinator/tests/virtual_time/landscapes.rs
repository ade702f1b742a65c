//! Known functions that stand in for training, and a search run on them.

use std::f64::consts::TAU;

use dbso_common::random::stream;
use dbso_common::settings::SearchSettings;
use dbso_common::{Individual, Outcome, Scores};
use dbso_coordinator::search::Search;
use dbso_coordinator::task::{Record, Task, TaskId, TrialId};
use rand::RngExt;

/// As in NSL-KDD.
pub const INPUTS: usize = 122;
/// A trial is stopped if a look at it, off by up to this much, is this far below its cut-off.
const PILOT_MARGIN: f64 = 0.01;
/// The share of its cost that a trial with a cut-off spends on that look.
const PILOT_COST: f64 = 0.2;

#[derive(Clone, Copy, Debug)]
pub enum Landscape {
    /// One smooth peak.
    Bowl,
    /// Many local peaks around the paper's winner.
    Ripples,
    /// A broad cheap hill, and a higher narrow one among the costliest networks.
    Decoy,
    /// Like real trials: it levels off as `N` grows, collapses at high `V`, and is noisy.
    Plateau,
}

impl Landscape {
    pub const ALL: [Self; 4] = [Self::Bowl, Self::Ripples, Self::Decoy, Self::Plateau];

    /// The fitness without noise. Every landscape's highest is 0.95, to four decimals.
    pub fn truth(self, individual: Individual) -> f64 {
        let (l, n) = (individual.layers() as f64, individual.nodes() as f64);
        let v = individual.masking().ratio();
        let gap = |peak: [f64; 3]| [(l - peak[0]) / 4.0, (n - peak[1]) / 127.0, v - peak[2]];
        let square = |peak| gap(peak).iter().map(|d| d * d).sum::<f64>();
        0.95 - match self {
            Self::Bowl => 0.4 * square([2.0, 70.0, 0.3]),
            Self::Ripples => {
                let ripple = |d: &f64| 0.2 * d * d + 0.015 * (1.0 - libm::cos(5.0 * TAU * d));
                gap([1.0, 17.0, 0.52]).iter().map(ripple).sum()
            }
            Self::Decoy => (0.02 + 0.2 * square([1.0, 25.0, 0.25])).min(square([3.0, 105.0, 0.7])),
            Self::Plateau => {
                let collapse = 0.3 * ((v - 0.8).max(0.0) * 5.0).powi(2);
                0.2 * libm::exp(-n / 14.0)
                    + 0.005 * (l - 2.0).abs()
                    + 0.05 * (v - 0.25).powi(2)
                    + collapse
            }
        }
    }

    /// What a trial with this `seed` measures.
    pub fn fitness(self, seed: u64, individual: Individual) -> f64 {
        let noise = if matches!(self, Self::Plateau) { 0.003 } else { 0.0 };
        self.truth(individual) + noise * wobble(seed, "fitness", individual)
    }

    pub fn outcome(self, seed: u64, task: &Task) -> Outcome {
        let fitness = self.fitness(seed, task.individual);
        let look = || fitness + PILOT_MARGIN * wobble(seed, "pilot", task.individual);
        if task.cutoff.is_some_and(|cutoff| look() + PILOT_MARGIN < cutoff) {
            return Outcome::Stopped;
        }
        Outcome::Finished(Scores::new(fitness, fitness, 0.5))
    }

    /// For each generation, how far the best individual so far is from the peak, and the cost so far.
    pub fn climb(self, seed: u64, settings: &SearchSettings) -> Vec<(f64, f64)> {
        let (mut search, mut cost) = (Search::new(seed, settings.clone(), INPUTS), 0.0);
        let mut open = Vec::new();
        let generation = |generation| {
            open.extend(search.ask());
            let next = TaskId::Trial(TrialId((generation + 1) * settings.population));
            for task in open.extract_if(.., |task| task.id < next) {
                let outcome = self.outcome(seed, &task);
                let pilot = if task.cutoff.is_some() { PILOT_COST } else { 0.0 };
                cost += task.cost as f64 * (pilot + f64::from(outcome != Outcome::Stopped));
                search.tell(record(&task, outcome)).unwrap();
            }
            assert!(generation < settings.generations || search.verdict().is_some());
            (0.95 - self.truth(search.best().unwrap().individual), cost)
        };
        (0..=settings.generations).map(generation).collect()
    }
}

/// A number from -1 to 1 that depends on its arguments alone.
fn wobble(seed: u64, purpose: &str, individual: Individual) -> f64 {
    let key = [individual.layers(), individual.nodes(), individual.masking().percent().into()];
    stream(seed, purpose, &key.map(|part| part as u64)).random_range(-1.0..1.0)
}

pub fn record(task: &Task, outcome: Outcome) -> Record {
    let TaskId::Trial(trial) = task.id else { panic!("{task} is not a trial") };
    Record { trial, individual: task.individual, outcome, worker: "stand-in".into(), seconds: 0.0 }
}
