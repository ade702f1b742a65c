//! What goes into the scheduler and what comes out.

use std::sync::Arc;

use dbso_common::job::Product;
pub use dbso_proto::Report;

use crate::task::{Record, Task, TaskId};

/// One session of a worker. A worker that reconnects gets a new id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkerId(pub u64);

/// One run of a task on one worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttemptId(pub u64);

/// Something that a worker did. Each also shows that it is alive.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Joined {
        name: Arc<str>,
        slots: usize,
    },
    /// It has the data and can take tasks.
    Ready,
    Heartbeat,
    /// This share of an attempt is done.
    Progressed(AttemptId, f64),
    Reported(AttemptId, Report),
    Left(Departure),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Departure {
    Goodbye,
    Disconnected,
    Silent,
    /// It sent something that no sound worker would.
    Misbehaved(String),
}

/// The result that counts for a task.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub task: Task,
    pub product: Product,
    pub worker: Arc<str>,
    pub seconds: f64,
}

impl Finding {
    /// What to store, if this is a trial's result.
    pub fn record(&self) -> Option<Record> {
        let (TaskId::Trial(trial), Product::Outcome { outcome, pilot }) =
            (self.task.id, &self.product)
        else {
            return None;
        };
        Some(Record {
            trial,
            genome: self.task.genome.clone(),
            outcome: outcome.clone(),
            pilot: *pilot,
            worker: self.worker.clone(),
            seconds: self.seconds,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Start(WorkerId, AttemptId, Task),
    Cancel(WorkerId, AttemptId),
    /// Hang up on a worker, which the scheduler has already forgotten.
    Dismiss {
        worker: WorkerId,
        name: Arc<str>,
        why: Departure,
    },
    /// Given once for each task.
    Accept(Finding),
    /// Stop the search: this task has lost too many workers.
    Halt {
        task: Task,
        losses: usize,
    },
    /// For the log: `worker` did not bring `task` to an end, so it runs again.
    Retry {
        task: Task,
        worker: Arc<str>,
        why: Setback,
    },
    /// For the log: a later attempt contradicts the result that counts.
    Disagreement {
        accepted: Arc<Finding>,
        worker: Arc<str>,
        product: Product,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Setback {
    /// The worker went away. From now on the task may have to run `alone` on its worker.
    WorkerGone {
        alone: bool,
    },
    Panicked(String),
    Overdue,
}

/// A connected worker, as shown to the user.
#[derive(Clone, Debug, PartialEq)]
pub struct Load {
    pub name: Arc<str>,
    pub slots: usize,
    pub running: usize,
    pub ready: bool,
}
