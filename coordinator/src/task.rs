//! The work that a search hands out, and what comes back.

use std::fmt;
use std::sync::Arc;

use dbso_common::{Individual, Outcome};
use serde::Serialize;

/// A trial's number: its generation times the population, plus its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct TrialId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskId {
    Trial(TrialId),
    /// The training of the winner.
    Model,
}

/// One training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Task {
    pub id: TaskId,
    /// Tasks of a lower stage start first.
    pub stage: usize,
    pub individual: Individual,
    /// The fitness that a trial must look able to reach, or be stopped.
    pub cutoff: Option<f64>,
    /// Roughly proportional to the time it takes.
    pub cost: usize,
}

impl Task {
    /// Reading and corrupting a row takes about as long as this many nodes of the first layer.
    const OVERHEAD_NODES: usize = 12;

    pub fn cost_of(individual: Individual, inputs: usize) -> usize {
        individual.weights(inputs) + Self::OVERHEAD_NODES * inputs
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id {
            TaskId::Trial(TrialId(number)) => write!(f, "trial {number} {}", self.individual),
            TaskId::Model => write!(f, "the final training of {}", self.individual),
        }
    }
}

/// The result of a trained trial, as it is stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub trial: TrialId,
    pub individual: Individual,
    pub outcome: Outcome,
    pub worker: Arc<str>,
    pub seconds: f64,
}
