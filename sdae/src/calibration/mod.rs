//! From a row's signals to one score, and from a false-alarm budget to a threshold.

mod allowances;
mod merger;
mod quantiles;
mod strata;
mod surprise;
mod thresholds;

pub use allowances::Allowances;
pub use merger::{Merger, Parts, Stratum, tails};
pub use quantiles::{BudgetError, Quantiles};
pub use surprise::Surprise;
pub use thresholds::{Calibration, Thresholds};
