//! The classifier and the ensemble as graphs.

use dbso_network::layer::Layer;

use super::graph::Value;
use crate::networks::{BinnedNetwork, Ensemble};

/// The log-odds of an attack, from the `sums` of the first of `layers`.
pub fn log_odds<'a>(sums: Value<'a>, layers: &[Layer]) -> Value<'a> {
    let logits = layers
        .windows(2)
        .fold(sums, |sums, pair| sums.activate(pair[0].activation).through(&pair[1]));
    let classes = layers[layers.len() - 1].outputs() as i64;
    logits.columns(1, classes).reduce("ReduceLogSumExp") - logits.columns(0, 1)
}

pub fn mean_log_odds<'a>(
    Ensemble { positions, members }: &Ensemble,
    inputs: Value<'a>,
) -> Value<'a> {
    let graph = inputs.graph;
    let positions =
        Vec::from_iter(positions.iter().map(|at| inputs.pick([at.input]).interpolate(&at.line)));
    let odds = |BinnedNetwork { embedding, layers }: &BinnedNetwork| {
        let width = layers[0].outputs();
        let mut sums = inputs.through(&layers[0]);
        for (&position, span) in positions.iter().zip(&embedding.spans) {
            let rows = &embedding.table[span.first_row * width..][..(span.bins + 1) * width];
            let table = graph.numbers(&[span.bins + 1, width], rows);
            let place = position * span.scale;
            let bin = place.clip(0.0, (span.bins - 1) as f32).op("Floor", &[]);
            let lower = table.rows_at(bin);
            sums = sums + lower + (table.rows_at(bin + 1.0) - lower) * (place - bin);
        }
        log_odds(sums, layers)
    };
    Value::side_by_side(&Vec::from_iter(members.iter().map(odds))).reduce("ReduceMean")
}
