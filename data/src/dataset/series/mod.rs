//! Finds out whether the training rows are a series, and arranges them as one.

mod arranging;
mod autocorrelation;
mod machines;
mod stretches;
mod time_order;

pub(super) use autocorrelation::is_series;
