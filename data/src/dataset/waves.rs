//! Reads a table in waves of blocks, which are split on all cores while the next wave is read.

use rayon::prelude::*;

use crate::DataError;
use crate::table::{Block, Rows, TableReader};

/// Bounds the memory that blocks in flight take on machines with many cores.
const MOST_BLOCKS: usize = 16;

/// Hands the rows of `reader` to `take`, in order, each block with what `work` made of it.
pub(super) fn for_each_wave<T: Send>(
    reader: &mut TableReader,
    work: impl Fn(&Rows) -> T + Sync,
    mut take: impl FnMut(Vec<(Rows, T)>) -> Result<(), DataError> + Send,
) -> Result<(), DataError> {
    let size = (4 * rayon::current_num_threads() - 3).min(MOST_BLOCKS);
    let mut read = || -> Result<Vec<Block>, DataError> {
        std::iter::from_fn(|| reader.next_block().transpose()).take(size).collect()
    };
    let split = |block: Block| {
        let rows = block.split();
        let made = work(&rows);
        (rows, made)
    };
    // Entering the pool once spares a hand-over between threads for each wave.
    rayon::scope(|_| {
        let mut blocks = read()?;
        while !blocks.is_empty() {
            let (taken, next) =
                rayon::join(|| take(blocks.into_par_iter().map(split).collect()), &mut read);
            blocks = taken.and(next)?;
        }
        Ok(())
    })
}
