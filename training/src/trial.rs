//! A trial: one individual trained and scored, as a pure function of the data and the settings.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use dbso_common::settings::{TrainingSettings, TrialSettings};
use dbso_common::{Individual, Outcome, Scores};
use dbso_data::TrainingData;
use dbso_network::Layout;
use dbso_network::kernels::{InstructionSet, instruction_set};

use crate::fitness;
use crate::trainer::{Threads, TrainError, Trainer};
use dbso_sdae::Model;
use dbso_sdae::terms::votes::ensemble::Ensemble;

/// The final training grows with the rows up to this many, and then only to keep a trial's epochs.
const MOST_REFIT_ROWS: usize = 180_000;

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
    threads: Threads,
) -> Result<Model, TrainError> {
    let trial = TrialRun { threads, ..TrialRun::new(data, settings, individual, cancel) };
    trial.final_model(None)
}

/// Runs the trial of `individual` and trains its final model, as a search would for its winner, on
/// all cores.
pub fn train(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
) -> Result<Trained, TrainError> {
    let cancel = AtomicBool::new(false);
    let trial =
        TrialRun { threads: Threads::All, ..TrialRun::new(data, settings, individual, &cancel) };
    let refit = || (settings.training.refit > 0.0).then(|| trial.final_model(None)).transpose();
    let scored = || trial.model().map(|model| (trial.scores(&model), model));
    let ((scored, trial_seconds), (refitted, refit_seconds)) =
        rayon::join(|| timed(scored), || timed(refit));
    let (scores, own) = scored?;
    Ok(match refitted? {
        Some(model) => Trained { model, scores, trial_seconds, refit_seconds },
        None => Trained { model: own, scores, trial_seconds, refit_seconds: 0.0 },
    })
}

/// Runs only the trial, on all cores. Returns its scores and its seconds.
pub fn score(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
) -> Result<(Scores, f64), TrainError> {
    let cancel = AtomicBool::new(false);
    let trial =
        TrialRun { threads: Threads::All, ..TrialRun::new(data, settings, individual, &cancel) };
    let (scores, seconds) = timed(|| trial.model().map(|model| trial.scores(&model)));
    Ok((scores?, seconds))
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

pub(crate) struct TrialRun<'a> {
    pub set: InstructionSet,
    pub data: &'a TrainingData,
    pub settings: &'a TrialSettings,
    pub individual: Individual,
    pub cancel: &'a AtomicBool,
    threads: Threads,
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
        let layout = data.encoder.layout();
        Self { set, data, settings, individual, cancel, threads: Threads::One, layout }
    }

    fn outcome(&self) -> Result<Outcome, TrainError> {
        Ok(Outcome::Finished(self.scores(&self.model()?)))
    }

    /// The trial's own detector.
    pub fn model(&self) -> Result<Model, TrainError> {
        let trainer = self.trainer()?;
        let rows = &self.data.split.train;
        let ensemble = || ensemble(trainer, rows, trainer.settings.members.min(1));
        trainer.held_out_model(rows, ensemble, self.settings.training.refit == 0.0)
    }

    pub fn scores(&self, model: &Model) -> Scores {
        fitness::score(self.set, model, self.data, self.settings)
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
            // A series is cross-fitted, and so learns from all rows.
            rows.extend(&split.calibration);
            rows.sort_unstable();
        }
        // The rows that a trial would train on if the search took no sample.
        let unsampled = split.train.len() * rows.len() / (rows.len() - split.spare.len());
        let trial_rows = unsampled.min(MOST_REFIT_ROWS).max(split.train.len());
        let longer = |epochs: usize, times: f64| {
            let factor = times * trial_rows as f64 / rows.len() as f64;
            Some((epochs as f64 * factor.max(1.0)) as usize)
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
        let ensemble = || match given {
            Some(given) => Ok(Some(given).filter(|given| !given.members.is_empty())),
            None => ensemble(trainer, rows, settings.members),
        };
        if trainer.is_series() && settings.refit > 0.0 {
            return trainer.series_model(rows, ensemble);
        }
        trainer.held_out_model(rows, ensemble, true)
    }

    pub fn trainer(&self) -> Result<Trainer<'_>, TrainError> {
        check_trainable(self.data, self.settings).map(|()| self.unchecked_trainer())
    }

    pub fn unchecked_trainer(&self) -> Trainer<'_> {
        let Self { set, data, settings, individual, cancel, threads, ref layout } = *self;
        let TrialSettings { seed, ref training, .. } = *settings;
        Trainer { set, data, layout, settings: training, individual, seed, cancel, threads }
    }
}

/// An ensemble of `count` members that learn from `rows`, if there is to be one.
fn ensemble(trainer: Trainer, rows: &[u32], count: usize) -> Result<Option<Ensemble>, TrainError> {
    if count == 0 || !trainer.has_attacks() {
        return Ok(None);
    }
    let positions = trainer.positions();
    let members =
        trainer.threads.map(count, |index| trainer.member(&positions, rows, index, &|_| ()));
    let members = members.into_iter().collect::<Result<_, _>>()?;
    Ok(Some(Ensemble { positions, members }))
}
