//! Settings of one trial: how its networks are trained and how they are scored.

use serde::{Deserialize, Serialize};

use super::{Recipe, SettingsError, within};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrainingSettings {
    /// Rows in a batch, a multiple of 16.
    pub batch: usize,
    /// Adam's learning rate.
    pub rate: f64,
    /// Epochs for each layer; by default 5, and more on small data.
    pub pretrain_epochs: Option<usize>,
    /// Epochs for the whole stack; by default 10, and more on small data.
    pub finetune_epochs: Option<usize>,
    /// ρ, the mean activation that the sparsity penalty pulls towards.
    pub sparsity_target: f64,
    /// β, the weight of the sparsity penalty.
    pub sparsity_weight: f64,
    /// λ, the decay of the head's weights.
    pub head_decay: f64,
    /// The share of normal rows that may raise an alert. Without it the larger probability wins.
    pub false_alarms: Option<f64>,
    /// Scores are averaged over this many consecutive rows.
    pub window: usize,
}

impl TrainingSettings {
    pub fn defaults(recipe: Recipe) -> Self {
        Self {
            batch: 128,
            rate: 0.01,
            pretrain_epochs: None,
            finetune_epochs: None,
            sparsity_target: 0.05,
            sparsity_weight: 0.05,
            head_decay: 1e-4,
            false_alarms: (recipe == Recipe::Robust).then_some(0.03),
            window: 1,
        }
    }

    /// Fills in the defaults that depend on the number of training rows.
    pub fn resolve(&mut self, training_rows: usize) {
        let scale = (25_000.0 / training_rows as f64).round().clamp(1.0, 25.0) as usize;
        self.pretrain_epochs.get_or_insert(5 * scale);
        self.finetune_epochs.get_or_insert(10 * scale);
    }

    pub(super) fn check(&self) -> Result<(), SettingsError> {
        within("training.batch", self.batch, 16..=4096)?;
        if !self.batch.is_multiple_of(16) {
            let batch = self.batch;
            return Err(SettingsError(format!(
                "bad setting: training.batch must be a multiple of 16, not {batch}"
            )));
        }
        within("training.rate", self.rate, 1e-6..=10.0)?;
        within("training.pretrain_epochs", self.pretrain_epochs.unwrap_or(0), 0..=10_000)?;
        within("training.finetune_epochs", self.finetune_epochs.unwrap_or(1), 1..=10_000)?;
        within("training.sparsity_target", self.sparsity_target, 0.001..=0.999)?;
        within("training.sparsity_weight", self.sparsity_weight, 0.0..=100.0)?;
        within("training.head_decay", self.head_decay, 0.0..=1.0)?;
        within("training.false_alarms", self.false_alarms.unwrap_or(0.5), 1e-6..=0.5)?;
        within("training.window", self.window, 1..=10_000)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FitnessSettings {
    /// α, the weight of `AC_noise`; `AC_0` has the rest.
    pub alpha: f64,
    /// Q, the variance of the noise in `AC_noise`.
    pub noise_variance: f64,
}

impl FitnessSettings {
    pub fn defaults(_recipe: Recipe) -> Self {
        Self { alpha: 0.5, noise_variance: 0.4 }
    }

    pub(super) fn check(&self) -> Result<(), SettingsError> {
        within("fitness.alpha", self.alpha, 0.0..=1.0)?;
        within("fitness.noise_variance", self.noise_variance, 0.0..=100.0)
    }
}
