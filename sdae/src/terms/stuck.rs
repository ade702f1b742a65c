//! Stuck sensors, and feeds that are frozen or empty.
//!
//! To a density they look better than ever, since a stuck sensor is easy to forecast.

use dbso_data::scale::{Scale, rounded, third_digit};
use dbso_data::{Encoder, Values};
use dbso_network::kernels::{ROWS, Strip};
use dbso_network::{Cells, Layout};
use serde::{Deserialize, Serialize};

use super::{Blame, Kind, Term};
use crate::calibration::Quantiles;
use crate::graph::wire::DataType;
use crate::graph::{Series, Value, sum_before};
use crate::observation::{Observation, ObservationGraph};

/// A reading counts as rounded if it is this close to a multiple of its step.
const ROUNDING_SLACK: f64 = 0.003;
/// A scaled value counts as another if it is this close to it.
pub const SCALED_SLACK: f32 = 1e-4;
/// A sensor is stuck after twice as many repeats as it ever had, and no sooner than this.
const LEAST_REPEATS: u32 = 12;
/// A dead sensor may flicker in its last digit, and so have one value in only this share of the rows.
const DEAD_SHARE: f32 = 0.7;

/// A row with every cell blank is beyond any such limits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RepeatLimits {
    pub repeats: Vec<RepeatLimit>,
    /// The feed is frozen once this many rows repeat the row before in all of `repeats`.
    pub frozen_after: Option<u32>,
}

/// How long one number may stay the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RepeatLimit {
    pub column: usize,
    /// The scaled ends of the normal range, and the raw unit of the third digit.
    pub ends: [f32; 2],
    pub step: f64,
    /// The repeats after which it is stuck: at or beyond an end, where an idle or saturated sensor
    /// rests; at a multiple of `step`, where a rounded one does; and anywhere else.
    pub stuck_after: [Option<u32>; 3],
}

impl RepeatLimit {
    /// The place in `stuck_after` that applies to a scaled `value`.
    fn kind(&self, scale: &Scale, value: f32) -> usize {
        if value <= self.ends[0] + SCALED_SLACK || value >= self.ends[1] - SCALED_SLACK {
            return 0;
        }
        let steps = scale.invert(value) / self.step;
        if (steps - steps.round()).abs() < ROUNDING_SLACK { 1 } else { 2 }
    }
}

pub(crate) fn scale_of(encoder: &Encoder, column: usize) -> Option<&Scale> {
    match &encoder.columns().get(column)?.values {
        Values::Number(scale) => Some(scale),
        Values::Category(_) => None,
    }
}

impl RepeatLimits {
    /// Those of the `normal` rows of scaled `cells`, which are in order, as far as the `history` reaches.
    pub fn fit(encoder: &Encoder, cells: &Cells, normal: &[u32], history: usize) -> Self {
        let mut limits = Self::default();
        let stuck_after = |longest: u32| {
            Some((2 * longest + 2).max(LEAST_REPEATS)).filter(|&most| most as usize <= history)
        };
        // Whether each row repeats the one before in every number, even when rounded.
        let mut frozen = vec![true; normal.len()];
        for column in (0..encoder.table_columns().len()).filter(|_| history > 0) {
            let Some(scale) = scale_of(encoder, column) else { continue };
            let all = Vec::from_iter(normal.iter().map(|&row| cells.row(row as usize)[column]));
            // Rows that only calibrate must not narrow the range that training saw.
            let trained = scale.trained_range();
            let ends =
                all.iter().fold(trained, |[low, high], &value| [low.min(value), high.max(value)]);
            let size = ends
                .map(|end| scale.invert(end).abs())
                .into_iter()
                .fold(f64::from(f32::MIN_POSITIVE), f64::max);
            let mut limit =
                RepeatLimit { column, ends, step: third_digit(size), stuck_after: [None; 3] };
            let coarse = Vec::from_iter(
                all.iter().map(|&value| scale.apply(rounded(scale.invert(value)) as f32)),
            );
            let runs = |values: &[f32]| {
                let mut longest = [0; 3];
                for run in values.chunk_by(|a, b| a == b).filter(|run| run.len() > 1) {
                    let longest = &mut longest[limit.kind(scale, run[0])];
                    *longest = (run.len() as u32 - 1).max(*longest);
                }
                longest
            };
            let [exact, mut longest] = [&all, &coarse].map(|values| runs(values));
            longest[0] = longest[0].max(exact[0]);
            // A coarse sensor rests as long between the multiples of a step as on them, and a set point
            // between its ends as at them.
            let inside = all
                .chunk_by(|a, b| a == b)
                .filter(|run| !run[0].is_nan() && limit.kind(scale, run[0]) > 0);
            let is_set_point = inside.count() < LEAST_REPEATS as usize;
            longest[2] = exact[usize::from(!is_set_point)..]
                .iter()
                .fold(longest[2], |most, &run| most.max(run));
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
        let longest = frozen.split(|frozen| !frozen).map(<[bool]>::len).max().unwrap_or(0);
        limits.frozen_after = stuck_after(longest as u32).filter(|_| !limits.repeats.is_empty());
        limits
    }

    /// Whether these raw `rows`, which are taken from a long stretch, show a stuck sensor or a frozen feed.
    pub fn are_breached_by(&self, encoder: &Encoder, rows: &Cells) -> bool {
        // For each sensor, its median and the share of the rows that have just that.
        let medians = self.repeats.iter().map(|limit| {
            let values = rows.matrix().column(limit.column).to_vec();
            let median = Quantiles::of_sample(values.clone(), 0.5);
            let share =
                values.iter().filter(|&&it| it == median).count() as f32 / values.len() as f32;
            (limit, median, share)
        });
        let is_stuck = |(limit, median, share): (&RepeatLimit, f32, f32)| {
            let scale = scale_of(encoder, limit.column).expect("limits are on numbers");
            let scaled = scale.apply(median);
            // A pump may be idle in most rows, however short its rests.
            let is_at_end = limit.ends.iter().any(|end| (scaled - end).abs() <= SCALED_SLACK);
            limit.stuck_after[limit.kind(scale, scaled)].is_some()
                && share >= if is_at_end { 1.0 } else { DEAD_SHARE }
        };
        self.frozen_after.is_some() && medians.clone().all(|(.., share)| share == 1.0)
            || medians.into_iter().any(is_stuck)
    }

    /// Whether they fit the `encoder`, and need no more past than `history`.
    pub fn suit(&self, encoder: &Encoder, history: usize) -> bool {
        let repeats =
            self.repeats.iter().flat_map(|limit| limit.stuck_after).chain([self.frozen_after]);
        self.repeats.iter().all(|limit| scale_of(encoder, limit.column).is_some())
            && repeats.flatten().all(|repeats| (1..=history).contains(&(repeats as usize)))
    }
}

/// Its value is 1 for a row that is beyond a limit.
pub struct StuckTerm<'a> {
    limits: &'a RepeatLimits,
    encoder: &'a Encoder,
    layout: &'a Layout,
    /// For each of the limits' `repeats`, the latest value and how often it has been repeated.
    runs: Vec<(f32, u32)>,
    /// For each row of the latest panel, the first column that is stuck.
    stuck: [Option<usize>; ROWS],
}

impl<'a> StuckTerm<'a> {
    pub fn new(limits: &'a RepeatLimits, encoder: &'a Encoder, layout: &'a Layout) -> Self {
        let runs = vec![(f32::NAN, 0); limits.repeats.len()];
        Self { limits, encoder, layout, runs, stuck: [None; ROWS] }
    }
}

impl Term for StuckTerm<'_> {
    fn name(&self) -> &'static str {
        "stuck"
    }

    fn kind(&self) -> Kind {
        Kind::Limit
    }

    fn has_memory(&self) -> bool {
        true
    }

    fn restart(&mut self) {
        self.runs.fill((f32::NAN, 0));
    }

    fn values(&mut self, rows: &Observation) -> Strip {
        self.stuck = [None; ROWS];
        let mut shortest = [u32::MAX; ROWS];
        for (limit, (last, repeats)) in self.limits.repeats.iter().zip(&mut self.runs) {
            let scale = scale_of(self.encoder, limit.column).expect("limits are on numbers");
            let least = limit.stuck_after.into_iter().flatten().min().unwrap_or(u32::MAX);
            for (row, &value) in rows.as_read(limit.column).0[..rows.rows].iter().enumerate() {
                *repeats = if value == *last { repeats.saturating_add(1) } else { 0 };
                *last = value;
                shortest[row] = shortest[row].min(*repeats);
                let is_stuck = || {
                    limit.stuck_after[limit.kind(scale, value)].is_some_and(|most| *repeats >= most)
                };
                if *repeats >= least && is_stuck() {
                    self.stuck[row].get_or_insert(limit.column);
                }
            }
        }
        let read = self.encoder.table_columns().len();
        Strip::from_fn(|row| {
            let is_frozen = self.limits.frozen_after.is_some_and(|most| shortest[row] >= most);
            let is_empty = || rows.loader.cells[..read].iter().all(|cells| cells.0[row].is_nan());
            f32::from(self.stuck[row].is_some() || is_frozen || is_empty())
        })
    }

    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g> {
        let (Self { limits, layout, .. }, rows) = (self, &rows.seen);
        let graph = rows.flags.graph;
        let scaled = |column: usize| rows.target.pick([layout.fields()[column].1.start]);
        let above = |values: Value<'g>, bound: f32| values.exceeds(graph.number(bound));
        let below = |values: Value<'g>, bound: f32| graph.number(bound).exceeds(values);

        // Truths are 1 and 0 throughout.
        let mut breaches =
            vec![rows.flags.pick(0..self.encoder.table_columns().len()).reduce("ReduceMin")];
        let series = Series::of(rows.flags);
        let unchanged_for = |changes: Value<'g>, repeats: u32| {
            let sums = sum_before(changes);
            below(sums + changes - series.lagged(sums, repeats as usize - 1), 0.5)
        };
        let mut any_change = graph.number(0.0);
        for &RepeatLimit { column, ends, step, stuck_after } in &limits.repeats {
            let values = scaled(column);
            let repeats = values.op("Equal", &[series.lagged(values, 1)]).cast(DataType::Double);
            let changes = (repeats * above(series.row, 0.5)).negated();
            any_change = any_change + changes;
            let inside =
                above(values, ends[0] + SCALED_SLACK) * below(values, ends[1] - SCALED_SLACK);
            let steps =
                rows.raw[column].expect("limits are on numbers") / graph.numbers(&[], &[step]);
            let is_round =
                below((steps - steps.op("Round", &[])).op("Abs", &[]), ROUNDING_SLACK as f32);
            for (applies, most) in
                [inside.negated(), inside * is_round, inside * is_round.negated()]
                    .into_iter()
                    .zip(stuck_after)
            {
                breaches.extend(most.map(|most| applies * unchanged_for(changes, most)));
            }
        }
        breaches.extend(limits.frozen_after.map(|most| unchanged_for(any_change, most)));
        Value::side_by_side(&breaches).reduce("ReduceMax")
    }

    fn blame(&self, _rows: &Observation, lane: usize) -> Blame {
        let is_stuck = |column| f32::from(self.stuck[lane] == Some(column));
        Blame { parts: (0..self.layout.fields().len()).map(is_stuck).collect(), ..Blame::default() }
    }
}
