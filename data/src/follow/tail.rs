//! A follower at work: a thread that watches the log, and its current file as a stream of bytes.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread;
use std::time::Duration;

use super::follower::{Follower, Loss, Step};

/// How long to wait before looking for more. Polling also works on network file systems.
const PAUSE: Duration = Duration::from_millis(20);

/// Rows that were written but can no longer be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lost {
    /// Cut from a file before they were read.
    pub bytes: u64,
    /// Files that had gone by the restart, with whatever was added to them after the stop.
    pub files: u64,
}

pub(super) struct Watched {
    pub follower: Follower,
    /// With nothing to read, a read waits; or else it fails, and sets `caught_up`.
    pub waits: bool,
    pub caught_up: bool,
    /// The last byte given out is in the middle of a line.
    pub mid_line: bool,
    name: String,
    lost: Arc<Mutex<Lost>>,
    /// What stopped the watching thread, for the next read to report.
    failure: Option<io::Error>,
}

impl Watched {
    fn report_losses(&mut self) {
        for loss in self.follower.losses.drain(..) {
            let mut lost = self.lost.lock().expect("counting does not panic");
            match loss {
                Loss::Bytes(count) => {
                    lost.bytes += count;
                    tracing::warn!(
                        "{} was cut short, and {count} unread bytes are lost",
                        self.name
                    );
                }
                Loss::File => {
                    lost.files += 1;
                    tracing::warn!(
                        "the file that was {} at the last stop is gone, and any rows that it got \
                         after that are lost",
                        self.name
                    );
                }
            }
        }
    }
}

/// Ends with the current file.
#[derive(Clone)]
pub(super) struct Tail(Arc<Mutex<Watched>>);

impl Tail {
    /// Watches until the last clone is dropped.
    pub fn new(name: &str, follower: Follower, lost: Arc<Mutex<Lost>>) -> Self {
        let mut watched = Watched {
            follower,
            waits: true,
            caught_up: false,
            mid_line: false,
            name: name.to_owned(),
            lost,
            failure: None,
        };
        watched.report_losses();
        let tail = Self(Arc::new(Mutex::new(watched)));
        let weak = Arc::downgrade(&tail.0);
        thread::spawn(move || watch(&weak));
        tail
    }

    pub fn lock(&self) -> MutexGuard<'_, Watched> {
        self.0.lock().expect("following does not panic")
    }
}

fn watch(watched: &Weak<Mutex<Watched>>) {
    while let Some(tail) = watched.upgrade().map(Tail) {
        let mut watched = tail.lock();
        if let Err(error) = watched.follower.poll() {
            watched.failure = Some(error);
        }
        watched.report_losses();
        drop(watched);
        thread::sleep(PAUSE);
    }
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            let mut watched = self.lock();
            let step = watched.follower.read(buffer)?;
            watched.report_losses();
            match step {
                Step::Bytes(count) => {
                    watched.mid_line = !b"\n\r\0".contains(&buffer[count - 1]);
                    return Ok(count);
                }
                Step::End => break,
                Step::Wait => {}
            }
            // A new log is often unreadable until logrotate has given it its owner, so a failure
            // counts only if it lasts.
            if watched.failure.take().is_some() {
                drop(watched);
                thread::sleep(50 * PAUSE);
                self.lock().follower.poll()?;
                continue;
            }
            watched.caught_up = true;
            if !watched.waits {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            drop(watched);
            thread::sleep(PAUSE);
        }
        Ok(0)
    }
}
