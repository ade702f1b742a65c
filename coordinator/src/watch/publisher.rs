//! Keeps `status.json` and `trials.csv` up to date from a thread of its own, and writes
//! `report.html` at the end.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::board::Snapshot;
use super::status::State;
use super::{Board, Status, page, trials_table};
use crate::folder::{self, Folder};
use crate::{Error, Summary};

const PERIOD: Duration = Duration::from_secs(1);
/// After writing the table of trials, the thread leaves it alone for this many times as long.
const REST: u32 = 30;

pub struct Publisher {
    files: Files,
    stop: mpsc::Sender<()>,
    thread: JoinHandle<()>,
}

#[derive(Clone)]
struct Files {
    board: Board,
    folder: Arc<Folder>,
}

impl Publisher {
    pub fn start(
        board: Board,
        folder: Arc<Folder>,
        progress: impl Fn(&Status) + Send + 'static,
    ) -> io::Result<Self> {
        let files = Files { board, folder };
        let (stop, stopped) = mpsc::channel();
        let own = files.clone();
        let thread = thread::Builder::new().spawn(move || own.keep_fresh(&stopped, progress))?;
        Ok(Self { files, stop, thread })
    }

    /// Writes the files as they stand at the end, whatever the end was.
    pub fn finish(self, result: Result<&Summary, &Error>) -> Result<(), Error> {
        let Self { files, stop, thread } = self;
        drop(stop);
        thread.join().expect("the publisher does not panic");
        let mut board = files.board.lock();
        board.set_loads(std::iter::empty());
        match result {
            Ok(summary) => {
                board.status.test = summary.test_rates();
                board.status.best = Some(summary.standings.winner.clone());
                board.pictures = summary.pictures.clone();
                board.summary = Some(summary.clone());
                board.status.end(State::Finished);
            }
            Err(Error::Interrupted) => board.status.end(State::Stopped),
            Err(error) => {
                board.status.error = Some(error.to_string());
                board.status.end(State::Failed);
            }
        }
        drop(board);
        let snapshot = files.board.copy();
        files.write_trials(&snapshot)?;
        files.folder.write(folder::REPORT, page::render(&snapshot))?;
        Ok(files.write_status(&files.status())?)
    }
}

impl Files {
    /// These files only mirror the store, so a failure to write them does not stop the search.
    fn keep_fresh(&self, stopped: &mpsc::Receiver<()>, progress: impl Fn(&Status)) {
        let mut rows_written = None;
        let mut table_due = Instant::now();
        let mut failing = false;
        loop {
            let status = self.status();
            progress(&status);
            let mut result = self.write_status(&status);
            if rows_written != Some(status.trials_done) && Instant::now() >= table_due {
                let started = Instant::now();
                result = result.and_then(|()| self.write_trials(&self.board.copy()));
                rows_written = result.is_ok().then_some(status.trials_done);
                table_due = Instant::now() + started.elapsed() * REST;
            }
            if let (Err(error), false) = (&result, failing) {
                tracing::warn!("{error}");
            }
            failing = result.is_err();
            if stopped.recv_timeout(PERIOD) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
    }

    fn status(&self) -> Status {
        let mut status = self.board.lock().status.clone();
        status.stamp();
        status
    }

    fn write_status(&self, status: &Status) -> io::Result<()> {
        self.folder.write(folder::STATUS, serde_json::to_string_pretty(status)? + "\n")
    }

    fn write_trials(&self, snapshot: &Snapshot) -> io::Result<()> {
        self.folder.write(folder::TRIALS, trials_table::render(snapshot)?)
    }
}
