//! A trial: one individual trained and scored, as a pure function of the data and the settings.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use dbso_common::settings::{TrainingSettings, TrialSettings};
use dbso_common::{Individual, Outcome, Scores};
use dbso_data::TrainingData;
use dbso_network::Layout;
use dbso_network::kernels::{InstructionSet, instruction_set};

use crate::calibration::Thresholds;
use crate::networks::{Ensemble, Networks};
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

/// Trains and scores `individual`. `cancel` is checked at each batch.
///
/// # Panics
/// If [`instruction_set`] fails, which a program should check at its start. The same holds for
/// [`train`] and [`train_model`].
pub fn run_trial(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
    cancel: &AtomicBool,
) -> Result<Outcome, Cancelled> {
    match TrialRun::new(data, settings, individual, cancel).outcome() {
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
    let trial = TrialRun::new(data, settings, individual, cancel);
    trial.final_model(None)
}

/// Runs the trial of `individual` and trains its final model, as a search would for its winner.
pub fn train(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
) -> Result<Trained, TrainError> {
    let (cancel, start) = (AtomicBool::new(false), Instant::now());
    let trial = TrialRun::new(data, settings, individual, &cancel);
    let model = trial.model()?;
    let scores = trial.scores(&model);
    let trial_seconds = start.elapsed().as_secs_f64();
    if settings.training.refit == 0.0 {
        return Ok(Trained { model, scores, trial_seconds, refit_seconds: 0.0 });
    }
    let model = trial.final_model(None)?;
    let refit_seconds = start.elapsed().as_secs_f64() - trial_seconds;
    Ok(Trained { model, scores, trial_seconds, refit_seconds })
}

pub(crate) struct TrialRun<'a> {
    pub set: InstructionSet,
    pub data: &'a TrainingData,
    pub settings: &'a TrialSettings,
    pub individual: Individual,
    pub cancel: &'a AtomicBool,
    layout: Layout,
}

impl<'a> TrialRun<'a> {
    pub fn new(
        data: &'a TrainingData,
        settings: &'a TrialSettings,
        individual: Individual,
        cancel: &'a AtomicBool,
    ) -> Self {
        let set = instruction_set().unwrap_or_else(|error| panic!("{error}"));
        Self { set, data, settings, individual, cancel, layout: data.encoder.layout() }
    }

    fn outcome(&self) -> Result<Outcome, TrainError> {
        Ok(Outcome::Finished(self.scores(&self.trial_model(false)?)))
    }

    /// The trial's own detector.
    pub fn model(&self) -> Result<Model, TrainError> {
        self.trial_model(self.settings.training.refit == 0.0)
    }

    pub fn scores(&self, model: &Model) -> Scores {
        fitness::score(self.set, model, self.data, self.settings)
    }

    fn trial_model(&self, is_final: bool) -> Result<Model, TrainError> {
        let trainer = self.trainer()?;
        let rows = &self.data.split.train;
        let ensemble = ensemble(trainer, rows, trainer.settings.members.min(1))?;
        let networks = networks(trainer, rows, ensemble)?;
        let limits = if is_final { trainer.limits() } else { None };
        let thresholds = Thresholds { limits, ..trainer.thresholds(&networks, is_final) };
        trainer.model(networks, thresholds)
    }

    /// The rows that the final model learns from, and its settings.
    pub fn refit(&self) -> (Vec<u32>, TrainingSettings) {
        let (split, training) = (&self.data.split, &self.settings.training);
        if training.refit == 0.0 {
            return (split.train.clone(), training.clone());
        }
        // Without calibration rows, the validation rows set the threshold and must stay unseen.
        let validation = if split.calibration.is_empty() { &[][..] } else { &split.validation };
        let mut rows = [&split.train, validation, &split.spare].concat();
        if training.history() > 0 {
            rows.sort_unstable();
        }
        let longer = |epochs: usize, times: f64| {
            Some(
                (epochs as f64 * (times * split.train.len() as f64 / rows.len() as f64).max(1.0))
                    as usize,
            )
        };
        let settings = TrainingSettings {
            finetune_epochs: longer(training.finetune_epochs(), training.refit),
            member_epochs: longer(training.member_epochs(), training.refit.sqrt()),
            // A longer descent ends lower with smaller steps: half as large for 32 times as many.
            rate: training.rate / libm::pow(training.refit.max(1.0), 0.2),
            ..training.clone()
        };
        (rows, settings)
    }

    /// The final model, with the `given` ensemble or else with its own.
    pub fn final_model(&self, given: Option<Ensemble>) -> Result<Model, TrainError> {
        if self.settings.training.refit == 0.0 && given.is_none() {
            return self.model();
        }
        let (rows, settings) = &self.refit();
        let trainer = Trainer { settings, ..self.trainer()? };
        let ensemble = match given {
            Some(given) => Some(given).filter(|given| !given.members.is_empty()),
            None => ensemble(trainer, rows, settings.members)?,
        };
        let mut networks = networks(trainer, rows, ensemble)?;
        let thresholds =
            Thresholds { limits: trainer.limits(), ..trainer.thresholds(&networks, true) };
        if trainer.is_plant() {
            // The latest rows tell most about what comes next. Learning them too only lowers the
            // scores of normal rows, so the thresholds from before stay on the safe side.
            let trusted = [rows, &self.data.split.calibration]
                .map(|rows| trainer.trusted(&networks, rows))
                .concat();
            let left_out = rows.len() + self.data.split.calibration.len() - trusted.len();
            if left_out > 0 {
                tracing::info!(
                    "{left_out} rows are in or just after lasting upsets, and are not learnt as normal"
                );
            }
            networks.guard = trainer.guard(&trusted)?;
        }
        trainer.model(networks, thresholds)
    }

    pub fn trainer(&self) -> Result<Trainer<'_>, TrainError> {
        check_trainable(self.data, self.settings).map(|()| self.unchecked_trainer())
    }

    pub fn unchecked_trainer(&self) -> Trainer<'_> {
        let Self { set, data, settings, individual, cancel, ref layout } = *self;
        let TrialSettings { seed, ref training, .. } = *settings;
        Trainer { set, data, layout, settings: training, individual, seed, cancel }
    }
}

/// An ensemble of `count` members that learn from `rows`, if there is to be one.
fn ensemble(trainer: Trainer, rows: &[u32], count: usize) -> Result<Option<Ensemble>, TrainError> {
    if count == 0 || !trainer.has_attacks() {
        return Ok(None);
    }
    let positions = trainer.positions();
    let members = (0..count).map(|index| trainer.member(&positions, rows, index, &|_| ()));
    let members = members.collect::<Result<_, _>>()?;
    Ok(Some(Ensemble { positions, members }))
}

/// The `ensemble` with the other networks, which learn from `rows`.
fn networks(
    trainer: Trainer,
    rows: &[u32],
    ensemble: Option<Ensemble>,
) -> Result<Networks, TrainError> {
    let guard = trainer.guard(rows)?;
    let classifier = trainer.has_attacks().then(|| trainer.classifier(rows)).transpose()?;
    let networks = Networks { classifier, ensemble, guard };
    match networks.fits(trainer.layout) {
        true => Ok(networks),
        false => Err(TrainError::Failed("the members do not fit the other networks".to_owned())),
    }
}
