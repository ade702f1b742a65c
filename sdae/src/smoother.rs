//! The mean score over the last rows of a stream.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::assessment::Assessment;

/// Scores are summed as whole multiples of the inverse of this, so the sum never drifts.
const UNITS: f64 = (1 << 24) as f64;

/// Smooths one stream of rows, given in order. Until the window is full, it uses the rows so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Smoother {
    window: usize,
    scores: VecDeque<i64>,
    sum: i128,
    rows: u64,
    /// The rows in the window that no later row outscores, with their numbers.
    peaks: VecDeque<(u64, Assessment)>,
}

impl Smoother {
    pub fn new(window: usize) -> Self {
        Self { window, scores: VecDeque::new(), sum: 0, rows: 0, peaks: VecDeque::new() }
    }

    /// The next row with its smoothed score, and the reason of the window's highest-scoring row.
    /// Its behaviour stays its own, since that row may be another host's.
    pub fn push(&mut self, row: Assessment) -> Assessment {
        if self.window == 1 {
            return row;
        }
        self.rows += 1;
        while self.peaks.pop_back_if(|(_, peak)| peak.score <= row.score).is_some() {}
        self.peaks.push_back((self.rows, row));
        self.peaks.pop_front_if(|(number, _)| *number + self.window as u64 <= self.rows);
        Assessment {
            score: self.push_score(row.score),
            behaviour: row.behaviour,
            ..self.peaks[0].1
        }
    }

    pub fn push_score(&mut self, score: f32) -> f32 {
        if self.window == 1 {
            return score;
        }
        if self.scores.len() == self.window {
            self.sum -= i128::from(self.scores.pop_front().unwrap_or(0));
        }
        let units = (f64::from(score) * UNITS) as i64;
        self.scores.push_back(units);
        self.sum += i128::from(units);
        (self.sum as f64 / UNITS / self.scores.len() as f64) as f32
    }

    /// Smooths a whole stream.
    pub fn all(mut self, scores: impl Iterator<Item = f32>) -> Vec<f32> {
        scores.map(|score| self.push_score(score)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_gives_its_mean_score_and_the_reason_of_its_peak() {
        let mut smoother = Smoother::new(3);
        let rows = [(3.0, 0), (9.0, 1), (0.0, 2), (3.0, 3), (0.0, 4)].map(|(score, column)| {
            let row = Assessment { score, columns: [Some(column); 3], ..Assessment::default() };
            let smooth = smoother.push(row);
            (smooth.score, smooth.columns[0].unwrap())
        });
        assert_eq!(rows, [(3.0, 0), (6.0, 1), (4.0, 1), (4.0, 1), (1.0, 3)]);
    }
}
