//! Labelled data: from files to the rows that trials train on and models are tested on.

mod column_order;
mod counters;
mod derived;
mod dictionary;
mod finding_keys;
mod flags;
mod inspection;
mod label_columns;
mod label_values;
mod labelled;
mod labels;
mod leak;
mod load;
mod long_form;
mod matrix;
mod prepare;
mod raw;
mod roles;
mod second_labels;
mod series;
mod split;
mod survey;
mod tails;
mod unreadable;
mod wild;
mod wire;

pub use inspection::{ColumnReport, Inspection, Role, TypeCount};
pub use labelled::{LabelledRows, read_for_testing, read_labelled, read_test};
pub use leak::BestColumn;
pub use prepare::{Prepared, inspect, prepare, prepare_from};
pub use split::Split;

use crate::Encoder;
use dbso_network::Cells;

/// The class of a row without a label.
pub const UNLABELLED: u16 = u16::MAX;
/// The type of attacks that the file gives no type.
pub const UNTYPED: &str = "attack";

/// All that a trial needs of the data.
#[derive(Clone, Debug)]
pub struct TrainingData {
    pub encoder: Encoder,
    /// The labelled rows in file order or in that of their series, scaled but not clipped.
    pub cells: Cells,
    /// 0 for normal, and `k` for `attack_types[k - 1]`.
    pub classes: Vec<u16>,
    /// In alphabetical order; only [`UNTYPED`] for attacks without types, and empty without attacks.
    pub attack_types: Vec<String>,
    pub split: Split,
    /// The row at which each training file begins, rising from 0. A file without labelled rows has
    /// no entry.
    pub file_starts: Vec<u32>,
    /// For a series with times, the seconds of each row, or NaN where those are in doubt.
    pub times: Vec<f64>,
}

impl TrainingData {
    pub fn has_attack_types(&self) -> bool {
        names_types(&self.attack_types)
    }
}

fn names_types(attack_types: &[String]) -> bool {
    attack_types.iter().any(|name| name != UNTYPED)
}
