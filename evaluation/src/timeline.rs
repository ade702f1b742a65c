//! Rows in time order, cut into stretches that the highest-scoring row of each stands for.

use dbso_data::{UNLABELLED, Values};
use dbso_network::kernels::InstructionSet;
use serde::Serialize;

use crate::explanation::{Contribution, explain};
use crate::scored::{RowLabel, Scored};
use crate::spans::incident_spans;
use dbso_sdae::Model;
use dbso_sdae::evidence::Weights;

/// About one for each pixel.
const MOST_STRETCHES: usize = 1000;
/// The columns in the heat map, and those of them whose readings are drawn.
const MOST_COLUMNS: usize = 24;
const MOST_SENSORS: usize = 4;

/// Each list has a value for each stretch.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Timeline {
    rows_in_stretch: usize,
    /// The number of its first row, with its time and its machine if it has them.
    labels: Vec<RowLabel>,
    highest: Vec<f32>,
    median: Vec<f32>,
    has_attack: Vec<bool>,
    has_incident: Vec<bool>,
    /// Those that contribute most, strongest first. A model without a guard has none.
    columns: Vec<ColumnTrace>,
}

#[derive(Clone, Debug, Serialize)]
struct ColumnTrace {
    name: String,
    /// Its part of the guard's signal, in percent.
    shares: Vec<u8>,
    /// Empty but for the leading sensors of a model with a history. A blank is NaN.
    read: Vec<f32>,
    expected: Vec<f32>,
}

impl Timeline {
    pub fn of(set: InstructionSet, model: &Model, rows: &Scored) -> Self {
        let count = rows.scores.len();
        let length = count.div_ceil(MOST_STRETCHES);
        let starts = || (0..count).step_by(length);
        let peaks =
            Vec::from_iter(starts().map(|start| rows.peak(start..count.min(start + length))));
        let median = |scores: &[f32]| {
            *scores.to_vec().select_nth_unstable_by(scores.len() / 2, f32::total_cmp).1
        };
        let is_attack = |&class: &u16| class != 0 && class != UNLABELLED;
        Self {
            rows_in_stretch: length,
            labels: starts().map(|row| rows.label(model, row)).collect(),
            highest: peaks.iter().map(|&row| rows.scores[row]).collect(),
            median: rows.scores.chunks(length).map(median).collect(),
            has_attack: rows
                .rows
                .classes
                .chunks(length)
                .map(|classes| classes.iter().any(is_attack))
                .collect(),
            has_incident: incidents(model, rows.scores, length),
            columns: traces(set, model, rows, &peaks),
        }
    }
}

/// For each stretch of `length` rows, whether it lies between an incident's first and last alert.
fn incidents(model: &Model, scores: &[f32], length: usize) -> Vec<bool> {
    let mut marks = vec![false; scores.len().div_ceil(length)];
    for span in incident_spans(scores, model.threshold(), &Weights::of(model)) {
        marks[span.first_alert / length..=span.last_alert / length].fill(true);
    }
    marks
}

fn traces(set: InstructionSet, model: &Model, rows: &Scored, peaks: &[usize]) -> Vec<ColumnTrace> {
    let findings = explain(set, model, rows, peaks);
    // Alerts decide the order, and the other rows only break ties.
    let weight = |column: usize| -> f32 {
        let weigh = |(found, &row): (&Vec<Contribution>, &usize)| {
            found[column].share * if rows.scores[row] >= model.threshold() { 1.0 } else { 1e-4 }
        };
        findings.iter().zip(peaks).map(weigh).sum()
    };
    let mut order: Vec<_> = (0..findings[0].len()).map(|column| (column, weight(column))).collect();
    order.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut sensors = 0;
    let trace = |(column, _): (usize, f32)| {
        let described = &model.encoder().columns()[column];
        let found = || findings.iter().map(move |found| &found[column]);
        let is_sensor = matches!(described.values, Values::Number(_))
            && found().any(|it| it.expected.is_some());
        sensors += usize::from(is_sensor);
        let drawn = if is_sensor && sensors <= MOST_SENSORS { peaks.len() } else { 0 };
        ColumnTrace {
            name: described.name.clone(),
            shares: found().map(|it| (100.0 * it.share).round() as u8).collect(),
            read: peaks.iter().take(drawn).map(|&row| rows.rows.cells.row(row)[column]).collect(),
            expected: found().take(drawn).map(|it| it.expected.unwrap_or(f32::NAN)).collect(),
        }
    };
    order.into_iter().take(MOST_COLUMNS).map(trace).collect()
}
