//! What a search has to tell as results come in.

use std::cmp::{Ordering, Reverse};
use std::sync::Arc;

use dbso_common::{Genome, Outcome, Scores};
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
    pub genome: Genome,
    pub weights: usize,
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
    /// An earlier trial of the same genome.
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

/// A genome and how it did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scored {
    /// None for a baseline that was no trial.
    pub trial: Option<usize>,
    #[serde(flatten)]
    pub genome: Genome,
    #[serde(flatten)]
    pub scores: Scores,
    /// The size of its final model. Release 0.1 did not record it.
    pub weights: Option<usize>,
}

impl Scored {
    /// The fitter comes first, and of equals the smaller and then the earlier, so that the order
    /// in which results came cannot matter.
    pub fn rank(&self, other: &Self) -> Ordering {
        let key = |one: &Self| (Reverse(one.scores.fitness), one.weights, one.trial);
        key(self).partial_cmp(&key(other)).expect("a fitness is a number")
    }
}

impl std::fmt::Display for Scored {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Scores { ac_clean, ac_noise, fitness } = self.scores;
        write!(f, "{}: T {fitness:.4}, AC_0 {ac_clean:.4}, AC_noise {ac_noise:.4}", self.genome)?;
        self.weights.map_or(Ok(()), |weights| write!(f, ", {weights} weights"))
    }
}
