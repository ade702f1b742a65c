//! Tells the user what happens, in the log and on the board that the page and `status` read.

use std::time::Duration;

use dbso_common::Outcome;
use tracing::{info, warn};

use crate::scheduler::{Command, Departure, Load, Product, Setback};
use crate::search::{Best, EndedGeneration, EndedTrial, News, Origin};
use crate::watch::{Board, span};

/// How long there may be no workers before the log says so, and how often it says so again.
const FIRST_REMINDER: Duration = Duration::from_secs(1);
const REMINDER: Duration = Duration::from_secs(60);

pub struct Reporter {
    board: Board,
    worker_command: String,
    /// The most trials that can run at one time.
    width: usize,
    last_tick: Duration,
    next_reminder: Duration,
    told_of_spare_slots: bool,
    /// The usable slots, their time so far and the trials that ended in it give the time left.
    usable_slots: usize,
    slot_seconds: f64,
    trials: usize,
}

impl Reporter {
    pub fn new(board: Board, worker_command: String, width: usize) -> Self {
        Self {
            board,
            worker_command,
            width,
            last_tick: Duration::ZERO,
            next_reminder: FIRST_REMINDER,
            told_of_spare_slots: false,
            usable_slots: 0,
            slot_seconds: 0.0,
            trials: 0,
        }
    }

    pub fn news(&mut self, news: Vec<News>, best: Option<Best>) {
        self.trials += news.iter().filter(|item| matches!(item, News::Trial(_))).count();
        self.board.lock().post(&news, best);
        let seconds_left = self.estimate();
        for item in &news {
            match item {
                News::Trial(trial) => log_trial(trial),
                News::Generation(generation) => log_generation(generation, seconds_left),
            }
        }
    }

    pub fn winner(&self, best: Best) {
        info!("the search is over; training the final model of {}", best.individual);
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

    pub fn tick(&mut self, loads: impl Iterator<Item = Load>, now: Duration) {
        let (workers, slots) = self.board.lock().set_loads(loads);
        self.board.lock().forget_departed();
        self.usable_slots = slots.min(self.width);
        self.slot_seconds += self.usable_slots as f64 * (now - self.last_tick).as_secs_f64();
        self.last_tick = now;
        self.estimate();
        if workers > 0 {
            self.next_reminder = now + FIRST_REMINDER;
        } else if now >= self.next_reminder {
            self.next_reminder = now + REMINDER;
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

    /// Puts the seconds left on the board, and returns them.
    fn estimate(&self) -> Option<f64> {
        let status = &mut self.board.lock().status;
        let remaining = status.trials_total.saturating_sub(status.trials_done) as f64;
        let each = self.slot_seconds / self.trials as f64 / self.usable_slots as f64;
        status.seconds_left = Some((remaining * each).round()).filter(|left| left.is_finite());
        status.seconds_left
    }
}

fn log_trial(ended: &EndedTrial) {
    let (trial, individual) = (ended.id.0, ended.individual.to_string());
    let (worker, seconds, repeats) = match &ended.origin {
        Origin::Trained { worker, seconds } => (Some(&**worker), Some(rounded(*seconds, 2)), None),
        Origin::Repeat(source) => (None, None, Some(source.0)),
    };
    match &ended.outcome {
        Outcome::Finished(scores) => {
            let [ac_clean, ac_noise, fitness] =
                [scores.ac_clean, scores.ac_noise, scores.fitness].map(|share| rounded(share, 4));
            info!(trial, %individual, ac_clean, ac_noise, fitness, worker, seconds, repeats, "trial finished");
        }
        Outcome::Stopped => {
            info!(trial, %individual, worker, seconds, repeats, "trial stopped early")
        }
        Outcome::Failed(reason) => {
            warn!(trial, %individual, reason, worker, seconds, repeats, "trial failed")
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
        Product::Outcome(outcome) => format!("{outcome:?}"),
        Product::Model(bytes) => format!("a model of {} bytes", bytes.len()),
    }
}

fn rounded(number: f64, decimals: i32) -> f64 {
    (number * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals)
}
