//! The error of everything that reads data.

use std::fmt::Display;

/// Data that cannot be used: what is wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DataError(pub String);

impl DataError {
    pub(crate) fn in_file(file: &str, cause: impl Display) -> Self {
        Self(format!("{file}: {cause}"))
    }
}
