//! How signals become a score and a verdict.

use serde::{Deserialize, Serialize};

use super::quantiles::{BudgetError, Quantiles};
use crate::score::Score;

/// Without a budget the larger probability wins: the log-odds must be above 0.
const LEAST_LOG_ODDS: f32 = 1e-9;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    /// Without a guard there is nothing to merge, and the score is the classifier's log-odds.
    pub score: Option<Score>,
    pub window: usize,
    pub quantiles: Quantiles,
    pub false_alarms: Option<f64>,
}

impl Thresholds {
    pub fn threshold(&self) -> Result<f32, BudgetError> {
        self.false_alarms.map_or(Ok(LEAST_LOG_ODDS), |budget| self.quantiles.threshold(budget))
    }
}
