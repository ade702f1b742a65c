//! The tail of the evidence when a whole column is lost. Some are missed more than others.

use dbso_network::Cells;
use dbso_network::cells::BLANK;

use crate::rows::{Excerpt, sample};
use crate::score::{Scorer, Signals};

/// The rows on which each column is tried.
pub const SAMPLE: usize = 1500;
/// The cells that all tries may score together. Wider tables lose several columns in each try.
const MOST_CELLS: usize = 12_000_000;

/// The number of tries for a table this wide. Column `c` is lost in try `c % tries`.
pub fn tries(width: usize) -> usize {
    (MOST_CELLS / (SAMPLE * width)).clamp(1, width)
}

/// The signals of about `count` of the `normal` rows in the try with this `index`.
pub fn lacking(
    scorer: &mut Scorer,
    cells: &Cells,
    normal: &[u32],
    count: usize,
    index: usize,
) -> Vec<Signals> {
    let (history, width) = (scorer.networks.history(), cells.width());
    let mut copy = Excerpt::of(cells, &sample(normal, count, history), history);
    for row in copy.cells.values_mut().chunks_mut(width) {
        row[index..].iter_mut().step_by(tries(width)).for_each(|cell| *cell = BLANK);
    }
    scorer.clean(&copy.cells, &copy.rows)
}
