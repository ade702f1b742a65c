//! Reads a file that is still being written, until it is rotated.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How long to wait before looking for more. Polling also works on network file systems.
const PAUSE: Duration = Duration::from_millis(20);
/// The bytes before the current place that must stay as they were read.
const REMEMBERED: usize = 256;

/// Waits for more at the end of its file, and ends only when another file has taken the path or
/// the file has been cut short.
pub(super) struct Tail {
    path: PathBuf,
    file: Option<File>,
    last_bytes: Vec<u8>,
}

impl Tail {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), file: None, last_bytes: Vec::new() }
    }

    /// The bytes that are there now, or `None` if there are none yet.
    fn poll(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        let file = match &mut self.file {
            Some(file) => file,
            None => match File::open(&self.path) {
                Ok(file) => self.file.insert(file),
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                Err(error) => return Err(error),
            },
        };
        // Asked before reading, so that whatever the old file got until then is still read. A
        // writer may go on with the old file for as long as the new one is empty.
        let ours = identity(&file.metadata()?);
        let replaced =
            self.path.metadata().is_ok_and(|new| identity(&new) != ours && new.len() > 0);
        if !ends_with(file, &self.last_bytes)? {
            return Ok(Some(0));
        }
        let count = file.read(buffer)?;
        self.last_bytes.extend(&buffer[count.saturating_sub(REMEMBERED)..count]);
        self.last_bytes.drain(..self.last_bytes.len().saturating_sub(REMEMBERED));
        if replaced && self.last_bytes.is_empty() {
            self.file = None;
            return Ok(None);
        }
        Ok((count > 0 || replaced).then_some(count))
    }
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            match self.poll(buffer)? {
                Some(count) => return Ok(count),
                None => std::thread::sleep(PAUSE),
            }
        }
        Ok(0)
    }
}

/// Whether `file` still has `bytes` before its current place. Its length would not show that it
/// was emptied and has grown past that place again.
fn ends_with(file: &mut File, bytes: &[u8]) -> io::Result<bool> {
    let mut found = Vec::with_capacity(bytes.len());
    file.seek(SeekFrom::Current(-(bytes.len() as i64)))?;
    file.take(bytes.len() as u64).read_to_end(&mut found)?;
    Ok(found == bytes)
}

#[cfg(unix)]
fn identity(metadata: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> Option<std::time::SystemTime> {
    metadata.created().ok()
}
