//! The work that a run hands out, and what comes back.

use std::fmt;
use std::sync::Arc;

use dbso_common::job::Job;
use dbso_common::{Genome, Outcome};
use serde::Serialize;

/// A trial's number: its generation times the population, plus its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct TrialId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskId {
    Trial(TrialId),
    Rerun { finalist: usize, round: usize },
    Member(usize),
    Model,
}

/// One job for one genome.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub id: TaskId,
    /// Tasks of a lower stage start first.
    pub stage: usize,
    pub genome: Genome,
    pub job: Job,
    /// Roughly proportional to the time it takes.
    pub cost: usize,
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let genome = &self.genome;
        match self.id {
            TaskId::Trial(TrialId(number)) => write!(f, "trial {number} {genome}"),
            TaskId::Rerun { round, .. } => write!(f, "rerun {round} of {genome}"),
            TaskId::Member(index) => write!(f, "member {index} {genome}"),
            TaskId::Model => write!(f, "the final training of {genome}"),
        }
    }
}

/// The result of a trained trial, as it is stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub trial: TrialId,
    pub genome: Genome,
    pub outcome: Outcome,
    /// The fitness of its pilot, if it had one.
    pub pilot: Option<f64>,
    pub worker: Arc<str>,
    pub seconds: f64,
}
