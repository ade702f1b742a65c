//! Reads a table in waves of blocks, which are split on all cores while the next wave is read.

use rayon::prelude::*;

use crate::table::{Block, Rows, TableReader};
use crate::{DataError, Selection};

/// Bounds the memory that blocks in flight take on machines with many cores.
const MOST_BLOCKS: usize = 16;

/// Hands the rows of `reader` that are in the `selection` to `take`, in order, each block with what
/// `work` made of it. Returns the number of other rows, and fails if there are only such.
pub(super) fn for_each_wave<T: Send>(
    reader: &mut TableReader,
    selection: &Selection,
    work: impl Fn(&Rows) -> T + Sync,
    mut take: impl FnMut(Vec<(Rows, T)>) -> Result<(), DataError> + Send,
) -> Result<usize, DataError> {
    let file = reader.header().file.clone();
    let size = (4 * rayon::current_num_threads() - 3).min(MOST_BLOCKS);
    let mut read = || -> Result<Vec<Block>, DataError> {
        std::iter::from_fn(|| reader.next_block().transpose()).take(size).collect()
    };
    let split = |block: Block| {
        let rows = selection.apply(block.split(), 0).rows;
        let made = (!rows.is_empty()).then(|| work(&rows))?;
        Some((rows, made))
    };
    let (mut all, mut selected) = (0, 0);
    let mut take = |blocks: Vec<Block>| {
        all += blocks.iter().map(Block::rows).sum::<usize>();
        let wave: Vec<_> = blocks.into_par_iter().filter_map(split).collect();
        selected += wave.iter().map(|(rows, _)| rows.len()).sum::<usize>();
        take(wave)
    };
    // Entering the pool once spares a hand-over between threads for each wave.
    rayon::scope(|_| {
        let mut blocks = read()?;
        while !blocks.is_empty() {
            let (taken, next) = rayon::join(|| take(blocks), &mut read);
            blocks = taken.and(next)?;
        }
        Ok::<_, DataError>(())
    })?;
    let wanted = selection.describe();
    if selected == 0 && all > 0 {
        return Err(DataError::in_file(&file, format!("there is no row in which {wanted}")));
    }
    if selected < all {
        tracing::info!(
            "{file}: {} rows are skipped, and {selected} kept in which {wanted}",
            all - selected
        );
    }
    Ok(all - selected)
}
