//! Hands the log to Python's `logging`.
//!
//! Rust's threads only queue their lines, and a waiting Python thread passes them on. So no work
//! waits for the GIL, and no thread calls into an interpreter that is shutting down.

use std::io::{self, Write};
use std::sync::{Mutex, Once, PoisonError};

use pyo3::prelude::*;
use tracing::{Level, Metadata};
use tracing_subscriber::fmt::MakeWriter;

/// Lines with their levels, as `logging` numbers them.
static QUEUE: Mutex<Vec<(u8, String)>> = Mutex::new(Vec::new());

/// It is not done on import, because the `dbso` command sets up a log of its own.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let log = tracing_subscriber::fmt().with_writer(Queue).with_ansi(false);
        log.without_time().with_level(false).with_target(false).init();
    });
}

pub fn pass_on(py: Python<'_>) -> PyResult<()> {
    let lines = std::mem::take(&mut *QUEUE.lock().unwrap_or_else(PoisonError::into_inner));
    for line in lines {
        py.import("dbso._messages")?.call_method1("log", line)?;
    }
    Ok(())
}

struct Queue;

struct Line(Level);

impl MakeWriter<'_> for Queue {
    type Writer = Line;

    fn make_writer(&self) -> Line {
        Line(Level::INFO)
    }

    fn make_writer_for(&self, event: &Metadata<'_>) -> Line {
        Line(*event.level())
    }
}

impl Write for Line {
    /// Each event comes whole.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let level = match self.0 {
            Level::ERROR => 40,
            Level::WARN => 30,
            _ => 20,
        };
        let text = String::from_utf8_lossy(bytes).trim().to_owned();
        QUEUE.lock().unwrap_or_else(PoisonError::into_inner).push((level, text));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
