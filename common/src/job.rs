//! What a worker is asked to do with a genome, and what it sends back.

use std::sync::Arc;

use crate::{Outcome, Scores};

/// Bytes that only the detector's crate reads.
pub type Payload = Arc<[u8]>;

/// A trial with a cut-off first trains a pilot for this share of its epochs.
pub const PILOT_EFFORT: f64 = 0.2;

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    /// Train and score. With a `cutoff`, go on only if a pilot's fitness reaches it.
    Trial { cutoff: Option<f64> },
    /// Train and score a finalist again, with the fresh seed of this round.
    Rerun { round: usize },
    /// Train the member at this place of the final model.
    Member { index: usize },
    /// Make the final model: from these members, or from nothing if there are none.
    Model { members: Vec<Payload> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Product {
    /// How a trial ended, with its pilot's fitness; or how any job failed.
    Outcome {
        outcome: Outcome,
        pilot: Option<f64>,
    },
    /// A rerun's scores, and its predictions for the validation rows.
    Validated {
        scores: Scores,
        predictions: Payload,
    },
    Member(Payload),
    Model(Payload),
}

impl Product {
    pub fn failed(reason: impl Into<String>) -> Self {
        Outcome::Failed(reason.into()).into()
    }

    /// Whether `job` can end this way.
    pub fn answers(&self, job: &Job) -> bool {
        match (job, self) {
            (_, Self::Outcome { outcome: Outcome::Failed(_), .. })
            | (Job::Rerun { .. }, Self::Validated { .. })
            | (Job::Member { .. }, Self::Member(_))
            | (Job::Model { .. }, Self::Model(_)) => true,
            (Job::Trial { cutoff }, Self::Outcome { outcome, pilot }) => {
                cutoff.is_some() == pilot.is_some()
                    && (pilot < cutoff) == (*outcome == Outcome::Stopped)
            }
            _ => false,
        }
    }
}

impl From<Outcome> for Product {
    fn from(outcome: Outcome) -> Self {
        Self::Outcome { outcome, pilot: None }
    }
}
