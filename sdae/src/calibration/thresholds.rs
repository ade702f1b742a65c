//! How signals become a score and a verdict.

use dbso_data::Encoder;
use dbso_network::Cells;
use dbso_network::kernels::{ROWS, Strip};
use serde::{Deserialize, Serialize};

use super::{Allowances, BudgetError, Merger, Parts, Quantiles, allowances};
use crate::guard::heaviest_noise;
use crate::limits::Limits;
use crate::rows::Excerpt;
use crate::scorer::{Scorer, Signals};
use crate::smoother::Smoother;

/// Without a budget the larger probability wins: the log-odds must be above 0.
const EVEN_ODDS: f32 = 1e-9;
/// A row beyond a limit scores at least this, and 1 more than any calibration row.
const BREACH_SCORE: f32 = 4.0;
/// The share of the drift in the calibration rows that is allowed for once more. The thresholds
/// already include that drift, and the final model learns those rows, so a part is enough.
const FURTHER_DRIFT: f32 = 0.6;
/// Without attacks in training, a noise level is suspect from twice that of the noisiest normal
/// rows on, within these bounds.
const LONE_GUARD_NOISE: [f32; 2] = [0.05, 0.5];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    /// Without a guard there is nothing to merge, and the score is the classifier's log-odds.
    pub merger: Option<Merger>,
    pub window: usize,
    pub quantiles: Quantiles,
    pub false_alarms: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    #[serde(default, skip_serializing_if = "Allowances::is_empty")]
    pub allowances: Allowances,
}

/// What thresholds are fitted to.
pub struct Calibration<'a> {
    pub encoder: &'a Encoder,
    pub cells: &'a Cells,
    /// Rows of `cells` that the networks have not learnt from, in order.
    pub normal: &'a [u32],
    pub window: usize,
    pub false_alarms: Option<f64>,
    pub classifier_share: f32,
    /// The rows are a series that follows the training rows, and whatever drift they show will go on.
    pub follows_training: bool,
    /// Find the allowances for lost columns, which a trial's fitness does not need.
    pub lost_columns: bool,
}

impl Calibration<'_> {
    /// Thresholds without limits.
    pub fn run(&self, scorer: &mut Scorer) -> Thresholds {
        let Self { encoder, cells, normal, window, false_alarms, .. } = *self;
        let mut clean = scorer.clean(cells, normal);
        if scorer.networks.classifier.is_some() {
            self.allow_for_slight_noise(scorer, &mut clean);
        } else {
            // A plant's budget must also hold for its readings as a historian exports them.
            let rounded = Excerpt::of(cells, normal, scorer.networks.history()).rounded(encoder);
            for (exact, rounded) in
                clean.iter_mut().zip(scorer.clean(&rounded.cells, &rounded.rows))
            {
                exact.clean.novelty = exact.clean.novelty.max(rounded.clean.novelty);
            }
        }
        let has_guard = scorer.networks.guard.is_some();
        let mut merger = has_guard.then(|| self.merger(scorer, &clean));
        let mut allowances = Allowances::default();
        if let (Some(merger), Some(budget), true) = (&merger, false_alarms, self.lost_columns) {
            allowances = allowances::fit(scorer, merger, cells, normal, window, budget);
            let mut columns = vec![Strip::ZERO; cells.width()];
            for (signals, rows) in clean.chunks_mut(ROWS).zip(normal.chunks(ROWS)) {
                scorer.set.gather(&mut columns, cells, rows);
                allowances.apply(&columns, signals);
            }
        }
        let scores = clean.iter().map(|row| merged(merger.as_ref(), row).score());
        let quantiles = Quantiles::new(Smoother::new(window).all(scores), window);
        if let Some(Merger { clean: stratum, noisy, blank, .. }) =
            merger.as_mut().filter(|_| self.follows_training)
        {
            let drift = drift(&clean);
            [stratum]
                .into_iter()
                .chain(noisy)
                .chain(blank)
                .for_each(|stratum| stratum.guard.raise(drift));
        }
        Thresholds { merger, window, quantiles, false_alarms, limits: None, allowances }
    }
}

/// How much further the guard's signal, whose median was 0 on the training rows, may drift.
fn drift(later: &[Signals]) -> f32 {
    let medians = later.chunks(later.len().div_ceil(3));
    let medians =
        Vec::from_iter(medians.map(|rows| {
            Quantiles::of_sample(rows.iter().map(|row| row.clean.novelty).collect(), 0.5)
        }));
    let highest = medians.iter().fold(0.0_f32, |a, &b| a.max(b));
    FURTHER_DRIFT * highest
}

fn merged(merger: Option<&Merger>, row: &Signals) -> Parts {
    let Some(merger) = merger else { return Parts { classifier: row.clean.odds, guard: f32::MIN } };
    merger.parts(row).raised(-row.allowance)
}

impl Thresholds {
    pub fn threshold(&self) -> Result<f32, BudgetError> {
        self.false_alarms.map_or(Ok(EVEN_ODDS), |budget| self.quantiles.threshold(budget))
    }

    pub fn breach_score(&self) -> f32 {
        BREACH_SCORE.max(self.quantiles.highest() + 1.0)
    }

    /// The noise levels above which a row is an alert if its residuals are lopsided, and in any
    /// case, for a gauge on this many `residuals`. Allowing for more would let any change pass that
    /// is large enough and moves most readings.
    pub fn noise_bounds(&self, residuals: usize) -> [f32; 2] {
        match &self.merger {
            Some(merger) if residuals > 0 && merger.classifier_share == 0.0 => {
                [(2.0 * merger.clean.at).clamp(LONE_GUARD_NOISE[0], LONE_GUARD_NOISE[1]); 2]
            }
            Some(merger) if residuals > 0 && merger.classifier_share < 1.0 => {
                [merger.clean.at, heaviest_noise(residuals, 3.0)]
            }
            _ => [f32::MAX; 2],
        }
    }

    pub fn parts(&self, row: &Signals, [if_lopsided, at_most]: [f32; 2]) -> Parts {
        let mut parts = merged(self.merger.as_ref(), row);
        if row.breach.is_some() || row.noise > if row.lopsided { if_lopsided } else { at_most } {
            parts.guard = parts.guard.max(self.breach_score());
        }
        parts
    }
}
