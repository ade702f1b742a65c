//! Runs the terms on rows, a panel at a time.

use std::sync::Arc;

use dbso_data::Encoder;
use dbso_network::kernels::{InstructionSet, Noise, ROWS};
use dbso_network::loader::Corruption;
use dbso_network::{Cells, Layout};

use super::signals::{Condition, Signals};
use super::states::Score;
use crate::graph::{Expanded, Value};
use crate::networks::Networks;
use crate::observation::Observation;
use crate::rows::panels;
use crate::terms::{Blame, Kind, Term};

/// With a history, the panels are one stream of rows.
pub struct Scorer<'a> {
    pub set: InstructionSet,
    pub networks: &'a Networks,
    layout: &'a Layout,
    pub rows: Observation<'a>,
    pub terms: Vec<Box<dyn Term + 'a>>,
    pub kinds: Vec<Kind>,
    /// Without one, the score is the value of the only term.
    score: Option<&'a Score>,
    /// For each term, whether it is asked about rows without noise. All are asked about the others.
    pub is_asked: Vec<bool>,
    /// If a baseline has shifted the cells that it is given, the same as they were read, but scaled.
    pub unshifted: Option<Arc<Cells>>,
}

impl<'a> Scorer<'a> {
    /// Terms to which the `score` gives no say are not asked.
    pub fn new(
        set: InstructionSet,
        networks: &'a Networks,
        encoder: &'a Encoder,
        layout: &'a Layout,
        score: Option<&'a Score>,
    ) -> Self {
        let terms = networks.terms(set, encoder, layout);
        let has_say = |term: usize, score: &Score| {
            let mut states = score.blank.iter().map(|band| &band.state).chain([&score.clean]);
            states.any(|state| state.merger.weights.terms[term] > 0.0)
        };
        let is_asked = (0..terms.len()).map(|term| score.is_none_or(|score| has_say(term, score)));
        Self {
            set,
            networks,
            layout,
            rows: networks.observation(set, layout),
            kinds: terms.iter().map(|term| term.kind()).collect(),
            is_asked: is_asked.collect(),
            terms,
            score,
            unshifted: None,
        }
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.terms.iter().map(|term| term.name()).collect()
    }

    /// Forgets the past: the next row is the first of a stream.
    pub fn restart(&mut self) {
        self.terms.iter_mut().for_each(|term| term.restart());
    }

    /// The signals of the next `rows` of `cells`, at most a panel of them, under a `corruption`.
    pub fn signals(
        &mut self,
        cells: &Cells,
        rows: &[u32],
        noise: &mut Noise,
        corruption: &Corruption,
    ) -> [Signals; ROWS] {
        self.rows.loader.load(cells, rows, corruption, noise);
        self.rows.observe(rows.len());
        self.rows.load_unshifted(self.unshifted.as_deref(), rows);
        let mut signals = Condition::of(&self.rows, self.layout)
            .map(|condition| Signals { condition, ..Signals::default() });
        let has_noise = signals.iter().any(|row| row.condition.noise > 0.0);
        for (index, term) in self.terms.iter_mut().enumerate() {
            if has_noise || self.is_asked[index] || term.has_memory() {
                let values = term.values(&self.rows);
                signals.iter_mut().zip(values.0).for_each(|(row, value)| row.values[index] = value);
            }
        }
        signals
    }

    /// The signals of `rows` under a `corruption`. With a history, the past of each run of
    /// consecutive rows is read from `cells` under the same.
    pub fn corrupted(
        &mut self,
        cells: &Cells,
        rows: &[u32],
        noise: &mut Noise,
        corruption: &Corruption,
    ) -> Vec<Signals> {
        let mut all = Vec::with_capacity(rows.len());
        for panel in panels(cells, rows, self.networks.history()) {
            if panel.is_first {
                self.restart();
            }
            let signals = self.signals(cells, &panel.rows, noise, corruption);
            if !panel.is_past {
                all.extend_from_slice(&signals[..panel.rows.len()]);
            }
        }
        all
    }

    /// The signals of `rows` as they are.
    pub fn clean(&mut self, cells: &Cells, rows: &[u32]) -> Vec<Signals> {
        self.corrupted(cells, rows, &mut Noise::UNUSED.clone(), &Corruption::default())
    }

    pub fn score(&self, row: &Signals) -> f32 {
        self.score.map_or(row.values[0], |score| score.of(&self.kinds, row))
    }

    /// Whether the votes by themselves give a `row` a score of `threshold`, or else outweigh the
    /// other terms. Known attacks are often novel too, and then the votes have more to say.
    pub fn votes_lead(&self, row: &Signals, threshold: f32) -> bool {
        let Some(score) = self.score else { return true };
        let (merger, kinds) = (&score.state(row.condition).0.merger, &self.kinds);
        let known = merger.known(kinds, &row.values);
        let others = |kind| merger.through_tables(kind, kinds, &row.values);
        let mut breaches = others(Kind::Limit).filter(|&(_, least)| least >= threshold);
        if merger.known.is_none() {
            false
        } else if score.tail(row.condition, known) >= threshold {
            !breaches.any(|(term, _)| self.terms[term].overrules_votes())
        } else {
            breaches.next().is_none()
                && others(Kind::Novelty).all(|(_, evidence)| evidence <= known)
        }
    }

    /// Each column's share in what the guard makes of the `row` in one `lane` of the latest panel.
    /// The strongest novelty speaks, unless it takes a limit to reach the `threshold`. Columns beyond a
    /// limit count for as much as all together.
    pub fn blame(&self, row: &Signals, lane: usize, threshold: f32) -> Option<Blame> {
        let score = self.score?;
        let merger = &score.state(row.condition).0.merger;
        let terms = |kind| merger.through_tables(kind, &self.kinds, &row.values);
        // In a series it also gives the expected readings.
        let has_say = self.networks.history() > 0
            || score.tail(row.condition, merger.evidence(&self.kinds, &row.values)) >= threshold;
        let strongest = terms(Kind::Novelty).max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| has_say);
        let mut blame = strongest.map_or_else(
            || Blame { parts: vec![0.0; self.layout.fields().len()], ..Blame::default() },
            |(term, _)| self.terms[term].blame(&self.rows, lane),
        );
        normalise(&mut blame.parts);
        for (term, _) in terms(Kind::Limit).filter(|&(_, least)| least > 0.0) {
            let parts = self.terms[term].blame(&self.rows, lane).parts;
            let most = parts.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
            blame.parts.iter_mut().zip(parts).for_each(|(share, part)| *share += part / most);
        }
        normalise(&mut blame.parts);
        Some(blame)
    }

    /// The score of the `seen` rows, as a column of a graph.
    pub(crate) fn graph<'g>(&self, seen: Expanded<'g>) -> Value<'g> {
        let rows = self.rows.graph(seen);
        let values = Vec::from_iter(self.terms.iter().map(|term| term.graph(&rows)));
        let condition =
            || Condition::graph(&rows, self.layout, self.networks.preprocessing.quiet());
        self.score.map_or(values[0], |score| score.graph(&self.kinds, &values, condition()))
    }
}

/// Scales `parts` to a sum of 1, unless all are 0.
fn normalise(parts: &mut [f32]) {
    let total = parts.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    parts.iter_mut().for_each(|part| *part /= total);
}
