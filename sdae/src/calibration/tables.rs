//! Fits the tables of each state to normal rows in that state.

use std::f32::consts::LN_10;

use dbso_data::Encoder;
use dbso_network::Cells;
use dbso_network::kernels::{InstructionSet, Noise, ROWS, Strip};
use dbso_network::loader::Corruption;

use super::copies::{Fault, band_starts, copies};
use super::lost_columns;
use super::quantiles::Quantiles;
use super::surprise::{Tail, surprise};
use super::thresholds::Thresholds;
use crate::networks::Networks;
use crate::rows::Excerpt;
use crate::score::{
    Band, Merger, SILENT, Score, Scorer, Signals, State, Table, WILD_SCORE, Weights,
};
use crate::smoother::Smoother;
use crate::terms::Kind;
use crate::terms::behaviour::BehaviourTerm;

/// The copies for each band, which hold a budget of 3% to a standard error of 0.4 points.
const BAND_ROWS: usize = 2048;
const BLANK_BANDS: usize = 6;
/// A band with fewer copies than this joins the one below.
const LEAST_BAND_ROWS: usize = 256;
/// Beside votes, the odds of a new attack are even at this surprise, for a novelty of weight ½.
const EVEN_SURPRISE: f32 = 2.0;
/// Beside votes, a novelty says nothing below this surprise, which one normal row in 16 reaches.
/// The order of the ordinary rows is then the votes' alone.
const LEAST_SURPRISE: f32 = 1.2;

/// The least score of a row beyond a limit, which is an alert at any budget from one row in 10,000.
const BREACH_SCORE: f32 = 4.0;

/// The weights of the terms on rows without noise, and above each level of it.
#[derive(Clone, Debug)]
pub struct Weighting {
    pub clean: Weights,
    pub noisy: Vec<(f32, Weights)>,
}

impl Weighting {
    pub fn of(score: &Score) -> Self {
        let weights = |state: &State| state.merger.weights.clone();
        let noisy = score.noisy.iter().map(|band| (band.above, weights(&band.state)));
        Self { clean: weights(&score.clean), noisy: noisy.collect() }
    }
}

/// Networks, and `normal` rows that they have not learnt from, in order.
pub struct Fold<'a> {
    pub networks: &'a Networks,
    pub normal: &'a [u32],
}

/// What thresholds are fitted to.
pub struct Calibration<'a> {
    pub set: InstructionSet,
    pub encoder: &'a Encoder,
    pub cells: &'a Cells,
    /// At least one. Their networks have the same terms, and their signals are pooled.
    pub folds: &'a [Fold<'a>],
    pub window: usize,
    pub false_alarms: Option<f64>,
    /// Fit the tails for lost columns, which a trial's fitness does not need.
    pub lost_columns: bool,
}

/// The folds at work.
struct Pool<'a> {
    calibration: &'a Calibration<'a>,
    scorers: Vec<Scorer<'a>>,
    kinds: Vec<Kind>,
}

impl Calibration<'_> {
    /// Without a `weighting`, the score is the value of the only term.
    pub fn run(&self, weighting: Option<&Weighting>) -> Thresholds {
        let Self { set, encoder, window, false_alarms, .. } = *self;
        let layout = encoder.layout();
        let mut scorers = Vec::from_iter(
            self.folds.iter().map(|fold| Scorer::new(set, fold.networks, encoder, &layout, None)),
        );
        for (scorer, weighting) in scorers.iter_mut().zip(weighting.iter().cycle()) {
            scorer.is_asked = weighting.clean.terms.iter().map(|&weight| weight > 0.0).collect();
        }
        let mut pool = Pool { calibration: self, kinds: scorers[0].kinds.clone(), scorers };
        let clean = pool.clean();
        let mut score = weighting.map(|weighting| pool.score(weighting, &clean));
        let scores = clean.iter().map(|row| match &score {
            Some(score) => score.of(&pool.kinds, row),
            None => row.values[0],
        });
        let mut quantiles = Quantiles::new(Smoother::new(window).all(scores), window);
        if score.is_some() && window == 1 {
            quantiles.spread_ties();
        }
        if let Some(score) = &mut score {
            // A behaviour is an alert at any budget, however high the wildest normal row scores.
            let strictest = quantiles.threshold((quantiles.rows() as f64).recip()).unwrap_or(0.0);
            score.raise_breaches(BehaviourTerm::NAME, (strictest - BREACH_SCORE).max(0.0));
        }
        Thresholds { score, window, quantiles, false_alarms }
    }
}

impl Pool<'_> {
    /// The signals that `each` gives for the scorer, the normal rows and the share of each fold.
    fn signals(
        &mut self,
        mut each: impl FnMut(&mut Scorer, &[u32], usize) -> Vec<Signals>,
        count: usize,
    ) -> Vec<Signals> {
        let folds = self.calibration.folds;
        let rows: usize = folds.iter().map(|fold| fold.normal.len()).sum();
        let folds = self.scorers.iter_mut().zip(folds);
        folds
            .flat_map(|(scorer, fold)| {
                each(scorer, fold.normal, (count * fold.normal.len()).div_ceil(rows))
            })
            .collect()
    }

    fn clean(&mut self) -> Vec<Signals> {
        let Calibration { cells, encoder, .. } = *self.calibration;
        let kinds = self.kinds.clone();
        let clean = |scorer: &mut Scorer, normal: &[u32], _| {
            let mut signals = scorer.clean(cells, normal);
            let history = scorer.networks.history();
            if history > 0 {
                // A plant's budget must also hold for its readings as a historian exports them.
                let rounded = Excerpt::of(cells, normal, history).rounded(encoder);
                for (exact, rounded) in
                    signals.iter_mut().zip(scorer.clean(&rounded.cells, &rounded.rows))
                {
                    for term in (0..kinds.len()).filter(|&term| kinds[term] == Kind::Novelty) {
                        exact.values[term] = exact.values[term].max(rounded.values[term]);
                    }
                }
            }
            signals
        };
        self.signals(clean, 0)
    }

    fn copies(&mut self, bands: usize, fault: Fault) -> Vec<Signals> {
        let cells = self.calibration.cells;
        let copies = |scorer: &mut Scorer, normal: &[u32], count| {
            copies(scorer, cells, normal, count, fault)
        };
        self.signals(copies, bands * BAND_ROWS)
    }

    fn score(&mut self, weighting: &Weighting, rows: &[Signals]) -> Score {
        let Calibration { cells, lost_columns, .. } = *self.calibration;
        let clean = self.clean_state(&weighting.clean, rows);

        let copies = self.copies(weighting.noisy.len(), Fault::Noise);
        let starts = weighting.noisy.iter().map(|(above, weights)| (*above, weights));
        let noisy = self.bands(&copies, Fault::Noise, starts);

        let mut copies = self.copies(BLANK_BANDS, Fault::Blanks);
        // An empty row breaches a limit, and the other copies that go belong to other states.
        copies.retain(|copy| {
            self.limits().all(|term| copy.values[term] == 0.0)
                && copy.condition.noise == 0.0
                && !(lost_columns && copy.condition.lost.is_some())
        });
        let starts =
            band_starts(copies.iter().map(|copy| copy.condition.blanks as f32), BAND_ROWS / 2);
        let blank = self.bands(
            &copies,
            Fault::Blanks,
            starts.into_iter().map(|above| (above, &weighting.clean)),
        );

        let tries = if lost_columns { lost_columns::tries(cells.width()) } else { 0 };
        let tails = Vec::from_iter((0..tries).map(|index| {
            let lacking = |scorer: &mut Scorer, normal: &[u32], count| {
                lost_columns::lacking(scorer, cells, normal, count, index)
            };
            let rows = self.signals(lacking, lost_columns::SAMPLE);
            self.tail(&clean.merger, &rows)
        }));
        let lost = tails.iter().cycle().take(cells.width()).cloned().collect();
        let terms = self.scorers[0].names().into_iter().map(str::to_owned).collect();
        Score { terms, clean, noisy, blank, lost }
    }

    fn limits(&self) -> impl Iterator<Item = usize> {
        (0..self.kinds.len()).filter(|&term| self.kinds[term] == Kind::Limit)
    }

    /// A row that the gauge takes for clean may have noise up to its quiet level. Novelties and
    /// limits are measured against rows with that much, and so do not take such noise for an attack.
    fn clean_state(&mut self, weights: &Weights, rows: &[Signals]) -> State {
        let (cells, quiet) =
            (self.calibration.cells, self.scorers[0].networks.preprocessing.quiet());
        let corruption = Corruption { deviation: Some(Strip([quiet; ROWS])), blank: None };
        let mut noise = Noise::new(0, "quiet noise", &[]);
        let noisiest = |scorer: &mut Scorer, normal: &[u32], _| {
            scorer.rows.is_denoising = false;
            let signals = scorer.corrupted(cells, normal, &mut noise, &corruption);
            scorer.rows.is_denoising = true;
            signals
        };
        let noisiest = (quiet > 0.0).then(|| self.signals(noisiest, 0));
        let merger = self.merger(weights, noisiest.as_deref().unwrap_or(rows));
        let quiet_rows =
            Vec::from_iter(rows.iter().copied().filter(|row| row.condition.noise == 0.0));
        State {
            tail: self.tail(&merger, if quiet_rows.is_empty() { rows } else { &quiet_rows }),
            merger,
        }
    }

    /// The states of the `copies` with a `fault` above each of the `starts`.
    fn bands<'w>(
        &self,
        copies: &[Signals],
        fault: Fault,
        starts: impl DoubleEndedIterator<Item = (f32, &'w Weights)>,
    ) -> Vec<Band> {
        let (mut bands, mut end) = (Vec::new(), f32::INFINITY);
        for (above, weights) in starts.rev() {
            let is_within = |copy: &&Signals| {
                let level = fault.level(copy.condition);
                above < level && level <= end
            };
            let rows = Vec::from_iter(copies.iter().filter(is_within).copied());
            if rows.len() >= LEAST_BAND_ROWS {
                let merger = self.merger(weights, &rows);
                bands.insert(
                    0,
                    Band { above, state: State { tail: self.tail(&merger, &rows), merger } },
                );
                end = above;
            }
        }
        bands
    }

    fn merger(&self, weights: &Weights, rows: &[Signals]) -> Merger {
        let has_votes = self.kinds.contains(&Kind::Vote);
        // The votes on a later stretch of a series are no odds, so like a novelty they count by their rarity.
        let votes_lead = has_votes && self.scorers[0].networks.history() == 0;
        let known = || match votes_lead {
            true => Table::line(1.0 / LN_10, weights.bias / LN_10),
            false => {
                let votes = rows.iter().map(|row| weights.pool(&self.kinds, &row.values));
                surprise(votes, Tail::Exponential).then(|surprise| surprise + weights.bias / LN_10)
            }
        };
        let table = |(term, &weight): (usize, &f32)| {
            let values = rows.iter().map(|row| row.values[term]);
            let evidence = |surprise: f32| match votes_lead {
                true if surprise < LEAST_SURPRISE => SILENT,
                true => weight * surprise - 0.5 * EVEN_SURPRISE,
                false => surprise,
            };
            match self.kinds[term] {
                Kind::Novelty if weight > 0.0 => {
                    let tail = Tail::Pareto(self.scorers[0].terms[term].least_tail_step());
                    Some(surprise(values, tail).then(evidence))
                }
                Kind::Limit => Some(breach(values)),
                _ => None,
            }
        };
        Merger {
            weights: weights.clone(),
            known: has_votes.then(known),
            tables: weights.terms.iter().enumerate().map(table).collect(),
            weaker_share: None,
        }
    }

    fn tail(&self, merger: &Merger, rows: &[Signals]) -> Table {
        surprise(
            rows.iter().map(|row| merger.evidence(&self.kinds, &row.values)),
            Tail::Exponential,
        )
    }
}

/// From the excess over a limit to the least score. Noise carries normal rows beyond a limit too,
/// so only more than their `excesses` is a breach.
fn breach(excesses: impl Iterator<Item = f32>) -> Table {
    let usual = excesses.fold(0.0, f32::max);
    Table::through(
        [[0.0, 0.0], [1e-4, BREACH_SCORE], [1.0, WILD_SCORE], [8.0, WILD_SCORE + 2.0]]
            .map(|[excess, score]| [usual + excess, score]),
    )
}
