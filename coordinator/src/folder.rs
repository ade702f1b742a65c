//! The run folder: the names of its files, and the lock that keeps a second coordinator out.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dbso_common::atomic_file;
use dbso_proto::Credentials;

use crate::Error;
use crate::net::Address;

pub const CONFIG: &str = "config.toml";
pub const CREDENTIALS: &str = "credentials.toml";
pub const DASHBOARD: &str = "dashboard.url";
pub const JOIN: &str = "join.toml";
pub const MODEL: &str = "model.safetensors";
pub const REPORT: &str = "report.html";
pub const STATUS: &str = "status.json";
pub const STORE: &str = "run.sqlite";
pub const SUMMARY: &str = "summary.json";
pub const TRIALS: &str = "trials.csv";
const LOCK: &str = "run.lock";

/// What a run writes over when it starts or ends.
const RESULTS: [&str; 6] = [MODEL, SUMMARY, TRIALS, REPORT, CONFIG, STATUS];

/// Every file that a run may write in `folder`.
pub fn run_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let others = [STORE, JOIN, DASHBOARD, CREDENTIALS];
    RESULTS.into_iter().chain(others).map(|name| folder.join(name))
}

/// The settings of the run in `folder`.
pub fn config_path(folder: &Path) -> PathBuf {
    folder.join(CONFIG)
}

/// The model that `path` names: the file itself, or the one in a run folder.
pub fn model_path(path: PathBuf) -> PathBuf {
    if path.is_dir() { path.join(MODEL) } else { path }
}

/// A run folder that this process has to itself. The lock ends with the process, however it dies.
pub struct Folder {
    pub path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Refuses, without making anything, a `path` that cannot take a new run.
    pub fn check_new(path: &Path, force: bool) -> Result<(), Error> {
        // A run writes these only after its store, so without a store they are someone else's.
        if !force {
            all_absent(path, &RESULTS).map_err(Error::WouldOverwrite)?;
        }
        let nearest = path.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        let checked = atomic_file::check(&nearest.join(LOCK));
        Ok(checked.map_err(|error| context(error, "cannot create the folder", path))?)
    }

    pub fn claim(path: &Path) -> Result<Self, Error> {
        create(path)?;
        let unusable = |error| context(error, "cannot lock", &path.join(LOCK));
        let lock = File::options().create(true).append(true).open(path.join(LOCK));
        let lock = lock.map_err(unusable)?;
        // `is_claimed` holds the lock for an instant, so one refusal proves nothing.
        for _ in 0..10 {
            match lock.try_lock() {
                Ok(()) => return Ok(Self { path: path.into(), _lock: lock }),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(50)),
                Err(TryLockError::Error(error)) => return Err(unusable(error).into()),
            }
        }
        Err(Error::Busy(path.into()))
    }

    pub fn has_run(path: &Path) -> bool {
        fs::metadata(path.join(STORE)).is_ok_and(|store| store.len() > 0)
    }

    /// Whether a coordinator holds the folder at `path`.
    pub fn is_claimed(path: &Path) -> bool {
        let held = |lock: File| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
        File::open(path.join(LOCK)).is_ok_and(held)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        atomic_file::write(&self.file(name), content.as_ref())
    }

    /// The folder's own credentials, which are made on first use.
    pub fn credentials(&self) -> Result<Credentials, Error> {
        let path = self.file(CREDENTIALS);
        if !path.exists() {
            Credentials::generate()?.write(&path)?;
        }
        Ok(Credentials::read(&path)?)
    }
}

/// Makes credentials ahead of time for a coordinator that workers will reach at `address`.
/// Returns the coordinator's file and the workers'.
pub fn create_credentials(
    folder: &Path,
    address: &str,
    force: bool,
) -> Result<[PathBuf; 2], Error> {
    if Address::parse(address)?.port.is_none() {
        return Err(Error::Address(address.into(), "HOST:PORT"));
    }
    if !force {
        all_absent(folder, &[CREDENTIALS, JOIN]).map_err(Error::CredentialsExist)?;
    }
    create(folder)?;
    let [private, join] = [CREDENTIALS, JOIN].map(|name| folder.join(name));
    let credentials = Credentials::generate()?;
    credentials.write(&private)?;
    credentials.ticket(address.into()).write(&join)?;
    Ok([private, join])
}

/// Fails with the first of `names` that exists.
fn all_absent(folder: &Path, names: &[&str]) -> Result<(), PathBuf> {
    let existing = names.iter().map(|name| folder.join(name)).find(|path| path.exists());
    existing.map_or(Ok(()), Err)
}

fn create(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder).map_err(|error| context(error, "cannot create the folder", folder))
}

fn context(error: io::Error, failure: &str, path: &Path) -> io::Error {
    io::Error::new(error.kind(), format!("{failure} {}: {error}", path.display()))
}
