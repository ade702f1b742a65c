//! How a column's numbers are brought into [0, 1].

use dbso_network::kernels::{InstructionSet, PiecewiseLinear, ROWS, Strip, instruction_set};
use serde::{Deserialize, Serialize};

use dbso_common::settings::Scaling;

/// A rank scale follows the training values to within about 1/`STEPS` of their ranks.
const STEPS: usize = 125;
/// Sensors and exports keep about three significant digits, so a column whose range is less than
/// this share of its size fills only part of [0, 1].
const LEAST_SPAN: f32 = 0.1;
/// A change of 1% in a number moves its rank scale by at most this many hundredths.
const STEEPEST: f64 = 3.0;
/// A sensor that is narrow for its size may be this many times as steep as it is on average.
const ROOM: f64 = 4.0;
/// Capping the steep steps and stretching all to fill the range has settled after this many rounds.
const SOFTENING_ROUNDS: usize = 30;
/// A step spans at most this much of [`signed_log`], unless that takes more than `MOST_DIVISIONS`.
const WIDEST_STEP: f64 = 2.0;
const MOST_DIVISIONS: f64 = 48.0;
/// A scale runs on in proportion for this many ranges beyond the training values.
const LINEAR_EXCESS: f32 = 4.0;
/// After that it rises by 1 up to each of these multiples of that distance, so that an absurd value
/// can be told from a new record.
const FAR_REACHES: [f64; 4] = [1e1, 1e2, 1e4, 1e8];
/// Scaled values run on past [0, 1] by at most this much.
pub const MOST_EXCESS: f32 = LINEAR_EXCESS + FAR_REACHES.len() as f32;

/// A rising, piecewise-linear map from raw numbers to scaled ones.
///
/// The training range lies within [0, 1]. The outer knots lie beyond it, so that a scaled value
/// still tells how far outside it was; past them the map is flat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Knots", into = "Knots")]
pub struct Scale(PiecewiseLinear);

/// The corners of a [`Scale`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Knots {
    raw: Vec<f32>,
    scaled: Vec<f32>,
}

impl Knots {
    /// Adds a knot at the end, if it lies past the last one.
    fn add(&mut self, raw: f32, scaled: f32) {
        if self.raw.last().is_some_and(|&last| raw > last) {
            self.raw.push(raw);
            self.scaled.push(scaled);
        }
    }

    /// Divides the steps that span orders of magnitude evenly in the logarithm. Between the last
    /// percentile and a wild maximum, all ordinary values would otherwise scale to the same. So
    /// would all beyond the other end, which that maximum puts just as far away.
    fn divide_wide_steps(&mut self) {
        let logs = Vec::from_iter(self.raw.iter().map(|&raw| signed_log(raw.into())));
        let widest = WIDEST_STEP.max((logs[logs.len() - 1] - logs[0]) / MOST_DIVISIONS);
        let mut finer = Self { raw: vec![self.raw[0]], scaled: vec![self.scaled[0]] };
        for (knot, (logs, scaled)) in (1..).zip(logs.windows(2).zip(self.scaled.windows(2))) {
            let parts = ((logs[1] - logs[0]) / widest).ceil() as usize;
            for share in (1..parts).map(|part| part as f64 / parts as f64) {
                let raw = signed_exp(logs[0] + share * (logs[1] - logs[0]));
                finer.add(raw as f32, scaled[0] + share as f32 * (scaled[1] - scaled[0]));
            }
            finer.add(self.raw[knot], scaled[1]);
        }
        *self = finer;
    }

    /// Spreads out the steps that are steeper than [`STEEPEST`], and keeps both ends.
    ///
    /// Where most rows hold one value, such as a rate of 1.00, ranks put a cliff between it and
    /// 0.99, and the slightest jitter would push a row over that.
    fn soften(&mut self) {
        let Self { raw, scaled } = self;
        let top = f64::from(scaled[scaled.len() - 1]);
        let mut steps: Vec<_> = (raw.windows(2).zip(scaled.windows(2)))
            .map(|(x, y)| {
                let size = f64::from(x[0].abs().max(x[1].abs()));
                (f64::from(y[1] - y[0]), (f64::from(x[1]) - f64::from(x[0])) / size)
            })
            .collect();
        let mean_slope = top / steps.iter().map(|step| step.1).sum::<f64>();
        let steepest = STEEPEST.max(ROOM * mean_slope);
        for _ in 0..SOFTENING_ROUNDS {
            steps.iter_mut().for_each(|(rise, change)| *rise = rise.min(steepest * *change));
            let gain = top / steps.iter().map(|step| step.0).sum::<f64>();
            steps.iter_mut().for_each(|(rise, _)| *rise *= gain);
        }
        let mut height = 0.0;
        for (knot, (rise, _)) in (1..steps.len()).zip(steps) {
            height += rise;
            scaled[knot] = height as f32;
        }
    }
}

impl TryFrom<Knots> for Scale {
    type Error = &'static str;

    fn try_from(Knots { raw, scaled }: Knots) -> Result<Self, Self::Error> {
        let bounded = scaled.iter().all(|value| (-MOST_EXCESS..=1.0 + MOST_EXCESS).contains(value));
        let line = PiecewiseLinear::new(raw, scaled).filter(|_| bounded);
        line.map(Self).ok_or("a scale needs finite, rising knots")
    }
}

impl From<Scale> for Knots {
    fn from(Scale(line): Scale) -> Self {
        Self { raw: line.xs().to_vec(), scaled: line.ys().to_vec() }
    }
}

/// `sign(x) · ln(1 + |x|)`
pub fn signed_log(x: f64) -> f64 {
    libm::log1p(x.abs()).copysign(x)
}

/// The inverse of [`signed_log`].
pub fn signed_exp(log: f64) -> f64 {
    libm::expm1(log.abs()).copysign(log)
}

/// `raw` as an export with three significant digits has it.
pub fn rounded(raw: f64) -> f64 {
    if raw.is_normal() { (raw / third_digit(raw)).round() * third_digit(raw) } else { raw }
}

/// The unit of the third significant digit of `raw`.
pub fn third_digit(raw: f64) -> f64 {
    libm::exp10(libm::log10(raw.abs()).floor() - 2.0)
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
        let reach = f64::from(LINEAR_EXCESS) * span;
        let beyond = |value: f64| (value as f32).clamp(f32::MIN, f32::MAX);

        let mut knots = Knots { raw: vec![low], scaled: vec![0.0] };
        if scaling == Scaling::Rank && range > 0.0 {
            dbso_network::cells::sort(&mut values);
            for step in 1..STEPS {
                let value = values[step * values.len() / STEPS];
                let below = values.partition_point(|&other| other < value);
                let through = values.partition_point(|&other| other <= value);
                if value < high {
                    knots.add(
                        value,
                        top * ((below + through) as f64 / (2 * values.len()) as f64) as f32,
                    );
                }
            }
        }
        knots.add(high, top);
        knots.soften();
        let extend = |knots: &mut Knots, reach: f64, excess: f32| {
            knots.add(beyond(f64::from(high) + reach), top + excess);
            let floor = beyond(f64::from(low) - reach);
            if floor < knots.raw[0] {
                knots.raw.insert(0, floor);
                knots.scaled.insert(0, -excess);
            }
        };
        extend(&mut knots, reach, LINEAR_EXCESS);
        if scaling == Scaling::Rank {
            knots.divide_wide_steps();
        }
        for (steps, times) in (1_u8..).zip(FAR_REACHES) {
            extend(&mut knots, times * reach, LINEAR_EXCESS + f32::from(steps));
        }
        knots.try_into().expect("fitted knots rise")
    }

    /// The scaled value of `raw`. A blank stays blank.
    pub fn apply(&self, raw: f32) -> f32 {
        self.0.at(raw)
    }

    /// The raw value of a `scaled` one.
    pub fn invert(&self, scaled: f32) -> f64 {
        self.0.inverse(scaled)
    }

    /// Scales one column of row-major `cells`, whose rows are `width` cells long.
    pub fn apply_to_column(&self, cells: &mut [f32], width: usize, column: usize) {
        // A wrong choice of instruction set is reported when a network is run.
        let set = instruction_set().unwrap_or(InstructionSet::SCALAR);
        let mut strip = Strip::ZERO;
        for rows in cells.chunks_mut(ROWS * width) {
            strip
                .0
                .iter_mut()
                .zip(rows.chunks_exact(width))
                .for_each(|(raw, row)| *raw = row[column]);
            set.interpolate(&mut strip, &self.0);
            rows.chunks_exact_mut(width)
                .zip(strip.0)
                .for_each(|(row, scaled)| row[column] = scaled);
        }
    }

    /// The scaled ends of the training values.
    pub fn trained_range(&self) -> [f32; 2] {
        let knots = self.0.ys();
        let is_top = |knot: &&f32| **knot <= 1.0 && knots.contains(&(**knot + LINEAR_EXCESS));
        [0.0, knots.iter().rfind(is_top).map_or(1.0, |top| top.max(0.0))]
    }

    /// The map itself, from raw to scaled.
    pub fn line(&self) -> &PiecewiseLinear {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn min_max_is_linear_and_runs_on_past_the_range() {
        let scale = Scale::fit(Scaling::MinMax, vec![10.0, 30.0, f32::NAN, f32::INFINITY]);
        let scaled = [10.0, 15.0, 30.0, 50.0, 0.0, 1e30].map(|raw| scale.apply(raw));
        assert_eq!(scaled, [0.0, 0.25, 1.0, 2.0, -0.5, 1.0 + MOST_EXCESS]);
        assert!(scale.apply(f32::NAN).is_nan());
    }

    #[test]
    fn a_number_maps_to_its_mid_rank_however_heavy_the_tail() {
        let values = [vec![0.0; 500], vec![3.0; 300], vec![40.0; 199], vec![1e9]].concat();
        let scale = Scale::fit(Scaling::Rank, values);
        assert_eq!([0.0, 3.0, 40.0, 1e9].map(|raw| scale.apply(raw)), [0.0, 0.65, 0.8995, 1.0]);
    }

    #[test]
    fn there_is_no_cliff_beside_a_value_that_most_rows_hold() {
        let rates = (0..1000).map(|row| (row as f32 / 300.0).min(1.0));
        let scale = Scale::fit(Scaling::Rank, rates.collect());
        assert_eq!([0.0, 1.0].map(|raw| scale.apply(raw)), [0.0, 1.0]);
        // Its mid-rank is 0.29.
        assert!((0.91..1.0).contains(&scale.apply(0.97)), "{}", scale.apply(0.97));
    }

    #[test]
    fn a_column_that_barely_varies_is_not_magnified() {
        let scale = Scale::fit(Scaling::Rank, vec![2.97, 2.98, 2.99]);
        assert!(scale.apply(2.99) < 0.1 && scale.apply(3.0) < 0.15);
    }

    #[test]
    fn rounding_keeps_three_digits_of_the_raw_value() {
        let scale = Scale::fit(Scaling::MinMax, vec![1000.0, 1100.0]);
        assert_eq!(rounded(scale.invert(scale.apply(1013.0))), 1010.0);
        assert!(rounded(scale.invert(f32::NAN)).is_nan());
    }

    #[test]
    fn a_constant_column_shows_when_it_starts_to_move() {
        let scale = Scale::fit(Scaling::Rank, vec![0.0; 9]);
        assert_eq!([4.0, 40.0, 1e30].map(|raw| scale.apply(raw)), [4.0, 5.0, MOST_EXCESS]);
    }

    #[test]
    fn a_wild_maximum_does_not_hide_values_below_the_minimum() {
        let values = (0..1000).map(|row| row as f32 / 100.0).chain([1e30]);
        let scale = Scale::fit(Scaling::Rank, values.collect());
        let back = scale.invert(scale.apply(-1000.0));
        assert!((back / -1000.0 - 1.0).abs() < 0.01 && scale.apply(-1000.0) < -0.1, "{back}");
        assert_eq!(scale.trained_range(), [0.0, 1.0]);
    }

    proptest! {
        #![proptest_config(Config {
            cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn any_column_scales_to_bounded_rising_values(
            values in prop::collection::vec(prop::num::f32::ANY, 0..400),
            rank in any::<bool>(),
        ) {
            let scale = Scale::fit(if rank { Scaling::Rank } else { Scaling::MinMax }, values.clone());
            let mut raw: Vec<_> = values.into_iter().filter(|value| !value.is_nan()).collect();
            raw.sort_by(f32::total_cmp);
            let mut scaled = raw.clone();
            scale.apply_to_column(&mut scaled, 1, 0);
            prop_assert!(scaled.is_sorted_by(|a, b| *a <= b + 1e-6));
            for (raw, scaled) in raw.into_iter().zip(scaled) {
                let excess = if raw.is_finite() { 1e-6 } else { MOST_EXCESS };
                prop_assert!(scaled == scale.apply(raw) && (-excess..=1.0 + excess).contains(&scaled));
            }
        }
    }
}
