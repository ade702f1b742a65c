//! The limits as a graph.

use dbso_network::Layout;

use super::columns::Expanded;
use super::graph::Value;
use super::series::{Series, sum_before};
use super::wire::DataType;
use crate::limits::{Limits, ROUNDING_SLACK, RangeLimit, RepeatLimit, SCALED_SLACK};

/// For each row, the number of limits that it is beyond. Truths are 1 and 0 throughout.
pub fn breaches<'a>(limits: &Limits, rows: &Expanded<'a>, layout: &Layout) -> Value<'a> {
    let graph = rows.flags.graph;
    let scaled = |column: usize| rows.target.pick([layout.fields()[column].1.start]);
    let above = |values: Value<'a>, bound: f32| values.exceeds(graph.number(bound));
    let below = |values: Value<'a>, bound: f32| graph.number(bound).exceeds(values);
    let not = |truth: Value<'a>| graph.number(1.0) - truth;

    let mut breaches = vec![rows.flags.reduce("ReduceMin")];
    for &RangeLimit { column, low, high, rounded_ends } in &limits.ranges {
        let values = scaled(column);
        let [off_low, off_high] =
            rounded_ends.map(|end| above((values - end).op("Abs", &[]), SCALED_SLACK));
        breaches.push((below(values, low) + above(values, high)) * off_low * off_high);
    }

    let series = Series::of(rows.flags);
    let unchanged_for = |changes: Value<'a>, repeats: u32| {
        let sums = sum_before(changes);
        below(sums + changes - series.lagged(sums, repeats as usize - 1), 0.5)
    };
    let mut any_change = graph.number(0.0);
    for &RepeatLimit { column, ends, step, stuck_after } in &limits.repeats {
        let values = scaled(column);
        let repeats = values.op("Equal", &[series.lagged(values, 1)]).cast(DataType::Double);
        let changes = not(repeats * above(series.row, 0.5));
        any_change = any_change + changes;
        let inside = above(values, ends[0] + SCALED_SLACK) * below(values, ends[1] - SCALED_SLACK);
        let steps = rows.raw[column].expect("limits are on numbers") / graph.numbers(&[], &[step]);
        let is_round =
            below((steps - steps.op("Round", &[])).op("Abs", &[]), ROUNDING_SLACK as f32);
        for (applies, most) in
            [not(inside), inside * is_round, inside * not(is_round)].into_iter().zip(stuck_after)
        {
            breaches.extend(most.map(|most| applies * unchanged_for(changes, most)));
        }
    }
    breaches.extend(limits.frozen_after.map(|most| unchanged_for(any_change, most)));
    Value::side_by_side(&breaches).reduce("ReduceSum")
}
