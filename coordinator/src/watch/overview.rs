//! What `dbso status` shows: one run, or several with their mean and spread.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use dbso_common::text::printable;
use serde::Serialize;

use super::status::{State, Status};
use crate::Error;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Overview {
    One(Box<Run>),
    /// The figures are over the finished runs only.
    Several {
        runs: Vec<Run>,
        figures: BTreeMap<String, Spread>,
    },
}

#[derive(Serialize)]
pub struct Run {
    folder: String,
    #[serde(flatten)]
    status: Status,
}

#[derive(Serialize)]
pub struct Spread {
    runs: usize,
    mean: f64,
    /// The sample standard deviation, which takes two runs.
    sd: Option<f64>,
    min: f64,
    max: f64,
}

impl Overview {
    pub fn read(folders: &[PathBuf]) -> Result<Self, Error> {
        let read = |folder: &PathBuf| {
            Ok(Run { folder: folder.to_string_lossy().into(), status: Status::read(folder)? })
        };
        let mut runs = folders.iter().map(read).collect::<Result<Vec<_>, Error>>()?;
        if runs.len() == 1 {
            return Ok(Self::One(Box::new(runs.remove(0))));
        }
        let mut values = BTreeMap::<String, Vec<f64>>::new();
        for Run { status, .. } in runs.iter().filter(|run| run.status.state == State::Finished) {
            let best =
                status.best.as_ref().map(|best| best.scores).into_iter().flat_map(|scores| {
                    [
                        ("fitness", scores.fitness),
                        ("ac_clean", scores.ac_clean),
                        ("ac_noise", scores.ac_noise),
                    ]
                });
            let test = status.test.iter().map(|(name, &rate)| (format!("test_{name}"), rate));
            for (name, value) in best.map(|(name, value)| (name.to_owned(), value)).chain(test) {
                values.entry(name).or_default().push(value);
            }
        }
        let figures =
            values.into_iter().map(|(name, values)| (name, Spread::of(&values))).collect();
        Ok(Self::Several { runs, figures })
    }
}

impl Spread {
    fn of(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self {
            runs: values.len(),
            mean,
            sd: (values.len() > 1).then(|| (squares / (count - 1.0)).sqrt()),
            min: values.iter().copied().fold(f64::INFINITY, f64::min),
            max: values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", printable(&self.folder), self.status)
    }
}

impl fmt::Display for Overview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (runs, figures) = match self {
            Self::One(run) => return run.fmt(f),
            Self::Several { runs, figures } => (runs, figures),
        };
        runs.iter().try_for_each(|run| writeln!(f, "{run}"))?;
        if figures.is_empty() {
            return writeln!(f, "No run has finished, so there is no mean yet.");
        }
        writeln!(f, "{:<28}runs    mean      sd     min     max", "Over the finished runs")?;
        figures.iter().try_for_each(|(name, Spread { runs, mean, sd, min, max })| {
            let sd = sd.map_or("-".into(), |sd| format!("{sd:.4}"));
            writeln!(f, "{name:<28}{runs:>4}  {mean:.4}  {sd:>6}  {min:.4}  {max:.4}")
        })
    }
}
