//! Fits the tables of the score to normal rows, and turns a false-alarm budget into a threshold.

mod copies;
mod lost_columns;
mod quantiles;
mod quiet_level;
mod surprise;
mod tables;
mod thresholds;

pub use copies::{Fault, band_starts, copies};
pub use quantiles::{BudgetError, Quantiles};
pub use quiet_level::{NOISY_SHARE, raise_quiet_level};
pub use surprise::{Tail, surprise};
pub use tables::{Calibration, Fold, Weighting};
pub use thresholds::Thresholds;
