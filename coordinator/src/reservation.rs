//! A run folder from the command's start until the training data has been read.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use dbso_common::Settings;
use dbso_proto::Ticket;

use crate::Error;
use crate::folder::{self, Folder};

pub struct Reservation {
    pub(crate) started: Instant,
    /// Whether files that the run did not write may be replaced.
    pub(crate) force: bool,
    path: PathBuf,
    /// A new folder is made only once the data has proved usable.
    held: Option<Arc<Folder>>,
    /// The join file of a finished run, which comes back unless the run reopens.
    finished: Option<Ticket>,
}

impl Reservation {
    /// Locks the folder of an earlier run, and tells its workers to wait, however long reading takes.
    pub fn new(settings: &Settings, force: bool) -> Result<Self, Error> {
        let started = Instant::now();
        let path = settings.files.out.clone().ok_or(Error::NoFolder)?;
        let mut reservation = Self { started, force, path, held: None, finished: None };
        if Folder::has_run(&reservation.path) {
            let join = reservation.folder()?.file(folder::JOIN);
            reservation.finished = Ticket::read(&join).ok().filter(|ticket| ticket.finished);
            if let Some(ticket) = reservation.finished.clone() {
                Ticket { finished: false, ..ticket }.write(&join)?;
            }
        } else {
            Folder::check_new(&reservation.path, force)?;
        }
        Ok(reservation)
    }

    pub(crate) fn folder(&mut self) -> Result<Arc<Folder>, Error> {
        if let Some(held) = &self.held {
            return Ok(held.clone());
        }
        Ok(self.held.insert(Arc::new(Folder::claim(&self.path)?)).clone())
    }

    /// The run is open, and has written a join file of its own.
    pub(crate) fn fulfil(mut self) {
        self.finished = None;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(ticket) = &self.finished {
            // If this fails too, workers only wait until their patience runs out.
            let _ = ticket.write(&self.path.join(folder::JOIN));
        }
    }
}
