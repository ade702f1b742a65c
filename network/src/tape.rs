//! The last rows of a series.

use crate::kernels::{ROWS, Strip};

/// Some units' values in the rows of the latest panel and in the `span` rows before them.
pub struct Tape {
    span: usize,
    values: Vec<f32>,
    /// The rows of the latest panel.
    latest: usize,
}

impl Tape {
    /// A tape whose past is all zeros.
    pub fn new(units: usize, span: usize) -> Self {
        Self { span, values: vec![0.0; units * (span + ROWS)], latest: 0 }
    }

    /// Makes the whole past of each unit the value that `value` gives it.
    pub fn restart(&mut self, value: impl Fn(usize) -> f32) {
        self.latest = 0;
        for (unit, track) in self.values.chunks_mut(self.span + ROWS).enumerate() {
            track.fill(value(unit));
        }
    }

    /// Moves on by a panel of this many `rows`.
    pub fn push(&mut self, units: impl Iterator<Item = Strip>, rows: usize) {
        for (track, strip) in self.values.chunks_mut(self.span + ROWS).zip(units) {
            track.copy_within(self.latest..self.latest + self.span, 0);
            track[self.span..].copy_from_slice(&strip.0);
        }
        self.latest = rows;
    }

    /// For each row of the latest panel, the unit's value `lag` rows earlier.
    pub fn lagged(&self, unit: usize, lag: usize) -> Strip {
        let end = (unit + 1) * (self.span + ROWS) - lag;
        Strip(*self.values[..end].last_chunk().expect("a track holds a panel"))
    }

    /// The mean over `lags`. It is summed anew for each row, so no trace of older rows remains.
    pub fn mean(&self, unit: usize, lags: std::ops::Range<usize>) -> Strip {
        let count = lags.len() as f32;
        let add = |sum: Strip, lag| sum.zip(&self.lagged(unit, lag), |sum, value| sum + value);
        lags.fold(Strip::ZERO, add).map(|sum| sum / count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lags_reach_across_panels_of_any_size() {
        let mut tape = Tape::new(1, 70);
        tape.restart(|_| -1.0);
        let mut first = 0;
        for rows in [3, 64, 1, 40] {
            tape.push([Strip::from_fn(|row| (first + row) as f32)].into_iter(), rows);
            for lag in [0, 1, 70] {
                let expected = (0..rows).map(|row| ((first + row) as f32 - lag as f32).max(-1.0));
                assert_eq!(tape.lagged(0, lag).0[..rows], Vec::from_iter(expected));
            }
            first += rows;
        }
        assert_eq!(tape.mean(0, 1..4).0[0], 66.0);
    }
}
