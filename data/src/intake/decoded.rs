//! The steps that a block takes by itself, and so on any thread.

use crate::Selection;
use crate::derive::Flow;
use crate::table::{BadRow, Block, Rows};
use crate::time::Moment;
use dbso_network::Cells;

/// What some rows give by themselves.
#[derive(Default)]
pub(crate) struct Raw {
    pub cells: Cells,
    /// For each row, if the model has keys.
    pub flows: Vec<Flow>,
    /// For each row, if the model knows the pace of its series.
    pub times: Vec<Moment>,
    /// For each row, its running totals if it has any. A cell has too few digits for the rise of an old meter.
    pub totals: Vec<Vec<f64>>,
    /// The rows that cannot be read, in order.
    pub bad_rows: Vec<BadRow>,
}

/// A block that waits for its turn in a [`Stream`](super::Stream).
pub struct Decoded {
    pub(super) rows: Rows,
    /// The place of each of the `rows` among the block's new rows.
    pub(super) places: Vec<usize>,
    /// The number of new rows, whether selected or not.
    pub(super) new_rows: usize,
    pub(super) raw: Raw,
}

impl Decoded {
    /// Of the rows of `block` after the first `done`. Those in the `selection` go to `decode`.
    pub(crate) fn new(
        block: Block,
        done: usize,
        selection: &Selection,
        decode: impl FnOnce(&Rows) -> Raw,
    ) -> Self {
        let new_rows = block.rows() - done;
        let (rows, mut places) = selection.apply(block.split(), done);
        places.iter_mut().for_each(|place| *place -= done);
        let raw = decode(&rows).without_bad_rows();
        Self { rows, places, new_rows, raw }
    }
}

impl Raw {
    /// A row that cannot be read gets no score, and so has no place in a history or a window.
    fn without_bad_rows(self) -> Self {
        let Self { cells, flows, times, totals, bad_rows } = &self;
        if bad_rows.is_empty() || cells.rows() == 0 {
            return self;
        }
        let is_good = |row: &usize| bad_rows.binary_search_by_key(row, |bad| bad.row).is_err();
        let good = || (0..cells.rows()).filter(is_good);
        Self {
            cells: cells.select(good()),
            flows: good().filter_map(|row| flows.get(row)).copied().collect(),
            times: good().filter_map(|row| times.get(row)).copied().collect(),
            totals: good().filter_map(|row| totals.get(row)).cloned().collect(),
            ..self
        }
    }
}
