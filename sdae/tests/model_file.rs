//! Model files: those of releases, and damaged or foreign ones.

use std::collections::HashMap;

use dbso_data::encoder::UNSET;
use dbso_data::{Column, Values};
use dbso_sdae::{Detector, FORMAT_VERSION, Model, ModelError};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use safetensors::SafeTensors;
use safetensors::tensor::TensorView;
use sha2::{Digest, Sha256};

/// Never regenerate these: they stand for the models that users hold.
const MODEL: &[u8] = include_bytes!("fixtures/format-1/model.safetensors");
const FLOWS_2: &[u8] = include_bytes!("fixtures/format-2/flows.safetensors");
const PLANT_2: &[u8] = include_bytes!("fixtures/format-2/plant.safetensors");
const ROWS: &str = include_str!("fixtures/format-1/rows.csv");
const VERDICTS: &str = include_str!("fixtures/format-1/verdicts.csv");
/// Conversion tabulates the curves of formats 1 and 2, which moves scores by less than this.
const CONVERTED: f32 = 0.04;

/// The fixture with changed metadata, and a checksum that fits.
fn forged(from: &str, to: &str) -> Vec<u8> {
    let (_, header) = SafeTensors::read_metadata(MODEL).unwrap();
    let metadata = &header.metadata().as_ref().unwrap()["dbso"];
    assert!(metadata.contains(from), "{from}");
    let metadata = metadata.replacen(from, to, 1);
    let mut tensors = SafeTensors::deserialize(MODEL).unwrap().tensors();
    tensors.retain(|(name, _)| name != "sha256");
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    let add = |hash: Sha256, (name, view): &(String, TensorView)| {
        hash.chain_update(name).chain_update(view.data())
    };
    let sum = tensors.iter().fold(Sha256::new_with_prefix(&metadata), add).finalize();
    tensors
        .push(("sha256".into(), TensorView::new(safetensors::Dtype::U8, vec![32], &sum).unwrap()));
    safetensors::serialize(tensors, Some(HashMap::from([("dbso".into(), metadata)]))).unwrap()
}

#[test]
fn a_model_of_format_1_gives_the_verdicts_that_it_gave_then() {
    assert_verdicts(MODEL, ROWS, VERDICTS, CONVERTED);
}

#[test]
fn models_of_format_2_give_the_verdicts_that_they_gave_then() {
    assert_verdicts(FLOWS_2, ROWS, include_str!("fixtures/format-2/flows-verdicts.csv"), CONVERTED);
    assert_verdicts(
        PLANT_2,
        include_str!("fixtures/format-2/plant-rows.csv"),
        include_str!("fixtures/format-2/plant-verdicts.csv"),
        1e-4,
    );
}

fn assert_verdicts(model: &[u8], rows: &str, verdicts: &str, slack: f32) {
    let model = Model::from_bytes(model).unwrap();
    let assessments = Detector::new(&model).unwrap().assess_table(rows).unwrap();
    assert_eq!(assessments.len(), verdicts.lines().count() - 1);
    for (assessment, record) in assessments.iter().zip(verdicts.lines().skip(1)) {
        let cells: Vec<_> = record.split(',').collect();
        assert_eq!(assessment.score >= model.threshold(), cells[1] == "attack");
        assert!((assessment.score - cells[2].parse::<f32>().unwrap()).abs() < slack, "{record}");
    }
}

#[test]
fn a_matrix_of_cells_scores_as_the_same_rows_in_a_table() {
    let model = Model::from_bytes(MODEL).unwrap();
    let columns = model.encoder().columns();
    let place = columns.iter().position(|column| column.name == "recent_ports").unwrap();
    // A key that JSON leaves out is unset, which may be a category of its own.
    let unset = |column: &Column| match &column.values {
        Values::Category(names) => names.iter().position(|name| name == UNSET),
        Values::Number(_) => None,
    };
    let mut matrix = ndarray::Array2::from_shape_fn((2, columns.len()), |(_, column)| {
        unset(&columns[column]).map_or(f32::NAN, |index| index as f32)
    });
    matrix.column_mut(place).assign(&ndarray::arr1(&[1.0, 90.0]));
    let mut detector = Detector::new(&model).unwrap();
    let rows = detector.assess_table("{\"recent_ports\": 1}\n{\"recent_ports\": 90}").unwrap();
    assert_eq!(detector.scores(matrix.view()).to_vec(), [rows[0].score, rows[1].score]);
    assert_eq!(Vec::from_iter(model.classifier_weights().map(|layer| layer.ncols()))[..2], [12; 2]);
}

#[test]
fn a_model_reads_back_to_the_same_bytes() {
    for model in [MODEL, FLOWS_2, PLANT_2] {
        let bytes = Model::from_bytes(model).unwrap().to_bytes();
        assert!(Model::from_bytes(&bytes).unwrap().to_bytes() == bytes);
    }
}

#[test]
fn a_newer_model_asks_for_an_upgrade() {
    let newer =
        forged("\"format_version\":1", &format!("\"format_version\":{}", FORMAT_VERSION + 1));
    assert!(Model::from_bytes(&newer).unwrap_err().to_string().contains("upgrade dbso"));
}

#[test]
fn other_files_are_not_taken_for_models() {
    let huge_header = [u64::MAX.to_le_bytes().as_slice(), b"{}"].concat();
    let other =
        safetensors::serialize(SafeTensors::deserialize(MODEL).unwrap().tensors(), None).unwrap();
    for bytes in [&[][..], ROWS.as_bytes(), &huge_header, &other] {
        assert!(matches!(Model::from_bytes(bytes), Err(ModelError::Foreign(_))));
    }
}

#[test]
fn a_model_that_contradicts_itself_is_refused_despite_its_checksum() {
    assert!(Model::from_bytes(&forged("\"window\":1", "\"window\":2")).is_ok());
    for (from, to) in [
        ("\"window\":1", "\"window\":99999999999"),
        ("\"nodes\":12", "\"nodes\":13"),
        ("\"layers\":2", "\"layers\":3"),
        ("\"unset_input\":false", "\"unset_input\":true"),
        ("\"rows\":", "\"rows\":99999"),
        ("\"false_alarms\":0.03", "\"false_alarms\":7"),
    ] {
        assert!(
            matches!(Model::from_bytes(&forged(from, to)), Err(ModelError::Damaged(_))),
            "{to}"
        );
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn a_changed_bit_or_a_cut_is_an_error(at in 0..MODEL.len(), bit in 0..8_u8) {
        let mut bytes = MODEL.to_vec();
        prop_assert!(Model::from_bytes(&bytes[..at]).is_err());
        bytes[at] ^= 1_u8 << bit;
        prop_assert!(Model::from_bytes(&bytes).is_err());
    }
}
