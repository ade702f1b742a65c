//! A run in a few figures: the content of `status.json`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use dbso_common::Settings;
use dbso_common::text::printable;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::folder::{self, Folder};
use crate::run::Phase;
use crate::search::Scored;

/// A file this fresh has a live writer, even where locks do not reach across machines.
const FRESH_SECONDS: u64 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Running,
    Finished,
    /// Interrupted or killed.
    Stopped,
    Failed,
}

/// A field that a later release adds needs a default, so that older files still open.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub state: State,
    /// Why the run failed.
    pub error: Option<String>,
    pub seed: u64,
    pub simulated: bool,
    pub trials_done: usize,
    pub trials_total: usize,
    /// Both count the random first generation.
    pub generations_done: usize,
    pub generations_total: usize,
    pub workers: usize,
    pub slots: usize,
    /// Attempts that run now.
    pub running: usize,
    /// Attempts that had to be repeated since the coordinator started.
    pub retries: usize,
    #[serde(default)]
    pub phase: Phase,
    /// The share of a phase after the trials that is done.
    pub phase_done: Option<f64>,
    /// Until the final model is ready.
    pub seconds_left: Option<f64>,
    pub best: Option<Scored>,
    /// The main rates on the test file, once it is scored.
    pub test: BTreeMap<String, f64>,
    /// When this was written, in seconds since 1970.
    pub updated: u64,
}

impl Status {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            seed: settings.seed,
            simulated: settings.files.demo,
            trials_total: settings.search.trials(),
            generations_total: settings.search.trials() / settings.search.population,
            ..Self::default()
        }
    }

    /// The status of the run in `folder`, whichever version wrote it.
    pub(super) fn read(folder: &Path) -> Result<Self, Error> {
        let unreadable = |why: String| Error::NoStatus(folder.into(), why);
        let text = std::fs::read(folder.join(folder::STATUS))
            .map_err(|error| unreadable(format!("{error}. Is it the --out of a search?")))?;
        let mut status: Self =
            serde_json::from_slice(&text).map_err(|error| unreadable(error.to_string()))?;
        let fresh = now().abs_diff(status.updated) <= FRESH_SECONDS;
        if status.state == State::Running && !fresh && !Folder::is_claimed(folder) {
            status.end(State::Stopped);
        }
        Ok(status)
    }

    pub(super) fn stamp(&mut self) {
        self.updated = now();
    }

    pub(super) fn end(&mut self, state: State) {
        let last = std::mem::take(self);
        *self = Self {
            state,
            seconds_left: None,
            phase_done: None,
            workers: 0,
            slots: 0,
            running: 0,
            ..last
        };
    }

    /// What goes on after the trials, and how far it has come.
    pub(crate) fn activity(&self) -> Option<String> {
        let percent = (100.0 * self.phase_done?).floor();
        match self.phase {
            Phase::Trials => None,
            Phase::Finals => Some(format!("scoring the finalists, {percent}% done")),
            Phase::Members => Some(format!("training the members, {percent}% done")),
            Phase::Model => Some(format!("training the final model, about {percent}% done")),
        }
    }

    /// The time left, the best fitness and the workers, as far as they are known.
    pub fn outlook(&self) -> String {
        let best = self.best.as_ref().map(|best| format!("best T {:.4}", best.scores.fitness));
        let workers = format!("workers {}, slots {}", self.workers, self.slots);
        let left = self.seconds_left.map(|seconds| format!("{} left", span(seconds)));
        [self.activity(), left, best, Some(workers)]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", ")
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match self.state {
            State::Running => format!("running ({})", self.outlook()),
            State::Finished => "finished".into(),
            State::Stopped => "stopped; its command resumes it".into(),
            State::Failed => format!("failed: {}", self.error.as_deref().unwrap_or_default()),
        };
        writeln!(f, "{}", printable(&state))?;
        let data = if self.simulated { ", on simulated data" } else { "" };
        writeln!(
            f,
            "  trials  {} of {}, seed {}{data}",
            self.trials_done, self.trials_total, self.seed
        )?;
        if let Some(best) = &self.best {
            writeln!(f, "  best    {}", printable(&best.to_string()))?;
        }
        if !self.test.is_empty() {
            let rates: Vec<_> =
                self.test.iter().map(|(name, rate)| format!("{name} {rate:.4}")).collect();
            writeln!(f, "  test    {}", rates.join(", "))?;
        }
        Ok(())
    }
}

/// A length of time for people.
pub fn span(seconds: f64) -> String {
    match seconds as u64 {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
