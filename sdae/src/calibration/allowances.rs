//! Holds the budget when a whole column is lost.
//!
//! The strata know only how many cells a row lacks, and some columns are missed more than others.
//! So each column is blanked in turn, and gets what must come off the score to keep the budget.

use dbso_network::Cells;
use dbso_network::cells::BLANK;
use dbso_network::kernels::Strip;
use serde::{Deserialize, Serialize};

use super::{Merger, Quantiles};
use crate::rows::{Excerpt, sample};
use crate::scorer::{Scorer, Signals};
use crate::smoother::Smoother;

/// The rows on which each column is tried.
const SAMPLE: usize = 1500;
/// The cells that all tries may score together. Wider tables lose several columns in each try.
const MOST_CELLS: usize = 12_000_000;

/// For each column, what comes off the score of a row that lacks it. Both lists may be empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allowances {
    /// If the row lacks others too. It gets the mean over its blank columns.
    pub with_others: Vec<f32>,
    /// If it lacks no other. It is then held to the standard of whole rows, since that of rows with
    /// random blanks would blunt the detector to all the columns that remain.
    pub alone: Vec<f32>,
}

impl Allowances {
    pub fn is_empty(&self) -> bool {
        self.alone.is_empty()
    }

    /// Whether they suit a table of this many `columns`.
    pub fn suit(&self, columns: usize) -> bool {
        [0, columns].contains(&self.alone.len()) && self.with_others.len() == self.alone.len()
    }

    /// Allows for the blanks in these `columns` of a panel's `rows`.
    pub fn apply(&self, columns: &[Strip], rows: &mut [Signals]) {
        let [mut with_others, mut alone, mut count] = [Strip::ZERO; 3];
        for (cells, each) in columns.iter().zip(self.with_others.iter().zip(&self.alone)) {
            if cells.has_blanks() {
                let add = |total: Strip, amount: f32| {
                    total.zip(cells, |total, cell| total + f32::from(cell.is_nan()) * amount)
                };
                with_others = add(with_others, *each.0);
                alone = add(alone, *each.1);
                count = add(count, 1.0);
            }
        }
        for (lane, row) in rows.iter_mut().enumerate() {
            if count.0[lane] == 1.0 {
                row.blank = 0.0;
                row.allowance = alone.0[lane];
            } else {
                row.allowance = with_others.0[lane] / count.0[lane].max(1.0);
            }
        }
    }
}

/// For each column, how much its loss raises the score that a share `budget` of `normal` rows reach.
pub fn fit(
    scorer: &mut Scorer,
    merger: &Merger,
    cells: &Cells,
    normal: &[u32],
    window: usize,
    budget: f64,
) -> Allowances {
    let history = scorer.networks.history();
    let normal = sample(normal, SAMPLE.max(normal.len().min(30 * window)), history.max(window - 1));
    let whole = Excerpt::of(cells, &normal, history);
    let width = cells.width();
    // A row's allowance is the mean over its blank columns, so those that it has anyway dilute it.
    let blanks = Vec::from_iter(
        whole
            .rows
            .iter()
            .map(|&row| whole.cells.row(row as usize).iter().filter(|cell| cell.is_nan()).count()),
    );
    let dilution = 1.0 + blanks.iter().sum::<usize>() as f32 / blanks.len() as f32;
    let level = |signals: &[Signals]| {
        let scores = Smoother::new(window).all(signals.iter().map(|row| merger.parts(row).score()));
        Quantiles::of_sample(scores, budget)
    };
    let usual = level(&scorer.clean(&whole.cells, &whole.rows));
    let tries = (MOST_CELLS / whole.cells.values().len()).clamp(1, width);
    let mut allowances = Allowances { with_others: vec![0.0; width], alone: vec![0.0; width] };
    for first in 0..tries {
        let mut lacking = whole.cells.clone();
        for row in lacking.values_mut().chunks_mut(width) {
            row[first..].iter_mut().step_by(tries).for_each(|cell| *cell = BLANK);
        }
        let mut signals = scorer.clean(&lacking, &whole.rows);
        let with_others = (level(&signals) - usual).max(0.0) * dilution;
        signals.iter_mut().for_each(|row| row.blank = 0.0);
        let alone = (level(&signals) - usual).max(0.0);
        for column in (first..width).step_by(tries) {
            allowances.with_others[column] = with_others;
            allowances.alone[column] = alone;
        }
    }
    allowances
}
