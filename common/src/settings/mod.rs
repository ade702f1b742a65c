//! Every setting of a run. The recipe supplies the defaults; a TOML file and then the command line
//! override them.

mod cluster;
mod data;
mod range;
mod resolved;
mod search;
mod training;
mod variants;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

pub use cluster::*;
pub use data::*;
pub use range::Range;
pub use resolved::Resolved;
pub use search::*;
pub use training::*;

use crate::Space;
use crate::genome::GENE_PREFIX;

/// Keeps a first try short.
const DEMO_GENERATIONS: usize = 1;

/// A setting that cannot be used, and why.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(pub String);

/// A named set of defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Recipe {
    #[default]
    Robust,
    Paper,
}

/// Where a run reads and writes. Results depend on what the training files hold, not their names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Files {
    pub train: Vec<PathBuf>,
    pub test: Option<PathBuf>,
    pub out: Option<PathBuf>,
    /// Use simulated flows in place of `train` and `test`.
    pub demo: bool,
}

/// All settings. Those under `files` and `cluster` never affect results; all others do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub seed: u64,
    pub recipe: Recipe,
    pub files: Files,
    pub data: DataSettings,
    pub training: TrainingSettings,
    pub fitness: FitnessSettings,
    pub search: SearchSettings,
    pub cluster: ClusterSettings,
}

/// The part of the settings that a trial depends on, which is all that a worker is sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrialSettings {
    pub seed: u64,
    pub training: TrainingSettings,
    pub fitness: FitnessSettings,
}

impl Settings {
    pub fn defaults(recipe: Recipe) -> Self {
        Self {
            seed: 0,
            recipe,
            files: Files::default(),
            data: DataSettings::defaults(recipe),
            training: TrainingSettings::defaults(recipe),
            fitness: FitnessSettings::defaults(recipe),
            search: SearchSettings::defaults(recipe),
            cluster: ClusterSettings::default(),
        }
    }

    /// Lays `layers` over their recipe's defaults, later ones on top, and checks the result.
    pub fn from_layers(layers: impl IntoIterator<Item = Table>) -> Result<Self, SettingsError> {
        let unusable = |error: toml::de::Error| {
            SettingsError(format!("bad setting: {}", error.to_string().trim().replace('\n', " ")))
        };
        let mut given = Table::new();
        for layer in layers {
            overlay_settings(&mut given, layer);
        }
        let recipe = given.get("recipe").cloned().map(Value::try_into).transpose();
        let mut defaults = Self::defaults(recipe.map_err(unusable)?.unwrap_or_default());
        if given.get("files").and_then(|files| files.get("demo")?.as_bool()) == Some(true) {
            defaults.search.generations = DEMO_GENERATIONS;
        }
        let mut table = Table::try_from(defaults).expect("the defaults are valid TOML");
        overlay_settings(&mut table, given);
        let settings: Self = table.try_into().map_err(unusable)?;
        settings.data.check()?;
        settings.training.check()?;
        settings.fitness.check()?;
        settings.search.check()?;
        settings.cluster.check()?;
        Space::new(&settings)?;
        Ok(settings)
    }

    /// The settings as a file that `--config` accepts.
    pub fn to_toml(&self) -> Result<String, SettingsError> {
        toml::to_string(self).map_err(|error| SettingsError(format!("bad setting: {error}")))
    }
}

/// Each value in `table` under its dotted name.
pub fn flatten(table: &Table) -> BTreeMap<String, Value> {
    let mut flat = BTreeMap::new();
    for (name, value) in table {
        if let Value::Table(section) = value {
            flat.extend(flatten(section).into_iter().map(|(key, v)| (format!("{name}.{key}"), v)));
        } else {
            flat.insert(name.clone(), value.clone());
        }
    }
    flat
}

/// A setting that `layer` gives is no longer varied, unless `layer` itself varies it.
fn overlay_settings(base: &mut Table, mut layer: Table) {
    fn space(settings: &mut Table) -> Option<&mut Table> {
        settings.get_mut("search")?.get_mut("space")?.as_table_mut()
    }
    // Without quotes, TOML takes the gene `training.rate` for a table and a key.
    if let Some(ranges) = space(&mut layer) {
        *ranges = flatten(ranges).into_iter().collect();
    }
    if let Some(ranges) = space(base) {
        let given = flatten(&layer);
        ranges.retain(|name, _| !(name.starts_with(GENE_PREFIX) && given.contains_key(name)));
    }
    overlay(base, layer);
}

fn overlay(base: &mut Table, layer: Table) {
    for (key, value) in layer {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(section)), Value::Table(changes)) => overlay(section, changes),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// Checks that the setting `name` lies in `range`.
pub fn within<T>(name: &str, value: T, range: RangeInclusive<T>) -> Result<(), SettingsError>
where
    T: PartialOrd + Display,
{
    if range.contains(&value) {
        return Ok(());
    }
    let (low, high) = range.into_inner();
    Err(SettingsError(format!("bad setting: {name} must be from {low} to {high}, not {value}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layered(layers: &[&str]) -> Result<Settings, SettingsError> {
        Settings::from_layers(layers.iter().map(|layer| layer.parse().unwrap()))
    }

    #[test]
    fn later_layers_win_and_the_recipe_fills_the_rest() {
        let file = "recipe = 'paper'\n[search]\npopulation = 8\ngenerations = 3";
        let settings = layered(&[file, "search.population = 6"]).unwrap();
        assert_eq!((settings.search.population, settings.search.generations), (6, 3));
        assert_eq!(settings.training, TrainingSettings::defaults(Recipe::Paper));
    }

    #[test]
    fn the_demo_is_short_unless_its_generations_are_given() {
        let generations =
            |layer| layered(&[layer, "files.demo = true"]).unwrap().search.generations;
        assert_eq!(["seed = 1", "search.generations = 10"].map(generations), [1, 10]);
    }

    #[test]
    fn written_settings_read_back_the_same() {
        for recipe in [Recipe::Robust, Recipe::Paper] {
            let settings = Settings::defaults(recipe);
            assert_eq!(layered(&[&settings.to_toml().unwrap()]), Ok(settings));
        }
    }

    #[test]
    fn a_bad_setting_is_named() {
        for (layer, name) in [
            ("search.populaton = 5", "populaton"),
            ("search.population = 'many'", "population"),
            ("fitness.alpha = 1.5", "fitness.alpha"),
            ("training.rate = nan", "training.rate"),
            ("recipe = 'best'", "robust"),
        ] {
            let message = layered(&[layer]).unwrap_err().0;
            assert!(message.contains(name), "{message}");
        }
    }
}
