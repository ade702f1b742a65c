//! Settings in which the defaults that depend on the data are filled in.

use std::ops::Deref;

use super::{
    DataSettings, Range, Recipe, Settings, SplitKind, TrainingSettings, TrialSettings,
    USUAL_HISTORY,
};

/// The mixtures of a guard that has neither classifiers nor a forecast beside it. One loose component
/// then hides a whole attack type, which further mixtures make less likely.
const LONE_MIXTURES: usize = 4;

/// The settings in force for one table. They can be read, but no longer changed.
#[derive(Clone, Debug, PartialEq)]
pub struct Resolved(Settings);

impl Settings {
    fn varies(&self, name: &str) -> bool {
        // Multiples of a setting that is off leave it off.
        match self.search.space.get(name) {
            Some(Range::Multiples { .. }) => name == "training.window",
            range => range.is_some(),
        }
    }

    /// Whether rows that turn out to be a series get a history.
    pub fn may_be_series(&self) -> bool {
        self.training.guard
            && self.training.history != Some(0)
            && self.data.split != Some(SplitKind::Random)
    }

    /// Whether a table with or without attacks is taken to be in time order, even if it is no series.
    pub fn splits_by_time(&self, has_attacks: bool) -> bool {
        let looks_back = self.training.window > 1 || self.training.history() > 0;
        let may_look_back = self.varies("training.window") || self.varies("training.history");
        self.data
            .split
            .map_or(!has_attacks || looks_back || may_look_back, |it| it == SplitKind::Time)
    }

    /// How a table with or without attacks is split, and the settings that the split follows.
    /// `is_series` finds out whether its rows are predicted by those before them.
    pub fn for_split(
        &self,
        has_attacks: bool,
        is_series: impl FnOnce() -> bool,
    ) -> (SplitKind, Self) {
        let usual = || if self.may_be_series() && is_series() { USUAL_HISTORY } else { 0 };
        let history = self.training.history.unwrap_or_else(usual);
        let is_ordered =
            self.splits_by_time(has_attacks) || history > 0 && self.data.split.is_none();
        let kind = if is_ordered { SplitKind::Time } else { SplitKind::Random };
        let mut data = DataSettings { split: Some(kind), ..self.data.clone() };
        let has_budget =
            self.training.false_alarms.is_some() || self.varies("training.false_alarms");
        if has_budget && data.calibration == 0.0 {
            // A budget cannot be kept without rows to set the thresholds on.
            data.calibration = DataSettings::defaults(Recipe::Robust).calibration;
        }
        let is_alone = !has_attacks && history == 0;
        let mixtures = self.training.mixtures.or(is_alone.then_some(LONE_MIXTURES));
        let training =
            TrainingSettings { history: Some(history), mixtures, ..self.training.clone() };
        let mut search = self.search.clone();
        search.fit_space(has_attacks, self.training.history.is_none() && history > 0);
        (kind, Self { data, training, search, ..self.clone() })
    }

    /// Fills in the defaults that depend on the number of training rows.
    pub fn resolve(mut self, training_rows: usize) -> Resolved {
        self.training.resolve(training_rows);
        Resolved(self)
    }
}

impl Resolved {
    /// The same for a run that `first` had this many generations, which a later start may raise.
    pub fn for_run(&self, first: Option<usize>) -> Self {
        let mut settings = self.0.clone();
        settings.search.bso_horizon.get_or_insert(first.unwrap_or(self.search.generations));
        Self(settings)
    }

    /// The settings that repeat a run which its time limit ended after this many `trials`.
    pub fn cut_to(&self, trials: usize, finalists: usize) -> Self {
        let mut settings = self.0.clone();
        settings.search.max_trials = Some(trials);
        settings.search.finalists = finalists;
        settings.search.time_limit = None;
        Self(settings)
    }

    pub fn for_trials(&self) -> TrialSettings {
        TrialSettings {
            seed: self.seed,
            training: self.training.clone(),
            fitness: self.fitness.clone(),
        }
    }
}

impl Deref for Resolved {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.0
    }
}
