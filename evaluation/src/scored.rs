//! The rows that a report draws.

use dbso_network::Cells;

/// Consecutive rows with their smoothed scores.
pub(crate) struct Scored<'a> {
    /// Raw.
    pub cells: &'a Cells,
    pub scores: &'a [f32],
    pub classes: &'a [u16],
    /// The number by which users know the row at an index.
    pub number: &'a dyn Fn(usize) -> u64,
    pub in_time_order: bool,
}
