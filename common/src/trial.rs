//! What a trial returns.

use serde::{Deserialize, Serialize};

/// The validation figures of one trained individual.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// `AC_0`.
    pub ac_clean: f64,
    /// `AC_noise`.
    pub ac_noise: f64,
    /// `T = α·AC_noise + η·AC_0`.
    pub fitness: f64,
}

impl Scores {
    pub fn new(ac_clean: f64, ac_noise: f64, alpha: f64) -> Self {
        Self { ac_clean, ac_noise, fitness: alpha * ac_noise + (1.0 - alpha) * ac_clean }
    }
}

/// How a trial ended. It depends only on the data, the settings, the individual and the cut-off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Finished(Scores),
    /// Its pilot fell short of the cut-off, so it has no fitness.
    Stopped,
    /// The trial itself is at fault, as when its weights become NaN. It ranks last.
    Failed(String),
}

impl Outcome {
    pub fn scores(&self) -> Option<Scores> {
        match self {
            Self::Finished(scores) => Some(*scores),
            Self::Stopped | Self::Failed(_) => None,
        }
    }
}
