//! Fits the guard's coordinates to normal rows.

use dbso_data::Values;
use dbso_data::scale::{Scale, signed_exp, signed_log};
use dbso_network::cells::UNKNOWN_CATEGORY;
use dbso_network::kernels::PiecewiseLinear;
use ndarray::Array1;

use super::{SAMPLE, Trainer};
use dbso_sdae::rows::sample;
use dbso_sdae::terms::density::{Coordinate, Measure};

/// The least standard deviation of `sign(x)·ln(1 + |x|)`, which is 2% of a large number.
const LEAST_LOG_SPREAD: f64 = 0.02;
/// The least standard deviation of a reading, as a share of its size and by itself.
const LEAST_SPREAD: (f64, f64) = (0.003, 0.001);
/// The least standard deviation of whether a row has a category: that of one row in 200.
const LEAST_CATEGORY_SPREAD: f32 = 0.07;
/// Beyond about this many standard deviations, a distance counts by its logarithm.
const TAIL: f64 = 2.5;
/// A knot is dropped if the line is this close without it, in standard deviations.
const TOLERANCE: f32 = 0.01;

impl Trainer<'_> {
    /// Other derived columns have terms of their own, or are for the classifiers.
    pub(super) fn density_columns(&self) -> impl Iterator<Item = usize> {
        let encoder = &self.data.encoder;
        (0..encoder.table_columns().len())
            .chain(encoder.port_column().filter(|_| !self.is_series()))
    }

    pub(super) fn coordinates(&self, normal: &[u32]) -> Vec<Coordinate> {
        let rows = sample(normal, SAMPLE, 0);
        let is_series = self.settings.history() > 0;
        let mut coordinates = Vec::new();
        for column in self.density_columns() {
            let (described, inputs) =
                (&self.data.encoder.columns()[column], &self.layout.fields()[column].1);
            let values = rows.iter().map(|&row| self.data.cells.row(row as usize)[column]);
            let values = Vec::from_iter(values.filter(|value| !value.is_nan()));
            let mut add = |measure| coordinates.push(Coordinate { column, measure });
            match &described.values {
                Values::Number(scale) => {
                    let line = standardising_line(scale, values, is_series);
                    add(Measure::Number { input: inputs.start, line });
                }
                Values::Category(names) => {
                    let mut counts = vec![0.0; names.len() + 1];
                    values
                        .iter()
                        .for_each(|value| counts[(value - UNKNOWN_CATEGORY) as usize] += 1.0);
                    let gain = |count: f32| {
                        let share = count / values.len().max(1) as f32;
                        let spread = (share * (1.0 - share)).sqrt().max(LEAST_CATEGORY_SPREAD);
                        let gain = 1.0 / spread;
                        if is_series { gain } else { compressed(gain.into()) as f32 }
                    };
                    let known = inputs.start..inputs.start + names.len();
                    known.clone().zip(&counts[1..]).for_each(|(input, &count)| {
                        add(Measure::Category { input, gain: gain(count) })
                    });
                    add(Measure::Other { inputs: known, gain: gain(counts[0]) });
                }
            }
        }
        // Relations are each machine's own, and leave these out.
        coordinates.sort_by_key(|it| Some(it.column) == self.data.encoder.machine());
        coordinates
    }
}

/// How a number's readings become its coordinate.
struct Standardising {
    /// A series is forecast linearly, and so keeps its readings. Other numbers take the logarithm,
    /// since counts and sizes span many orders of magnitude.
    is_series: bool,
    centre: f64,
    spread: f64,
}

/// `deviations` themselves up to about `TAIL`, and their logarithm beyond. A normal row that is wild
/// in one column then no longer outscores an attack that is odd in many.
fn compressed(deviations: f64) -> f64 {
    TAIL * libm::asinh(deviations / TAIL)
}

impl Standardising {
    fn fit(normal: Array1<f64>, median: f64, is_series: bool) -> Self {
        let measure = |raw| if is_series { raw } else { signed_log(raw) };
        let values = normal.mapv_into(measure);
        let count = values.len() as f64;
        let mean = values.sum() / count;
        let least = match is_series {
            true => (LEAST_SPREAD.0 * mean.abs()).max(LEAST_SPREAD.1),
            false => LEAST_LOG_SPREAD,
        };
        let spread = ((values - mean).pow2().sum() / count).sqrt().max(least);
        Self { is_series, centre: measure(median), spread }
    }

    fn coordinate(&self, raw: f64) -> f64 {
        let Self { is_series, centre, spread } = *self;
        if is_series {
            return (raw - centre) / spread;
        }
        // Halfway between the logarithm and its standard score, each of which suits some data better.
        spread.sqrt() * compressed((signed_log(raw) - centre) / spread)
    }

    /// The raw value at a `coordinate`, unless the two are in proportion.
    fn curved_inverse(&self, coordinate: f64) -> Option<f64> {
        let deviations = TAIL * libm::sinh(coordinate / self.spread.sqrt() / TAIL);
        (!self.is_series).then(|| signed_exp(self.centre + deviations * self.spread))
    }
}

/// From scaled values to the coordinate, which is 0 at the median of the scaled `normal` ones.
fn standardising_line(scale: &Scale, mut normal: Vec<f32>, is_series: bool) -> PiecewiseLinear {
    normal.resize(normal.len().max(1), 0.0);
    let middle = normal.len() / 2;
    let median = *normal.select_nth_unstable_by(middle, f32::total_cmp).1;
    let raw = normal.iter().map(|&scaled| scale.invert(scaled)).collect();
    let standardising = Standardising::fit(raw, scale.invert(median), is_series);
    // Squares of the coordinates must stay far from overflowing.
    let coordinate = |x: f32| standardising.coordinate(scale.invert(x)).clamp(-1e6, 1e6);

    // The scale's own knots follow the ranks. All the others go evenly along the coordinate.
    let mut xs = scale.line().ys().to_vec();
    let [low, high] = [xs[0], xs[xs.len() - 1]].map(coordinate);
    let more = PiecewiseLinear::MOST_KNOTS - xs.len();
    let steps = (1..more).map(|knot| low + (high - low) * knot as f64 / more as f64);
    let raw = steps.filter_map(|step| standardising.curved_inverse(step));
    xs.extend(raw.map(|raw| scale.apply(raw as f32)));
    xs.push(median);
    xs.sort_by(f32::total_cmp);
    xs.dedup();
    let ys = Vec::from_iter(xs.iter().map(|&x| coordinate(x) as f32));

    // The median keeps its knot, so that it is exactly 0 and products can skip it.
    let mut kept = vec![0];
    for knot in 1..xs.len() {
        let (from, to) = (kept[kept.len() - 1], (knot + 1).min(xs.len() - 1));
        let on_chord =
            |at: usize| ys[from] + (xs[at] - xs[from]) / (xs[to] - xs[from]) * (ys[to] - ys[from]);
        if to == knot
            || xs[knot] == median
            || (from + 1..to).any(|at| (on_chord(at) - ys[at]).abs() > TOLERANCE)
        {
            kept.push(knot);
        }
    }
    let [xs, ys] = [xs, ys].map(|all| kept.iter().map(|&knot| all[knot]).collect());
    PiecewiseLinear::new(xs, ys).expect("the knots rise")
}
