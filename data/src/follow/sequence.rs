//! The rows of several files or of a rotating log as one stream, with a place to go on from.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::log::{Log, LogPlace, Next};
use super::mark::Mark;
use super::tail::Lost;
use crate::DataError;
use crate::table::{Block, Expected, Header, Input, Pace, TableReader};

/// Where the rows of a stream come from.
pub enum Inputs {
    One(Input),
    /// Read one after the other.
    Files(Vec<PathBuf>),
    /// A file that is read as it grows and through its rotations, if `from_end` without the rows
    /// that it has already. A pipe is simply read.
    Followed {
        path: PathBuf,
        from_end: bool,
    },
}

impl From<Input> for Inputs {
    fn from(input: Input) -> Self {
        Self::One(input)
    }
}

/// How far a [`Sequence`] has been read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    log: Option<LogPlace>,
    /// For each file that was begun, its end at that time and the rows that are done.
    files: Vec<(Mark, u64)>,
}

pub enum Event {
    /// An input has been read up to its first row.
    Opened(Arc<Header>),
    /// Of these rows, the first `done` were given before a restart.
    Rows { block: Block, done: usize },
    /// The place has moved, past this many rows that are not wanted.
    Passed(u64),
}

pub struct Sequence {
    source: Origin,
    expected: Expected,
}

enum Origin {
    Files(Box<Files>),
    Log { log: Box<Log>, from_end: bool },
}

#[derive(Default)]
struct Files {
    given: Option<Input>,
    /// Those still to come, each with its entry in `done`.
    paths: VecDeque<(PathBuf, Option<usize>)>,
    reader: Option<TableReader>,
    rows_read: u64,
    /// What is done of each file, and which of them is the current one.
    done: Vec<(Mark, u64)>,
    current: Option<usize>,
}

impl Sequence {
    /// With a `place`, even the default one, rows that it has passed are not given again. What
    /// is `lost` is counted at once, also while this waits for rows.
    pub fn new(
        inputs: Inputs,
        expected: Expected,
        place: Option<Place>,
        lost: Arc<Mutex<Lost>>,
    ) -> Result<Self, DataError> {
        let log = |path: &Path, follows, from_end: bool| {
            let place = place.as_ref().and_then(|place| place.log.clone());
            let place = place.filter(|place| place.is_of(path));
            let from_end = from_end && place.is_none() && path.exists();
            let log = Box::new(Log::new(path, follows, place, Arc::clone(&lost))?);
            Ok::<_, DataError>(Origin::Log { log, from_end })
        };
        let source = match inputs {
            Inputs::One(input) => {
                Origin::Files(Box::new(Files { given: Some(input), ..Files::default() }))
            }
            Inputs::Followed { path, from_end } if may_be_log(&path) => log(&path, true, from_end)?,
            Inputs::Followed { path, .. } => Origin::Files(Box::new(Files::new(vec![path], None)?)),
            Inputs::Files(paths) => match (&paths[..], &place) {
                ([path], Some(Place { log: known, .. }))
                    if may_be_log(path)
                        && (path.exists() || known.as_ref().is_some_and(|k| k.is_of(path))) =>
                {
                    log(path, false, false)?
                }
                _ => Origin::Files(Box::new(Files::new(paths, place)?)),
            },
        };
        Ok(Self { source, expected })
    }

    /// Whether several files are still to be opened.
    pub fn has_several_files(&self) -> bool {
        matches!(&self.source, Origin::Files(files) if files.paths.len() > 1)
    }

    /// The place after the latest event.
    pub fn place(&self) -> Place {
        match &self.source {
            Origin::Files(files) => Place { log: None, files: files.done.clone() },
            // Until the end has been found, a restart must look for it again.
            Origin::Log { from_end: true, .. } => Place::default(),
            Origin::Log { log, .. } => Place { log: Some(log.place.clone()), files: Vec::new() },
        }
    }

    /// `None` at the end, which a followed file does not have.
    pub fn next_event(&mut self) -> Result<Option<Event>, DataError> {
        let (log, from_end) = match &mut self.source {
            Origin::Files(files) => return files.next_event(&self.expected),
            Origin::Log { log, from_end } => (log, from_end),
        };
        if log.reader.is_none() {
            log.open(&self.expected)?;
            return Ok(log.reader.as_ref().map(|reader| Event::Opened(reader.header().clone())));
        }
        if std::mem::take(from_end) {
            let rows = log.pass_to_end()?;
            tracing::info!("starting at the end, after {rows} rows");
            return Ok(Some(Event::Passed(rows)));
        }
        Ok(match log.next()? {
            Next::Rows(block, done) => Some(Event::Rows { block, done }),
            Next::Rotated => Some(Event::Passed(0)),
            Next::CaughtUp => None,
        })
    }
}

/// Whether `path` names plain text that may grow, or nothing yet.
fn may_be_log(path: &Path) -> bool {
    let is_packed = || {
        let mut magic = [0; 4];
        let read = File::open(path).and_then(|mut file| file.read_exact(&mut magic));
        read.is_ok() && matches!(&magic, [0x1f, 0x8b, ..] | b"PAR1")
    };
    path != Path::new("-") && (!path.exists() || path.is_file() && !is_packed())
}

fn regular_file(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok()).flatten()
}

impl Files {
    fn new(paths: Vec<PathBuf>, place: Option<Place>) -> Result<Self, DataError> {
        for path in paths.iter().filter(|path| !path.exists()) {
            Input::open(path)?;
        }
        let remembers = place.is_some();
        let mut earlier = place.map(|place| place.files).unwrap_or_default();
        let mut files = Self::default();
        for path in paths {
            let file = remembers.then(|| regular_file(&path)).flatten();
            let entry = file.and_then(|file| {
                let known = earlier.iter().position(|(mark, _)| mark.is_in(&file).unwrap_or(false));
                let rows = known.map_or(0, |index| earlier.remove(index).1);
                files.done.push((Mark::at_end(&file).ok()?, rows));
                Some(files.done.len() - 1)
            });
            files.paths.push_back((path, entry));
        }
        Ok(files)
    }

    fn next_event(&mut self, expected: &Expected) -> Result<Option<Event>, DataError> {
        while let Some(block) = self.reader.as_mut().map_or(Ok(None), TableReader::next_block)? {
            let mut unremembered = 0;
            let rows_done = self.current.map_or(&mut unremembered, |index| &mut self.done[index].1);
            let done = rows_done.saturating_sub(self.rows_read) as usize;
            self.rows_read += block.rows() as u64;
            if done < block.rows() {
                *rows_done = self.rows_read;
                return Ok(Some(Event::Rows { block, done }));
            }
        }
        let input = match (self.given.take(), self.paths.pop_front()) {
            (Some(input), _) => input,
            (None, Some((path, entry))) => {
                self.current = entry;
                Input::open(&path)?
            }
            (None, None) => return Ok(None),
        };
        self.rows_read = 0;
        let reader = self.reader.insert(TableReader::open(input, expected, Pace::Live)?);
        Ok(Some(Event::Opened(reader.header().clone())))
    }
}
