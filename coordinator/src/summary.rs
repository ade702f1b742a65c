//! What a finished search found: the content of `summary.json`.

use std::fmt;
use std::path::PathBuf;

use dbso_common::Individual;
use dbso_sdae::Evaluation;
use serde::Serialize;

use crate::folder;
use crate::search::Best;

#[derive(Serialize)]
pub struct Summary {
    pub best: Best,
    /// All trials, repeats included.
    pub trials: usize,
    /// The trials that were trained, to the end or not.
    pub trained: usize,
    pub failures: Vec<Failure>,
    pub seed: u64,
    pub simulated: bool,
    pub best_column: Option<Column>,
    pub test: Option<Evaluation>,
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Serialize)]
pub struct Failure {
    pub trial: usize,
    #[serde(flatten)]
    pub individual: Individual,
    pub reason: String,
}

/// The column that alone tells attacks from normal rows best.
#[derive(Clone, Serialize)]
pub struct Column {
    pub name: String,
    pub accuracy: f64,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Winner {}", self.best)?;
        let (trials, trained, failed) = (self.trials, self.trained, self.failures.len());
        writeln!(f, "{trials} trials, of which {trained} were trained and {failed} failed")?;
        if let Some(Column { name, accuracy }) = &self.best_column {
            writeln!(f, "The best single column, {name:?}, has an accuracy of {accuracy:.4}")?;
        }
        if self.simulated {
            writeln!(f, "The data is simulated, so these figures say nothing about real traffic.")?;
        }
        if let Some(test) = &self.test {
            writeln!(f, "\nOn the test data:\n{}", test.to_string().trim_end())?;
        }
        writeln!(f)?;
        let files = [
            ("Model", folder::MODEL),
            ("Report", folder::REPORT),
            ("Trials", folder::TRIALS),
            ("Summary", folder::SUMMARY),
        ];
        files.iter().try_for_each(|(what, name)| {
            writeln!(f, "{what:<8} {}", self.folder.join(name).display())
        })
    }
}
