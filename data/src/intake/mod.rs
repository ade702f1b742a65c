//! The one way from a block of rows to raw cells, for training, testing and detection alike.
//!
//! 1. On any thread, a block becomes [`Decoded`]: its rows are selected and its columns renamed,
//!    its cells are decoded, and the rows that cannot be read are set apart.
//! 2. In row order, a [`Stream`] makes a [`Batch`] of it. Whatever a row takes from the rows before
//!    it is done there, so results depend neither on threads nor on where blocks end.

mod decoded;
mod stream;
mod waves;

pub use decoded::Decoded;
pub(crate) use decoded::Raw;
pub use stream::{Batch, Stream};
pub(crate) use waves::for_each_wave;
