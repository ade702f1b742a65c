//! Proof that two machines compute alike.

use std::sync::atomic::AtomicBool;

use dbso_common::random::stream;
use dbso_common::settings::{FitnessSettings, Recipe, Scaling, TrainingSettings, TrialSettings};
use dbso_data::scale::Scale;
use dbso_data::{Column, Encoder, Split, TrainingData, UNTYPED, Values};
use dbso_network::Cells;
use dbso_network::kernels::{InstructionSet, instruction_set};
use rand::RngExt;
use sha2::{Digest, Sha256};

use crate::TrainError;
use crate::trial::TrialRun;

/// Rises whenever a trial's result changes for the same data, settings and seed.
pub const ARITHMETIC_VERSION: u32 = 5;

const ROWS: u32 = 512;

/// The hash of the model and the scores of a tiny fixed trial, in hexadecimal. It covers training,
/// calibration and scoring.
///
/// # Panics
/// If [`instruction_set`] fails, or the trial does. A machine on which it fails must match no other.
pub fn arithmetic_fingerprint() -> String {
    let set = instruction_set().unwrap_or_else(|error| panic!("{error}"));
    fingerprint(set).unwrap_or_else(|error| panic!("this machine fails a fixed trial: {error}"))
}

fn fingerprint(set: InstructionSet) -> Result<String, TrainError> {
    let epochs = Some(2);
    let training = TrainingSettings {
        pretrain_epochs: epochs,
        finetune_epochs: epochs,
        guard_epochs: epochs,
        member_epochs: epochs,
        history: Some(3),
        ..TrainingSettings::defaults(Recipe::Robust)
    };
    let settings =
        TrialSettings { seed: 0, training, fitness: FitnessSettings::defaults(Recipe::Robust) };
    let (data, cancel) = (fixed_data(), AtomicBool::new(false));
    let mut trial =
        TrialRun::new(&data, &settings, "2,7,0.3".parse().expect("within the space"), &cancel);
    trial.set = set;
    let model = trial.model()?;
    let hash = Sha256::new()
        .chain_update(model.to_bytes())
        .chain_update(trial.scores(&model).fitness.to_le_bytes());
    Ok(dbso_common::text::hex(&hash.finalize()))
}

/// Two numbers and a category that hints at the class.
fn fixed_data() -> TrainingData {
    let mut random = stream(0, "fingerprint", &[]);
    let classes = Vec::from_iter((0..ROWS).map(|row| u16::from(row % 32 >= 24)));
    let values = classes.iter().flat_map(|&class| {
        [random.random(), random.random(), (class + random.random_range(0..2)).into()]
    });
    let number = Values::Number(Scale::fit(Scaling::MinMax, vec![0.0, 1.0]));
    let columns =
        [number.clone(), number, Values::Category(["a", "b", "c"].map(str::to_owned).into())];
    let column = |values| Column {
        name: String::new(),
        values,
        unset_input: false,
        blank_share: 0.0,
        unknown_share: 0.0,
        exact_case: Vec::new(),
        unset_is_null: false,
    };
    TrainingData {
        encoder: Encoder::new(columns.map(column).into()).expect("the columns are sound"),
        cells: Cells::new(3, values.collect()),
        attack_types: vec![UNTYPED.to_owned()],
        split: Split {
            train: (0..ROWS / 2).collect(),
            validation: (ROWS / 2..ROWS - 128).collect(),
            calibration: (ROWS - 128..ROWS).filter(|&row| classes[row as usize] == 0).collect(),
            spare: Vec::new(),
        },
        classes,
        times: Vec::new(),
        file_starts: vec![0],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_gives_the_same_fingerprint() {
        let prints = Vec::from_iter(
            InstructionSet::available().into_iter().map(|set| fingerprint(set).unwrap()),
        );
        assert!(prints.iter().all(|print| *print == prints[0]), "{prints:?}");
    }
}
