//! The rows of a file or a stream, machine by machine, with their scores.

use std::ops::Range;

use dbso_data::LabelledRows;
use dbso_data::time::readable;
use dbso_network::Cells;
use dbso_sdae::Model;
use dbso_sdae::series::Change;
use serde::Serialize;

pub(crate) struct Scored<'a> {
    pub rows: &'a LabelledRows,
    /// Their raw cells less their baselines, if any has moved.
    pub shifted: Option<&'a Cells>,
    /// Smoothed.
    pub scores: &'a [f32],
    pub changes: &'a [(usize, Change)],
    /// The number by which users know the row at an index.
    pub number: &'a dyn Fn(usize) -> u64,
    pub in_time_order: bool,
}

/// A row as users know it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct RowLabel {
    row: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: Option<String>,
}

impl Scored<'_> {
    pub fn label(&self, model: &Model, index: usize) -> RowLabel {
        let machine = self.rows.places[index].machine.checked_sub(1);
        RowLabel {
            row: (self.number)(index),
            time: self.rows.times.get(index).map(readable),
            machine: machine.and_then(|machine| model.encoder().machines().get(machine)).cloned(),
        }
    }

    /// The highest-scoring row of a `stretch`.
    pub fn peak(&self, stretch: Range<usize>) -> usize {
        let start = stretch.start;
        stretch.max_by(|&a, &b| self.scores[a].total_cmp(&self.scores[b])).unwrap_or(start)
    }
}
