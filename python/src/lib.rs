//! `dbso._native`: the calls that the Python package is built on.
//!
//! The package turns frames into Arrow streams and keywords into settings. The work is that of the
//! command line, done by [`task::run`] without the GIL.

#![cfg(feature = "extension")]

mod log;
mod model;
mod table;
mod task;
mod training;
mod verdicts;

use std::ffi::OsString;
use std::process::ExitCode;

use dbso_common::Settings;
use pyo3::prelude::*;

/// The settings that `changes` lead to: a JSON list of dotted names, each with its value.
fn settings(changes: &str) -> anyhow::Result<Settings> {
    let changes: Vec<(String, serde_json::Value)> = serde_json::from_str(changes)?;
    let layers = changes.iter().map(|(name, value)| dbso::layer(name, value));
    Ok(Settings::from_layers(layers.collect::<anyhow::Result<Vec<_>>>()?)?)
}

/// Runs the `dbso` command, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let code = py.detach(|| dbso::cli::run(arguments));
    // An `ExitCode` can be compared, but does not give its number.
    (0..=u8::MAX).find(|&number| ExitCode::from(number) == code).unwrap_or(1)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        command,
        model::Model,
        training::{search, train},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
