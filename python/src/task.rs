//! Runs work on threads of its own, while the calling thread attends to Ctrl-C, the log and progress.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::log;

/// How soon Ctrl-C is noticed.
pub const PATIENCE: Duration = Duration::from_millis(50);
/// After Ctrl-C, work has this long to end in order, as a search does by releasing its folder.
/// Work that takes longer goes on unheard.
const GRACE: Duration = Duration::from_secs(4);

/// Set once nobody waits for the work any longer.
pub type Stop = Arc<AtomicBool>;

pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(Stop) -> anyhow::Result<T> + Send + 'static,
) -> PyResult<T> {
    run_watched(py, work, || Ok(()))
}

/// The same, with a call of `watch` now and then. An error from that stops the work.
pub fn run_watched<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(Stop) -> anyhow::Result<T> + Send + 'static,
    mut watch: impl FnMut() -> PyResult<()>,
) -> PyResult<T> {
    log::start();
    // The threads of a lasting pool would be missing in a child of `multiprocessing`.
    let pool = rayon::ThreadPoolBuilder::new().build();
    let pool = pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    let (sender, mut receiver) = mpsc::channel();
    let stop = Stop::default();
    let stopped = stop.clone();
    pool.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(stopped))))));
    loop {
        let outcome = wait(py, &mut receiver, PATIENCE);
        let attended = py.check_signals().and_then(|()| log::pass_on(py)).and_then(|()| watch());
        if let Err(error) = attended {
            stop.store(true, Ordering::Relaxed);
            wait(py, &mut receiver, GRACE);
            return Err(error);
        }
        match outcome {
            Some(Ok(result)) => return result.map_err(|error| exception(py, &error)),
            Some(Err(panic)) => resume_unwind(panic),
            None => {}
        }
    }
}

fn wait<T: Send>(py: Python<'_>, receiver: &mut Receiver<T>, most: Duration) -> Option<T> {
    py.detach(move || receiver.recv_timeout(most).ok())
}

/// An `OSError` if the system refused, and otherwise a `dbso.Error` in Python's terms.
pub fn exception(py: Python<'_>, error: &anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    if let Some(cause) = error.chain().find_map(|cause| cause.downcast_ref::<io::Error>()) {
        return io::Error::new(cause.kind(), message).into();
    }
    let made = py.import("dbso._messages").and_then(|it| it.call_method1("error", (message,)));
    made.map_or_else(|failure| failure, PyErr::from_value)
}
