//! Settings for reading, splitting and encoding the training files.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use toml::Value;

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
    /// The label values that mean normal, in which `*` stands for any text.
    pub normal: Vec<String>,
    /// The label values that mean no label, beyond the usual placeholders.
    pub unlabelled: Vec<String>,
    pub attack_type: Option<String>,
    pub ignore: Vec<String>,
    pub keep: Vec<String>,
    /// The column with each row's time, if it is not found by itself.
    #[serde(default)]
    pub time: Option<String>,
    /// The columns of the host, its peer and the port, if they are not found by themselves; or `none`.
    #[serde(default)]
    pub key: Vec<String>,
    /// Conditions that a row must meet, each as `COLUMN=VALUE`.
    pub r#where: Vec<String>,
    /// New names for columns, each as `OLD=NEW`.
    pub rename: Vec<String>,
    /// Columns whose numbers are codes, not quantities.
    pub categories: Vec<String>,
    /// Further words and numbers that stand for a missing number, such as `Stuck` or -99999.
    #[serde(deserialize_with = "words_or_numbers")]
    pub missing: Vec<String>,
    /// A text column keeps at most this many values; the rarer ones are pooled.
    pub most_categories: usize,
    /// Take rows without a label as normal.
    pub assume_normal: bool,
    pub scaling: Scaling,
    /// By default `time` for normal-only data or a window above 1, and otherwise `random`.
    pub split: Option<SplitKind>,
    /// The share of rows that is scored for fitness.
    pub validation: f64,
    /// The share of normal rows that only sets thresholds.
    pub calibration: f64,
    /// The search trains and validates on about this many rows; 0 means on all.
    pub sample: usize,
}

fn words_or_numbers<'de, D: Deserializer<'de>>(list: D) -> Result<Vec<String>, D::Error> {
    let text = |value| match value {
        Value::String(word) => Ok(word),
        Value::Integer(_) | Value::Float(_) => Ok(value.to_string()),
        other => Err(D::Error::custom(format!("{other} is neither a word nor a number"))),
    };
    Vec::<Value>::deserialize(list)?.into_iter().map(text).collect()
}

impl DataSettings {
    pub fn defaults(recipe: Recipe) -> Self {
        let (scaling, calibration, sample) = match recipe {
            Recipe::Robust => (Scaling::Rank, 0.1, 60_000),
            Recipe::Paper => (Scaling::MinMax, 0.0, 0),
        };
        Self {
            label: None,
            normal: Vec::new(),
            unlabelled: Vec::new(),
            attack_type: None,
            ignore: Vec::new(),
            keep: Vec::new(),
            time: None,
            key: Vec::new(),
            r#where: Vec::new(),
            rename: Vec::new(),
            categories: Vec::new(),
            missing: Vec::new(),
            most_categories: 100,
            assume_normal: false,
            scaling,
            split: None,
            validation: 0.2,
            calibration,
            sample,
        }
    }

    pub(super) fn check(&self) -> Result<(), SettingsError> {
        within("data.most_categories", self.most_categories, 1..=4096)?;
        within("data.validation", self.validation, 0.01..=0.5)?;
        within("data.calibration", self.calibration, 0.0..=0.4)
    }
}
