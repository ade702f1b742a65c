//! What `dbso status` shows: one run, or several with their mean and spread over seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use dbso_common::settings::flatten;
use dbso_common::text::printable;
use serde::Serialize;
use toml::Value;

use super::status::{State, Status};
use crate::search::Scored;
use crate::{Error, config_path};

#[derive(Serialize)]
#[serde(untagged)]
pub enum Overview {
    One(Box<Run>),
    Several {
        runs: Vec<Run>,
        /// Those of the only group; none if there are more.
        figures: Figures,
        groups: Vec<Group>,
    },
}

type Figures = BTreeMap<String, Spread>;
type FlatSettings = BTreeMap<String, Value>;

/// Runs that differ only by seed.
#[derive(Serialize)]
pub struct Group {
    folders: Vec<String>,
    /// Its own values of the settings in which the groups differ.
    settings: FlatSettings,
    /// Over its finished runs.
    figures: Figures,
}

#[derive(Serialize)]
pub struct Run {
    folder: String,
    #[serde(flatten)]
    status: Status,
}

#[derive(Clone, Serialize)]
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
        let settings = folders.iter().map(|folder| read_settings(folder));
        let mut settings = settings.collect::<Result<Vec<_>, Error>>()?;
        let mut shared = settings[0].clone();
        shared.retain(|name, value| settings.iter().all(|other| other.get(name) == Some(value)));
        settings.iter_mut().for_each(|own| own.retain(|name, _| !shared.contains_key(name)));
        let mut groups = Vec::<Group>::new();
        for own in &settings {
            if groups.iter().all(|group| group.settings != *own) {
                let alike = runs.iter().zip(&settings).filter(|(_, other)| *other == own);
                groups.push(Group::of(own.clone(), alike.map(|(run, _)| run).collect()));
            }
        }
        let figures = if let [only] = &groups[..] { only.figures.clone() } else { Figures::new() };
        Ok(Self::Several { runs, figures, groups })
    }
}

/// Those that bear on a run's figures, but for its seed.
fn read_settings(folder: &Path) -> Result<FlatSettings, Error> {
    let path = config_path(folder);
    let unreadable = |why: String| Error::NoStatus(folder.into(), format!("config.toml: {why}"));
    let text = std::fs::read_to_string(path).map_err(|error| unreadable(error.to_string()))?;
    let table = text.parse().map_err(|error: toml::de::Error| unreadable(error.to_string()))?;
    let mut settings = flatten(&table);
    settings
        .retain(|name, _| !(name == "seed" || name == "files.out" || name.starts_with("cluster.")));
    Ok(settings)
}

impl Group {
    fn of(settings: FlatSettings, runs: Vec<&Run>) -> Self {
        let finished = runs.iter().map(|run| &run.status).filter(|it| it.state == State::Finished);
        // Runs with the same seed are one run, however often it was made.
        let by_seed: BTreeMap<_, _> = finished.map(|status| (status.seed, status)).collect();
        let mut values = BTreeMap::<String, Vec<f64>>::new();
        for status in by_seed.into_values() {
            let best = status.best.iter().flat_map(|Scored { scores, .. }| {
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
        Self {
            folders: runs.iter().map(|run| run.folder.clone()).collect(),
            settings,
            figures: values.into_iter().map(|(name, values)| (name, Spread::of(&values))).collect(),
        }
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
        let (runs, groups) = match self {
            Self::One(run) => return run.fmt(f),
            Self::Several { runs, groups, .. } => (runs, groups),
        };
        runs.iter().try_for_each(|run| writeln!(f, "{run}"))?;
        if let [only] = &groups[..] {
            return write_figures(f, &only.figures);
        }
        writeln!(f, "The settings differ, and only runs that differ by seed alone are averaged.")?;
        let names: BTreeSet<_> = groups.iter().flat_map(|group| group.settings.keys()).collect();
        for Group { folders, settings, figures } in groups {
            writeln!(f, "\n{}", printable(&folders.join(", ")))?;
            for &name in &names {
                let value = settings.get(name).map_or("unset".into(), Value::to_string);
                writeln!(f, "  {}", printable(&format!("{name} = {value}")))?;
            }
            if folders.len() > 1 {
                write_figures(f, figures)?;
            }
        }
        Ok(())
    }
}

fn write_figures(f: &mut fmt::Formatter<'_>, figures: &Figures) -> fmt::Result {
    if figures.is_empty() {
        return writeln!(f, "No run has finished, so there is no mean yet.");
    }
    writeln!(f, "{:<28}runs    mean      sd     min     max", "Over the finished runs")?;
    figures.iter().try_for_each(|(name, Spread { runs, mean, sd, min, max })| {
        let sd = sd.map_or("-".into(), |sd| format!("{sd:.4}"));
        writeln!(f, "{name:<28}{runs:>4}  {mean:.4}  {sd:>6}  {min:.4}  {max:.4}")
    })
}
