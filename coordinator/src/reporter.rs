//! Tells the user what happens, in the log and on the board that the page and `status` read.

use std::time::Duration;

use dbso_common::Outcome;
use dbso_common::job::Product;
use tracing::{info, warn};

use crate::run::{Capacity, Cut, Phase, Run, makespan};
use crate::scheduler::{Command, Departure, Finding, Scheduler, Setback};
use crate::search::{EndedGeneration, EndedTrial, News, Origin};
use crate::task::Task;
use crate::watch::{Board, span};

/// How long there may be no workers before the log says so, and how often it says so again.
const FIRST_REMINDER: Duration = Duration::from_secs(1);
const REMINDER: Duration = Duration::from_secs(60);
/// How often the log tells of the progress after the search.
const PROGRESS_PERIOD: Duration = Duration::from_secs(10);

pub struct Reporter {
    board: Board,
    worker_command: String,
    /// The most trials that can run at one time.
    width: usize,
    /// The slots of the workers that have the data.
    slots: usize,
    last_tick: Option<Duration>,
    next_reminder: Option<Duration>,
    next_progress: Option<Duration>,
    told_of_spare_slots: bool,
    /// The usable slots' time so far and the trials that ended in it give the trials' time left.
    slot_seconds: f64,
    trials: usize,
    /// The tasks of the present phase, if it comes after the search, and how many have ended.
    jobs: usize,
    jobs_done: usize,
}

impl Reporter {
    pub fn new(board: Board, worker_command: String, width: usize) -> Self {
        Self {
            board,
            worker_command,
            width,
            slots: 0,
            last_tick: None,
            next_reminder: None,
            next_progress: None,
            told_of_spare_slots: false,
            slot_seconds: 0.0,
            trials: 0,
            jobs: 0,
            jobs_done: 0,
        }
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Puts `news` on the board.
    pub fn post(&mut self, news: &[News], run: &Run) {
        self.trials += news.iter().filter(|item| matches!(item, News::Trial(_))).count();
        self.board.lock().post(news, run);
    }

    pub fn log(&self, news: &[News]) {
        let seconds_left = self.board.lock().status.seconds_left;
        for item in news {
            match item {
                News::Trial(trial) => log_trial(trial),
                News::Generation(generation) => log_generation(generation, seconds_left),
            }
        }
    }

    /// Announces a phase after the search, whose `tasks` all come at once.
    pub fn submitted(&mut self, run: &Run, tasks: &[Task]) {
        let Some(first) = tasks.first() else { return };
        let jobs = tasks.len();
        match run.phase() {
            Phase::Trials => return,
            Phase::Finals => {
                info!(jobs, "the search is over; scoring the finalists on fresh seeds")
            }
            Phase::Members => info!(jobs, "training the members of the final model"),
            Phase::Model => info!("training the final model of {}", first.genome),
        }
        self.jobs = jobs;
        self.jobs_done = 0;
    }

    /// A job after the search has ended.
    pub fn finished(&mut self, finding: &Finding) {
        self.jobs_done += 1;
        let task = &finding.task;
        let worker = &*finding.worker;
        let seconds = rounded(finding.seconds, 2);
        match &finding.product {
            Product::Outcome { outcome: Outcome::Failed(reason), .. } => {
                warn!(reason, worker, seconds, "{task} failed");
            }
            Product::Validated { scores, .. } => {
                info!(fitness = rounded(scores.fitness, 4), worker, seconds, "{task} finished");
            }
            _ => info!(worker, seconds, "{task} finished"),
        }
    }

    /// The time limit has ended the search, and is forecast to be passed by `overrun` seconds.
    pub fn cut(&self, cut: Cut, overrun: f64) {
        self.board.lock().keep_trials(cut.max_trials);
        info!("{cut}");
        if overrun >= 1.0 {
            warn!("the final model needs about {} more than the time limit", span(overrun));
        }
    }

    pub fn command(&self, command: &Command) {
        match command {
            Command::Dismiss { name, why, .. } => log_departure(name, why),
            Command::Retry { task, worker, why } => {
                self.board.lock().count_retry(worker);
                let worker = &**worker;
                match why {
                    Setback::WorkerGone { alone: false } => {
                        info!(worker, "{task} lost its worker and will run again")
                    }
                    Setback::WorkerGone { alone: true } => {
                        warn!(worker, "{task} keeps losing workers and will run alone")
                    }
                    Setback::Panicked(message) => {
                        warn!(worker, "{task} panicked and will run again: {message}")
                    }
                    Setback::Overdue => {
                        info!(worker, "{task} is overdue, so an idle slot runs it too")
                    }
                }
            }
            Command::Disagreement { accepted, worker, product } => warn!(
                accepted_worker = &*accepted.worker,
                accepted = describe(&accepted.product),
                other_worker = &**worker,
                other = describe(product),
                "two attempts at {} disagree, so one of the two machines is faulty",
                accepted.task,
            ),
            Command::Start(..)
            | Command::Cancel(..)
            | Command::Accept(_)
            | Command::Halt { .. } => {}
        }
    }

    pub fn tick(&mut self, scheduler: &Scheduler, run: &Run, now: Duration) {
        let (workers, slots) = self.board.lock().set_loads(scheduler.loads());
        self.board.lock().forget_departed();
        self.slots = slots;
        let passed = now - self.last_tick.replace(now).unwrap_or(now);
        self.slot_seconds += slots.min(self.width) as f64 * passed.as_secs_f64();
        self.show_progress(scheduler, run, now);
        if workers > 0 {
            self.next_reminder = None;
        } else if now >= *self.next_reminder.get_or_insert(now + FIRST_REMINDER) {
            self.next_reminder = Some(now + REMINDER);
            warn!("waiting for workers; start one with: {}", self.worker_command);
        }
        if slots > self.width && !std::mem::replace(&mut self.told_of_spare_slots, true) {
            warn!(
                "there are {slots} slots, but at most {} trials can run at once. A new run with a \
                 larger --population or --overlap would use them all",
                self.width
            );
        }
    }

    fn show_progress(&mut self, scheduler: &Scheduler, run: &Run, now: Duration) {
        let seconds_left = self.seconds_left(scheduler, run, now).map(f64::ceil);
        let done = (run.phase() != Phase::Trials)
            .then(|| (self.jobs_done as f64 + scheduler.partly_done(now)) / self.jobs as f64);
        let mut board = self.board.lock();
        board.status.seconds_left = seconds_left;
        board.status.phase_done = done;
        let activity = board.status.activity();
        drop(board);
        if let Some(activity) = activity
            && now >= *self.next_progress.get_or_insert(now + PROGRESS_PERIOD)
        {
            self.next_progress = None;
            info!(time_left = seconds_left.map(span), "{activity}");
        }
    }

    /// Until the final model is ready.
    fn seconds_left(&self, scheduler: &Scheduler, run: &Run, now: Duration) -> Option<f64> {
        let slots = Some(self.slots).filter(|&slots| slots > 0)?;
        let capacity = Capacity { slots, pace: scheduler.pace().unwrap_or(0.0) };
        let later = run.seconds_after_phase(capacity);
        if run.phase() != Phase::Trials {
            return Some(makespan(scheduler.backlog(now)?, slots) + later);
        }
        let settings = run.search.settings();
        let remaining = settings.trials().saturating_sub(self.board.lock().status.trials_done);
        let trials = Some(self.trials).filter(|&trials| trials > 0)?;
        let each = self.slot_seconds / trials as f64 / slots.min(self.width) as f64;
        let allowed = settings.time_limit.map(|limit| limit - now.as_secs_f64() - later);
        Some((remaining as f64 * each).min(allowed.unwrap_or(f64::MAX)).max(0.0) + later)
    }
}

fn log_trial(ended: &EndedTrial) {
    let trial = ended.id.0;
    let individual = ended.genome.individual;
    let genes = ended.genome.genes_text();
    let (worker, seconds, repeats) = match &ended.origin {
        Origin::Trained { worker, seconds } => (Some(&**worker), Some(rounded(*seconds, 2)), None),
        Origin::Repeat(source) => (None, None, Some(source.0)),
    };
    match &ended.outcome {
        Outcome::Finished(scores) => {
            let [ac_clean, ac_noise, fitness] =
                [scores.ac_clean, scores.ac_noise, scores.fitness].map(|share| rounded(share, 4));
            info!(trial, %individual, genes, ac_clean, ac_noise, fitness, worker, seconds, repeats, "trial finished");
        }
        Outcome::Stopped => {
            info!(trial, %individual, genes, worker, seconds, repeats, "trial stopped early")
        }
        Outcome::Failed(reason) => {
            warn!(trial, %individual, genes, reason, worker, seconds, repeats, "trial failed")
        }
    }
}

fn log_generation(ended: &EndedGeneration, seconds_left: Option<f64>) {
    info!(
        generation = ended.generation,
        best = ended.best.map(|fitness| rounded(fitness, 4)),
        mean = ended.mean.map(|fitness| rounded(fitness, 4)),
        clusters = ?ended.clusters,
        time_left = seconds_left.map(span),
        "generation ended"
    );
}

fn log_departure(worker: &str, why: &Departure) {
    match why {
        Departure::Goodbye => info!(worker, "worker left"),
        Departure::Disconnected => warn!(worker, "worker lost: its connection broke"),
        Departure::Silent => warn!(worker, "worker lost: it stopped answering"),
        Departure::Misbehaved(reason) => warn!(worker, "worker dismissed: {reason}"),
    }
}

fn describe(product: &Product) -> String {
    match product {
        Product::Outcome { outcome, .. } => format!("{outcome:?}"),
        Product::Validated { scores, .. } => format!("{scores:?}"),
        Product::Member(bytes) => format!("a member of {} bytes", bytes.len()),
        Product::Model(bytes) => format!("a model of {} bytes", bytes.len()),
    }
}

fn rounded(number: f64, decimals: i32) -> f64 {
    (number * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals)
}
