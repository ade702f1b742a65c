//! Settings for reading, splitting and encoding the training files.

use serde::{Deserialize, Serialize};

use super::{Recipe, SettingsError, within};

/// How numbers are brought into [0, 1].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scaling {
    Rank,
    MinMax,
}

/// How rows are held out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SplitKind {
    Random,
    Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DataSettings {
    pub label: Option<String>,
    /// The label values that mean normal.
    pub normal: Vec<String>,
    pub attack_type: Option<String>,
    pub ignore: Vec<String>,
    pub keep: Vec<String>,
    /// Take rows without a label as normal.
    pub assume_normal: bool,
    pub scaling: Scaling,
    /// By default `time` for normal-only data or a window above 1, and otherwise `random`.
    pub split: Option<SplitKind>,
    /// The share of rows that is scored for fitness.
    pub validation: f64,
    /// The share of normal rows that only sets thresholds.
    pub calibration: f64,
}

impl DataSettings {
    pub fn defaults(recipe: Recipe) -> Self {
        let (scaling, calibration) = match recipe {
            Recipe::Robust => (Scaling::Rank, 0.1),
            Recipe::Paper => (Scaling::MinMax, 0.0),
        };
        Self {
            label: None,
            normal: Vec::new(),
            attack_type: None,
            ignore: Vec::new(),
            keep: Vec::new(),
            assume_normal: false,
            scaling,
            split: None,
            validation: 0.2,
            calibration,
        }
    }

    pub(super) fn check(&self) -> Result<(), SettingsError> {
        within("data.validation", self.validation, 0.01..=0.5)?;
        within("data.calibration", self.calibration, 0.0..=0.4)
    }
}
