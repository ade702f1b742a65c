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
    /// The most clusters that k-means forms.
    pub clusters: usize,
    /// The chance that one centre has `L` and `N` redrawn for a generation.
    pub replace_centre: f64,
    /// The chance that a base comes from one cluster rather than two.
    pub one_cluster: f64,
    /// The chance that a base from one cluster is its centre.
    pub one_centre: f64,
    /// The chance that a base from two clusters blends their centres.
    pub two_centres: f64,
    /// `I_max` of classic BSO; by default `generations` when the run first starts.
    pub bso_horizon: Option<usize>,
    /// Stop a child that clearly will not beat the member in its place.
    pub early_stopping: bool,
    /// Children bred for each place, of which the most promising is trained.
    pub candidates: usize,
    /// How many generations may start before an earlier one has ended.
    pub overlap: usize,
    /// Give an individual that comes up again its earlier result instead of training it.
    pub reuse_results: bool,
}

impl SearchSettings {
    const MOST_TRIALS: usize = 10_000_000;

    pub fn defaults(recipe: Recipe) -> Self {
        let robust = recipe == Recipe::Robust;
        Self {
            strategy: Strategy::Dbso,
            population: 20,
            generations: 10,
            clusters: 5,
            replace_centre: 0.1,
            one_cluster: 0.8,
            one_centre: 0.4,
            two_centres: 0.5,
            bso_horizon: None,
            early_stopping: robust,
            candidates: if robust { 16 } else { 1 },
            overlap: 0,
            reuse_results: true,
        }
    }

    /// The number of trials in the whole search, repeats included.
    pub fn trials(&self) -> usize {
        self.population.saturating_mul(self.generations + 1)
    }

    /// The most trials that can run at one time.
    pub fn width(&self) -> usize {
        self.population * (self.overlap.min(self.generations) + 1)
    }

    pub(super) fn check(&self) -> Result<(), SettingsError> {
        within("search.population", self.population, 2..=100_000)?;
        within("search.generations", self.generations, 0..=100_000)?;
        let product = "search.population × (search.generations + 1)";
        within(product, self.trials(), 2..=Self::MOST_TRIALS)?;
        within("search.clusters", self.clusters, 1..=1000)?;
        within("search.replace_centre", self.replace_centre, 0.0..=1.0)?;
        within("search.one_cluster", self.one_cluster, 0.0..=1.0)?;
        within("search.one_centre", self.one_centre, 0.0..=1.0)?;
        within("search.two_centres", self.two_centres, 0.0..=1.0)?;
        within("search.bso_horizon", self.bso_horizon.unwrap_or(0), 0..=100_000)?;
        within("search.candidates", self.candidates, 1..=1000)?;
        within("search.overlap", self.overlap, 0..=100)
    }
}
