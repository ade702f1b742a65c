//! Recognises a file by its bytes, whatever its name has become and whether or not it is a copy.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The bytes before a mark that must stay as they were: several rows of most logs.
const REMEMBERED: u64 = 1024;

/// A place in a file, and what came before it. The length alone would not show that a file was
/// emptied and has grown past that place again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Mark {
    pub offset: u64,
    digest: u64,
}

impl Mark {
    pub fn at(file: &File, offset: u64) -> io::Result<Self> {
        let start = offset.saturating_sub(REMEMBERED);
        let mut bytes = [0; REMEMBERED as usize];
        let count = read_at(file, start, &mut bytes[..(offset - start) as usize])?;
        let digest = Sha256::digest(&bytes[..count]);
        Ok(Self { offset, digest: u64::from_le_bytes(*digest.first_chunk().expect("32 bytes")) })
    }

    pub fn at_end(file: &File) -> io::Result<Self> {
        Self::at(file, file.metadata()?.len())
    }

    pub fn is_in(self, file: &File) -> io::Result<bool> {
        Ok(Self::at(file, self.offset)? == self)
    }
}

/// Fills as much of `buffer` as `file` has from `offset` on.
pub(super) fn read_at(mut file: &File, offset: u64, mut buffer: &mut [u8]) -> io::Result<usize> {
    file.seek(SeekFrom::Start(offset))?;
    let mut count = 0;
    loop {
        match file.read(buffer)? {
            0 => return Ok(count),
            more => {
                count += more;
                buffer = &mut buffer[more..];
            }
        }
    }
}

/// Tells files in one folder apart, also after renaming. A deleted file's number may be used again.
pub(super) type FileId = u64;

#[cfg(unix)]
pub(super) fn id_of(metadata: &Metadata) -> FileId {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
pub(super) fn id_of(metadata: &Metadata) -> FileId {
    let created =
        metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    created.map_or(0, |since| since.as_nanos() as u64)
}
