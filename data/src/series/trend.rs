//! What one reading has been doing, as columns for the classifiers.
//!
//! A plant's levels drift, so a classifier that sees only those learns the dates of its attacks.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// The usual level is the median of this many rows, which a short attack does not move.
const LEVEL_ROWS: usize = 64;
/// It is found again after this many.
const LEVEL_EVERY: usize = 8;
/// The weight of the latest row in the recent mean, and in the recent size of the steps.
const MEAN_WEIGHT: f32 = 0.2;
const STEP_WEIGHT: f32 = 0.125;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Trend {
    recent: VecDeque<f32>,
    rows: usize,
    level: f32,
    mean: f32,
    step: f32,
}

impl Trend {
    /// The reading less its usual level, the same for its recent mean, and the recent size of its steps.
    pub const FEATURES: [&str; 3] = ["deviation", "mean_deviation", "step"];

    /// Takes the next `reading`. A blank has no trend.
    pub fn next(&mut self, reading: f32) -> [f32; 3] {
        if reading.is_nan() {
            return [0.0; 3];
        }
        // Differences must stay finite.
        let reading = reading.clamp(f32::MIN / 4.0, f32::MAX / 4.0);
        let before = self.recent.back().copied();
        self.mean = before.map_or(reading, |_| self.mean + MEAN_WEIGHT * (reading - self.mean));
        self.step += STEP_WEIGHT * ((reading - before.unwrap_or(reading)).abs() - self.step);
        self.recent.push_back(reading);
        self.recent.retain_back(LEVEL_ROWS);
        if self.rows.is_multiple_of(LEVEL_EVERY) {
            let mut recent = Vec::from_iter(self.recent.iter().copied());
            self.level = *recent.select_nth_unstable_by(self.recent.len() / 2, f32::total_cmp).1;
        }
        self.rows += 1;
        [reading - self.level, self.mean - self.level, self.step]
    }
}
