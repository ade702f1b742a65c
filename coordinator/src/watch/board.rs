//! The state of a run as it is shown. The driver writes it; the files and the page are made from it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use dbso_common::settings::flatten;
use dbso_common::space::Axis;
use dbso_common::{Genome, Outcome, Scores, Settings, Space};
use dbso_evaluation::Pictures;
use serde::Serialize;

use super::Status;
use crate::run::Run;
use crate::scheduler::Load;
use crate::search::{EndedGeneration, EndedTrial, News, Origin};
use crate::summary::Summary;

/// Workers that have left are forgotten beyond this many, so that churn cannot fill the memory.
const MOST_DEPARTED: usize = 1000;

#[derive(Clone)]
pub struct Board(Arc<Mutex<Snapshot>>);

impl Board {
    pub fn new(settings: &Settings, space: &Space) -> Self {
        Self(Arc::new(Mutex::new(Snapshot {
            status: Status::new(settings),
            space: space.axes().to_vec(),
            generations: Vec::new(),
            trials: Vec::new(),
            workers: BTreeMap::new(),
            summary: None,
            pictures: None,
            settings: shown_settings(settings),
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

/// Those of the cluster are left out, since a report is passed around and they name machines.
fn shown_settings(settings: &Settings) -> BTreeMap<String, toml::Value> {
    let mut shown = flatten(&toml::Table::try_from(settings).unwrap_or_default());
    shown.retain(|name, _| !name.starts_with("cluster."));
    shown
}

#[derive(Clone, Serialize)]
pub struct Snapshot {
    pub status: Status,
    pub space: Vec<Axis>,
    pub generations: Vec<EndedGeneration>,
    pub trials: Vec<TrialRow>,
    pub workers: BTreeMap<String, WorkerRow>,
    /// The content of `summary.json`, once there is one.
    pub summary: Option<Summary>,
    /// Of the final model on the test rows.
    pub pictures: Option<Pictures>,
    pub settings: BTreeMap<String, toml::Value>,
    /// When the driver last showed that it is not stuck.
    #[serde(skip)]
    pub last_tick: Instant,
}

#[derive(Clone, Serialize)]
pub struct TrialRow {
    pub trial: usize,
    pub generation: usize,
    #[serde(flatten)]
    pub genome: Genome,
    pub weights: usize,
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
        Self {
            trial: ended.id.0,
            generation: ended.generation,
            genome: ended.genome.clone(),
            weights: ended.weights,
            scores: ended.outcome.scores(),
            state,
            worker,
            seconds,
            reason,
        }
    }
}

impl Snapshot {
    /// Adds `news`, and returns the number of trials that have ended.
    pub fn post(&mut self, news: &[News], run: &Run) -> usize {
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
        let winner = run.standings().map(|standings| &standings.winner);
        self.status.best = winner.or(run.search.leaders().first()).cloned();
        self.status.phase = run.phase();
        self.status.generations_done = self.generations.len();
        self.status.trials_done = self.trials.len();
        self.trials.len()
    }

    /// Forgets all but the first `trials`, which are now the whole search.
    pub fn keep_trials(&mut self, trials: usize) {
        self.trials.retain(|row| row.trial < trials);
        self.status.trials_done = self.trials.len();
        self.status.trials_total = trials;
        self.status.generations_total = self.generations.len();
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
        let mut workers = 0;
        let mut slots = 0;
        let mut running = 0;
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

    fn worker(&mut self, name: &str) -> &mut WorkerRow {
        self.workers.entry(name.to_owned()).or_default()
    }
}
