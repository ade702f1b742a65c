//! Proof that two machines compute alike.

use std::sync::atomic::AtomicBool;

use dbso_common::Individual;
use dbso_common::random::stream;
use dbso_common::settings::{Recipe, TrainingSettings};
use dbso_network::{Cells, Field, FieldKind, Layout};
use rand::RngExt;
use sha2::{Digest, Sha256};

use crate::training::Trainer;
use dbso_network::kernels::{InstructionSet, instruction_set};

/// Rises whenever a trial's result changes for the same data, settings and seed.
pub const ARITHMETIC_VERSION: u32 = 2;

/// The hash of the networks from a tiny fixed trial, in hexadecimal.
///
/// # Panics
/// If [`instruction_set`] fails.
pub fn arithmetic_fingerprint() -> String {
    fingerprint(instruction_set().unwrap_or_else(|error| panic!("{error}")))
}

fn fingerprint(set: InstructionSet) -> String {
    const ROWS: u32 = 256;
    let mut random = stream(0, "fingerprint", &[]);
    let classes: Vec<u16> = (0..ROWS).map(|_| random.random_range(0..3)).collect();
    let values = classes.iter().flat_map(|&class| [random.random(), random.random(), class.into()]);
    let cells = Cells::new(3, values.collect());
    let kinds = [FieldKind::Number, FieldKind::Number, FieldKind::Category(3)];
    let layout = Layout::new(kinds.map(|kind| Field { kind, unset_input: false }));
    let trainer = Trainer {
        set,
        cells: &cells,
        layout: &layout,
        settings: &TrainingSettings::defaults(Recipe::Robust),
        individual: "2,19,0.3".parse::<Individual>().expect("within the space"),
        seed: 0,
        effort: 0.2,
        cancel: &AtomicBool::new(false),
    };
    let rows = Vec::from_iter(0..ROWS);
    let networks = [trainer.classifier_layers(&rows, &classes, 3), trainer.guard_layers(&rows, 1)];
    let mut hash = Sha256::new();
    // A machine on which even this trial fails hashes nothing, and so matches no other.
    for layer in networks.iter().flatten().flatten() {
        let values = layer.tensors().into_iter().flat_map(|tensor| tensor.iter());
        values.for_each(|value| hash.update(value.to_le_bytes()));
    }
    dbso_common::text::hex(&hash.finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_gives_the_same_fingerprint() {
        let prints: Vec<_> = InstructionSet::available().into_iter().map(fingerprint).collect();
        assert!(prints.iter().all(|print| *print == prints[0]), "{prints:?}");
    }
}
