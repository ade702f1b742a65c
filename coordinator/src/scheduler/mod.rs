//! Decides which worker runs which task, and which result counts.
//!
//! It does no I/O and reads no clock: events and the time go in, commands come out.

mod messages;
mod pace;
mod placement;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use dbso_common::Outcome;
use dbso_common::job::Product;

pub use self::messages::*;
use self::pace::{Pace, blend};
use crate::task::{Task, TaskId};

/// After losing this many workers, a task runs with nothing beside it.
const LOSSES_BEFORE_ALONE: usize = 2;
/// After losing this many in all, it stops the search.
const LOSSES_BEFORE_HALT: usize = LOSSES_BEFORE_ALONE + 3;
/// A task that has panicked this often has failed, even if its messages differ.
const MOST_PANICS: usize = 5;

#[derive(Default)]
struct Worker {
    name: Arc<str>,
    slots: usize,
    ready: bool,
    heard: Duration,
    running: BTreeMap<AttemptId, TaskId>,
    /// The attempt that must have this worker to itself.
    sole: Option<AttemptId>,
    /// Attempts that lost a race, with the winner, in case they still report.
    overtaken: BTreeMap<AttemptId, Arc<Finding>>,
    /// Seconds for a unit of cost.
    pace: Option<f64>,
}

struct Attempt {
    id: AttemptId,
    worker: WorkerId,
    started: Duration,
    /// The share that is done, if the job tells it, and when that last grew.
    progress: Option<(f64, Duration)>,
}

struct Open {
    task: Task,
    attempts: Vec<Attempt>,
    losses: usize,
    /// Each panic's worker and message.
    panics: Vec<(Arc<str>, String)>,
}

/// Tasks that run alone, then the lowest stage, then the longest.
type Turn = (bool, usize, Reverse<usize>, TaskId);

impl Open {
    fn runs_alone(&self) -> bool {
        self.losses >= LOSSES_BEFORE_ALONE
    }

    fn turn(&self) -> Turn {
        (!self.runs_alone(), self.task.stage, Reverse(self.task.cost), self.task.id)
    }

    /// Forgets an attempt and returns when it started.
    fn end_attempt(&mut self, id: AttemptId) -> Duration {
        let index = self.attempts.iter().position(|attempt| attempt.id == id);
        self.attempts.remove(index.expect("a running attempt is listed with its job")).started
    }
}

pub struct Scheduler {
    /// The silence after which a worker is given up.
    timeout: Duration,
    workers: BTreeMap<WorkerId, Worker>,
    jobs: BTreeMap<TaskId, Open>,
    /// The jobs that have no attempt.
    waiting: BTreeSet<Turn>,
    attempts: u64,
    pace: Pace,
    last_tick: Duration,
    commands: Vec<Command>,
}

impl Scheduler {
    pub fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            workers: BTreeMap::new(),
            jobs: BTreeMap::new(),
            waiting: BTreeSet::new(),
            attempts: 0,
            pace: Pace::default(),
            last_tick: Duration::ZERO,
            commands: Vec::new(),
        }
    }

    pub fn submit(&mut self, task: Task) {
        let id = task.id;
        let job = Open { task, attempts: Vec::new(), losses: 0, panics: Vec::new() };
        self.waiting.insert(job.turn());
        self.jobs.insert(id, job);
    }

    /// Gives up every task.
    pub fn withdraw_all(&mut self) {
        self.jobs.clear();
        self.waiting.clear();
        for (&id, worker) in &mut self.workers {
            let attempts = std::mem::take(&mut worker.running).into_keys();
            self.commands.extend(attempts.map(|attempt| Command::Cancel(id, attempt)));
        }
    }

    /// Events of a worker that has been dismissed are ignored.
    pub fn handle(&mut self, id: WorkerId, event: Event, now: Duration) {
        if let Event::Joined { name, slots } = event {
            let worker = Worker { name, slots, heard: now, ..Worker::default() };
            self.workers.insert(id, worker);
            return;
        }
        let Some(worker) = self.workers.get_mut(&id) else { return };
        worker.heard = now;
        match event {
            Event::Joined { .. } | Event::Heartbeat => {}
            Event::Ready => worker.ready = true,
            Event::Progressed(attempt, share) => {
                let job = worker.running.get(&attempt).and_then(|task| self.jobs.get_mut(task));
                let mut attempts = job.into_iter().flat_map(|job| &mut job.attempts);
                if let Some(running) = attempts.find(|running| running.id == attempt)
                    && share > running.progress.map_or(0.0, |(done, _)| done)
                {
                    running.progress = Some((share.min(1.0), now));
                }
            }
            Event::Reported(attempt, report) => self.on_report(id, attempt, report, now),
            Event::Left(why) => self.dismiss(id, why),
        }
    }

    /// Gives up silent workers and doubles overdue attempts. Call it several times a second.
    pub fn tick(&mut self, now: Duration) {
        // If the coordinator itself stood still, the silence was its own.
        if now.saturating_sub(self.last_tick) > self.timeout / 2 {
            self.workers.values_mut().for_each(|worker| worker.heard = now);
        }
        self.last_tick = now;
        let silent = self.workers.iter().filter(|(_, worker)| worker.heard + self.timeout < now);
        for id in silent.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.dismiss(id, Departure::Silent);
        }
        self.start_waiting(now);
        self.double_overdue(now);
    }

    /// Fills idle slots and returns everything that is to be done.
    pub fn poll(&mut self, now: Duration) -> Vec<Command> {
        self.start_waiting(now);
        std::mem::take(&mut self.commands)
    }

    pub fn loads(&self) -> impl Iterator<Item = Load> {
        self.workers.values().map(|worker| Load {
            name: worker.name.clone(),
            slots: worker.slots,
            running: worker.running.len(),
            ready: worker.ready,
        })
    }

    fn on_report(&mut self, id: WorkerId, attempt: AttemptId, report: Report, now: Duration) {
        let worker = self.workers.get_mut(&id).expect("the caller found the worker");
        let name = worker.name.clone();
        let Some(&task) = worker.running.get(&attempt) else {
            if let (Some(accepted), Report::Made(product)) =
                (worker.overtaken.remove(&attempt), report)
                && product != accepted.product
            {
                self.commands.push(Command::Disagreement { accepted, worker: name, product });
            }
            return;
        };
        let job = self.jobs.get_mut(&task).expect("a running attempt has a job");
        let product = match report {
            Report::Made(product) if product.answers(&job.task.job) => product,
            Report::Made(_) | Report::Cancelled => {
                let why = format!("its answer does not fit {}", job.task);
                return self.dismiss(id, Departure::Misbehaved(why));
            }
            Report::Panicked(message) => {
                let repeats = job.panics.iter().any(|(_, earlier)| *earlier == message);
                if !repeats && job.panics.len() + 1 < MOST_PANICS {
                    job.panics.push((name.clone(), message.clone()));
                    worker.running.remove(&attempt);
                    return self.retry(task, attempt, name, Setback::Panicked(message));
                }
                Product::failed(format!("panicked: {message}"))
            }
        };
        worker.running.remove(&attempt);
        let seconds = (now - job.end_attempt(attempt)).as_secs_f64();
        // Only a trial's whole training shows the pace; the costs of later jobs are multiples of it.
        if let Product::Outcome { outcome: Outcome::Finished(_), .. } | Product::Validated { .. } =
            product
        {
            self.pace.observe(seconds, job.task.cost, worker.pace);
            worker.pace = blend(worker.pace, seconds / job.task.cost as f64);
        }
        let finding = Finding { task: job.task.clone(), product, worker: name, seconds };
        self.accept(finding, now);
    }

    /// Lets `finding` count and cancels its rivals, whose slots are free at once.
    fn accept(&mut self, finding: Finding, now: Duration) {
        let job = self.jobs.remove(&finding.task.id).expect("the caller found the job");
        for rival in job.attempts {
            let worker = self.workers.get_mut(&rival.worker).expect("an attempt has a worker");
            worker.running.remove(&rival.id);
            worker.overtaken.insert(rival.id, Arc::new(finding.clone()));
            // A worker that never finishes anything is at least this slow.
            let so_far = (now - rival.started).as_secs_f64() / job.task.cost as f64;
            if so_far > worker.pace.or(self.pace.mean()).unwrap_or(0.0) {
                worker.pace = blend(worker.pace, so_far);
            }
            self.commands.push(Command::Cancel(rival.worker, rival.id));
        }
        self.commands.push(Command::Accept(finding));
    }

    fn dismiss(&mut self, id: WorkerId, why: Departure) {
        let worker = self.workers.remove(&id).expect("the caller found the worker");
        let suspicious = matches!(why, Departure::Disconnected | Departure::Silent);
        self.commands.push(Command::Dismiss { worker: id, name: worker.name.clone(), why });
        let mut blamed = BTreeSet::new();
        for (attempt, task) in worker.running {
            let job = self.jobs.get_mut(&task).expect("a running attempt has a job");
            job.losses += usize::from(suspicious && blamed.insert(task));
            if job.losses >= LOSSES_BEFORE_HALT {
                self.commands.push(Command::Halt { task: job.task.clone(), losses: job.losses });
            }
            let why = Setback::WorkerGone { alone: job.runs_alone() };
            self.retry(task, attempt, worker.name.clone(), why);
        }
    }

    /// Drops an attempt that brought nothing, and queues its task unless another still runs.
    fn retry(&mut self, task: TaskId, attempt: AttemptId, worker: Arc<str>, why: Setback) {
        let job = self.jobs.get_mut(&task).expect("the caller found the job");
        job.end_attempt(attempt);
        if job.attempts.is_empty() && job.losses < LOSSES_BEFORE_HALT {
            self.waiting.insert(job.turn());
            self.commands.push(Command::Retry { task: job.task.clone(), worker, why });
        }
    }
}
