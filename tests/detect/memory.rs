//! Verdicts for a table in memory.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, RecordBatchIterator, StringArray};
use dbso_data::table::Input;
use dbso_sdae::Model;
use dbso_sdae::live::{Detection, Options};

use super::fixtures::*;

/// The flows, with numbers in each column that holds only those.
fn flows_batch() -> RecordBatch {
    let column = |(index, name)| {
        let cells = || FLOWS.lines().skip(1).map(|line| line.split(',').nth(index).unwrap());
        let array: ArrayRef = match cells().map(str::parse).collect::<Result<Vec<f64>, _>>() {
            Ok(numbers) => Arc::new(Float64Array::from(numbers)),
            Err(_) => Arc::new(StringArray::from_iter_values(cells())),
        };
        (name, array)
    };
    RecordBatch::try_from_iter(line(0).split(',').enumerate().map(column)).unwrap()
}

#[test]
fn record_batches_get_the_verdicts_of_the_same_rows_in_a_file() {
    let folder = demo();
    let expected = folder.run("detect m flows.csv").succeeded().out;
    let whole = flows_batch();
    for size in [3, 3000] {
        let starts = (0..whole.num_rows()).step_by(size);
        let batches: Vec<_> = starts.map(|start| Ok(whole.slice(start, size))).collect();
        let input = Input::batches("frame", RecordBatchIterator::new(batches, whole.schema()));
        let mut out = Vec::new();
        let model = Model::load(folder.path("m")).unwrap();
        Detection::new(model, Options::default()).run(input, &mut out).unwrap();
        assert!(out == expected.as_bytes(), "in batches of {size}");
    }
}
