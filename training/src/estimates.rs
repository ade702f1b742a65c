//! The size of a model and the work of training it, without training it.

use std::sync::atomic::AtomicBool;

use dbso_common::Individual;
use dbso_common::settings::{TrainingSettings, TrialSettings};
use dbso_data::TrainingData;
use dbso_network::embedding::Position;

use crate::trainer::DENSITY_ROWS;
use crate::trial::TrialRun;

// Work is counted in rows times weights of fine-tuning. These factors were fitted to the time of each
// stage on NSL-KDD, and need only be right to within about a half.

/// Loading and corrupting a row takes as long as this many nodes of the first layer.
const LOADING_NODES: f64 = 25.0;
/// An epoch of pre-training, of a member and of the guard, in epochs of fine-tuning.
const PRETRAINING: f64 = 1.35;
const MEMBER: f64 = 1.8;
const GUARD: f64 = 0.75;
/// Fitting one of the guard's mixtures takes this many passes over its rows.
const MIXTURE: f64 = 22.0;
/// Calibrating and scoring a trial, in epochs of fine-tuning.
const SCORING: f64 = 3.0;

static NEVER: AtomicBool = AtomicBool::new(false);

/// For one run's data. A search asks thousands of times, so what is costly is done once.
pub struct Estimates {
    positions: Vec<Position>,
    normal_share: f64,
}

impl Estimates {
    pub fn new(data: &TrainingData, settings: &TrialSettings) -> Self {
        let trial = TrialRun::new(data, settings, Individual::DEFAULT, &NEVER);
        let normal = data.split.train.iter().filter(|&&row| data.classes[row as usize] == 0);
        let normal_share = normal.count() as f64 / data.split.train.len() as f64;
        Self { positions: trial.unchecked_trainer().positions(), normal_share }
    }

    pub fn of<'a>(
        &'a self,
        data: &'a TrainingData,
        settings: &'a TrialSettings,
        individual: Individual,
    ) -> Estimate<'a> {
        Estimate { shared: self, trial: TrialRun::new(data, settings, individual, &NEVER) }
    }
}

/// For one individual.
pub struct Estimate<'a> {
    shared: &'a Estimates,
    trial: TrialRun<'a>,
}

impl Estimate<'_> {
    /// The most weights of the final model, with [`Self::members`] of its own.
    pub fn weights(&self) -> usize {
        self.trial.unchecked_trainer().weights(&self.shared.positions)
    }

    pub fn member_weights(&self) -> usize {
        self.trial.unchecked_trainer().member_weights(&self.shared.positions)
    }

    /// The members that are trained for the final model.
    pub fn members(&self) -> usize {
        let training = &self.trial.settings.training;
        if self.has_attacks() && training.refit > 0.0 { training.members } else { 0 }
    }

    /// The work of a trial, in a unit that only [`Self::member_work`] and [`Self::model_work`] share.
    pub fn trial_work(&self) -> f64 {
        let training = &self.trial.settings.training;
        let rows = self.trial.data.split.train.len();
        let member = if self.has_attacks() { training.members.min(1) } else { 0 };
        self.rest(rows, training) + member as f64 * self.member(rows, training)
    }

    pub fn member_work(&self) -> f64 {
        let (rows, training) = self.trial.refit();
        self.member(rows.len(), &training)
    }

    /// The work of the final model, given its members.
    pub fn model_work(&self) -> f64 {
        if self.trial.settings.training.refit == 0.0 {
            return self.trial_work();
        }
        let (rows, training) = self.trial.refit();
        // The guard of a series is fitted again for each fold.
        let times = if self.trial.unchecked_trainer().is_series() { 3.0 } else { 1.0 };
        times * self.rest(rows.len(), &training)
    }

    fn member(&self, rows: usize, training: &TrainingSettings) -> f64 {
        MEMBER
            * (rows * training.member_epochs()) as f64
            * self.pass(self.trial.individual.layers())
    }

    /// All but the members.
    fn rest(&self, rows: usize, training: &TrainingSettings) -> f64 {
        let depth = self.trial.individual.layers();
        let pretraining = PRETRAINING * training.pretrain_epochs() as f64;
        let classifier = match self.has_attacks() {
            true => pretraining + training.finetune_epochs() as f64,
            false => 0.0,
        };
        let mut work = rows as f64 * (SCORING + classifier) * self.pass(depth);
        let normal = self.shared.normal_share * rows as f64;
        if training.guard || training.members > 0 {
            let depth = if self.has_attacks() { 1 } else { depth };
            let greedy = if depth > 1 { pretraining } else { 0.0 };
            work += normal * (greedy + GUARD * training.guard_epochs() as f64) * self.pass(depth);
        }
        if training.guard {
            let rows = normal.min(*DENSITY_ROWS.end() as f64);
            work += MIXTURE * training.mixtures() as f64 * rows * self.pass(1);
        }
        work
    }

    /// One row's way through the first `depth` layers and back.
    fn pass(&self, depth: usize) -> f64 {
        let inputs = self.trial.unchecked_trainer().units() as f64;
        let nodes = self.trial.individual.nodes() as f64;
        (LOADING_NODES + nodes) * inputs + (depth - 1) as f64 * nodes * nodes
    }

    fn has_attacks(&self) -> bool {
        self.trial.unchecked_trainer().has_attacks()
    }
}
