//! Reads a whole table in waves of blocks, which are decoded on all cores while the next is read.

use rayon::prelude::*;

use super::decoded::{Decoded, Raw};
use super::stream::{Batch, Stream};
use crate::table::{Block, Rows, TableReader};
use crate::{DataError, Selection};

/// Bounds the memory that blocks in flight take on machines with many cores.
const MOST_BLOCKS: usize = 16;

/// Hands the rows of `reader` that are in the `selection` to `take`, as the next batches of `stream`.
/// Returns the number of other rows. Fails if there are only such, or at a row that cannot be read.
pub(crate) fn for_each_wave(
    reader: &mut TableReader,
    selection: &Selection,
    decode: impl Fn(&Rows) -> Raw + Sync,
    stream: &mut Stream,
    mut take: impl FnMut(Vec<Batch>) -> Result<(), DataError> + Send,
) -> Result<usize, DataError> {
    let file = reader.header().file.clone();
    let size = (4 * rayon::current_num_threads() - 3).min(MOST_BLOCKS);
    let mut read = || -> Result<Vec<Block>, DataError> {
        std::iter::from_fn(|| reader.next_block().transpose()).take(size).collect()
    };
    let decode = |block| Decoded::new(block, 0, selection, &decode);
    let (mut selected, mut skipped) = (0, 0);
    let mut take = |blocks: Vec<Block>| {
        let mut wave = Vec::new();
        for block in blocks.into_par_iter().map(decode).collect::<Vec<_>>() {
            let batch = stream.advance(block);
            if let Some(bad) = batch.bad_rows.first() {
                // A fault in the rows before comes first, however many blocks a wave has.
                return take(wave).and(Err(batch.rows.error(bad)));
            }
            selected += batch.rows.len();
            skipped += batch.skipped;
            if !batch.rows.is_empty() {
                wave.push(batch);
            }
        }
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
    if selected == 0 && skipped > 0 {
        return Err(DataError::in_file(&file, format!("there is no row in which {wanted}")));
    }
    if skipped > 0 {
        tracing::info!("{file}: {skipped} rows are skipped, and {selected} kept in which {wanted}");
    }
    Ok(skipped)
}
