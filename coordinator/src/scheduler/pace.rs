//! How long work takes, as learnt from the trials that have finished.

use std::time::Duration;

use super::{Attempt, Scheduler};

/// With each trial the worst misjudgement so far counts this much less, so that one pause of a
/// machine is forgotten after some hundred trials.
const FADING: f64 = 0.99;
/// Before this share of a job is done, its progress says less about its length than its cost does.
const TELLING_PROGRESS: f64 = 0.05;

/// A job that has outlasted its forecast is shown as this far done.
const MOST_GUESSED: f64 = 0.9;

#[derive(Default)]
pub struct Pace {
    seconds: f64,
    cost: f64,
    /// The most times that a trial has lately taken what its cost and its own worker foretold.
    worst_ratio: f64,
}

impl Pace {
    pub fn observe(&mut self, seconds: f64, cost: usize, foretold: Option<f64>) {
        self.seconds += seconds;
        self.cost += cost as f64;
        let expected = foretold.map(|pace| pace * cost as f64).filter(|&expected| expected > 0.0);
        let ratio = expected.map_or(0.0, |expected| seconds / expected);
        self.worst_ratio = ratio.max(FADING * self.worst_ratio);
    }

    /// Seconds for a unit of cost, over all workers.
    pub fn mean(&self) -> Option<f64> {
        (self.cost > 0.0).then(|| self.seconds / self.cost)
    }

    /// How many times too low a cost may be, since genes change the time in ways that it misses.
    pub fn uncertainty(&self) -> f64 {
        self.worst_ratio.max(1.0)
    }
}

/// A moving average.
pub fn blend(average: Option<f64>, latest: f64) -> Option<f64> {
    Some(average.map_or(latest, |average| 0.7 * average + 0.3 * latest))
}

impl Attempt {
    /// Its whole length in seconds, if its progress tells that.
    pub(super) fn projected(&self) -> Option<f64> {
        let (share, when) = self.progress.filter(|(share, _)| *share >= TELLING_PROGRESS)?;
        Some((when - self.started).as_secs_f64() / share)
    }
}

impl Scheduler {
    /// Seconds for a unit of cost, once a trial has finished.
    pub fn pace(&self) -> Option<f64> {
        self.pace.mean()
    }

    /// The seconds that each open task still needs, if they are known.
    pub fn backlog(&self, now: Duration) -> Option<Vec<f64>> {
        // Jobs of one phase are alike, so those that show progress also judge those that wait.
        let shown = self.jobs.values().filter_map(|job| {
            Some(job.attempts.iter().find_map(Attempt::projected)? / job.task.cost as f64)
        });
        let pace = shown.reduce(f64::max).or(self.pace.mean())?;
        let left = self.jobs.values().map(|job| {
            let by_cost = pace * job.task.cost as f64;
            let each = job.attempts.iter().map(|attempt| {
                let spent = (now - attempt.started).as_secs_f64();
                // What has outlasted its forecast is taken to need a tenth more.
                (attempt.projected().unwrap_or(by_cost) - spent).max(spent / 10.0)
            });
            each.reduce(f64::min).unwrap_or(by_cost)
        });
        Some(left.collect())
    }

    /// How many of the open tasks are done, counting the shares that they show or their costs suggest.
    pub fn partly_done(&self, now: Duration) -> f64 {
        let shares = self.jobs.values().map(|job| {
            let expected =
                self.pace.mean().map_or(f64::INFINITY, |pace| pace * job.task.cost as f64);
            let share = |attempt: &Attempt| match attempt.progress {
                Some((share, _)) => share,
                None => ((now - attempt.started).as_secs_f64() / expected).min(MOST_GUESSED),
            };
            job.attempts.iter().map(share).fold(0.0, f64::max)
        });
        shares.sum()
    }
}
