//! What a model makes of one row.

use dbso_data::derive::Finding;
use serde::{Deserialize, Serialize};

/// Which network raised an alert.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// The row looks like attacks in the training data.
    #[default]
    Classifier,
    /// The row looks unlike the normal rows in the training data.
    Guard,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Classifier => "classifier",
            Self::Guard => "guard",
        }
    }
}

/// What a model makes of one row. The row is an attack exactly when its score, after the model's
/// [`Smoother`](crate::Smoother), is at least [`Model::threshold`]. The other fields give the
/// reason, and mean something only then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    pub score: f32,
    pub source: Source,
    /// The columns that contributed most, strongest first, as indices into the encoder's columns.
    /// Fewer than three may have contributed at all.
    pub columns: [Option<u32>; 3],
    /// The likely type, as an index into [`Model::attack_types`]; `None` if it is unknown.
    pub attack_type: Option<u16>,
    /// For each of `columns` that is a number, if the guard of a model with a history raised the
    /// alert: what it read, and what the other readings led the guard to expect.
    pub readings: [Option<Reading>; 3],
    /// What the row's host has done beyond its limit, if the model follows hosts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub behaviour: Option<Finding>,
}

/// A sensor's value, in its own unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub read: f32,
    pub expected: f32,
}
