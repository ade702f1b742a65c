//! One stream of rows from several files, or from a log that grows and is rotated, with a place to
//! go on from after a restart.

mod follower;
mod held;
mod log;
mod mark;
#[cfg(test)]
mod schedules;
mod sequence;
mod siblings;
mod tail;

pub use sequence::{Event, Inputs, Place, Sequence};
pub use tail::Lost;
