//! Settings of the search over individuals.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Range, Recipe, SettingsError, within};

const PAPER_SPACE: &[(&str, &str)] =
    &[("layers", "1..3"), ("nodes", "1..128:linear"), ("masking", "0..1")];

/// What the robust recipe varies. Each range must hold the value that `train` uses.
const ROBUST_SPACE: &[(&str, &str)] =
    &[("layers", "1..3"), ("nodes", "16..128:log"), ("masking", "0..0.3")];

/// The same, for what only matters where there are attacks to classify.
const CLASSIFIER_SPACE: &[(&str, &str)] = &[
    ("training.rate", "0.3x..3x"),
    ("training.bins", "24..96:log"),
    ("training.member_rate", "0.3x..2x"),
    ("training.member_epochs", "1x..4x"),
];

/// The same, for where the guard is the whole detector.
const GUARD_SPACE: &[(&str, &str)] = &[("training.mixtures", "1x..3x")];

/// What it also varies for a series. A stuck sensor must show within the shortest history.
const SERIES_SPACE: &[(&str, &str)] = &[("training.history", "24..72")];

fn ranges(table: &[(&str, &str)]) -> impl Iterator<Item = (String, Range)> {
    let parsed = |range: &str| range.parse().expect("the default ranges are valid");
    table.iter().map(move |&(name, range)| (name.to_owned(), parsed(range)))
}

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
    /// Give each trial a short pilot first, and stop there if that is poor.
    pub early_stopping: bool,
    /// Children bred for each place, of which the most promising is trained.
    pub candidates: usize,
    /// How many generations may start before an earlier one has ended.
    pub overlap: usize,
    /// Give an individual that comes up again its earlier result instead of training it.
    pub reuse_results: bool,
    /// Make the baseline the first trial, if it lies in the space.
    pub try_baseline: bool,
    /// The best trials that are scored again, beside the baseline, to find the winner.
    pub finalists: usize,
    /// The fresh seeds on which each finalist is scored.
    pub reruns: usize,
    /// End the search after this many trials, even within a generation.
    pub max_trials: Option<usize>,
    /// Seconds from the command's start within which the model should be ready.
    #[serde(default, deserialize_with = "seconds")]
    pub time_limit: Option<f64>,
    /// The most weights that the final model may have.
    pub max_weights: Option<usize>,
    /// The range of `layers`, `nodes`, `masking` and each further gene.
    pub space: BTreeMap<String, Range>,
}

impl SearchSettings {
    const MOST_TRIALS: usize = 10_000_000;

    pub fn defaults(recipe: Recipe) -> Self {
        let robust = recipe == Recipe::Robust;
        let space = match recipe {
            Recipe::Robust => {
                [ROBUST_SPACE, CLASSIFIER_SPACE, GUARD_SPACE].into_iter().flat_map(ranges).collect()
            }
            Recipe::Paper => ranges(PAPER_SPACE).collect(),
        };
        Self {
            strategy: Strategy::Dbso,
            population: 20,
            generations: if robust { 2 } else { 10 },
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
            try_baseline: robust,
            finalists: if robust { 3 } else { 1 },
            reruns: 3,
            max_trials: None,
            time_limit: None,
            max_weights: None,
            space,
        }
    }

    /// Fits the default space to the data: only attacks train members, and only a series has a
    /// history. Ranges that were given stay.
    pub(super) fn fit_space(&mut self, has_attacks: bool, history_was_chosen: bool) {
        let idle: Vec<_> =
            ranges(if has_attacks { GUARD_SPACE } else { CLASSIFIER_SPACE }).collect();
        self.space.retain(|name, range| !idle.contains(&(name.clone(), range.clone())));
        for (name, range) in ranges(SERIES_SPACE).filter(|_| history_was_chosen) {
            self.space.entry(name).or_insert(range);
        }
    }

    /// The number of trials in the whole search, repeats included.
    pub fn trials(&self) -> usize {
        let planned = self.population.saturating_mul(self.generations + 1);
        planned.min(self.max_trials.unwrap_or(usize::MAX))
    }

    /// The most trials that can run at one time.
    pub fn width(&self) -> usize {
        self.population * (self.overlap.min(self.generations) + 1)
    }

    pub(super) fn check(&self) -> Result<(), SettingsError> {
        within("search.population", self.population, 2..=100_000)?;
        within("search.generations", self.generations, 0..=100_000)?;
        let product = "search.population × (search.generations + 1)";
        within("search.max_trials", self.max_trials.unwrap_or(1), 1..=Self::MOST_TRIALS)?;
        within(product, self.trials(), 1..=Self::MOST_TRIALS)?;
        within("search.finalists", self.finalists, 0..=100)?;
        within("search.reruns", self.reruns, 2..=100)?;
        within("search.time_limit", self.time_limit.unwrap_or(1.0), 1.0..=1e9)?;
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

/// A number of seconds, or a duration such as `1h30m`.
fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let text = crate::genome::value_text(&Deserialize::deserialize(deserializer)?);
    let spelled = |_| humantime::parse_duration(&text).map(|duration| duration.as_secs_f64());
    let unreadable = |_| Error::custom(format!("`{text}` is not a duration such as 90s or 1h30m"));
    text.parse().or_else(spelled).map(Some).map_err(unreadable)
}
