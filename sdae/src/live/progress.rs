//! What a running detection shares with other threads.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use dbso_data::follow::Lost;

use super::verdicts::Summary;

pub(super) const NO_PANIC: &str = "detecting threads do not panic";

/// Tells another thread how far a [`Detection`](super::Detection) has come, and lets it stop that.
#[derive(Clone, Default)]
pub struct Progress {
    summary: Arc<Mutex<Summary>>,
    pub(super) lost: Arc<Mutex<Lost>>,
    stop: Arc<AtomicBool>,
}

impl Progress {
    /// Counts only rows whose records have been written.
    pub fn summary(&self) -> Summary {
        let lost = *self.lost.lock().expect(NO_PANIC);
        Summary { lost, ..*self.summary.lock().expect(NO_PANIC) }
    }

    /// Makes [`run`](super::Detection::run) return once the records that it is writing are out.
    pub fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub(super) fn add(&self, more: Summary) {
        self.summary.lock().expect(NO_PANIC).add(more);
    }
}
