//! The state of a run as it is shown. The driver writes it; the files and the page are made from it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use dbso_common::{Individual, Outcome, Scores, Settings};
use serde::Serialize;

use super::Status;
use crate::scheduler::Load;
use crate::search::{Best, EndedGeneration, EndedTrial, News, Origin};
use crate::summary::Failure;

/// Workers that have left are forgotten beyond this many, so that churn cannot fill the memory.
const MOST_DEPARTED: usize = 1000;

#[derive(Clone)]
pub struct Board(Arc<Mutex<Snapshot>>);

impl Board {
    pub fn new(settings: &Settings) -> Self {
        Self(Arc::new(Mutex::new(Snapshot {
            status: Status::new(settings),
            generations: Vec::new(),
            trials: Vec::new(),
            workers: BTreeMap::new(),
            summary: None,
            last_tick: Instant::now(),
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, Snapshot> {
        self.0.lock().expect("nothing panics under this lock")
    }

    /// A copy with the trials in order, to be turned into text without holding up the driver.
    pub fn copy(&self) -> Snapshot {
        let mut copy = self.lock().clone();
        copy.trials.sort_by_key(|row| row.trial);
        copy
    }
}

#[derive(Clone, Serialize)]
pub struct Snapshot {
    pub status: Status,
    pub generations: Vec<EndedGeneration>,
    pub trials: Vec<TrialRow>,
    pub workers: BTreeMap<String, WorkerRow>,
    /// The content of `summary.json`, once there is one.
    pub summary: Option<serde_json::Value>,
    /// When the driver last showed that it is not stuck.
    #[serde(skip)]
    pub last_tick: Instant,
}

#[derive(Clone, Serialize)]
pub struct TrialRow {
    pub trial: usize,
    pub generation: usize,
    #[serde(flatten)]
    pub individual: Individual,
    #[serde(flatten)]
    pub scores: Option<Scores>,
    pub state: &'static str,
    /// None for a repeat.
    pub worker: Option<String>,
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Default, Serialize)]
pub struct WorkerRow {
    pub state: WorkerState,
    pub slots: usize,
    pub running: usize,
    pub trials: usize,
    pub retries: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkerState {
    Fetching,
    Ready,
    #[default]
    Gone,
}

impl From<&EndedTrial> for TrialRow {
    fn from(ended: &EndedTrial) -> Self {
        let (state, reason) = match &ended.outcome {
            Outcome::Finished(_) => ("finished", None),
            Outcome::Stopped => ("stopped", None),
            Outcome::Failed(reason) => ("failed", Some(reason.clone())),
        };
        let (state, worker, seconds) = match &ended.origin {
            Origin::Trained { worker, seconds } => (state, Some(worker.to_string()), *seconds),
            Origin::Repeat(_) => ("repeat", None, 0.0),
        };
        let (generation, individual, scores) =
            (ended.generation, ended.individual, ended.outcome.scores());
        Self { trial: ended.id.0, generation, individual, scores, state, worker, seconds, reason }
    }
}

impl Snapshot {
    /// Adds `news`, and returns the number of trials that have ended.
    pub fn post(&mut self, news: &[News], best: Option<Best>) -> usize {
        for item in news {
            match item {
                News::Trial(trial) => {
                    if let Origin::Trained { worker, .. } = &trial.origin {
                        self.worker(worker).trials += 1;
                    }
                    self.trials.push(trial.into());
                }
                News::Generation(generation) => self.generations.push(generation.clone()),
            }
        }
        self.status.best = best;
        self.status.generations_done = self.generations.len();
        self.status.trials_done = self.trials.len();
        self.trials.len()
    }

    pub fn count_retry(&mut self, worker: &str) {
        self.worker(worker).retries += 1;
        self.status.retries += 1;
    }

    /// Takes the connected workers, and returns their number and that of their usable slots.
    pub fn set_loads(&mut self, loads: impl Iterator<Item = Load>) -> (usize, usize) {
        for row in self.workers.values_mut() {
            (row.state, row.running) = (WorkerState::Gone, 0);
        }
        let (mut workers, mut slots, mut running) = (0, 0, 0);
        for load in loads {
            let row = self.worker(&load.name);
            // Workers that share a name share a row.
            row.slots = load.slots + if row.state == WorkerState::Gone { 0 } else { row.slots };
            row.running += load.running;
            row.state = if load.ready { WorkerState::Ready } else { WorkerState::Fetching };
            workers += 1;
            slots += if load.ready { load.slots } else { 0 };
            running += load.running;
        }
        (self.status.workers, self.status.slots, self.status.running) = (workers, slots, running);
        self.last_tick = Instant::now();
        (workers, slots)
    }

    pub fn forget_departed(&mut self) {
        if self.workers.len() > self.status.workers + MOST_DEPARTED {
            self.workers.retain(|_, row| row.state != WorkerState::Gone);
        }
    }

    /// The number of trials that were trained, and those that failed.
    pub fn tally(&self) -> (usize, Vec<Failure>) {
        let trained = self.trials.iter().filter(|row| row.worker.is_some());
        let failure = |row: &TrialRow| {
            let reason = row.reason.clone()?;
            Some(Failure { trial: row.trial, individual: row.individual, reason })
        };
        let mut failures: Vec<_> = trained.clone().filter_map(failure).collect();
        failures.sort_by_key(|failure| failure.trial);
        (trained.count(), failures)
    }

    fn worker(&mut self, name: &str) -> &mut WorkerRow {
        self.workers.entry(name.to_owned()).or_default()
    }
}
