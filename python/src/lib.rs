//! `dbso._native`: the calls that the Python package is built on.
//!
//! The package turns frames into Arrow streams and keywords into settings. The work is that of the
//! command line, done by [`task::run`] without the GIL.

#![cfg(feature = "extension")]

mod log;
mod model;
mod settings;
mod table;
mod task;
mod training;
mod verdicts;

use std::ffi::OsString;
use std::process::ExitCode;

use pyo3::prelude::*;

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
