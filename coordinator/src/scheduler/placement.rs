//! Where attempts start: waiting tasks on the fastest idle workers, and second attempts for
//! tasks that are overdue.

use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

use super::{Attempt, AttemptId, Command, Open, Scheduler, Setback, Worker, WorkerId};
use crate::task::TaskId;

/// An attempt is overdue after this many times what the idle worker would need, plus the slack.
const PATIENCE: f64 = 2.0;
const SLACK_SECONDS: f64 = 1.0;
/// The final training's cost is a guess that no earlier job of the run has tested.
const UNTESTED: f64 = 4.0;
/// The patience while no trial has finished, so that nothing is known of the pace.
const BLIND_SECONDS: f64 = 30.0;
/// A second attempt on the same worker cures only a hang, so it waits this many times longer.
const SAME_WORKER: f64 = 4.0;
/// A worker on which the task has panicked is tried only when the attempt elsewhere surely hangs.
const LAST_RESORT: f64 = 64.0;
/// How many idle workers are considered for a second attempt.
const SHORTLIST: usize = 8;

impl Worker {
    fn has_room(&self) -> bool {
        let monopolised = self.sole.is_some_and(|attempt| self.running.contains_key(&attempt));
        self.ready && !monopolised && self.running.len() < self.slots
    }
}

impl Scheduler {
    pub(super) fn start_waiting(&mut self, now: Duration) {
        let mut next = self.waiting.first().copied();
        let mut idle = if next.is_some() { self.idle_workers() } else { Vec::new() };
        while let Some(turn @ (.., task)) = next
            && !idle.is_empty()
        {
            let job = &self.jobs[&task];
            let suits = |&id: &WorkerId| self.fits(job, id) && !self.avoids(job, id);
            if let Some(index) = idle.iter().rposition(suits) {
                self.waiting.remove(&turn);
                self.start(task, &mut idle, index, now);
            } else if job.runs_alone() {
                // The least busy worker gets nothing more, so that it empties.
                let busy = |&index: &usize| self.workers[&idle[index]].running.len();
                let least = (0..idle.len()).filter(|index| busy(index) > 0).min_by_key(busy);
                least.map(|index| idle.remove(index));
            }
            next = self.waiting.range((Excluded(turn), Unbounded)).next().copied();
        }
    }

    pub(super) fn double_overdue(&mut self, now: Duration) {
        let mut idle = self.idle_workers();
        let running = self.workers.values().flat_map(|worker| worker.running.values().copied());
        for task in running.collect::<Vec<_>>() {
            let job = &self.jobs[&task];
            let suitable = (0..idle.len()).rev().filter(|&index| self.fits(job, idle[index]));
            let chosen = suitable.take(SHORTLIST).find(|&i| self.is_overdue(job, idle[i], now));
            if let Some(index) = chosen {
                let laggard = job.attempts[job.attempts.len() - 1].worker;
                let worker = self.workers[&laggard].name.clone();
                self.commands.push(Command::Retry {
                    task: job.task.clone(),
                    worker,
                    why: Setback::Overdue,
                });
                self.start(task, &mut idle, index, now);
            }
        }
    }

    /// The workers with room, fastest last.
    fn idle_workers(&self) -> Vec<WorkerId> {
        let idle = self.workers.iter().rev().filter(|(_, worker)| worker.has_room());
        let mut paced: Vec<_> = idle
            .map(|(&id, worker)| (worker.pace.or(self.pace.mean()).unwrap_or(0.0), id))
            .collect();
        paced.sort_by(|a, b| b.0.total_cmp(&a.0));
        paced.into_iter().map(|(_, id)| id).collect()
    }

    fn fits(&self, job: &Open, id: WorkerId) -> bool {
        self.workers[&id].running.is_empty() || !job.runs_alone()
    }

    /// A panic says more about the task if it repeats elsewhere, should there be an elsewhere.
    fn avoids(&self, job: &Open, id: WorkerId) -> bool {
        let panicked = |worker: &Worker| job.panics.iter().any(|(name, _)| *name == worker.name);
        panicked(&self.workers[&id]) && !self.workers.values().all(panicked)
    }

    /// Whether the idle worker `id` should start one more attempt. Each needs twice the wait.
    fn is_overdue(&self, job: &Open, id: WorkerId, now: Duration) -> bool {
        let earlier = job.attempts.len() - 1;
        let latest = &job.attempts[earlier];
        let pace = |id| self.workers[&id].pace.or(self.pace.mean());
        let untested = if job.task.id == TaskId::Model { UNTESTED } else { 1.0 };
        let patience = PATIENCE * self.pace.uncertainty() * untested;
        let by_cost = |pace| patience * pace * job.task.cost as f64 + SLACK_SECONDS;
        let mut wait = pace(id).map_or(BLIND_SECONDS, by_cost);
        // An attempt that shows progress is late only if it stands still, or if the idle worker is
        // so much faster that it would be done first.
        let since = latest.progress.map_or(latest.started, |(_, when)| when);
        if let (Some(whole), Some(idle), Some(own)) =
            (latest.projected(), pace(id), pace(latest.worker))
        {
            let left = whole - (since - latest.started).as_secs_f64();
            if earlier == 0 && left > patience * whole * idle / own + SLACK_SECONDS {
                return !self.avoids(job, id);
            }
        }
        if job.attempts.iter().any(|attempt| attempt.worker == id) {
            wait *= SAME_WORKER;
        }
        if self.avoids(job, id) {
            wait *= LAST_RESORT;
        }
        (now - since).as_secs_f64() > wait * 2_f64.powi(earlier as i32)
    }

    /// Starts `task` on `idle[index]`, which leaves the list if that fills it.
    fn start(&mut self, task: TaskId, idle: &mut Vec<WorkerId>, index: usize, now: Duration) {
        self.attempts += 1;
        let attempt = AttemptId(self.attempts);
        let id = idle[index];
        let job = self.jobs.get_mut(&task).expect("the caller found the job");
        let worker = self.workers.get_mut(&id).expect("an idle worker is connected");
        job.attempts.push(Attempt { id: attempt, worker: id, started: now, progress: None });
        worker.running.insert(attempt, task);
        worker.sole = job.runs_alone().then_some(attempt);
        if !worker.has_room() {
            idle.remove(index);
        }
        self.commands.push(Command::Start(id, attempt, job.task.clone()));
    }
}
