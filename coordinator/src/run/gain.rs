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
    /// `winner` and `baseline` hold a fitness for each seed. The winner was picked among `rivals`
    /// for these very figures, so the paired t interval is widened by Bonferroni's rule.
    pub fn of(winner: &[f64], baseline: &[f64], rivals: usize) -> Self {
        let differences: Vec<_> = winner.iter().zip(baseline).map(|(a, b)| a - b).collect();
        let count = differences.len() as f64;
        let mean = differences.iter().sum::<f64>() / count;
        let squares: f64 = differences.iter().map(|d| (d - mean) * (d - mean)).sum();
        let standard_error = (squares / (count - 1.0) / count).sqrt();
        let confidence = 1.0 - (1.0 - CONFIDENCE) / rivals.max(1) as f64;
        let margin = standard_error * critical_t(confidence, differences.len() - 1);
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
    fn critical_values_are_those_of_the_tables() {
        for (degrees, expected) in [(1, 12.706), (2, 4.303), (3, 3.182), (4, 2.776), (9, 2.262)] {
            assert!((critical_t(0.95, degrees) - expected).abs() < 1e-3, "{degrees}");
        }
    }
}
