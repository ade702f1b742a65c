//! Why a coordinator cannot start, or ends without a model.

use std::io;
use std::path::PathBuf;

use dbso_common::settings::SettingsError;
use dbso_proto::CredentialsError;

use crate::run::RunFailure;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Credentials(#[from] CredentialsError),
    #[error(transparent)]
    Untrainable(#[from] dbso_training::TrainError),
    #[error("name the run folder with --out DIR")]
    NoFolder,
    #[error("another coordinator is running on {}; stop it, or choose another --out", .0.display())]
    Busy(PathBuf),
    #[error("{} would be overwritten, and there is no run to resume; choose another --out, or add --force", .0.display())]
    WouldOverwrite(PathBuf),
    #[error("{} would be overwritten, which would lock out its workers; choose another --out, or add --force", .0.display())]
    CredentialsExist(PathBuf),
    #[error(
        "the run store {} is damaged: {}. It is left untouched; restore a copy, or start again \
         with another --out", .0.display(), .1
    )]
    Damaged(PathBuf, String),
    #[error(
        "cannot use the run store {}: {}. Stored trials are safe: mend the cause, then run the \
         same command to resume", .0.display(), .1
    )]
    Store(PathBuf, rusqlite::Error),
    #[error(
        "{} comes from another version of dbso ({}), so it opens for reading only, as with \
         `dbso status`. Resume it with that version, or choose another --out", .0.display(), .1
    )]
    OtherVersion(PathBuf, String),
    #[error(
        "cannot resume {}: {}. Repeat the run's own data and settings, which are in its \
         config.toml, or choose another --out", .0.display(), .1.join("; ")
    )]
    OtherRun(PathBuf, Vec<String>),
    #[error("{0:?} is not an address: write {1}")]
    Address(String, &'static str),
    #[error("cannot listen on {0}: {1}")]
    Listen(String, io::Error),
    #[error(transparent)]
    Run(#[from] RunFailure),
    #[error(
        "{task} has lost {losses} workers, even with nothing running beside it. It may need more \
         memory than they have. Run the same command to resume"
    )]
    KeepsLosingWorkers { task: String, losses: usize },
    #[error(
        "{} has been changed since the search wrote it, as by `dbso calibrate`, and this run would \
         replace it. Move it away, or add --force", .0.display()
    )]
    ChangedModel(PathBuf),
    #[error("cannot take trial {} from {}: {}", .1, .0.display(), .2)]
    NoTrial(PathBuf, usize, String),
    #[error(
        "the model is saved, but the test file cannot be scored: {0}. Mend it and run the same \
         command; nothing is trained again"
    )]
    Test(String),
    #[error("stopped; every finished trial is stored. Run the same command to resume")]
    Interrupted,
    #[error("cannot read the status in {}: {}", .0.display(), .1)]
    NoStatus(PathBuf, String),
}
