//! Settings of one trial: how its networks are trained and how they are scored.

use serde::{Deserialize, Serialize};

use super::{Recipe, SettingsError, within};

const PRETRAIN_EPOCHS: usize = 5;
const FINETUNE_EPOCHS: usize = 10;
const GUARD_EPOCHS: usize = 10;
const MEMBER_EPOCHS: usize = 10;
const MIXTURES: usize = 2;
/// The rows before each row that a detector looks at, where the past predicts the present.
pub const USUAL_HISTORY: usize = 36;
pub const MOST_HISTORY: usize = 1000;
/// The most rows that scores can be averaged over.
pub const MOST_WINDOW: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrainingSettings {
    /// Rows in a batch. Multiples of 64 are fastest.
    pub batch: usize,
    /// Adam's learning rate.
    pub rate: f64,
    /// The same for the guard.
    pub guard_rate: f64,
    /// The rate falls linearly to zero over this last share of each stage.
    pub decay: f64,
    /// Epochs for each layer; by default 5, and more on small data.
    pub pretrain_epochs: Option<usize>,
    /// Epochs for the whole stack; by default 10, and more on small data.
    pub finetune_epochs: Option<usize>,
    /// Epochs for the guard; by default 10, and more on small data.
    pub guard_epochs: Option<usize>,
    /// The final model is trained anew on all but the calibration rows, with this many times a
    /// trial's steps of fine-tuning, at a lower rate. With 0 it is the trial's own.
    pub refit: f64,
    /// ρ, the mean activation that the sparsity penalty pulls towards.
    pub sparsity_target: f64,
    /// β, the weight of the sparsity penalty.
    pub sparsity_weight: f64,
    /// λ, the decay of the head's weights.
    pub head_decay: f64,
    /// The share of each fine-tuning batch that gets Gaussian noise.
    pub noisy_rows: f64,
    /// A noisy row's standard deviation is drawn from 0 up to the root of this.
    pub most_noise_variance: f64,
    /// The share of each batch in which cells are blanked.
    pub blank_rows: f64,
    /// The share of each fine-tuning batch that is crossed with an attack, and counts as that.
    pub crossed_rows: f64,
    /// Give the softmax a class for each attack type, in place of one for all attacks.
    pub attack_types: bool,
    /// From 0, where each attack row weighs the same, to 1, where each attack type does.
    pub type_balance: f64,
    /// Add the novelty guard.
    pub guard: bool,
    /// The share of normal rows that may raise an alert. Without it the larger probability wins.
    pub false_alarms: Option<f64>,
    /// Scores are averaged over this many consecutive rows.
    pub window: usize,
    /// Each row is judged with this many before it; by default 36 where they predict it, else 0.
    #[serde(default)]
    pub history: Option<usize>,
    /// The prior weight of the guard, against the rest for the classifiers.
    #[serde(default)]
    pub guard_share: f64,
    /// The mixtures of factor analysers whose distances the guard averages; by default 2, and 4 where
    /// they are the whole detector.
    #[serde(default)]
    pub mixtures: Option<usize>,
    /// The networks that classify clean rows in the final model. A trial has one, if any.
    #[serde(default)]
    pub members: usize,
    /// The most bins into which a member divides a number.
    #[serde(default)]
    pub bins: usize,
    /// The rate of a member's AdamW.
    #[serde(default)]
    pub member_rate: f64,
    /// A member's weight decay.
    #[serde(default)]
    pub member_decay: f64,
    /// Epochs for a member; by default 10, and more on small data.
    #[serde(default)]
    pub member_epochs: Option<usize>,
    /// The share of a member's rows whose numbers are jittered.
    #[serde(default)]
    pub jittered_rows: f64,
}

impl TrainingSettings {
    pub fn defaults(recipe: Recipe) -> Self {
        let paper = Self {
            batch: 128,
            rate: 0.01,
            guard_rate: 0.02,
            decay: 0.0,
            pretrain_epochs: None,
            finetune_epochs: None,
            guard_epochs: None,
            refit: 0.0,
            sparsity_target: 0.05,
            sparsity_weight: 0.05,
            head_decay: 1e-4,
            noisy_rows: 0.0,
            most_noise_variance: 0.7,
            blank_rows: 0.0,
            crossed_rows: 0.0,
            attack_types: false,
            type_balance: 0.0,
            guard: false,
            false_alarms: None,
            window: 1,
            history: None,
            guard_share: 0.5,
            mixtures: None,
            members: 0,
            bins: 48,
            member_rate: 0.01,
            member_decay: 0.01,
            member_epochs: None,
            jittered_rows: 0.1,
        };
        match recipe {
            Recipe::Paper => paper,
            Recipe::Robust => Self {
                decay: 0.5,
                refit: 8.0,
                members: 3,
                noisy_rows: 1.0,
                blank_rows: 0.35,
                crossed_rows: 0.125,
                attack_types: true,
                type_balance: 0.25,
                guard: true,
                false_alarms: Some(0.03),
                ..paper
            },
        }
    }

    /// Fills in the defaults that depend on the number of training rows.
    pub fn resolve(&mut self, training_rows: usize) {
        let scale = (25_000.0 / training_rows as f64).round().clamp(1.0, 25.0) as usize;
        self.pretrain_epochs.get_or_insert(PRETRAIN_EPOCHS * scale);
        self.finetune_epochs.get_or_insert(FINETUNE_EPOCHS * scale);
        self.guard_epochs.get_or_insert(GUARD_EPOCHS * scale);
        self.member_epochs.get_or_insert(MEMBER_EPOCHS * scale);
        self.mixtures.get_or_insert(MIXTURES);
    }

    pub fn pretrain_epochs(&self) -> usize {
        self.pretrain_epochs.unwrap_or(PRETRAIN_EPOCHS)
    }

    pub fn finetune_epochs(&self) -> usize {
        self.finetune_epochs.unwrap_or(FINETUNE_EPOCHS)
    }

    pub fn guard_epochs(&self) -> usize {
        self.guard_epochs.unwrap_or(GUARD_EPOCHS)
    }

    pub fn member_epochs(&self) -> usize {
        self.member_epochs.unwrap_or(MEMBER_EPOCHS)
    }

    pub fn mixtures(&self) -> usize {
        self.mixtures.unwrap_or(MIXTURES)
    }

    pub fn history(&self) -> usize {
        self.history.unwrap_or(0)
    }

    pub(super) fn check(&self) -> Result<(), SettingsError> {
        within("training.history", self.history(), 0..=MOST_HISTORY)?;
        if self.history() > 0 && !self.guard {
            let advice = "bad setting: only the guard looks at earlier rows, so --history needs training.guard";
            return Err(SettingsError(advice.to_owned()));
        }
        within("training.guard_share", self.guard_share, 0.01..=0.99)?;
        within("training.mixtures", self.mixtures(), 1..=64)?;
        within("training.members", self.members, 0..=64)?;
        within("training.bins", self.bins, 1..=128)?;
        within("training.member_rate", self.member_rate, 1e-6..=1.0)?;
        within("training.member_decay", self.member_decay, 0.0..=1.0)?;
        within("training.member_epochs", self.member_epochs(), 1..=10_000)?;
        within("training.jittered_rows", self.jittered_rows, 0.0..=1.0)?;
        within("training.batch", self.batch, 1..=4096)?;
        within("training.rate", self.rate, 1e-6..=10.0)?;
        within("training.guard_rate", self.guard_rate, 1e-6..=10.0)?;
        within("training.type_balance", self.type_balance, 0.0..=1.0)?;
        within("training.decay", self.decay, 0.0..=1.0)?;
        within("training.pretrain_epochs", self.pretrain_epochs(), 0..=10_000)?;
        within("training.finetune_epochs", self.finetune_epochs(), 1..=10_000)?;
        within("training.guard_epochs", self.guard_epochs(), 1..=10_000)?;
        within("training.refit", self.refit, 0.0..=100.0)?;
        within("training.noisy_rows", self.noisy_rows, 0.0..=1.0)?;
        within("training.most_noise_variance", self.most_noise_variance, 0.0..=100.0)?;
        within("training.blank_rows", self.blank_rows, 0.0..=1.0)?;
        within("training.crossed_rows", self.crossed_rows, 0.0..=0.5)?;
        if (self.guard || self.members > 0) && self.false_alarms.is_none() {
            let advice = "bad setting: training.guard or training.members needs a budget: add --false-alarms";
            return Err(SettingsError(advice.to_owned()));
        }
        within("training.sparsity_target", self.sparsity_target, 0.001..=0.999)?;
        within("training.sparsity_weight", self.sparsity_weight, 0.0..=100.0)?;
        within("training.head_decay", self.head_decay, 0.0..=1.0)?;
        within("training.false_alarms", self.false_alarms.unwrap_or(0.5), 1e-6..=0.5)?;
        within("training.window", self.window, 1..=MOST_WINDOW)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FitnessSettings {
    /// α, the weight of `AC_noise`; `AC_0` has the rest.
    pub alpha: f64,
    /// Q, the variance of the noise in `AC_noise`.
    pub noise_variance: f64,
    /// Make `AC_0` a weighted detection rate at low budgets, in place of plain accuracy.
    pub weighted: bool,
}

impl FitnessSettings {
    pub fn defaults(recipe: Recipe) -> Self {
        // With more weight on noise, a search of plainly trained networks ends at a few nodes, which
        // give up clean accuracy.
        let alpha = if recipe == Recipe::Paper { 0.1 } else { 0.5 };
        Self { alpha, noise_variance: 0.4, weighted: recipe == Recipe::Robust }
    }

    pub(super) fn check(&self) -> Result<(), SettingsError> {
        within("fitness.alpha", self.alpha, 0.0..=1.0)?;
        within("fitness.noise_variance", self.noise_variance, 0.0..=100.0)
    }
}
