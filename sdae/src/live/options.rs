//! What a detection reads, and which records it writes.

use std::num::NonZero;
use std::path::PathBuf;

use dbso_data::Selection;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Csv,
    JsonLines,
    /// JSON Lines in the Elastic Common Schema.
    Ecs,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub format: Format,
    /// Leave out the rows whose verdict is `normal` or `muted`.
    pub alerts_only: bool,
    /// Input columns to copy into the output.
    pub carry: Vec<String>,
    /// Add the model's derived columns to the record of each row.
    pub derived: bool,
    /// By default one for each usable core.
    pub threads: Option<NonZero<usize>>,
    /// Rows to pick and columns to rename, beyond what the model remembers.
    pub selection: Selection,
    /// Write records of incidents in place of those of rows.
    pub incidents: bool,
    /// The columns whose values keep incidents apart.
    pub by: Vec<String>,
    /// A file of rules for alerts that are known to be harmless.
    pub mute: Option<PathBuf>,
    /// A file that lets a later run go on where this one stops.
    pub state: Option<PathBuf>,
    /// The file that the model is from, whose hash then stands for it.
    pub model_file: Option<PathBuf>,
}

impl Options {
    /// The columns that records carry, which include those that tell incidents apart.
    pub(super) fn carried(&self) -> Vec<String> {
        let keys = self.by.iter().filter(|column| !self.carry.contains(column));
        keys.chain(&self.carry).cloned().collect()
    }
}
