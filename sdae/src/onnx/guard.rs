//! The guard as a graph.

use dbso_network::Layout;
use dbso_network::forecast::{REGRESSORS, groups};
use dbso_network::kernels::{Activation, Costs};
use dbso_network::mixture::Mixture;

use super::columns::Expanded;
use super::graph::Value;
use super::series::Series;
use super::wire::{Attribute, DataType};
use crate::guard::{
    Coordinate, Density, Dynamics, Guard, Measure, NOISE_FLOOR, NORMAL_MEDIAN, NoiseGauge,
    lopsided_share,
};

/// Each is a column.
pub struct Findings<'a> {
    pub novelty: Value<'a>,
    pub residual: Value<'a>,
    pub noise: Value<'a>,
    /// 1 or 0.
    pub lopsided: Value<'a>,
}

pub fn findings<'a>(guard: &Guard, rows: &Expanded<'a>, layout: &Layout) -> Findings<'a> {
    let graph = rows.inputs.graph;
    let inputs = rows.inputs_of(&guard.layers[0], layout);
    let code = guard
        .layers
        .iter()
        .fold(inputs, |below, layer| below.through(layer).activate(Activation::Sigmoid));
    let rebuilt = guard.layers.iter().rev().fold(code, |above, layer| {
        let shape = [layer.decoder_bias.len(), layer.outputs()];
        let weights = graph.numbers(&shape, &layer.weights[..shape[0] * shape[1]]);
        let sums =
            above.op("MatMul", &[weights.op("Transpose", &[])]) + graph.list(&layer.decoder_bias);
        sums.activate(Activation::Sigmoid)
    });
    let residuals = rebuilt - rows.target;
    let (noise, lopsided) = match &guard.gauge {
        NoiseGauge::Off => (rows.flags.pick([0]) * 0.0, graph.number(0.0)),
        NoiseGauge::Residuals => gauge(residuals, layout.inputs()),
        NoiseGauge::Binary(inputs) => {
            let seen = rows.target.pick(inputs.iter().copied());
            gauge(
                seen.unless(
                    seen.cast(DataType::Float)
                        .op("Equal", &[graph.number(1.0).cast(DataType::Float)]),
                    0.0,
                ),
                inputs.len(),
            )
        }
    };
    let above =
        (or_zero(residuals).op("Abs", &[]) - noise * NOISE_FLOOR) * graph.list(&guard.gains);
    let term = above.at_least(0.0).reduce("ReduceSumSquare").op("Sqrt", &[]);
    let novelty =
        guard.density.as_ref().map_or(term, |density| combined(density, term, rows, rebuilt));
    Findings { novelty, residual: term, noise, lopsided }
}

fn or_zero(values: Value) -> Value {
    values.unless(values.op("IsNaN", &[]), 0.0)
}

/// The noise level of `width` residuals, and whether they are lopsided.
fn gauge(residuals: Value, width: usize) -> (Value, Value) {
    let blank = residuals.op("IsNaN", &[]);
    let known = blank.op("Not", &[]).count();
    let sorted = residuals.op("Abs", &[]).unless(blank, f32::MAX).sorted(width);
    let middle = (known / 2.0).cast(DataType::Int64);
    let median = sorted.op_with("GatherElements", &[middle], vec![Attribute::int("axis", 1)]);
    let [sum, squares] = ["ReduceSum", "ReduceSumSquare"].map(|op| or_zero(residuals).reduce(op));
    let lopsided = (sum * sum).exceeds(squares * (lopsided_share(width) * width as f32));
    (median * known.clip(0.0, 1.0) / NORMAL_MEDIAN, lopsided)
}

/// The weighted sum of the auto-encoder's `term` and the density's own.
fn combined<'a>(
    density: &Density,
    term: Value<'a>,
    rows: &Expanded<'a>,
    rebuilt: Value<'a>,
) -> Value<'a> {
    let graph = term.graph;
    let mut terms = vec![term];
    let mut blanks =
        rows.flags.pick(density.coordinates.iter().map(|coordinate| coordinate.column));
    let known = graph.number(1.0) - blanks;
    let mut point = coordinates(&density.coordinates, or_zero(rows.target)) * known;
    if let Some(dynamics) = &density.dynamics {
        let series = Series::of(blanks);
        let filled = point + coordinates(&density.coordinates, rebuilt) * blanks;
        let has_past = (series.row - (dynamics.forecast.span - 1) as f32).clip(0.0, 1.0);
        let known = known * series.lagged(known, 1) * has_past;
        let errors = (point - forecast(dynamics, series, filled)) * known;
        terms.push(energy(dynamics, series, errors));
        point = Value::side_by_side(&[point, errors]);
        blanks = Value::side_by_side(&[blanks, graph.number(1.0) - known]);
    }
    terms.extend(density.mixtures.iter().map(|mixture| distance(mixture, point, blanks)));
    ((Value::side_by_side(&terms) - graph.list(&density.medians)) * graph.list(&density.weights))
        .reduce("ReduceSum")
}

fn coordinates<'a>(coordinates: &[Coordinate], inputs: Value<'a>) -> Value<'a> {
    let value = |Coordinate { measure, .. }: &Coordinate| {
        let own = inputs.pick(measure.inputs());
        match measure {
            Measure::Number { line, .. } => own.interpolate(line),
            Measure::Category { gain, .. } => own * *gain,
            Measure::Other { gain, .. } => (own.reduce("ReduceSum") - 1.0) * -gain,
        }
    };
    Value::side_by_side(&Vec::from_iter(coordinates.iter().map(value)))
}

fn forecast<'a>(dynamics: &Dynamics, series: Series<'a>, values: Value<'a>) -> Value<'a> {
    let (span, size) = (dynamics.forecast.span, dynamics.energy_floors.len());
    let regressors = Value::side_by_side(&[
        series.lagged(values, 1),
        series.lagged(values, span.min(2)),
        series.sum_of_previous(values, span) / span as f32,
    ]);
    let forecasts = groups(size).zip(&dynamics.forecast.layers).map(|(units, layer)| {
        regressors
            .pick(units.flat_map(|unit| (0..REGRESSORS).map(move |kind| kind * size + unit)))
            .through(layer)
    });
    Value::side_by_side(&Vec::from_iter(forecasts))
}

fn energy<'a>(dynamics: &Dynamics, series: Series<'a>, errors: Value<'a>) -> Value<'a> {
    let (graph, squares) = (errors.graph, errors * errors);
    let [long, short] = dynamics
        .energy_spans()
        .map(|rows| (series.sum_of_previous(squares, rows - 1) + squares) / rows as f32);
    let mean = long.op("Min", &[short * Dynamics::FADING]).at_least(0.0);
    let energies = (mean + graph.list(&dynamics.energy_floors)).op("Log", &[]);
    let excesses = ((energies - graph.list(&dynamics.energy_means))
        * graph.list(&dynamics.energy_gains))
    .at_least(0.0);
    (excesses * excesses).reduce("ReduceSumSquare").op("Sqrt", &[]).op("Sqrt", &[])
}

/// The root of the least cost. `point` is 0 where `blanks` is 1.
fn distance<'a>(mixture: &Mixture, point: Value<'a>, blanks: Value<'a>) -> Value<'a> {
    let (count, rank, _) = mixture.components.loadings.dim();
    // Each entry of a component's vector or matrix, with a column for each component.
    let entries = |all: Value<'a>, size: usize| {
        Vec::from_iter(
            (0..size).map(|entry| all.pick((0..count).map(|component| component * size + entry))),
        )
    };
    let mut b =
        entries(Value::side_by_side(&[point, blanks]).through(&mixture.projection), rank + 1);
    let mut matrix = entries(blanks.through(&mixture.marginal), rank * (rank + 1) / 2);
    let mut cost = (point * point).through(&mixture.quadratic) + b.remove(0);
    let at = |row: usize, column: usize| row * (row + 1) / 2 + column;
    for step in 0..rank {
        let pivot = matrix[at(step, step)].at_least(Costs::LEAST_PIVOT);
        cost = cost - b[step] * b[step] / pivot + pivot.op("Log", &[]);
        for row in step + 1..rank {
            let factor = matrix[at(row, step)] / pivot;
            b[row] = b[row] - factor * b[step];
            for column in step + 1..=row {
                matrix[at(row, column)] =
                    matrix[at(row, column)] - factor * matrix[at(column, step)];
            }
        }
    }
    cost.reduce("ReduceMin").at_least(0.0).op("Sqrt", &[])
}
