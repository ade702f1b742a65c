//! Sets the limits from normal rows.

use dbso_data::Encoder;
use dbso_data::scale::{Scale, rounded, third_digit};
use dbso_network::Cells;
use ndarray::ArrayView1;

use super::{Limits, RangeLimit, RepeatLimit, SCALED_SLACK, scale_of};
use crate::rows::sample;

/// Means and deviations are taken from this many rows.
const SAMPLE: usize = 4096;
/// A reading may leave its normal range by this share of that range.
const MARGIN: f64 = 0.45;
/// A range of more standard deviations than this has heavy tails, and new records are to be expected.
/// A million Gaussian values span 10.
const MOST_DEVIATIONS: f64 = 12.0;
/// A sensor that wanders has not shown its whole range yet. It may go further, by this many ranges
/// if all its variance is slow.
const WANDERING_MARGIN: f64 = 50.0;
/// A constant may move by this much of its scale.
const CONSTANT_MARGIN: f32 = 0.01;
/// A sensor is stuck after twice as many repeats as it ever had, and no sooner than this.
const LEAST_REPEATS: u32 = 12;

impl Limits {
    /// The limits of the `normal` rows of scaled `cells`, which are in order. Ranges are limited
    /// only `with_ranges`, and repeats only as far as the `history` reaches.
    pub fn fit(
        encoder: &Encoder,
        cells: &Cells,
        normal: &[u32],
        with_ranges: bool,
        history: usize,
    ) -> Self {
        let mut limits = Self::default();
        if !with_ranges && history == 0 {
            return limits;
        }
        let sampled = sample(normal, SAMPLE, 0);
        let stuck_after = |longest: u32| {
            Some((2 * longest + 2).max(LEAST_REPEATS)).filter(|&most| most as usize <= history)
        };
        // Whether each row repeats the one before in every number, even when rounded.
        let mut frozen = vec![true; normal.len()];
        for column in 0..cells.width() {
            let Some(scale) = scale_of(encoder, column) else { continue };
            let values = |rows: &[u32]| {
                Vec::from_iter(rows.iter().map(|&row| cells.row(row as usize)[column]))
            };
            let all = values(normal);
            // Rows that only calibrate must not narrow the range that training saw.
            let trained = scale.trained_range();
            let ends =
                all.iter().fold(trained, |[low, high], &value| [low.min(value), high.max(value)]);
            if with_ranges {
                limits.ranges.extend(RangeLimit::fit(column, scale, ends, &values(&sampled)));
            }
            if history > 0 {
                let size = ends
                    .map(|end| scale.invert(end).abs())
                    .into_iter()
                    .fold(f64::from(f32::MIN_POSITIVE), f64::max);
                let mut limit =
                    RepeatLimit { column, ends, step: third_digit(size), stuck_after: [None; 3] };
                let coarse = Vec::from_iter(
                    all.iter().map(|&value| scale.apply(rounded(scale.invert(value)) as f32)),
                );
                let mut longest = [0; 3];
                for run in all
                    .chunk_by(|a, b| a == b)
                    .chain(coarse.chunk_by(|a, b| a == b))
                    .filter(|run| run.len() > 1)
                {
                    let longest = &mut longest[limit.kind(scale, run[0])];
                    *longest = (run.len() as u32 - 1).max(*longest);
                }
                // Where a sensor never rested in training says little about where it may.
                longest[1] = longest[1].max(longest[2]);
                longest[0] = longest[0].max(longest[1]);
                limit.stuck_after = longest.map(stuck_after);
                frozen
                    .iter_mut()
                    .skip(1)
                    .zip(coarse.windows(2))
                    .for_each(|(frozen, pair)| *frozen &= pair[0] == pair[1]);
                limits.repeats.push(limit);
            }
        }
        let longest = frozen.split(|frozen| !frozen).map(<[bool]>::len).max().unwrap_or(0);
        limits.frozen_after = stuck_after(longest as u32).filter(|_| !limits.repeats.is_empty());
        limits
    }
}

impl RangeLimit {
    /// `None` for a number with heavy tails. `ends` and the `sample` are scaled.
    fn fit(column: usize, scale: &Scale, ends: [f32; 2], sample: &[f32]) -> Option<Self> {
        let known = sample.iter().filter(|value| !value.is_nan());
        let raw = Vec::from_iter(known.map(|&value| scale.invert(value)));
        let [low, high] = ends.map(|end| scale.invert(end));
        let rounded_ends = [low, high].map(|end| scale.apply(rounded(end) as f32));
        let range = high - low;
        if raw.is_empty() {
            return None;
        }
        if range == 0.0 {
            return Some(Self {
                column,
                low: -CONSTANT_MARGIN,
                high: CONSTANT_MARGIN,
                rounded_ends,
            });
        }
        let margin = range * (MARGIN + WANDERING_MARGIN * wandering(&raw));
        let [low, high] = [low - margin, high + margin].map(|limit| scale.apply(limit as f32));
        let limit = Self {
            column,
            low: low.min(ends[0] - SCALED_SLACK),
            high: high.max(ends[1] + SCALED_SLACK),
            rounded_ends,
        };
        (range <= MOST_DEVIATIONS * variance(&raw).sqrt()).then_some(limit)
    }
}

/// The share of the variance of `values` that lies between the means of their fifths, beyond the
/// tenth that a sensor shows which comes and goes within them.
pub fn wandering(values: &[f64]) -> f64 {
    let mean = |values: &[f64]| ArrayView1::from(values).mean().unwrap_or(0.0);
    let fifths = Vec::from_iter(values.chunks(values.len().div_ceil(5).max(1)).map(mean));
    (variance(&fifths) / variance(values).max(f64::MIN_POSITIVE) - 0.1).max(0.0)
}

fn variance(values: &[f64]) -> f64 {
    let values = ArrayView1::from(values);
    values.mean().and_then(|mean| (&values - mean).pow2().mean()).unwrap_or(0.0)
}
