//! Finds the modes of a series that only one stretch of it shows, and deals its rows to folds.
//!
//! A density that lacks such a mode gives its rows huge scores, which say nothing about a model that has
//! learnt it. They would set a threshold that no fault reaches.

use dbso_sdae::calibration::Quantiles;

use dbso_network::FieldKind;
use dbso_sdae::rows::runs;

use super::Trainer;
use super::upsets::{fence, without};

/// Few and long, so that their scores show how far the plant drifts.
const FOLDS: usize = 3;
/// A mode is found, and dealt to the folds, in blocks of this many rows.
const BLOCK: usize = 32;
/// On the rows that a density has learnt, its median is 0 and only 3% are above 1. Drift goes beyond
/// that, but another mode goes beyond this.
const FOREIGN: f32 = 4.0;
/// A change at the end is the new normal once it has lasted for this many histories.
const LASTING: usize = 4;
/// In a stop, at least two numbers, and one of so many, are this low on its scale.
const NUMBERS_PER_IDLE: usize = 3;
const IDLE: f32 = 0.05;
/// The first rows of a stop are not learnt with it. They are far from their forecast, and would make
/// its component so wide that no row of it is likely.
const SETTLING: usize = 2;

impl Trainer<'_> {
    /// Those of the `novel` ones among all `rows` that are the new normal of their machine.
    pub(super) fn lasting_changes(&self, novel: &[u32], rows: &[u32]) -> Vec<u32> {
        let machines = self.data.by_machine(novel).into_iter().zip(self.data.by_machine(rows));
        let mut changes = Vec::from_iter(
            machines.flat_map(|(novel, rows)| self.lasting_change(&novel, &rows).to_vec()),
        );
        changes.sort_unstable();
        changes
    }

    /// The last run of the `novel` ones among one machine's `rows`, if it lasts to their end and is long
    /// enough to be the new normal. A sensor that has got stuck is not.
    fn lasting_change<'a>(&self, novel: &'a [u32], rows: &[u32]) -> &'a [u32] {
        let is_lasting = |run: &&[u32]| {
            run.last() == rows.last() && run.len() >= LASTING * self.settings.history()
        };
        let changes = |rows: &[u32], column: usize| {
            let cell = |row: u32| self.data.cells.row(row as usize)[column].to_bits();
            rows.windows(2).filter(|pair| cell(pair[0]) != cell(pair[1])).count()
        };
        let is_alive = |run: &&[u32]| {
            let is_stuck = |column| {
                2 * changes(rows, column) > rows.len()
                    && changes(&run[run.len() / 2..], column) == 0
            };
            !(0..self.data.cells.width()).any(is_stuck)
        };
        runs(novel).last().filter(is_lasting).filter(is_alive).unwrap_or_default()
    }

    /// Those of the `upset` ones among all `rows` that are normal after all: a stop that recurs, and a
    /// stretch under a category of its own, such as `maintenance`.
    pub(super) fn stops(&self, upset: &[u32], rows: &[u32]) -> Vec<u32> {
        let (fields, cells) = (self.layout.fields(), &self.data.cells);
        let (numbers, categories): (Vec<_>, Vec<_>) =
            (0..fields.len()).partition(|&column| fields[column].0.kind == FieldKind::Number);
        let cell = |row: u32, column: usize| cells.row(row as usize)[column];
        let median = |run: &[u32], column| {
            Quantiles::of_sample(run.iter().map(|&row| cell(row, column)).collect(), 0.5)
        };
        let usual =
            Vec::from_iter(numbers.iter().copied().filter(|&column| median(rows, column) >= IDLE));
        let idle = |run: &[u32]| {
            let idle =
                Vec::from_iter(usual.iter().copied().filter(|&column| median(run, column) < IDLE));
            (idle.len() >= numbers.len().div_ceil(NUMBERS_PER_IDLE).max(2)).then_some(idle)
        };
        let others = without(rows, upset);
        let own_category = |run: &[u32]| {
            categories.iter().map(|&column| (column, median(run, column))).find(
                |&(column, value)| {
                    !value.is_nan() && others.iter().all(|&row| cell(row, column) != value)
                },
            )
        };
        let stops = Vec::from_iter(runs(upset).map(idle));
        let has_several = stops.iter().flatten().count() > 1;
        let mut harmless = Vec::new();
        for (run, idle) in runs(upset).zip(stops) {
            let (idle, own) = (idle.filter(|_| has_several), own_category(run));
            let is_within = |&row: &u32| match (own, &idle) {
                (Some((column, value)), _) => cell(row, column) == value,
                (None, Some(idle)) => {
                    2 * idle.iter().filter(|&&column| cell(row, column) < IDLE).count() > idle.len()
                }
                (None, None) => false,
            };
            let steady = run.windows(SETTLING + 1).filter(|rows| rows.iter().all(is_within));
            harmless.extend(steady.map(|rows| rows[SETTLING]));
        }
        harmless
    }
}

/// Each fold's `rows`, in order: a stretch of them, but a share of each of the `modes`.
pub fn deal(rows: &[u32], modes: &[u32]) -> Vec<Vec<u32>> {
    let mut folds = vec![Vec::new(); FOLDS];
    let stretch = (rows.len() - modes.len()).div_ceil(FOLDS);
    let mut others = 0;
    for &row in rows {
        if let Ok(place) = modes.binary_search(&row) {
            folds[place / BLOCK % FOLDS].push(row);
        } else {
            folds[others / stretch].push(row);
            others += 1;
        }
    }
    folds
}

/// Those of the `rows` that are in such a mode, or have it in their `history`, given the `novelties` of
/// each stretch. A mode is a file that stands out as a whole, since that was added to teach it, or a
/// foreign run that is too long for an upset.
pub fn lone_modes(
    rows: &[u32],
    novelties: &[Vec<f32>],
    file_starts: &[u32],
    history: usize,
) -> Vec<u32> {
    let fence = Quantiles::of_sample(novelties.iter().map(|fold| fence(fold)).collect(), 0.5);
    let scored = Vec::from_iter(rows.iter().copied().zip(novelties.concat()));
    let is_above = |rows: &[(u32, f32)], level: f32| {
        2 * rows.iter().filter(|(_, novelty)| *novelty > level).count() > rows.len()
    };
    let span = |rows: &[(u32, f32)]| rows[0].0..=rows[rows.len() - 1].0 + history as u32;

    let file = |row: u32| file_starts.partition_point(|&start| start <= row);
    let files = scored.chunk_by(|a, b| file(a.0) == file(b.0));
    let mut spans =
        Vec::from_iter(files.filter(|file| is_above(file, fence.min(FOREIGN))).map(span));
    let blocks =
        Vec::from_iter(scored.chunks(BLOCK).map(|block| (is_above(block, FOREIGN), block)));
    for run in blocks.chunk_by(|a, b| a.0 == b.0).filter(|run| run[0].0) {
        let run = Vec::from_iter(run.iter().flat_map(|(_, block)| block.iter().copied()));
        // An upset is found by the upper quartile of its stretch, and so is shorter than this.
        if 5 * run.len() > rows.len() / FOLDS {
            let (start, end) = span(&run).into_inner();
            spans.push(start.saturating_sub(BLOCK as u32)..=end + BLOCK as u32);
        }
    }
    rows.iter().copied().filter(|row| spans.iter().any(|span| span.contains(row))).collect()
}
