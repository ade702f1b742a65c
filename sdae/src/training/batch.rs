//! How a batch is spread over panels, and which of its rows get faults.

use std::ops::Range;

use dbso_network::kernels::{InstructionSet, Noise, ROWS, Strip};
use dbso_network::loader::Faults;

/// A row chosen for blanks loses each cell with a chance drawn from 0 up to this.
const MOST_BLANK: f32 = 0.5;

/// The shares of a batch's rows that get each fault.
#[derive(Clone, Copy, Default)]
pub struct Mix {
    pub blank_rows: f64,
    pub noisy_rows: f64,
    /// A noisy row's variance is at most this.
    pub most_variance: f64,
}

/// One panel of a batch.
pub struct Part {
    /// Each row's share of the batch.
    pub weight: Strip,
    /// The highest level of each fault that each row may draw.
    most: Faults,
}

/// Blanks go to the first rows and noise to the last, so that whole panels stay free of noise, and
/// with that sparse.
pub fn parts(size: usize, mix: Mix) -> Vec<Part> {
    let count = |share: f64| (share * size as f64).round() as usize;
    let part = |first: usize| {
        let level = |rows: Range<usize>, level: f32| {
            let strip =
                Strip::from_fn(|row| if rows.contains(&(first + row)) { level } else { 0.0 });
            Some(strip).filter(|strip| *strip != Strip::ZERO)
        };
        Part {
            weight: level(0..size, 1.0 / size as f32).unwrap_or(Strip::ZERO),
            most: Faults {
                blank: level(0..count(mix.blank_rows), MOST_BLANK),
                deviation: level(
                    size - count(mix.noisy_rows)..size,
                    mix.most_variance.sqrt() as f32,
                ),
            },
        }
    };
    (0..size).step_by(ROWS).map(part).collect()
}

impl Part {
    /// Draws each row's levels uniformly.
    pub fn draw(&self, set: InstructionSet, noise: &mut Noise) -> Faults {
        let mut below = |most: Strip| {
            let draws = set.uniform(noise);
            Strip::from_fn(|row| most.0[row] * draws.0[row])
        };
        Faults { blank: self.most.blank.map(&mut below), deviation: self.most.deviation.map(below) }
    }
}
