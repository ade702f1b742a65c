//! Reads the rows of a log as it grows and through its rotations, and goes on after a restart.
//!
//! A restart reads the current file again from its start and passes over the rows that are done.
//! That takes little time, and brings back all that the text before them says about the rest.

use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::follower::{Bookmark, Follower};
use super::tail::{Lost, Tail};
use crate::DataError;
use crate::table::{Block, Expected, Input, Pace, TableReader};
use dbso_common::text::printable;

/// How far a log has been read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct LogPlace {
    /// The log's name within its folder.
    name: String,
    bookmark: Bookmark,
    /// The heading in force when the current file began, which that need not repeat.
    heading: String,
    /// The rows of the current file that are done.
    rows: u64,
}

impl LogPlace {
    pub fn is_of(&self, path: &Path) -> bool {
        self.name == file_name(path)
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) struct Log {
    name: String,
    tail: Tail,
    /// Whether to wait for more at the end.
    follows: bool,
    pub reader: Option<TableReader>,
    pub place: LogPlace,
    /// The rows of the current file that this reader has given.
    rows_read: u64,
    /// The reader has yet to be given the current file.
    needs_input: bool,
}

/// What a log has next.
pub(super) enum Next {
    /// Rows, of which this many at the start were done before a restart.
    Rows(Block, usize),
    /// The place has moved on to the next file.
    Rotated,
    CaughtUp,
}

impl Log {
    pub fn new(
        path: &Path,
        follows: bool,
        place: Option<LogPlace>,
        lost: Arc<Mutex<Lost>>,
    ) -> Result<Self, DataError> {
        let name = printable(&path.to_string_lossy()).into_owned();
        let failed = |error| DataError(format!("cannot open {name}: {error}"));
        let (follower, place) = match place {
            Some(place) => {
                let (follower, found) =
                    Follower::resume(path, place.bookmark.clone()).map_err(failed)?;
                let bookmark = follower.bookmark();
                (follower, if found { place } else { LogPlace { bookmark, rows: 0, ..place } })
            }
            None => {
                let follower = Follower::new(path).map_err(failed)?;
                let bookmark = follower.bookmark();
                (
                    follower,
                    LogPlace { name: file_name(path), bookmark, heading: String::new(), rows: 0 },
                )
            }
        };
        if follows && !path.exists() {
            tracing::info!("waiting for {name} to appear");
        }
        let tail = Tail::new(&name, follower, lost);
        tail.lock().waits = follows;
        Ok(Self { name, tail, follows, reader: None, place, rows_read: 0, needs_input: false })
    }

    /// The current file, once it has a first byte.
    fn input(&mut self) -> Result<Input, DataError> {
        let mut first = [0];
        loop {
            match self.tail.read(&mut first) {
                Ok(0) => self.tail.lock().follower.next_file(),
                Ok(_) => break,
                Err(error) => return Err(DataError::in_file(&self.name, error)),
            }
        }
        Ok(Input::stream(&self.name, Cursor::new(first).chain(self.tail.clone())))
    }

    /// `None` in place of an error that only says that all has been read.
    fn unless_caught_up<T>(&self, result: Result<T, DataError>) -> Result<Option<T>, DataError> {
        let watched = self.tail.lock();
        match result {
            Err(_) if watched.caught_up && !watched.waits => Ok(None),
            result => result.map(Some),
        }
    }

    /// Reads up to the first row. Leaves no reader if the log is not followed and has no row yet.
    pub fn open(&mut self, expected: &Expected) -> Result<(), DataError> {
        let opened = if self.place.heading.is_empty() {
            self.input().and_then(|input| TableReader::open(input, expected, Pace::Live))
        } else {
            let heading = Input::stream(&self.name, Cursor::new(self.place.heading.clone()));
            TableReader::open(heading, expected, Pace::Live)
        };
        self.reader = self.unless_caught_up(opened)?;
        self.needs_input = !self.place.heading.is_empty();
        Ok(())
    }

    /// Passes over the rows that are there already, and returns their number.
    pub fn pass_to_end(&mut self) -> Result<u64, DataError> {
        let mut rows = 0;
        if !self.tail.lock().caught_up {
            self.tail.lock().waits = false;
            loop {
                match self.next()? {
                    Next::Rows(block, _) => rows += block.rows() as u64,
                    Next::Rotated => {}
                    Next::CaughtUp => break,
                }
            }
            self.tail.lock().waits = self.follows;
        }
        Ok(rows)
    }

    pub fn next(&mut self) -> Result<Next, DataError> {
        loop {
            self.tail.lock().caught_up = false;
            let read = self.read_block();
            let block = match self.unless_caught_up(read)? {
                Some(Some(block)) => block,
                Some(None) => return Ok(self.rotate()),
                None => {
                    if !self.follows && self.tail.lock().mid_line {
                        tracing::warn!(
                            "the last line of {} has no end yet, and is left for the next run",
                            self.name
                        );
                    }
                    return Ok(Next::CaughtUp);
                }
            };
            let done = self.place.rows.saturating_sub(self.rows_read) as usize;
            self.rows_read += block.rows() as u64;
            if done < block.rows() {
                self.place.rows = self.rows_read;
                self.place.bookmark = self.tail.lock().follower.bookmark();
                return Ok(Next::Rows(block, done));
            }
        }
    }

    fn read_block(&mut self) -> Result<Option<Block>, DataError> {
        let input = self.needs_input.then(|| self.input()).transpose()?;
        let reader = self.reader.as_mut().expect("the log has been opened");
        if let Some(input) = input {
            reader.continue_with(input)?;
            self.needs_input = false;
        }
        reader.next_block()
    }

    fn rotate(&mut self) -> Next {
        tracing::info!("{} was rotated; going on with the next file", self.name);
        let mut watched = self.tail.lock();
        watched.follower.next_file();
        let heading = self.reader.as_ref().map(TableReader::heading).unwrap_or_default();
        self.place.bookmark = watched.follower.bookmark();
        self.place.heading = heading;
        self.place.rows = 0;
        self.rows_read = 0;
        self.needs_input = true;
        Next::Rotated
    }
}
