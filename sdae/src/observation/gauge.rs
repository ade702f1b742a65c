//! Measures the noise on a row from the row itself.

use dbso_network::kernels::{InstructionSet, Strip};
use serde::{Deserialize, Serialize};

use crate::graph::Value;
use crate::graph::wire::{Attribute, DataType};

/// The median of `|x|` for a standard normal `x`.
const NORMAL_MEDIAN: f32 = 0.6745;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NoiseGauge {
    pub residuals: Residuals,
    /// The level that rows show without noise. Only a row above it counts as noisy.
    pub quiet: f32,
}

/// Which residuals show a row's noise. Their median leaves out the few that an attack moves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Residuals {
    /// Those of the auto-encoder, in every input.
    Autoencoder,
    /// The values other than 1 of these inputs, which are mostly 0 and nearly always 0 or 1. A clean
    /// row then has no noise at all, however novel it is.
    Binary(Vec<usize>),
}

/// Residuals lean to one side when the square of their mean exceeds this share of their mean square.
/// Noise does that to at most one row in a thousand, and a shift of all readings always.
fn one_sided_share(residuals: usize) -> f32 {
    (1.0 - libm::expf(-13.0 / residuals as f32)).max(0.36)
}

impl NoiseGauge {
    /// The standard deviation of the noise that each row's `residuals` show. Those that lean to one
    /// side are no noise.
    pub(super) fn level(&self, set: InstructionSet, residuals: &[Strip]) -> Strip {
        // Counting is far quicker than the median, and settles every clean panel.
        let (mut known, mut zeros) = (Strip::ZERO, Strip::ZERO);
        for strip in residuals {
            known = known.zip(strip, |count, x| count + f32::from(!x.is_nan()));
            zeros = zeros.zip(strip, |count, x| count + f32::from(x == 0.0));
        }
        if zeros.0.iter().zip(known.0).all(|(zeros, known)| known == 0.0 || 2.0 * zeros > known) {
            return Strip::ZERO;
        }
        let (mut sum, mut squares) = (Strip::ZERO, Strip::ZERO);
        for strip in residuals.iter().map(|strip| strip.map(|x| if x.is_nan() { 0.0 } else { x })) {
            sum = sum.zip(&strip, |sum, x| sum + x);
            squares = squares.zip(&strip, |sum, x| sum + x * x);
        }
        let most = one_sided_share(residuals.len()) * residuals.len() as f32;
        let medians = set.median(residuals);
        Strip::from_fn(|row| {
            let level = medians.0[row] / NORMAL_MEDIAN;
            let is_one_sided = sum.0[row] * sum.0[row] > most * squares.0[row];
            if is_one_sided && level > self.quiet { 0.0 } else { level }
        })
    }

    /// The same for `width` residuals side by side.
    pub(super) fn graph<'g>(&self, residuals: Value<'g>, width: usize) -> Value<'g> {
        let blank = residuals.op("IsNaN", &[]);
        let known = blank.op("Not", &[]).count();
        let sorted = residuals.op("Abs", &[]).unless(blank, f32::MAX).sorted(width);
        let middle = (known / 2.0).cast(DataType::Int64);
        let median = sorted.op_with("GatherElements", &[middle], vec![Attribute::int("axis", 1)]);
        let level = median * known.clip(0.0, 1.0) / NORMAL_MEDIAN;
        let [sum, squares] =
            ["ReduceSum", "ReduceSumSquare"].map(|op| residuals.or_zero().reduce(op));
        let is_one_sided = (sum * sum).exceeds(squares * (one_sided_share(width) * width as f32));
        level * (is_one_sided * level.exceeds(level.graph.number(self.quiet))).negated()
    }
}
