//! One training on a thread of its own. A thread that hangs therefore blocks no later attempt.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use dbso_common::settings::TrialSettings;
use dbso_data::TrainingData;
use dbso_proto::wire::report::Ending;
use dbso_proto::wire::{Empty, FromWorker, Start};
use dbso_sdae::{TrainError, run_trial, train_model};
use tokio::sync::mpsc;

use crate::Error;

/// Dropping it cancels the training.
pub struct Attempt {
    cancel: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Attempt {
    pub fn start(
        order: Start,
        data: Arc<TrainingData>,
        settings: Arc<TrialSettings>,
        outbox: mpsc::Sender<FromWorker>,
    ) -> Result<Self, Error> {
        let individual =
            order.individual().map_err(|e| Error::Incompatible("trial", e.to_string()))?;
        let cancel = Arc::new(AtomicBool::new(false));
        let cancelled = cancel.clone();
        let train = move || {
            let ending = if order.model {
                match train_model(&data, &settings, individual, &cancelled) {
                    Ok(model) => return FromWorker::model(order.attempt, &model.to_bytes()),
                    Err(TrainError::Failed(reason)) => Ending::Failed(reason),
                    Err(TrainError::Cancelled) => Ending::Cancelled(Empty {}),
                }
            } else {
                let outcome = run_trial(&data, &settings, individual, order.cutoff, &cancelled);
                outcome.map_or(Ending::Cancelled(Empty {}), Ending::from)
            };
            vec![FromWorker::report(order.attempt, ending)]
        };
        let log = tracing::dispatcher::get_default(Clone::clone);
        let thread = thread::Builder::new().name("trial".into()).spawn(move || {
            let _log = tracing::dispatcher::set_default(&log);
            let started = Instant::now();
            let messages = surviving_panics(order.attempt, train);
            tracing::info!(%individual, "attempt ended after {:.2?}", started.elapsed());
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
