//! What a search has to tell as results come in.

use std::sync::Arc;

use dbso_common::{Individual, Outcome, Scores};
use serde::{Deserialize, Serialize};

use crate::task::TrialId;

#[derive(Clone, Debug, PartialEq)]
pub enum News {
    Trial(EndedTrial),
    Generation(EndedGeneration),
}

#[derive(Clone, Debug, PartialEq)]
pub struct EndedTrial {
    pub id: TrialId,
    pub generation: usize,
    pub individual: Individual,
    pub outcome: Outcome,
    pub origin: Origin,
}

/// Where a trial's outcome came from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Trained {
        worker: Arc<str>,
        seconds: f64,
    },
    /// An earlier trial of the same individual.
    Repeat(TrialId),
}

/// The population after a generation's children have taken their places.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct EndedGeneration {
    pub generation: usize,
    /// Both are over the members that have a fitness.
    pub best: Option<f64>,
    pub mean: Option<f64>,
    /// The size of each cluster, best cluster first.
    pub clusters: Vec<usize>,
}

/// The fittest individual so far.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Best {
    #[serde(flatten)]
    pub individual: Individual,
    #[serde(flatten)]
    pub scores: Scores,
}

impl std::fmt::Display for Best {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Scores { ac_clean, ac_noise, fitness } = self.scores;
        write!(f, "{}: T {fitness:.4}, AC_0 {ac_clean:.4}, AC_noise {ac_noise:.4}", self.individual)
    }
}
