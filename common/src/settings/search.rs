//! Settings of the search over individuals.

use serde::{Deserialize, Serialize};

use super::{Recipe, SettingsError, within};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    Dbso,
    Bso,
    Random,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchSettings {
    pub strategy: Strategy,
    pub population: usize,
    /// Generations bred after the random first one.
    pub generations: usize,
    /// Stop a child that clearly will not beat the member in its place.
    pub early_stopping: bool,
}

impl SearchSettings {
    pub fn defaults(recipe: Recipe) -> Self {
        Self {
            strategy: Strategy::Dbso,
            population: 20,
            generations: 10,
            early_stopping: recipe == Recipe::Robust,
        }
    }

    pub(super) fn check(&self) -> Result<(), SettingsError> {
        within("search.population", self.population, 2..=100_000)?;
        within("search.generations", self.generations, 0..=100_000)
    }
}
