//! Measures the noise on a row from the row itself.

use dbso_network::kernels::{InstructionSet, ROWS, Strip};
use serde::{Deserialize, Serialize};

/// The median of `|x|` for a standard normal `x`.
pub const NORMAL_MEDIAN: f32 = 0.6745;

/// Which residuals show a row's noise. Their median leaves out the few that an attack moves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NoiseGauge {
    /// None: whatever moves the readings counts as novel.
    Off,
    /// Those of the auto-encoder, in every input.
    Residuals,
    /// The values other than 1 of these inputs, which are mostly 0 and nearly always 0 or 1. A clean
    /// row then has no noise at all, however novel it is.
    Binary(Vec<usize>),
}

/// Residuals are lopsided when the square of their mean exceeds this share of their mean square.
/// Among this many `inputs`, noise does that to about one row in a thousand at most.
pub fn lopsided_share(inputs: usize) -> f32 {
    (1.0 - libm::expf(-13.0 / inputs as f32)).max(0.36)
}

/// The level that a gauge on this many `residuals` shows for the heaviest noise that `evaluate`
/// tries, if it is too high by this many standard `errors`.
pub fn heaviest_noise(residuals: usize, errors: f32) -> f32 {
    const DEVIATION: f32 = 0.85;
    // The relative standard error of the median of `n` absolute Gaussian values, times `√n`.
    const ERROR: f32 = 1.17;
    DEVIATION * (1.0 + errors * ERROR / (residuals as f32).sqrt())
}

impl NoiseGauge {
    /// The number of residuals that it rests on, among this many `inputs`.
    pub fn size(&self, inputs: usize) -> usize {
        match self {
            Self::Off => 0,
            Self::Residuals => inputs,
            Self::Binary(binary) => binary.len(),
        }
    }

    /// Each row's noise level, and whether its residuals are lopsided.
    pub(super) fn measure(
        &self,
        set: InstructionSet,
        residuals: &[Strip],
        seen: &[Strip],
        room: &mut Vec<Strip>,
    ) -> (Strip, [bool; ROWS]) {
        let residuals = match self {
            Self::Off => &[],
            Self::Residuals => residuals,
            Self::Binary(inputs) => {
                room.clear();
                room.extend(
                    inputs.iter().map(|&input| seen[input].map(|x| if x == 1.0 { 0.0 } else { x })),
                );
                room
            }
        };
        // Counting is far quicker than the median, and settles every clean panel.
        let (mut known, mut zeros) = (Strip::ZERO, Strip::ZERO);
        for strip in residuals {
            known = known.zip(strip, |count, x| count + f32::from(!x.is_nan()));
            zeros = zeros.zip(strip, |count, x| count + f32::from(x == 0.0));
        }
        if zeros.0.iter().zip(known.0).all(|(zeros, known)| known == 0.0 || 2.0 * zeros > known) {
            return (Strip::ZERO, [false; ROWS]);
        }
        let (mut sum, mut squares) = (Strip::ZERO, Strip::ZERO);
        for strip in residuals.iter().map(|strip| strip.map(|x| if x.is_nan() { 0.0 } else { x })) {
            sum = sum.zip(&strip, |sum, x| sum + x);
            squares = squares.zip(&strip, |sum, x| sum + x * x);
        }
        let share = lopsided_share(residuals.len());
        let lopsided =
            |row: usize| sum.0[row] * sum.0[row] > share * residuals.len() as f32 * squares.0[row];
        (set.median(residuals).map(|median| median / NORMAL_MEDIAN), std::array::from_fn(lopsided))
    }
}
