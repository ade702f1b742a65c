//! Fits the guard's coordinates to normal rows.

use dbso_data::Values;
use dbso_data::scale::{Scale, signed_exp, signed_log};
use dbso_network::cells::UNKNOWN_CATEGORY;
use dbso_network::kernels::PiecewiseLinear;

use super::{SAMPLE, Trainer};
use crate::guard::{Coordinate, Measure};
use crate::rows::sample;

/// The least standard deviation of `sign(x)·ln(1 + |x|)`, which is 0.5% of a large number.
const LEAST_LOG_SPREAD: f64 = 0.005;
/// The least standard deviation of a reading, as a share of its size and by itself.
const LEAST_SPREAD: (f64, f64) = (0.003, 0.001);
/// The least standard deviation of whether a row has a category: that of one row in 200.
const LEAST_CATEGORY_SPREAD: f32 = 0.07;
/// A knot is dropped if the line is this close without it, in standard deviations.
const TOLERANCE: f32 = 0.01;

impl Trainer<'_> {
    /// A series is forecast linearly, so it keeps its readings. Other numbers take the logarithm,
    /// since counts and sizes span many orders of magnitude.
    pub(super) fn coordinates(&self, normal: &[u32]) -> Vec<Coordinate> {
        let rows = sample(normal, SAMPLE, 0);
        let mut coordinates = Vec::new();
        let fields = self.data.encoder.columns().iter().zip(self.layout.fields());
        for (column, (described, (_, inputs))) in fields.enumerate() {
            let values = rows.iter().map(|&row| self.data.cells.row(row as usize)[column]);
            let values = Vec::from_iter(values.filter(|value| !value.is_nan()));
            let mut add = |measure| coordinates.push(Coordinate { column, measure });
            match &described.values {
                Values::Number(scale) => {
                    let line = standardising_line(scale, values, self.settings.history() == 0);
                    add(Measure::Number { input: inputs.start, line });
                }
                Values::Category(names) => {
                    let mut counts = vec![0.0; names.len() + 1];
                    values
                        .iter()
                        .for_each(|value| counts[(value - UNKNOWN_CATEGORY) as usize] += 1.0);
                    let gain = |count: f32| {
                        let share = count / values.len().max(1) as f32;
                        1.0 / (share * (1.0 - share)).sqrt().max(LEAST_CATEGORY_SPREAD)
                    };
                    let known = inputs.start..inputs.start + names.len();
                    known.clone().zip(&counts[1..]).for_each(|(input, &count)| {
                        add(Measure::Category { input, gain: gain(count) })
                    });
                    add(Measure::Other { inputs: known, gain: gain(counts[0]) });
                }
            }
        }
        coordinates
    }
}

/// From scaled values to standard deviations from the median of the scaled `normal` ones.
fn standardising_line(scale: &Scale, mut normal: Vec<f32>, logarithmic: bool) -> PiecewiseLinear {
    let measure = |scaled: f32| match scale.invert(scaled) {
        raw if logarithmic => signed_log(raw),
        raw => raw,
    };
    normal.resize(normal.len().max(1), 0.0);
    let middle = normal.len() / 2;
    let median = *normal.select_nth_unstable_by(middle, f32::total_cmp).1;
    let values = ndarray::Array1::from_iter(normal.iter().map(|&scaled| measure(scaled)));
    let mean = values.sum() / values.len() as f64;
    let least = if logarithmic {
        LEAST_LOG_SPREAD
    } else {
        (LEAST_SPREAD.0 * mean.abs()).max(LEAST_SPREAD.1)
    };
    let spread = ((values - mean).pow2().sum() / normal.len() as f64).sqrt().max(least);

    let mut xs = scale.line().ys().to_vec();
    if logarithmic {
        let [low, high] = [xs[0], xs[xs.len() - 1]].map(measure);
        // The scale's own knots follow the ranks. All the others go evenly in the logarithm.
        let more = PiecewiseLinear::MOST_KNOTS - xs.len();
        let logs = (1..more).map(|knot| low + (high - low) * knot as f64 / more as f64);
        xs.extend(logs.map(|log| scale.apply(signed_exp(log) as f32)));
    }
    xs.push(median);
    xs.sort_by(f32::total_cmp);
    xs.dedup();
    // Squares of the coordinates must stay far from overflowing.
    let standardised = |x: f32| ((measure(x) - measure(median)) / spread).clamp(-1e6, 1e6) as f32;
    let ys = Vec::from_iter(xs.iter().map(|&x| standardised(x)));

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
