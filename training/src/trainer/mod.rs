//! The one trainer. Recipes and baselines differ only in its settings.

mod autoencoder;
mod classifier;
mod coordinates;
mod crossing;
mod density;
mod detector;
mod guard;
mod members;
mod modes;
mod preprocessing;
mod prototypes;
mod series;
mod series_votes;
mod threads;
mod upsets;
mod weighting;

use std::sync::atomic::AtomicBool;

use dbso_common::Individual;
use dbso_common::settings::TrainingSettings;
use dbso_data::TrainingData;
use dbso_network::loader::{Corruption, Loader, Target};
use dbso_network::{Cells, Layout};

use dbso_network::descent::{Descent, DescentError};
use dbso_network::kernels::{InstructionSet, Noise, ROWS, Strip, Tensor};

pub use self::density::DENSITY_ROWS;
pub use self::threads::Threads;
use dbso_sdae::networks::Networks;
use dbso_sdae::rows::sample;
use dbso_sdae::score::Scorer;

/// Means over training rows are taken from this many, evenly spread.
const SAMPLE: usize = 8192;
/// A stored mean or value stands for at least this many rows, so that no row can be read from a model.
const LEAST_SHARED_ROWS: usize = 6;
/// The standard deviation of the factor by which numbers are jittered in training.
const JITTER: f32 = 0.1;

/// Why training gave no model.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TrainError {
    #[error("training was cancelled")]
    Cancelled,
    /// The cause lies in the data, the settings or the individual, so it would happen anywhere.
    #[error("{0}")]
    Failed(String),
}

impl From<DescentError> for TrainError {
    fn from(error: DescentError) -> Self {
        match error {
            DescentError::Cancelled => Self::Cancelled,
            DescentError::Diverged(_) => Self::Failed(error.to_string()),
        }
    }
}

/// All that the training of one individual's networks depends on.
#[derive(Clone, Copy)]
pub struct Trainer<'a> {
    pub set: InstructionSet,
    pub data: &'a TrainingData,
    pub layout: &'a Layout,
    pub settings: &'a TrainingSettings,
    pub individual: Individual,
    pub seed: u64,
    pub cancel: &'a AtomicBool,
    pub threads: Threads,
}

impl<'a> Trainer<'a> {
    /// A descent of `epochs` over `rows`. `name` and `index` tell its random streams from others.
    fn descent(
        &self,
        name: &'static str,
        index: usize,
        rows: &'a [u32],
        epochs: usize,
    ) -> Descent<'a> {
        let Self { set, seed, cancel, .. } = *self;
        let TrainingSettings { rate, decay, .. } = *self.settings;
        let batch = self.settings.batch.min(rows.len());
        let steps = epochs * (rows.len() / batch);
        Descent {
            set,
            seed,
            name,
            index,
            rows,
            batch,
            steps,
            rate,
            decay,
            weight_decay: 0.0,
            cancel,
        }
    }

    /// Those of `rows` that are normal.
    fn normal(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().copied().filter(|&row| self.data.classes[row as usize] == 0).collect()
    }

    fn attacks(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().copied().filter(|&row| self.data.classes[row as usize] > 0).collect()
    }

    /// The rows that no network learns from, and that set the thresholds.
    fn held_out(&self) -> &'a [u32] {
        let split = &self.data.split;
        if split.calibration.is_empty() { &split.validation } else { &split.calibration }
    }

    /// All terms of the `networks`, without a score.
    fn scorer(&self, networks: &'a Networks) -> Scorer<'a> {
        Scorer::new(self.set, networks, &self.data.encoder, self.layout, None)
    }

    pub fn has_attacks(&self) -> bool {
        !self.data.attack_types.is_empty()
    }

    /// The outputs of a classifier's head.
    fn classes(&self) -> usize {
        if self.settings.attack_types { self.data.attack_types.len() + 1 } else { 2 }
    }

    /// The mean over a sample of `rows` of a value for each input.
    fn mean(
        &self,
        cells: &Cells,
        rows: &[u32],
        mut values: impl FnMut(&Loader) -> Vec<Strip>,
    ) -> Tensor {
        let mut loader = Loader::new(self.set, self.layout, self.units(), Target::AsSeen);
        let rows = sample(rows, SAMPLE, 0);
        let mut means = Tensor::zeros(self.layout.inputs());
        for part in rows.chunks(ROWS) {
            loader.load(cells, part, &Corruption::default(), &mut Noise::UNUSED.clone());
            let weight = Strip::from_fn(|row| f32::from(row < part.len()) / rows.len() as f32);
            self.set.add_sums(&mut means, &values(&loader), &weight);
        }
        means
    }

    /// The inputs that say which cells are blank. The paper's network has none.
    fn flags(&self) -> usize {
        if self.settings.blank_rows > 0.0 || self.settings.members > 0 {
            self.layout.fields().len()
        } else {
            0
        }
    }

    /// The first layer's inputs.
    pub fn units(&self) -> usize {
        self.layout.inputs() + self.flags()
    }
}
