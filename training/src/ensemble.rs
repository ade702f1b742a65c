//! A final model whose members come from several individuals, each trained as a job of its own.

use std::sync::atomic::AtomicBool;

use dbso_common::settings::TrialSettings;
use dbso_common::{Individual, Scores};
use dbso_data::TrainingData;

use crate::TrainError;
use crate::fitness::detection_at_budgets;
use crate::trainer::Trainer;
use crate::trial::TrialRun;
use dbso_sdae::model_file::{EnsembleShape, Stored, Tensors};
use dbso_sdae::terms::votes::ensemble::Ensemble;
use dbso_sdae::{Model, ModelError};

/// A trial's log-odds for each validation row. There are none if its model has no members.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Predictions(pub Vec<f32>);

impl Predictions {
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|odds| odds.to_le_bytes()).collect()
    }

    /// `None` unless they are all finite numbers.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (whole, rest) = bytes.as_chunks();
        let odds = Vec::from_iter(whole.iter().copied().map(f32::from_le_bytes));
        (rest.is_empty() && odds.iter().all(|odds| odds.is_finite())).then_some(Self(odds))
    }
}

/// One trained member of a final model.
#[derive(Clone, Debug)]
pub struct Member(Ensemble);

impl Member {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut tensors = Tensors::default();
        let shape = EnsembleShape::write(&self.0, &mut tensors);
        tensors.into_bytes(&shape)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        let stored = Stored::open(bytes)?;
        stored.metadata::<EnsembleShape>()?.read(&stored).map(Self)
    }
}

/// Runs the trial of `individual`, and keeps what its member predicts.
pub fn validate(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
    cancel: &AtomicBool,
) -> Result<(Scores, Predictions), TrainError> {
    let trial = TrialRun::new(data, settings, individual, cancel);
    let model = trial.model()?;
    let rows = if model.networks.ensemble.is_some() { &data.split.validation[..] } else { &[] };
    let signals = model.scorer(trial.set).clean(&data.cells, rows);
    // The ensemble is the first term.
    Ok((trial.scores(&model), Predictions(signals.iter().map(|row| row.values[0]).collect())))
}

/// Chooses `count` members among the `candidates`, by their indices. Each is the one that helps
/// those before it most (Caruana et al., 2004), and the earlier of equals.
///
/// A candidate can be chosen again, and is then trained from another start.
pub fn choose_members(
    data: &TrainingData,
    settings: &TrialSettings,
    candidates: &[Predictions],
    count: usize,
) -> Vec<usize> {
    // Rare types have too few validation rows to choose by, so all attacks count alike.
    let classes =
        Vec::from_iter(data.split.validation.iter().map(|&row| data.classes[row as usize].min(1)));
    let usable = || candidates.iter().enumerate().filter(|(_, odds)| odds.0.len() == classes.len());
    let mut total = vec![0.0; classes.len()];
    let mut choose = || {
        let joined = usable().map(|(index, odds)| {
            let sums = Vec::from_iter(total.iter().zip(&odds.0).map(|(total, odds)| total + odds));
            (detection_at_budgets(&classes, &sums, settings), index, sums)
        });
        let (_, index, sums) =
            joined.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
        total = sums;
        Some(index)
    };
    (0..count).map_while(|_| choose()).collect()
}

/// Trains the member with this `index` for a final model. `progress` is told the share that is done.
pub fn train_member(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
    index: usize,
    cancel: &AtomicBool,
    progress: &dyn Fn(f64),
) -> Result<Member, TrainError> {
    let trial = TrialRun::new(data, settings, individual, cancel);
    let (rows, settings) = &trial.refit();
    let trainer = Trainer { settings, ..trial.trainer()? };
    let positions = trainer.positions();
    let members = vec![trainer.member(&positions, rows, index, progress)?];
    Ok(Member(Ensemble { positions, members }))
}

/// The final model of `individual`, with these `members` in place of its own.
pub fn assemble(
    data: &TrainingData,
    settings: &TrialSettings,
    individual: Individual,
    members: Vec<Member>,
    cancel: &AtomicBool,
) -> Result<Model, TrainError> {
    let trial = TrialRun::new(data, settings, individual, cancel);
    let positions = trial.trainer()?.positions();
    if members.iter().any(|member| member.0.positions != positions) {
        return Err(TrainError::Failed("a member was trained on other data".to_owned()));
    }
    let members = members.into_iter().flat_map(|member| member.0.members).collect();
    trial.final_model(Some(Ensemble { positions, members }))
}
