//! The steps that a block takes by itself, and so on any thread.

use crate::Selection;
use crate::table::{BadRow, Block, Rows};
use dbso_network::Cells;

/// A block that waits for its turn in a [`Stream`](super::Stream).
pub struct Decoded {
    pub(super) rows: Rows,
    /// The place of each of the `rows` among the block's new rows.
    pub(super) places: Vec<usize>,
    /// The number of new rows, whether selected or not.
    pub(super) new_rows: usize,
    pub(super) cells: Cells,
    pub(super) bad_rows: Vec<BadRow>,
}

impl Decoded {
    /// Of the rows of `block` after the first `done`. For those in the `selection`, `decode` gives
    /// the raw cells and, in order, the rows that cannot be read.
    pub(crate) fn new(
        block: Block,
        done: usize,
        selection: &Selection,
        decode: impl FnOnce(&Rows) -> (Cells, Vec<BadRow>),
    ) -> Self {
        let new_rows = block.rows() - done;
        let (rows, mut places) = selection.apply(block.split(), done);
        places.iter_mut().for_each(|place| *place -= done);
        let (cells, bad_rows) = decode(&rows);
        Self { rows, places, new_rows, cells: without(cells, &bad_rows), bad_rows }
    }
}

/// A row that cannot be read gets no score, and so has no place in a history or a window.
fn without(cells: Cells, bad_rows: &[BadRow]) -> Cells {
    if bad_rows.is_empty() || cells.rows() == 0 {
        return cells;
    }
    let is_good = |row: &usize| bad_rows.binary_search_by_key(row, |bad| bad.row).is_err();
    let good = (0..cells.rows()).filter(is_good).flat_map(|row| cells.row(row));
    Cells::new(cells.width(), good.copied().collect())
}
