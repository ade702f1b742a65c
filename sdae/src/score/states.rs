//! The score in each state that a row can be in.

use serde::{Deserialize, Serialize};

use super::merger::Merger;
use super::signals::{Condition, ConditionGraph, Signals};
use super::table::Table;
use crate::graph::Value;
use crate::terms::Kind;

/// The least score of a row far beyond a limit: one normal row in a million.
pub const WILD_SCORE: f32 = 6.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The names of the terms.
    pub terms: Vec<String>,
    pub clean: State,
    /// By rising noise level, and by rising number of blanks. Noise comes first.
    pub noisy: Vec<Band>,
    pub blank: Vec<Band>,
    /// For each column or for none, the tail among rows that lack only that column. They are
    /// otherwise scored as clean rows, so that a lost sensor does not blunt the detector to the others.
    pub lost: Vec<Table>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    #[serde(flatten)]
    pub merger: Merger,
    /// From the merged evidence to the score.
    pub tail: Table,
}

/// The state of the rows whose fault is `above` a level, and not above that of the next band.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    pub above: f32,
    #[serde(flatten)]
    pub state: State,
}

impl Score {
    pub fn states(&self) -> impl Iterator<Item = &State> {
        [&self.clean]
            .into_iter()
            .chain(self.noisy.iter().chain(&self.blank).map(|band| &band.state))
    }

    /// Adds `more` to the score of a row beyond the limit with this `name`, if there is one.
    pub fn raise_breaches(&mut self, name: &str, more: f32) {
        let Some(term) = self.terms.iter().position(|term| term == name) else { return };
        let bands = self.noisy.iter_mut().chain(&mut self.blank).map(|band| &mut band.state);
        for state in bands.chain([&mut self.clean]) {
            let table = &mut state.merger.tables[term];
            *table = table
                .as_ref()
                .map(|it| it.then(|least| if least > 0.0 { least + more } else { least }));
        }
    }

    /// Whether it is for terms of these `names`, and a table of this many `columns`.
    pub fn suits(&self, names: &[&str], columns: usize) -> bool {
        let has_all = |State { merger, .. }: &State| {
            [merger.weights.terms.len(), merger.tables.len()] == [names.len(); 2]
        };
        let rises = |bands: &Vec<Band>| bands.is_sorted_by(|a, b| a.above < b.above);
        self.terms == names
            && self.states().all(has_all)
            && [&self.noisy, &self.blank].into_iter().all(rises)
            && [0, columns].contains(&self.lost.len())
    }

    /// The state of a row, and the tail of the column that it has lost.
    pub fn state(&self, row: Condition) -> (&State, Option<&Table>) {
        let band =
            |bands: &'_ [Band], level: f32| bands.iter().rposition(|band| level > band.above);
        let lost = row.lost.and_then(|column| self.lost.get(column as usize));
        match (band(&self.noisy, row.noise), lost, band(&self.blank, row.blanks as f32)) {
            (Some(noisy), ..) => (&self.noisy[noisy].state, None),
            (None, None, Some(blank)) => (&self.blank[blank].state, None),
            (None, lost, _) => (&self.clean, lost),
        }
    }

    /// The score of a row with this much `evidence`. Losing a column never raises it.
    pub fn tail(&self, row: Condition, evidence: f32) -> f32 {
        let (state, lost) = self.state(row);
        lost.iter().fold(state.tail.at(evidence), |score, lost| score.min(lost.at(evidence)))
    }

    /// The score of a `row`, whose terms are of these `kinds`.
    pub fn of(&self, kinds: &[Kind], row: &Signals) -> f32 {
        let merger = &self.state(row.condition).0.merger;
        let score = self.tail(row.condition, merger.evidence(kinds, &row.values));
        let limits = merger.through_tables(Kind::Limit, kinds, &row.values);
        limits.fold(score, |score, (_, least)| score.max(least))
    }

    pub(super) fn graph<'g>(
        &self,
        kinds: &[Kind],
        values: &[Value<'g>],
        row: ConditionGraph<'g>,
    ) -> Value<'g> {
        let graph = row.noise.graph;
        let band = |bands: &[Band], level: Value<'g>| {
            bands
                .iter()
                .fold(level * 0.0, |count, band| count + level.exceeds(graph.number(band.above)))
        };
        let (noisy, blank) = (band(&self.noisy, row.noise), band(&self.blank, row.blanks));
        let is_lost = (row.lost + 1.0).clip(0.0, f32::from(!self.lost.is_empty()));
        let blank = (blank + blank.clip(0.0, 1.0) * self.noisy.len() as f32) * is_lost.negated();
        let choice = blank.or_where(noisy, noisy);

        let mergers = Vec::from_iter(self.states().map(|state| &state.merger));
        let [evidence, least] = Merger::graph(&mergers, choice, kinds, values);
        let tails = Vec::from_iter(self.states().map(|state| &state.tail));
        let mut score = Table::graph(&tails, choice, evidence);
        if !self.lost.is_empty() {
            let lost = Table::graph(&Vec::from_iter(&self.lost), row.lost.at_least(0.0), evidence);
            let applies = is_lost * noisy.clip(0.0, 1.0).negated();
            score = score.or_where(applies, score.op("Min", &[lost]));
        }
        score.op("Max", &[least])
    }
}
