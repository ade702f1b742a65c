//! From two signals to one score, and from a false-alarm budget to a threshold.

mod merger;
mod quantiles;
mod surprise;

pub use merger::{Merger, Parts, Stratum};
pub use quantiles::{BudgetError, Quantiles};
pub use surprise::Surprise;
