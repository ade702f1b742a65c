//! What a winner gained over the baseline, from their fitness on the same seeds.

use std::f64::consts::{FRAC_PI_2, PI};

use serde::Serialize;

const CONFIDENCE: f64 = 0.95;

/// The difference in mean fitness, with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Gain {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Gain {
    /// `table` has a row for each finalist, the baseline last, and a column for each seed. The error
    /// is that of a randomised block design. The `winner` was picked for these very figures, so the
    /// interval is widened by Bonferroni's rule.
    pub fn of(table: &[Vec<f64>], winner: usize) -> Self {
        let rivals = table.len() - 1;
        if winner == rivals {
            return Self { mean: 0.0, low: 0.0, high: 0.0 };
        }
        let seeds = table[0].len();
        let average = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let by_row: Vec<_> = table.iter().map(|row| average(row)).collect();
        let mut squares = 0.0;
        for seed in 0..seeds {
            let column: Vec<_> =
                table.iter().zip(&by_row).map(|(row, own)| row[seed] - own).collect();
            let shared = average(&column);
            squares += column.iter().map(|value| (value - shared) * (value - shared)).sum::<f64>();
        }
        let degrees = rivals * (seeds - 1);
        let standard_error = (2.0 * squares / (degrees * seeds) as f64).sqrt();
        let confidence = 1.0 - (1.0 - CONFIDENCE) / rivals as f64;
        let margin = standard_error * critical_t(confidence, degrees);
        let mean = by_row[winner] - by_row[rivals];
        Self { mean, low: mean - margin, high: mean + margin }
    }
}

/// The `t` for which Student's distribution has this `confidence` between `-t` and `t`.
fn critical_t(confidence: f64, degrees: usize) -> f64 {
    let mut angles = 0.0..FRAC_PI_2;
    // Each halving gives one more bit.
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = (angles.start + angles.end) / 2.0;
        let is_short = central_mass(middle, degrees) < confidence;
        *if is_short { &mut angles.start } else { &mut angles.end } = middle;
    }
    (degrees as f64).sqrt() * libm::tan(angles.start)
}

/// That confidence at `t = √degrees · tan(angle)`, which for whole degrees is a finite series.
fn central_mass(angle: f64, degrees: usize) -> f64 {
    let (sine, cosine) = libm::sincos(angle);
    let is_odd = degrees % 2 == 1;
    let mut term = if is_odd { cosine } else { 1.0 };
    let mut series = 0.0;
    for power in (degrees % 2..degrees - 1).step_by(2) {
        series += term;
        term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_odd { 2.0 / PI * (angle + sine * series) } else { sine * series }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_one_rival_it_is_the_paired_t_interval() {
        // The differences 1, 2 and 3 have a standard error of 1 / √3.
        let gain = Gain::of(&[vec![11.0, 7.0, 3.0], vec![10.0, 5.0, 0.0]], 0);
        assert!(
            (gain.mean - 2.0).abs() < 1e-12
                && (gain.high - 2.0 - 4.303 / 3_f64.sqrt()).abs() < 1e-3
        );
    }

    #[test]
    fn critical_values_are_those_of_the_tables() {
        for (degrees, expected) in [(1, 12.706), (2, 4.303), (3, 3.182), (4, 2.776), (9, 2.262)] {
            assert!((critical_t(0.95, degrees) - expected).abs() < 1e-3, "{degrees}");
        }
    }
}
