//! Which bytes of a rotating log come next.
//!
//! It has no thread and no clock: [`Follower::poll`] takes hold of the files that have appeared,
//! [`Follower::read`] gives out their bytes in order, and tests call both on any schedule.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::held::{Held, Progress};
use super::mark::{FileId, Mark, id_of, read_at};
use super::siblings::{self, Sibling, open_if_there};

/// Finished files that are remembered, so that none is taken for a new one.
const MOST_FINISHED: usize = 64;

/// What a later [`Follower`] needs to start again with the file that this one is reading.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Bookmark {
    /// Files that were last written before this are older than anything left to read.
    floor: SystemTime,
    finished: VecDeque<Progress>,
    current: Option<Progress>,
}

/// Rows that can no longer be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loss {
    /// The file was cut short, and no copy has these bytes.
    Bytes(u64),
    /// The file of the bookmark is nowhere to be found.
    File,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Step {
    Bytes(usize),
    /// All that has been written has been read.
    Wait,
    /// The current file is over, and [`Follower::next_file`] goes on.
    End,
}

/// What has just become of the file at the log's path.
#[derive(Clone, Copy, PartialEq)]
enum Since {
    Replaced,
    Filled,
}

pub(super) struct Follower {
    path: PathBuf,
    /// The files with bytes to give, oldest first. Being open, they outlast renaming and deletion.
    queue: VecDeque<Held>,
    floor: SystemTime,
    finished: VecDeque<Progress>,
    /// Packed files that have proved to hold nothing new, so that each is unpacked once.
    dismissed: Vec<(FileId, SystemTime)>,
    pub losses: Vec<Loss>,
}

impl Follower {
    /// Starts with the file at `path`, or with the first that appears there.
    pub fn new(path: &Path) -> io::Result<Self> {
        let rotated = siblings::of(path)?.into_iter().filter(|sibling| sibling.is_rotation);
        let past_rotated = rotated.map(|sibling| sibling.modified + Duration::from_nanos(1));
        let floor = past_rotated.max().unwrap_or(SystemTime::UNIX_EPOCH);
        let mut follower = Self::without_files(path, floor, VecDeque::new());
        follower.poll()?;
        Ok(follower)
    }

    /// Starts again with the file of `bookmark`, from where that was begun. Also returns whether
    /// it has found that file.
    pub fn resume(path: &Path, bookmark: Bookmark) -> io::Result<(Self, bool)> {
        let Bookmark { floor, finished, current } = bookmark;
        let mut follower = Self::without_files(path, floor, finished);
        if let Some(progress) = current {
            match follower.locate(progress)? {
                Some(held) => follower.queue.push_back(held),
                None => follower.losses.push(Loss::File),
            }
        }
        let found = !follower.queue.is_empty();
        if !follower.has_live() {
            follower.take_rotated(Since::Replaced)?;
        }
        follower.poll()?;
        Ok((follower, found))
    }

    fn without_files(path: &Path, floor: SystemTime, finished: VecDeque<Progress>) -> Self {
        let path = path.to_owned();
        Self { path, queue: VecDeque::new(), floor, finished, dismissed: vec![], losses: vec![] }
    }

    pub fn bookmark(&self) -> Bookmark {
        let begun = self.queue.front().filter(|held| held.offset > held.progress.start);
        let current = begun.map(|held| held.progress);
        Bookmark { floor: self.floor, finished: self.finished.clone(), current }
    }

    fn has_live(&self) -> bool {
        self.queue.back().is_some_and(|held| held.is_live)
    }

    fn open_live(&self) -> io::Result<Option<Held>> {
        let Some(file) = open_if_there(&self.path)? else { return Ok(None) };
        let metadata = file.metadata()?;
        let held = Held::new(file, id_of(&metadata), metadata.modified()?, 0)?;
        Ok(Some(Held { is_live: true, ..held }))
    }

    /// Takes hold of the files that have appeared since the last call, however far behind the
    /// reading is.
    pub fn poll(&mut self) -> io::Result<()> {
        if self.has_live() {
            self.refresh(self.queue.len() - 1)?;
        }
        let at_path = self.path.metadata().ok().map(|found| id_of(&found));
        if let Some(live) = self.queue.back_mut().filter(|held| held.is_live) {
            if at_path == Some(live.progress.id) {
                return Ok(());
            }
            live.is_live = false;
            if at_path.is_none() {
                self.take_rotated(Since::Replaced)?;
            }
        }
        let Some(live) = self.open_live()? else { return Ok(()) };
        // A file that was moved away and back goes on where it was.
        if let Some(last) = self.queue.back_mut().filter(|last| last.file.is_some())
            && last.progress.id == live.progress.id
        {
            last.is_live = true;
            return Ok(());
        }
        self.queue.push_back(live);
        self.take_rotated(Since::Replaced)
    }

    /// Looks at one held file for growth and truncation.
    fn refresh(&mut self, index: usize) -> io::Result<()> {
        let held = &mut self.queue[index];
        let (was_empty, written) = (held.seen.offset == 0, held.modified);
        if !held.grow()? {
            return self.go_on_in_copy(index);
        }
        // An empty file shows no trace of having been filled, copied and emptied meanwhile.
        if was_empty && held.is_live && (held.seen.offset > 0 || held.modified != written) {
            self.take_rotated(Since::Filled)?;
        }
        Ok(())
    }

    /// After a truncation, which logrotate's `copytruncate` precedes with a copy.
    fn go_on_in_copy(&mut self, index: usize) -> io::Result<()> {
        self.queue[index].file = None;
        self.queue[index].is_live = false;
        let mut copy = None;
        for sibling in self.unknown_siblings()? {
            if let Some(file) = sibling.open()?
                && self.queue[index].progress.head.is_in(&file)?
            {
                copy = Some((Mark::at_end(&file)?, file, sibling));
                break;
            }
        }
        let held = &mut self.queue[index];
        let saved = copy.as_ref().map_or(0, |(end, ..)| end.offset).max(held.offset);
        if saved < held.seen.offset {
            self.losses.push(Loss::Bytes(held.seen.offset - saved));
        }
        if let Some((end, file, sibling)) = copy {
            if end.offset < held.offset {
                held.progress.read = end;
            }
            held.progress.id = sibling.id;
            held.modified = sibling.modified;
            held.file = Some(file);
            held.seen = end;
        }
        Ok(())
    }

    /// The file that has what `progress` was read from: that very file, or else a copy.
    fn locate(&self, progress: Progress) -> io::Result<Option<Held>> {
        let has = |held: &Held, mark: Mark| held.file.as_ref().map_or(Ok(false), |f| mark.is_in(f));
        let restarted = |held: Held| Held {
            progress: Progress { start: progress.start, ..held.progress },
            offset: progress.start,
            ..held
        };
        if let Some(live) = self.open_live()?
            && live.progress.id == progress.id
            && has(&live, progress.read)?
        {
            return Ok(Some(restarted(live)));
        }
        let mut candidates = siblings::of(&self.path)?;
        candidates.retain(|s| s.id == progress.id || s.is_rotation && s.modified >= self.floor);
        candidates.sort_by_key(|sibling| sibling.id != progress.id);
        for sibling in candidates {
            let Some(file) = sibling.open()? else { continue };
            let held = Held::new(file, sibling.id, sibling.modified, 0)?;
            let is_short_copy =
                held.seen.offset < progress.read.offset && has(&held, progress.head)?;
            if is_short_copy || has(&held, progress.read)? {
                return Ok(Some(restarted(held)));
            }
        }
        // The log may have been moved to another disk, or restored from a backup.
        match self.open_live()? {
            Some(live) if has(&live, progress.read)? => Ok(Some(restarted(live))),
            _ => Ok(None),
        }
    }

    /// The rotated files that may hold something new, oldest first.
    fn unknown_siblings(&self) -> io::Result<Vec<Sibling>> {
        let is_held =
            |id| self.queue.iter().any(|held| held.file.is_some() && held.progress.id == id);
        let mut found = siblings::of(&self.path)?;
        found.retain(|sibling| {
            sibling.is_rotation
                && sibling.length > 0
                && sibling.modified >= self.floor
                && !is_held(sibling.id)
                && !self.dismissed.contains(&(sibling.id, sibling.modified))
        });
        Ok(found)
    }

    /// Queues the files that were rotated away before they could be seen at the log's path.
    fn take_rotated(&mut self, since: Since) -> io::Result<()> {
        let mut siblings = self.unknown_siblings()?;
        // The filled file may have been renamed since, and what came after it must wait its turn.
        if let Some(filled) = self.queue.back().filter(|_| since == Since::Filled) {
            siblings.retain(|sibling| sibling.modified <= filled.modified);
        }
        for sibling in siblings {
            let Some(file) = sibling.open()? else { continue };
            let start = self.known_length(&sibling, &file, since)?;
            let held = Held::new(file, sibling.id, sibling.modified, start)?;
            if start < held.seen.offset {
                self.queue.insert(self.queue.len() - usize::from(self.has_live()), held);
            } else if sibling.is_packed() {
                self.dismissed.push((sibling.id, sibling.modified));
            }
        }
        Ok(())
    }

    /// How much of a rotated `file` has been read or is held under another name.
    fn known_length(&self, sibling: &Sibling, file: &File, since: Since) -> io::Result<u64> {
        let end = Mark::at_end(file)?;
        for done in self.finished.iter().rev() {
            // A writer may add to its old file after the new one has been begun.
            let is_same = done.id == sibling.id && done.read.offset > 0 && done.read.is_in(file)?;
            if is_same || sibling.is_packed() && done.read == end {
                return Ok(done.read.offset);
            }
        }
        for held in &self.queue {
            // A file that was renamed away is older than the live one, and may start as that does.
            let is_being_copied =
                held.is_live && (since == Since::Filled || held.modified < sibling.modified);
            if let Some(original) =
                held.file.as_ref().filter(|_| sibling.is_packed() || is_being_copied)
                && end.is_in(original)?
            {
                return Ok(end.offset);
            }
        }
        Ok(0)
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<Step> {
        loop {
            // Asked before reading, so that whatever the old file got until then is still read. A
            // writer may go on with the old file for as long as the new one is empty.
            let is_superseded = self.queue.iter().skip(1).any(|held| held.seen.offset > 0);
            if self.queue.is_empty() {
                return Ok(Step::Wait);
            }
            self.refresh(0)?;
            let held = &mut self.queue[0];
            let unread = held.seen.offset.saturating_sub(held.offset).min(buffer.len() as u64);
            let Some(file) = held.file.as_ref().filter(|_| unread > 0) else {
                return Ok(if is_superseded { Step::End } else { Step::Wait });
            };
            let count = read_at(file, held.offset, &mut buffer[..unread as usize])?;
            let read = Mark::at(file, held.offset + count as u64)?;
            if count > 0 && held.seen.is_in(file)? {
                held.offset = read.offset;
                held.progress.read = read;
                return Ok(Step::Bytes(count));
            }
        }
    }

    /// Lets go of the current file, after [`Step::End`].
    pub fn next_file(&mut self) {
        let Some(held) = self.queue.pop_front() else { return };
        // An empty file's time says nothing about the order of the others.
        if held.offset > 0 {
            let waiting = self.queue.iter().map(|held| held.modified);
            self.floor = self.floor.max(waiting.fold(held.modified, SystemTime::min));
            self.finished.push_back(held.progress);
            self.finished.drain(..self.finished.len().saturating_sub(MOST_FINISHED));
        }
        self.dismissed.retain(|&(_, modified)| modified >= self.floor);
    }
}
