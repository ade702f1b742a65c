//! Known functions that stand in for training, and a search run on them.

use std::f64::consts::TAU;
use std::sync::Arc;

use dbso_common::job::{Job, PILOT_EFFORT, Payload, Product};
use dbso_common::random::stream;
use dbso_common::settings::SearchSettings;
use dbso_common::{Genome, Outcome, Scores, Settings, Space};
use dbso_coordinator::problem::Problem;
use dbso_coordinator::search::{Domain, Search};
use dbso_coordinator::task::{Record, Task, TaskId, TrialId};
use rand::RngExt;

/// As in NSL-KDD.
pub const INPUTS: usize = 122;
/// The members of a stand-in ensemble, and how many trials each takes as long as.
pub const MEMBERS: usize = 3;
const MEMBER_LENGTH: usize = 6;
/// A pilot falls short of its trial by this much, and is off by up to the error besides.
const PILOT_SHORTFALL: f64 = 0.02;
const PILOT_ERROR: f64 = 0.005;

/// The space of [`Landscape::Wide`].
const WIDE_SPACE: &str = "
    [search.space]
    layers = '1..6'
    nodes = '8..512'
    training.rate = '0.0001..0.3'
    training.batch = [64, 128, 256, 512]
    training.sparsity_weight = '0.001..1'
    training.sparsity_target = '0.01..0.5'
    training.head_decay = '0.000001..0.01'
";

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
    /// Eight genes, of which two do nothing. It is noisy, and its pilots favour too high a rate.
    Wide,
}

impl Landscape {
    /// Those over `[L, N, V]` alone.
    pub const PLAIN: [Self; 4] = [Self::Bowl, Self::Ripples, Self::Decoy, Self::Plateau];

    /// The fitness without noise. Every landscape's highest is 0.95, to four decimals.
    pub fn truth(self, genome: &Genome) -> f64 {
        let l = genome.individual.layers() as f64;
        let n = genome.individual.nodes() as f64;
        let v = genome.individual.masking().ratio();
        let gap = |peak: [f64; 3]| [(l - peak[0]) / 4.0, (n - peak[1]) / 127.0, v - peak[2]];
        let square = |peak| gap(peak).iter().map(|d| d * d).sum::<f64>();
        let plateau = || {
            let collapse = 0.3 * ((v - 0.8).max(0.0) * 5.0).powi(2);
            0.2 * libm::exp(-n / 14.0)
                + 0.005 * (l - 2.0).abs()
                + 0.05 * (v - 0.25).powi(2)
                + collapse
        };
        0.95 - match self {
            Self::Bowl => 0.4 * square([2.0, 70.0, 0.3]),
            Self::Ripples => {
                let ripple = |d: &f64| 0.2 * d * d + 0.015 * (1.0 - libm::cos(5.0 * TAU * d));
                gap([1.0, 17.0, 0.52]).iter().map(ripple).sum()
            }
            Self::Decoy => (0.02 + 0.2 * square([1.0, 25.0, 0.25])).min(square([3.0, 105.0, 0.7])),
            Self::Plateau => plateau(),
            Self::Wide => {
                let batch = decades(genome, "training.batch", 128.0);
                // Larger batches want a higher rate.
                let rate = decades(genome, "training.rate", 0.003) - batch / 2.0;
                let sparsity = decades(genome, "training.sparsity_weight", 0.01);
                plateau() + 0.03 * rate * rate + 0.02 * batch * batch + 0.005 * sparsity * sparsity
            }
        }
    }

    /// What a trial with this `seed` measures.
    pub fn fitness(self, seed: u64, genome: &Genome) -> f64 {
        let noise = if matches!(self, Self::Plateau | Self::Wide) { 0.003 } else { 0.0 };
        self.truth(genome) + noise * wobble(seed, "fitness", genome)
    }

    fn pilot(self, seed: u64, genome: &Genome) -> f64 {
        let is_wide = matches!(self, Self::Wide);
        let bias = if is_wide { 0.01 * decades(genome, "training.rate", 0.003) } else { 0.0 };
        self.truth(genome) - PILOT_SHORTFALL + bias + PILOT_ERROR * wobble(seed, "pilot", genome)
    }

    /// What a sound worker makes of `task`.
    pub fn product(self, seed: u64, task: &Task) -> Product {
        let scores = |seed| {
            let fitness = self.fitness(seed, &task.genome);
            Scores::new(fitness, fitness, 0.5)
        };
        let name = task.to_string().into_bytes();
        match &task.job {
            Job::Trial { cutoff } => {
                let pilot = cutoff.map(|_| self.pilot(seed, &task.genome));
                let outcome = if pilot < *cutoff {
                    Outcome::Stopped
                } else {
                    Outcome::Finished(scores(seed))
                };
                Product::Outcome { outcome, pilot }
            }
            Job::Rerun { round } => {
                let scores = scores(seed + 1000 * (*round as u64 + 1));
                Product::Validated { scores, predictions: scores.fitness.to_be_bytes().into() }
            }
            Job::Member { .. } => Product::Member(name.into()),
            Job::Model { members } => Product::Model([name, members.concat()].concat().into()),
        }
    }

    /// The search settings of the paper's recipe in this landscape's space.
    pub fn paper(self) -> SearchSettings {
        let space = if matches!(self, Self::Wide) { WIDE_SPACE } else { "" };
        let layers = ["recipe = 'paper'", space].map(|layer| layer.parse().unwrap());
        Settings::from_layers(layers).unwrap().search
    }

    /// The same with the robust recipe's additions.
    pub fn robust(self) -> SearchSettings {
        let own = Settings::from_layers([]).unwrap().search;
        let SearchSettings { space, population, generations, .. } = self.paper();
        // A known function has no reason to favour the baseline.
        SearchSettings { space, population, generations, try_baseline: false, ..own }
    }

    /// For each generation, how far the best trial so far is from the peak, and the cost so far.
    pub fn climb(self, seed: u64, settings: &SearchSettings) -> Vec<(f64, f64)> {
        let mut search = search(seed, settings.clone());
        let mut cost = 0.0;
        let mut open = Vec::new();
        let generation = |generation| {
            open.extend(search.ask());
            let next = TaskId::Trial(TrialId((generation + 1) * settings.population));
            for task in open.extract_if(.., |task| task.id < next) {
                let record = record(&task, self.product(seed, &task));
                let pilot = record.pilot.map_or(0.0, |_| PILOT_EFFORT);
                cost += task.cost as f64 * (pilot + f64::from(record.outcome != Outcome::Stopped));
                search.tell(record).unwrap();
            }
            assert!(generation < settings.generations || search.is_over());
            (0.95 - self.truth(&search.leaders()[0].genome), cost)
        };
        (0..=settings.generations).map(generation).collect()
    }
}

/// How many powers of ten a gene lies above `value`.
fn decades(genome: &Genome, name: &str, value: f64) -> f64 {
    libm::log10(genome.genes[name].as_f64().unwrap() / value)
}

/// A number from -1 to 1 that depends on its arguments alone.
fn wobble(seed: u64, purpose: &str, genome: &Genome) -> f64 {
    stream(seed, &format!("{purpose} {genome}"), &[]).random_range(-1.0..1.0)
}

/// Networks on [`INPUTS`] inputs, whose best reruns become the members.
pub struct StandIn;

impl Problem for StandIn {
    fn weights(&self, genome: &Genome) -> usize {
        MEMBERS * genome.individual.weights(INPUTS)
    }

    fn cost(&self, genome: &Genome, job: &Job) -> usize {
        // Reading and corrupting a row takes about as long as 12 nodes of the first layer.
        let trial = genome.individual.weights(INPUTS) + 12 * INPUTS;
        if matches!(job, Job::Member { .. }) { MEMBER_LENGTH * trial } else { trial }
    }

    fn member_count(&self, _: &Genome) -> usize {
        MEMBERS
    }

    fn ensemble_weights(&self, _: &Genome, members: &[&Genome]) -> usize {
        members.iter().map(|member| member.individual.weights(INPUTS)).sum()
    }

    fn choose_members(&self, _: &Genome, reruns: &[(&Genome, Payload)], most: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..reruns.len());
        order.sort_by_key(|&index| &reruns[index].1);
        order.into_iter().rev().take(most).collect()
    }
}

pub fn search(seed: u64, settings: SearchSettings) -> Search {
    let all = Settings { search: settings, ..Settings::from_layers([]).unwrap() };
    let domain = Domain::new(Space::new(&all).unwrap(), Arc::new(StandIn), all.search.max_weights);
    Search::new(seed, all.search, domain.unwrap())
}

pub fn record(task: &Task, product: impl Into<Product>) -> Record {
    let (TaskId::Trial(trial), Product::Outcome { outcome, pilot }) = (task.id, product.into())
    else {
        panic!("{task} is not a trial")
    };
    let genome = task.genome.clone();
    Record { trial, genome, outcome, pilot, worker: "stand-in".into(), seconds: 0.0 }
}
