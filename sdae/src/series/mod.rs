//! What a detector remembers of each machine of a series, and how it follows lasting change.
//!
//! Before rows are scored, [`Histories`] gives each its past and its machine's baseline, in a [`Plan`].
//! Afterwards [`Levels`] takes off what is left of a lasting change, and smooths the scores. Both see
//! the rows in order, and the scoring between them can run on any thread.

mod baseline;
mod change;
mod histories;
mod levels;
mod misfit;
mod noise_floor;
mod whole;

use std::sync::Arc;

pub use change::Change;
pub(crate) use histories::Run;
pub use histories::{Histories, Plan};
pub use levels::Levels;
pub use whole::Followed;

/// Rows are summed up in blocks of this many.
const BLOCK: usize = 96;
/// A change is accepted once it has held in this many blocks in a row.
const HOLD_BLOCKS: usize = 10;
/// The rows for which a change alerts at least, if it alerts at all.
pub const HOLD_ROWS: usize = BLOCK * HOLD_BLOCKS;
/// And at most, if it holds steady.
pub(crate) const LONGEST_WAIT: usize = HOLD_ROWS + 2 * BLOCK;

/// What is kept for one `machine` among `all`. It is copied first if a saved state still shares it.
fn of_machine<T: Clone>(all: &mut Vec<Arc<T>>, machine: usize, new: impl Fn() -> T) -> &mut T {
    all.resize_with(all.len().max(machine + 1), || Arc::new(new()));
    Arc::make_mut(&mut all[machine])
}
