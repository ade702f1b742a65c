//! The terms that know attacks: for clean rows, for slight noise and for heavy noise.

pub mod classifier;
pub mod ensemble;
mod network;
pub mod prototypes;
mod reasons;
