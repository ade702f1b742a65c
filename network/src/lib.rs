//! Small neural networks that give the same bits on every machine: kernels, layers, losses and
//! gradient descent.

pub mod attribution;
pub mod batch;
pub mod cells;
pub mod descent;
pub mod embedding;
pub mod forecast;
pub mod gaussians;
pub mod kernels;
pub mod layer;
mod linear;
pub mod loader;
pub mod loss;
pub mod mixture;
pub mod tape;
#[cfg(test)]
mod testing;

pub use cells::{Cells, Field, FieldKind, Layout};
