//! How unusual a signal is among normal rows.

use std::f32::consts::LOG10_2;

use serde::{Deserialize, Serialize};

/// Knots stay this far apart, so that rounding cannot carry a much-repeated value up a step.
const LEAST_GAP: f32 = 1e-3;

/// A knot rests on at least this many rows above it.
const LEAST_ROWS: usize = 4;

/// A rising map from a signal to about `−log10` of the share of normal rows that exceed it.
///
/// Knot `k` is the signal that a share `2^−k` of them reach, and the map is linear in between.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Surprise(pub [f32; Self::KNOTS]);

impl Surprise {
    pub const KNOTS: usize = 10;
    /// Past the last knot the map goes on at its mean slope over this many steps, and then bends
    /// like a square root, so that one wild row does not swamp a window.
    pub const TAIL_STEPS: usize = 3;
    /// The most steps past the last knot that count.
    pub const MOST_BEYOND: f32 = 1e4;

    /// Fits the signals of at least one normal row. Where too few rows are left for a knot, the
    /// map goes on at the slope that it had.
    pub fn fit(signals: impl Iterator<Item = f32>) -> Self {
        let mut signals: Vec<_> = signals.collect();
        let count = signals.len();
        let mut knots = [0.0; Self::KNOTS];
        for knot in 0..Self::KNOTS {
            let rank = count >> knot;
            let value = if rank >= LEAST_ROWS || knot == 0 {
                let (_, &mut value, _) =
                    signals.select_nth_unstable_by(rank - 1, |a, b| b.total_cmp(a));
                signals.truncate(rank);
                value
            } else {
                let steps = Self::TAIL_STEPS.min(knot - 1);
                knots[knot - 1] + (knots[knot - 1] - knots[knot - 1 - steps]) / steps.max(1) as f32
            };
            let below = knots[..knot]
                .last()
                .map_or(f32::MIN, |&below: &f32| below + LEAST_GAP * below.abs().max(1.0));
            knots[knot] = value.max(below);
        }
        Self(knots)
    }

    /// The same for signals that are higher by `shift`, except that low ones keep their order.
    pub fn raise(&mut self, shift: f32) {
        self.0[1..].iter_mut().for_each(|knot| *knot += shift);
    }

    pub fn is_sound(&self) -> bool {
        self.0.iter().all(|knot| knot.abs() < 1e30) && self.0.is_sorted_by(|a, b| a < b)
    }

    /// The width of a step past the last knot.
    pub fn tail_step(&self) -> f32 {
        let last = Self::KNOTS - 1;
        (self.0[last] - self.0[last - Self::TAIL_STEPS]) / Self::TAIL_STEPS as f32
    }

    pub fn of(&self, signal: f32) -> f32 {
        let last = Self::KNOTS - 1;
        let knot = self.0[1..last].iter().filter(|&&knot| knot <= signal).count();
        let within = ((signal - self.0[knot]) / (self.0[knot + 1] - self.0[knot])).clamp(0.0, 1.0);
        let beyond = ((signal - self.0[last]) / self.tail_step()).clamp(0.0, Self::MOST_BEYOND);
        (knot as f32 + within + ((1.0 + 2.0 * beyond).sqrt() - 1.0)) * LOG10_2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn surprise_is_minus_the_logarithm_of_the_share_above() {
        let surprise = Surprise::fit((0..100_000).map(|signal| signal as f32 / 100.0));
        for share in [0.5_f32, 0.1, 0.03, 0.005] {
            assert!((surprise.of(1000.0 * (1.0 - share)) + share.log10()).abs() < 0.03, "{share}");
        }
        assert!(surprise.of(2000.0) > surprise.of(1500.0));
        assert!(surprise.of(f32::INFINITY).is_finite());
    }

    #[test]
    fn a_value_that_all_normal_rows_share_is_no_surprise() {
        let surprise = Surprise::fit([0.0; 50].into_iter());
        assert!(surprise.is_sound());
        assert_eq!(surprise.of(0.0), 0.0);
        assert!(surprise.of(0.1) > 3.0);
    }
}
