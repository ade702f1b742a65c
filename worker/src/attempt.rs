//! One training on a thread of its own. A thread that hangs therefore blocks no later attempt.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use dbso_common::settings::TrialSettings;
use dbso_data::TrainingData;
use dbso_proto::Order;
use dbso_proto::wire::from_worker::Kind;
use dbso_proto::wire::report::Ending;
use dbso_proto::wire::{Empty, FromWorker, Progress};
use dbso_training::Cancelled;
use tokio::sync::mpsc;

use crate::{Error, job};

/// Well within the second of slack that the coordinator gives an attempt.
const PROGRESS_PERIOD: Duration = Duration::from_millis(250);

/// Dropping it cancels the training.
pub struct Attempt {
    cancel: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Attempt {
    pub fn start(
        order: Order,
        data: Arc<TrainingData>,
        settings: Arc<TrialSettings>,
        outbox: mpsc::Sender<FromWorker>,
    ) -> Result<Self, Error> {
        let cancel = Arc::new(AtomicBool::new(false));
        let attempt = order.attempt;
        let genome = order.genome.to_string();
        let cancelled = cancel.clone();
        let news = outbox.clone();
        let train = move || {
            let last_told = Cell::new(Instant::now());
            let progress = |share| {
                if last_told.get().elapsed() >= PROGRESS_PERIOD {
                    last_told.set(Instant::now());
                    // Training never waits for the network, and the next report replaces this one.
                    let _ = news.try_send(Kind::Progress(Progress { attempt, share }).into());
                }
            };
            match job::run(&order, &data, &settings, &cancelled, &progress) {
                Ok(product) => FromWorker::delivery(attempt, &product),
                Err(Cancelled) => vec![FromWorker::report(attempt, Ending::Cancelled(Empty {}))],
            }
        };
        let log = tracing::dispatcher::get_default(Clone::clone);
        let thread = thread::Builder::new().name("trial".into()).spawn(move || {
            let _log = tracing::dispatcher::set_default(&log);
            let started = Instant::now();
            let messages = surviving_panics(attempt, train);
            tracing::info!(individual = %genome, "attempt ended after {:.2?}", started.elapsed());
            // If the session has ended, the coordinator has given the task to another.
            let _ = messages.into_iter().try_for_each(|message| outbox.blocking_send(message).ok());
        });
        Ok(Self { cancel, thread: thread.map_err(Error::Thread)? })
    }

    pub fn has_ended(&self) -> bool {
        self.thread.is_finished()
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.cancel.store(true, Ordering::Relaxed);
    }
}

/// What `train` has to say, or else a report of its panic.
fn surviving_panics(attempt: u64, train: impl FnOnce() -> Vec<FromWorker>) -> Vec<FromWorker> {
    catch_unwind(AssertUnwindSafe(train)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        vec![FromWorker::report(attempt, Ending::Panicked(dbso_proto::one_line(message, 1000)))]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_reported_with_its_message() {
        let report = |message: &str| [FromWorker::report(7, Ending::Panicked(message.into()))];
        assert_eq!(surviving_panics(7, || panic!("plain")), report("plain"));
        let row = std::hint::black_box(3);
        assert_eq!(surviving_panics(7, || panic!("row {row}")), report("row 3"));
    }
}
