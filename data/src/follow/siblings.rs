//! Finds the rotated files that lie beside a log.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use flate2::bufread::MultiGzDecoder;

use super::mark::{FileId, id_of};
use dbso_common::atomic_file::folder_of;

/// Rotation renames one file after another, so a look at the folder may fall in the middle of it.
const MOST_LOOKS: usize = 20;

pub(super) struct Sibling {
    pub path: PathBuf,
    pub id: FileId,
    pub length: u64,
    pub modified: SystemTime,
    /// Its name is one that rotation gives, as `conn.log.1` or `conn.2024-05-01.log.gz`.
    pub is_rotation: bool,
}

impl Sibling {
    pub fn is_packed(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "gz")
    }

    /// The file, unpacked into a temporary one if need be. `None` if it has gone since.
    pub fn open(&self) -> io::Result<Option<File>> {
        let mut path = self.path.clone();
        for _ in 0..MOST_LOOKS {
            if let Some(file) = open_if_there(&path)?
                && id_of(&file.metadata()?) == self.id
            {
                return self.unpacked(file);
            }
            let is_it = |other: &Self| (other.id, other.modified) == (self.id, self.modified);
            let Some(renamed) = of(&path)?.into_iter().find(is_it) else { break };
            path = renamed.path;
        }
        Ok(None)
    }

    fn unpacked(&self, file: File) -> io::Result<Option<File>> {
        if !self.is_packed() {
            return Ok(Some(file));
        }
        let mut unpacked = tempfile::tempfile()?;
        match io::copy(&mut MultiGzDecoder::new(BufReader::new(file)), &mut unpacked) {
            // It is still being packed.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            result => result.map(|_| Some(unpacked)),
        }
    }
}

pub(super) fn open_if_there(path: &Path) -> io::Result<Option<File>> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// The other files in the folder of `log`, oldest first.
pub(super) fn of(log: &Path) -> io::Result<Vec<Sibling>> {
    let rotations = |found: &[Sibling]| {
        Vec::from_iter(
            found.iter().filter(|file| file.is_rotation).map(|file| (file.id, file.path.clone())),
        )
    };
    let mut found = list(log)?;
    for _ in 0..MOST_LOOKS {
        let before = std::mem::replace(&mut found, list(log)?);
        if rotations(&before) == rotations(&found) {
            break;
        }
    }
    Ok(found)
}

fn list(log: &Path) -> io::Result<Vec<Sibling>> {
    let entries = match fs::read_dir(folder_of(log)) {
        // A log can be followed in a folder that is not there yet, or that may not be listed.
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied
            ) =>
        {
            return Ok(Vec::new());
        }
        result => result?,
    };
    let own_name = log.file_name().unwrap_or_default().to_string_lossy();
    let mut found = Vec::new();
    for entry in entries {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Some(metadata) = path.metadata().ok().filter(|found| found.is_file()) else { continue };
        let is_being_packed = name.ends_with(".gz") && path.with_extension("").exists();
        if name == own_name || is_being_packed {
            continue;
        }
        let stamp = stamp(&own_name, &name);
        // Within one tick of the file system's clock, a higher number is older and a date is not.
        let number: u16 = stamp.and_then(|stamp| stamp[1..].parse().ok()).unwrap_or(0);
        let sibling = Sibling {
            path,
            id: id_of(&metadata),
            length: metadata.len(),
            modified: metadata.modified()?,
            is_rotation: stamp.is_some(),
        };
        found.push(((sibling.modified, Reverse(number), name), sibling));
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found.into_iter().map(|(_, sibling)| sibling).collect())
}

/// The number or date that rotation has added to the name of a `log` to give `name`.
fn stamp<'a>(log: &str, name: &'a str) -> Option<&'a str> {
    let name = name.strip_suffix(".gz").unwrap_or(name);
    let (stem, extension) = log.split_at(log.rfind('.').unwrap_or(log.len()));
    let after = name.strip_prefix(log);
    // `pump-2.csv` may well be another pump's log, so within a name only a dot or a date counts.
    let within = name.strip_prefix(stem).and_then(|rest| rest.strip_suffix(extension));
    let within = within.filter(|stamp| stamp.starts_with('.') || stamp.len() > "-YYMMDD".len());
    let is_stamp = |stamp: &&str| {
        stamp.starts_with(['.', '-', '_'])
            && stamp.contains(|c: char| c.is_ascii_digit())
            && stamp.chars().all(|c| c.is_ascii_digit() || ".-_:TZ".contains(c))
    };
    after.or(within).filter(is_stamp)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotations_are_told_from_other_files() {
        for name in [
            "conn.log.1",
            "conn.log.2.gz",
            "conn.log-20240501",
            "conn.1.log",
            "conn.2024-05-01-10-00-00.log",
            "conn.10:00:00-11:00:00.log.gz",
            "conn-2024-05-01T10.log",
        ] {
            assert!(stamp("conn.log", name).is_some(), "{name}");
        }
        for name in ["conn.log.state", "conn_long.log", "conn-2.log", "conn.log.gz", "dns.log.1"] {
            assert!(stamp("conn.log", name).is_none(), "{name}");
        }
    }
}
