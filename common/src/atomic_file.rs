//! Files that appear whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Linux follows no more links than this in one path.
const MOST_LINKS: usize = 40;

/// Gives `path` these `bytes`. A link stays a link, a device or pipe is written to, and a file keeps
/// its permissions.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let permissions = fs::metadata(path).ok().map(|found| found.permissions());
    put(path, bytes, 0o666, permissions).map_err(|error| cannot_write(path, error))
}

/// The same for `bytes` that only the owner can ever read.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    put(path, bytes, 0o600, None).map_err(|error| cannot_write(path, error))
}

/// Fails if [`write`] would, for want of a folder or of permission. It changes nothing.
pub fn check(path: &Path) -> io::Result<()> {
    let folder = folder_of(&target(path)).to_owned();
    let checked = if path.is_dir() {
        Err(io::Error::other("it is a folder, so name a file in it"))
    } else if is_stream(path) {
        Ok(())
    } else if folder.is_dir() {
        temporary(&folder, 0o600).map(drop)
    } else {
        Err(io::Error::other(format!("there is no folder {}", folder.display())))
    };
    checked.map_err(|error| cannot_write(path, error))
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Where the links at `path` end, whether or not a file is there yet.
fn target(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow);
    chain.take(MOST_LINKS).last().expect("the chain starts with the path")
}

fn put(path: &Path, bytes: &[u8], mode: u32, kept: Option<Permissions>) -> io::Result<()> {
    if is_stream(path) {
        return File::options().write(true).open(path)?.write_all(bytes);
    }
    let path = target(path);
    let mut file = temporary(folder_of(&path), if kept.is_some() { 0o600 } else { mode })?;
    if let Some(permissions) = kept {
        unless_unsupported(file.as_file().set_permissions(permissions))?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    // The rename survives a power cut only once the folder is synced too.
    #[cfg(unix)]
    unless_unsupported(File::open(folder_of(&path))?.sync_all())?;
    Ok(())
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn temporary(folder: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    builder.tempfile_in(folder)
}

/// Shared folders and CIFS answer with EINVAL or ENOTSUP where they lack an operation.
fn unless_unsupported(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        other => other,
    }
}

fn cannot_write(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_folder_that_cannot_be_synced_is_no_error_but_a_failing_disk_is() {
        let einval = 22;
        let eio = 5;
        assert!(unless_unsupported(Err(io::Error::from_raw_os_error(einval))).is_ok());
        assert!(unless_unsupported(Err(io::Error::from_raw_os_error(eio))).is_err());
    }
}
