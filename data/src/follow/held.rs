//! One open file of a log, and how far it has been seen and read.

use std::fs::File;
use std::io;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::mark::{FileId, Mark};

/// The start of a file by which a shorter copy of it is known. It reaches past any usual header.
const HEAD: u64 = 16 << 10;

/// Where a file has been read from, and up to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    pub id: FileId,
    pub head: Mark,
    pub start: u64,
    pub read: Mark,
}

pub(super) struct Held {
    /// `None` once its unread bytes are gone.
    pub file: Option<File>,
    pub progress: Progress,
    /// Its end, when last looked at.
    pub seen: Mark,
    /// The next byte to give out.
    pub offset: u64,
    pub modified: SystemTime,
    /// It is the file that the log's path names.
    pub is_live: bool,
}

impl Held {
    pub fn new(file: File, id: FileId, modified: SystemTime, start: u64) -> io::Result<Self> {
        let seen = Mark::at_end(&file)?;
        let head = Mark::at(&file, seen.offset.min(HEAD))?;
        let progress = Progress { id, head, start, read: Mark::at(&file, start)? };
        Ok(Self { file: Some(file), progress, seen, offset: start, modified, is_live: false })
    }

    /// Notes its new end. Returns whether it still has what was seen before.
    pub fn grow(&mut self) -> io::Result<bool> {
        let Some(file) = &self.file else { return Ok(true) };
        // Marked first, so that the check below also vouches for the marks.
        let metadata = file.metadata()?;
        let end = Mark::at(file, metadata.len())?;
        let head = Mark::at(file, end.offset.min(HEAD))?;
        let is_intact = end.offset >= self.seen.offset && self.seen.is_in(file)?;
        if is_intact {
            self.seen = end;
            self.progress.head = head;
        }
        if is_intact && self.is_live {
            self.modified = metadata.modified()?;
        }
        Ok(is_intact)
    }
}
