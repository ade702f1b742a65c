//! Small neural networks that give the same bits on every machine: kernels, layers, losses and
//! gradient descent.

pub mod backward;
pub mod cells;
pub mod kernels;
pub mod layer;
pub mod loader;
#[cfg(test)]
mod testing;

pub use cells::{Cells, Field, FieldKind, Layout};
