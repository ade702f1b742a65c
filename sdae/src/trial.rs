//! A trial: one individual trained and scored, as a pure function of the data and the settings.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use dbso_common::settings::{TrainingSettings, TrialSettings};
use dbso_common::{Individual, Outcome, Scores};
use dbso_data::TrainingData;
use dbso_network::Layout;

use crate::training::{TrainError, Trainer};
use crate::{Model, fitness};
use dbso_network::kernels::{InstructionSet, instruction_set};

/// A trial with a cut-off first trains its classifier for this share of the epochs.
const PILOT_EFFORT: f64 = 0.125;
/// The rest of the training is taken to gain at most this share of the cut-off's distance from 1.
/// On NSL-KDD that stops a fifth of the trials, and searches end as fit as without cut-offs.
const PILOT_MARGIN: f64 = 0.35;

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
    match TrialRun::new(data, settings, individual, cancel).outcome(cutoff) {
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
    trial.refit()?.map_or_else(|| trial.model(), Ok)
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
    let refit = trial.refit()?;
    let refit_seconds =
        refit.as_ref().map_or(0.0, |_| start.elapsed().as_secs_f64() - trial_seconds);
    Ok(Trained { model: refit.unwrap_or(model), scores, trial_seconds, refit_seconds })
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

    fn outcome(&self, cutoff: Option<f64>) -> Result<Outcome, TrainError> {
        let (data, rows) = (self.data, &self.data.split.train);
        let trainer = self.trainer()?;
        let guard = trainer.guard(data, rows)?;
        if let Some(cutoff) = cutoff.filter(|_| !data.attack_types.is_empty()) {
            let pilot =
                Trainer { effort: PILOT_EFFORT, ..trainer }.detector(data, rows, guard.clone())?;
            if self.scores(&pilot).fitness + PILOT_MARGIN * (1.0 - cutoff) < cutoff {
                return Ok(Outcome::Stopped);
            }
        }
        Ok(Outcome::Finished(self.scores(&trainer.detector(data, rows, guard)?)))
    }

    /// The trial's own detector.
    pub fn model(&self) -> Result<Model, TrainError> {
        self.learn(self.trainer()?, &self.data.split.train)
    }

    pub fn scores(&self, model: &Model) -> Scores {
        fitness::score(self.set, model, self.data, self.settings)
    }

    /// The final model, if the settings want another than the trial's.
    fn refit(&self) -> Result<Option<Model>, TrainError> {
        let (split, training) = (&self.data.split, &self.settings.training);
        if training.refit == 0.0 {
            return Ok(None);
        }
        // Without calibration rows, the validation rows set the threshold and must stay unseen.
        let validation = if split.calibration.is_empty() { &[][..] } else { &split.validation };
        let rows = [&split.train, validation, &split.spare].concat();
        let longer = (training.refit * split.train.len() as f64 / rows.len() as f64).max(1.0);
        let finetune_epochs = Some((training.finetune_epochs() as f64 * longer) as usize);
        // A longer descent ends lower with smaller steps: half as large for 32 times as many.
        let rate = training.rate / libm::pow(training.refit.max(1.0), 0.2);
        let settings = &TrainingSettings { finetune_epochs, rate, ..training.clone() };
        self.learn(Trainer { settings, ..self.trainer()? }, &rows).map(Some)
    }

    fn learn(&self, trainer: Trainer, rows: &[u32]) -> Result<Model, TrainError> {
        trainer.detector(self.data, rows, trainer.guard(self.data, rows)?)
    }

    fn trainer(&self) -> Result<Trainer<'_>, TrainError> {
        check_trainable(self.data, self.settings)?;
        let Self { set, data, settings, individual, cancel, ref layout } = *self;
        let (cells, seed, settings) = (&data.cells, settings.seed, &settings.training);
        Ok(Trainer { set, cells, layout, settings, individual, seed, effort: 1.0, cancel })
    }
}
