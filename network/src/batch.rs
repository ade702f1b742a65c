//! How a batch is spread over panels, and which of its rows get corruption.

use std::ops::Range;

use crate::kernels::{InstructionSet, Noise, ROWS, Strip};
use crate::loader::Corruption;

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
    most: Corruption,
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
            most: Corruption {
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
    pub fn draw(&self, set: InstructionSet, noise: &mut Noise) -> Corruption {
        let mut below = |most: Strip| {
            let draws = set.uniform(noise);
            Strip::from_fn(|row| most.0[row] * draws.0[row])
        };
        Corruption {
            blank: self.most.blank.map(&mut below),
            deviation: self.most.deviation.map(below),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_goes_to_the_last_rows_of_a_batch_and_blanks_to_the_first() {
        let (set, mut noise) = (InstructionSet::available()[0], Noise::new(0, "test", &[]));
        let mix = Mix { blank_rows: 0.25, noisy_rows: 0.5, most_variance: 0.49 };
        let corruption: Vec<_> =
            parts(128, mix).iter().map(|part| part.draw(set, &mut noise)).collect();
        let hit = |level: Option<Strip>| {
            level.iter().flat_map(|strip| strip.0).filter(|&x| x > 0.0).count()
        };
        assert_eq!([hit(corruption[0].blank), hit(corruption[0].deviation)], [32, 0]);
        assert_eq!([hit(corruption[1].blank), hit(corruption[1].deviation)], [0, 64]);
        assert!(corruption[1].deviation.unwrap().0.iter().all(|&deviation| deviation < 0.7));
    }
}
