//! How a column's numbers are brought into [0, 1].

use serde::{Deserialize, Serialize};

use crate::settings::Scaling;

/// A rank scale follows the training values to within about 1/`STEPS` of their ranks.
const STEPS: usize = 127;
/// Sensors and exports keep about three significant digits, so a column is never stretched so far
/// that a change of this share of its size spans more than all of [0, 1].
const LEAST_SPAN: f32 = 0.1;
/// Scaled values run on past [0, 1] by at most this much.
pub const MOST_EXCESS: f32 = 4.0;

/// A rising, piecewise-linear map from raw numbers to scaled ones.
///
/// The training range lies within [0, 1]. The outer knots lie beyond it, so that a scaled value
/// still tells how far outside it was; past them the map is flat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Knots", into = "Knots")]
pub struct Scale {
    knots: Knots,
    /// From each knot to the next, and 0 after the last. `f64` holds the gap between any two `f32`.
    slopes: Vec<f64>,
}

/// The corners of a [`Scale`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Knots {
    pub raw: Vec<f32>,
    pub scaled: Vec<f32>,
}

impl TryFrom<Knots> for Scale {
    type Error = &'static str;

    fn try_from(knots: Knots) -> Result<Self, Self::Error> {
        let Knots { raw, scaled } = &knots;
        let sound = !raw.is_empty()
            && raw.len() == scaled.len()
            && raw.iter().all(|value| value.is_finite())
            && raw.is_sorted_by(|a, b| a < b)
            && scaled.iter().all(|value| (-MOST_EXCESS..=1.0 + MOST_EXCESS).contains(value));
        if !sound {
            return Err("a scale needs finite, rising knots");
        }
        let gap = |pair: &[f32]| f64::from(pair[1]) - f64::from(pair[0]);
        let slopes = raw.windows(2).zip(scaled.windows(2)).map(|(x, y)| gap(y) / gap(x));
        let slopes = slopes.chain([0.0]).collect();
        Ok(Self { knots, slopes })
    }
}

impl From<Scale> for Knots {
    fn from(scale: Scale) -> Self {
        scale.knots
    }
}

impl Scale {
    /// Fits a column's training `values`, which may hold blanks and infinities.
    pub fn fit(scaling: Scaling, mut values: Vec<f32>) -> Self {
        values.retain(|value| value.is_finite());
        let low = values.iter().copied().reduce(f32::min).unwrap_or(0.0) + 0.0;
        let high = values.iter().copied().reduce(f32::max).unwrap_or(0.0) + 0.0;
        let range = f64::from(high) - f64::from(low);
        let least_span = match scaling {
            Scaling::Rank => f64::from(LEAST_SPAN * low.abs().max(high.abs())),
            Scaling::MinMax => 0.0,
        };
        let span = Some(range.max(least_span)).filter(|&span| span > 0.0).unwrap_or(1.0);
        let top = (range / span) as f32;
        let reach = f64::from(MOST_EXCESS) * span;
        let beyond = |value: f64| (value as f32).clamp(f32::MIN, f32::MAX);

        let mut knots = Knots { raw: vec![low], scaled: vec![0.0] };
        let mut add = |raw: f32, scaled: f32| {
            if knots.raw.last().is_some_and(|&last| raw > last) {
                knots.raw.push(raw);
                knots.scaled.push(scaled);
            }
        };
        if scaling == Scaling::Rank && range > 0.0 {
            values.sort_unstable_by(f32::total_cmp);
            for step in 1..STEPS {
                let value = values[step * values.len() / STEPS];
                let below = values.partition_point(|&other| other < value);
                let through = values.partition_point(|&other| other <= value);
                if value < high {
                    add(value, top * ((below + through) as f64 / (2 * values.len()) as f64) as f32);
                }
            }
        }
        add(high, top);
        add(beyond(f64::from(high) + reach), top + MOST_EXCESS);
        let floor = beyond(f64::from(low) - reach);
        if floor < low {
            knots.raw.insert(0, floor);
            knots.scaled.insert(0, -MOST_EXCESS);
        }
        knots.try_into().expect("fitted knots rise")
    }

    /// The scaled value of `raw`. A blank stays blank.
    #[inline]
    pub fn apply(&self, raw: f32) -> f32 {
        let Knots { raw: xs, scaled: ys } = &self.knots;
        let raw = raw.clamp(xs[0], xs[xs.len() - 1]);
        let knot = xs.partition_point(|&x| x <= raw).saturating_sub(1);
        ys[knot] + ((f64::from(raw) - f64::from(xs[knot])) * self.slopes[knot]) as f32
    }

    /// Scales one column of row-major `cells`, whose rows are `width` cells long.
    pub fn apply_to_column(&self, cells: &mut [f32], width: usize, column: usize) {
        for row in cells.chunks_exact_mut(width) {
            row[column] = self.apply(row[column]);
        }
    }

    pub fn knots(&self) -> &Knots {
        &self.knots
    }
}
