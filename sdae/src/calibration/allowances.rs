//! Holds the budget when a whole column is lost.
//!
//! The strata know only how many cells a row lacks, and some columns are missed more than others.
//! So each column is blanked in turn, and gets what must come off the score to keep the budget.

use dbso_network::Cells;
use dbso_network::cells::BLANK;

use super::{Merger, Quantiles};
use crate::rows::{Excerpt, sample};
use crate::scorer::Scorer;
use crate::smoother::Smoother;

/// The rows on which each column is tried.
const SAMPLE: usize = 1500;
/// The cells that all tries may score together. Wider tables lose several columns in each try.
const MOST_CELLS: usize = 12_000_000;

/// For each column, how much its loss raises the score that a share `budget` of `normal` rows reach.
pub fn fit(
    scorer: &mut Scorer,
    merger: &Merger,
    cells: &Cells,
    normal: &[u32],
    window: usize,
    budget: f64,
) -> Vec<f32> {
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
    let mut level = |cells: &Cells| {
        let signals = scorer.clean(cells, &whole.rows);
        let scores = Smoother::new(window).all(signals.iter().map(|row| merger.parts(row).score()));
        Quantiles::of_sample(scores, budget)
    };
    let usual = level(&whole.cells);
    let tries = (MOST_CELLS / whole.cells.values().len()).clamp(1, width);
    let mut allowances = vec![0.0; width];
    for first in 0..tries {
        let mut lacking = whole.cells.clone();
        for row in lacking.values_mut().chunks_mut(width) {
            row[first..].iter_mut().step_by(tries).for_each(|cell| *cell = BLANK);
        }
        let allowance = (level(&lacking) - usual).max(0.0) * dilution;
        allowances[first..].iter_mut().step_by(tries).for_each(|each| *each = allowance);
    }
    allowances
}
