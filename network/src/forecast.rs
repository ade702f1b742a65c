//! A linear forecast of each row from the rows before it.
//!
//! It is a ridge regression on the two latest rows and on the mean of a longer stretch. That is
//! what a linear denoising auto-encoder learns in the limit of many masked copies, with the ridge
//! in place of the masking (Chen, Xu, Weinberger and Sha, 2012).

use std::ops::Range;

use ndarray::s;

use crate::Cells;
use crate::kernels::{InstructionSet, Panel, Strip};
use crate::layer::Layer;
use crate::linear::{moments, solve};
use crate::tape::Tape;

/// The regressors of each unit: its two latest values and its mean.
pub const REGRESSORS: usize = 3;
/// A unit is forecast from its group of at most this many, so the cost grows only with their number.
const GROUP: usize = 96;

#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    /// The rows that the mean covers.
    pub span: usize,
    /// For each of [`groups`], from the regressors of its units in turn to their forecasts.
    pub layers: Vec<Layer>,
}

/// Neighbouring units, in groups of about equal size.
pub fn groups(units: usize) -> impl Iterator<Item = Range<usize>> {
    let count = units.div_ceil(GROUP);
    (0..count).map(move |group| group * units / count..(group + 1) * units / count)
}

/// The regressors of `unit` for each row of the tape's latest panel.
pub fn regressors(tape: &Tape, unit: usize, span: usize) -> [Strip; REGRESSORS] {
    [tape.lagged(unit, 1), tape.lagged(unit, span.min(2)), tape.mean(unit, 1..span + 1)]
}

impl Forecast {
    /// Fits `rows` that hold the regressors of each unit in turn, and then the units' values.
    pub fn fit(set: InstructionSet, rows: &Cells, span: usize, ridge: f64) -> Self {
        let units = rows.width() / (REGRESSORS + 1);
        let layer = |group: Range<usize>| {
            let inputs = REGRESSORS * group.len();
            let columns = (REGRESSORS * group.start..REGRESSORS * group.end)
                .chain(group.clone().map(|unit| REGRESSORS * units + unit));
            let moments = moments(set, rows, &Vec::from_iter(columns));
            let mut system = moments.slice(s![..=inputs, ..]).to_owned();
            // Few rows for many regressors need more of a ridge. The intercept has none.
            let ridge = ridge + 0.1 * inputs as f64 / rows.rows() as f64;
            (1..=inputs).for_each(|input| system[[input, input]] += ridge);
            let solution = solve(system).0.mapv(|weight| weight as f32);
            Layer::from_matrix(&solution.slice(s![1.., ..]).to_owned(), &solution.row(0).to_vec())
        };
        Self { span, layers: groups(units).map(layer).collect() }
    }

    /// Room for `predict`.
    pub fn input_panels(&self) -> Vec<Panel> {
        self.layers.iter().map(|layer| Panel::new(layer.inputs())).collect()
    }

    /// Forecasts each row of the tape's latest panel.
    pub fn predict(
        &self,
        set: InstructionSet,
        tape: &Tape,
        inputs: &mut [Panel],
        out: &mut [Strip],
    ) {
        for ((layer, input), group) in self.layers.iter().zip(inputs).zip(groups(out.len())) {
            for (strips, unit) in input.chunks_mut(REGRESSORS).zip(group.clone()) {
                strips.copy_from_slice(&regressors(tape, unit, self.span));
            }
            layer.sums(set, input, &mut out[group]);
        }
    }
}

#[cfg(test)]
mod tests {
    use dbso_common::random::stream;
    use rand::RngExt;

    use super::*;

    #[test]
    fn a_linear_law_is_recovered_in_every_group() {
        const UNITS: usize = GROUP + 4;
        let mut random = stream(0, "test", &[]);
        let rows = (0..4000).flat_map(|_| {
            let mut row =
                Vec::from_iter((0..REGRESSORS * UNITS).map(|_| random.random_range(-2.0..2.0)));
            let next =
                Vec::from_iter(row.chunks(REGRESSORS).map(|past| 0.5 + past[0] - 0.25 * past[2]));
            row.extend(next);
            row
        });
        let rows = Cells::new((REGRESSORS + 1) * UNITS, rows.collect());
        let forecast = Forecast::fit(InstructionSet::available()[0], &rows, 4, 0.0);
        assert_eq!(forecast.layers.len(), 2);
        for layer in &forecast.layers {
            for ((input, unit), weight) in layer.matrix().indexed_iter() {
                let own = f32::from(input / REGRESSORS == unit);
                assert!((weight - own * [1.0, 0.0, -0.25][input % REGRESSORS]).abs() < 0.01);
            }
            assert!(layer.bias.iter().all(|bias| (bias - 0.5).abs() < 0.01));
        }
    }
}
