//! The losses, and their gradients by back-propagation.

mod backward;
mod cross_entropy;
mod reconstruction;
#[cfg(test)]
mod tests;

pub use cross_entropy::{CrossEntropy, Table, Targets, add_head_decay};
pub use reconstruction::{Reconstruction, Sparsity};
