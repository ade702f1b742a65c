//! A trial: one individual trained and scored, as a pure function of the data and the settings.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use dbso_common::settings::TrialSettings;
use dbso_common::{Individual, Outcome, Scores, TrainingData};

use crate::kernels::{InstructionSet, instruction_set};
use crate::training::{TrainError, Trainer};
use crate::{Model, fitness};

/// The trial was asked to stop, and has no outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the trial was cancelled")]
pub struct Cancelled;

/// A final model and the trial that vouches for it.
pub struct Trained {
    pub model: Model,
    pub scores: Scores,
    /// The trial's training and scoring.
    pub trial_seconds: f64,
    /// The final model's training, if it is not the trial's own.
    pub refit_seconds: f64,
}

/// Refuses data and settings on which every trial would fail.
pub fn check_trainable(data: &TrainingData, settings: &TrialSettings) -> Result<(), TrainError> {
    let has_normal = |rows: &[u32]| rows.iter().any(|&row| data.classes[row as usize] == 0);
    let cause = if !has_normal(&data.split.train) || !has_normal(&data.split.validation) {
        "both the training and the validation rows must include normal ones"
    } else if data.attack_types.is_empty() && !settings.training.guard {
        "the data has no attacks, so only the novelty guard can learn from it: use --recipe robust"
    } else {
        return Ok(());
    };
    Err(TrainError::Failed(cause.to_owned()))
}

/// Trains and scores `individual`. With a `cutoff`, it stops early if its fitness clearly will not
/// reach that. `cancel` is checked at each batch.
///
/// # Panics
/// If [`instruction_set`] fails, which a program should check at its start. The same holds for
/// [`train`] and [`train_model`].
pub fn run_trial(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
    cutoff: Option<f64>,
    cancel: &AtomicBool,
) -> Result<Outcome, Cancelled> {
    match Trial::new(data, settings, individual, cancel).outcome(cutoff) {
        Ok(outcome) => Ok(outcome),
        Err(TrainError::Failed(reason)) => Ok(Outcome::Failed(reason)),
        Err(TrainError::Cancelled) => Err(Cancelled),
    }
}

/// Trains the final model of `individual`.
pub fn train_model(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
    cancel: &AtomicBool,
) -> Result<Model, TrainError> {
    let trial = Trial::new(data, settings, individual, cancel);
    trial.refit().unwrap_or_else(|| trial.model(1.0))
}

/// Runs the trial of `individual` and trains its final model, as a search would for its winner.
pub fn train(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
) -> Result<Trained, TrainError> {
    let (cancel, start) = (AtomicBool::new(false), Instant::now());
    let trial = Trial::new(data, settings, individual, &cancel);
    let model = trial.model(1.0)?;
    let scores = trial.scores(&model);
    let trial_seconds = start.elapsed().as_secs_f64();
    let refit = trial.refit().transpose()?;
    let refit_seconds =
        refit.as_ref().map_or(0.0, |_| start.elapsed().as_secs_f64() - trial_seconds);
    Ok(Trained { model: refit.unwrap_or(model), scores, trial_seconds, refit_seconds })
}

pub(crate) struct Trial<'a> {
    pub set: InstructionSet,
    pub data: &'a TrainingData,
    pub settings: &'a TrialSettings,
    pub individual: Individual,
    pub cancel: &'a AtomicBool,
}

impl<'a> Trial<'a> {
    pub fn new(
        data: &'a TrainingData,
        settings: &'a TrialSettings,
        individual: Individual,
        cancel: &'a AtomicBool,
    ) -> Self {
        let set = instruction_set().unwrap_or_else(|error| panic!("{error}"));
        Self { set, data, settings, individual, cancel }
    }

    fn outcome(&self, cutoff: Option<f64>) -> Result<Outcome, TrainError> {
        if let Some(cutoff) = cutoff {
            for (effort, margin) in PILOTS {
                if self.scores(&self.model(effort)?).fitness + margin * (1.0 - cutoff) < cutoff {
                    return Ok(Outcome::Stopped);
                }
            }
        }
        Ok(Outcome::Finished(self.scores(&self.model(1.0)?)))
    }

    /// The trial's detector, trained with `effort` times the epochs.
    pub fn model(&self, effort: f64) -> Result<Model, TrainError> {
        self.learn(&self.data.split.train, effort)
    }

    pub fn scores(&self, model: &Model) -> Scores {
        fitness::score(self.set, model, self.data, self.settings)
    }

    /// The final model, if the settings want another than the trial's.
    fn refit(&self) -> Option<Result<Model, TrainError>> {
        let (split, refit) = (&self.data.split, self.settings.training.refit);
        // Without calibration rows, the validation rows set the threshold and must stay unseen.
        let validation = if split.calibration.is_empty() { &[][..] } else { &split.validation };
        (refit > 0.0).then(|| {
            let rows = [&split.train, validation, &split.spare].concat();
            let effort = refit * split.train.len() as f64 / rows.len() as f64;
            self.learn(&rows, effort.max(refit.min(1.0)))
        })
    }

    fn learn(&self, rows: &[u32], effort: f64) -> Result<Model, TrainError> {
        check_trainable(self.data, self.settings)?;
        let Self { set, data, settings, individual, cancel } = *self;
        let (cells, layout) = (&data.cells, &data.encoder.layout());
        let (seed, settings) = (settings.seed, &settings.training);
        Trainer { set, cells, layout, settings, individual, seed, effort, cancel }
            .detector(data, rows)
    }
}

/// Short trainings that trace the learning curve: each one's share of the epochs, and how much of
/// the cut-off's own shortfall from 1 the full training might still make up.
const PILOTS: [(f64, f64); 1] = [(0.125, 0.5)];
