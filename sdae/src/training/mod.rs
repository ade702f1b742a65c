//! The one trainer. Recipes and baselines differ only in its settings.

mod autoencoder;
mod classifier;
mod crossing;
mod detector;

use std::sync::atomic::AtomicBool;

use dbso_common::Individual;
use dbso_common::settings::TrainingSettings;
use dbso_network::{Cells, Layout};

use dbso_network::descent::{Descent, DescentError};
use dbso_network::kernels::InstructionSet;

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
    pub cells: &'a Cells,
    pub layout: &'a Layout,
    pub settings: &'a TrainingSettings,
    pub individual: Individual,
    pub seed: u64,
    /// A factor on all epochs.
    pub effort: f64,
    pub cancel: &'a AtomicBool,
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
        let steps = ((epochs * (rows.len() / batch)) as f64 * self.effort).ceil() as usize;
        Descent { set, seed, name, index, rows, batch, steps, rate, decay, cancel }
    }

    /// The inputs that say which cells are blank. They exist only if training shows them in use.
    fn flags(&self) -> usize {
        if self.settings.blank_rows > 0.0 { self.layout.fields().len() } else { 0 }
    }

    /// The first layer's inputs.
    fn units(&self) -> usize {
        self.layout.inputs() + self.flags()
    }
}
