//! Numbers far beyond all that training had.
//!
//! A density is a sum over all columns, in which one can hide, and its logarithms make little of
//! even an absurd count.

use dbso_data::scale::{MOST_EXCESS, Scale, rounded};
use dbso_data::{Encoder, Values};
use dbso_network::kernels::Strip;
use dbso_network::{Cells, Layout};
use serde::{Deserialize, Serialize};

use super::{Blame, Kind, Term};
use crate::graph::Value;
use crate::observation::{Observation, ObservationGraph, is_outside};
use crate::rows::{sample, wandering};

/// Medians and wandering are taken from this many rows.
const SAMPLE: usize = 4096;
/// A reading may leave its range by this share of that range, so half a range is always too far.
const MARGIN: f64 = 0.45;
/// A sensor that wanders has not shown its whole range yet. It may go further, by this many ranges
/// if all its variance is slow.
const WANDERING_MARGIN: f64 = 50.0;
/// A heavy tail sets new records. Its limit is the record of this many times the rows.
const RARITY: f64 = 1000.0;
/// The outermost values from which a tail's weight is estimated.
const TAIL_ROWS: usize = 20;
/// Any number may move by this much of its scale, also one that was constant.
const LEAST_MARGIN: f32 = 0.01;
/// The same in a model that knows attacks. There the networks judge new records, and a limit is
/// only for absurd values.
const LEAST_MARGIN_WITH_ATTACKS: f32 = 3.0;

/// The scaled values that one number may take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RangeLimit {
    pub column: usize,
    pub low: f32,
    pub high: f32,
}

impl RangeLimit {
    /// The limit of each number that these `rows` of scaled `cells` have. They are in order.
    pub fn fit_all(
        encoder: &Encoder,
        cells: &Cells,
        rows: &[u32],
        knows_attacks: bool,
    ) -> Vec<Self> {
        let least = if knows_attacks { LEAST_MARGIN_WITH_ATTACKS } else { LEAST_MARGIN };
        let mut tails = vec![[Vec::new(), Vec::new()]; cells.width()];
        for &row in rows {
            for ([low, high], &cell) in tails.iter_mut().zip(cells.row(row as usize)) {
                keep_if_outermost(low, -cell);
                keep_if_outermost(high, cell);
            }
        }
        let sampled = sample(rows, SAMPLE, 0);
        let fit = |(column, [low, high]): (usize, &[Vec<f32>; 2])| {
            let Values::Number(scale) = &encoder.columns()[column].values else { return None };
            let known = sampled.iter().map(|&row| cells.row(row as usize)[column]);
            let known = known.filter(|value| !value.is_nan()).map(|value| scale.invert(value));
            let tails = [(low, -1.0), (high, 1.0)]
                .map(|(tail, side)| tail.iter().map(|value| scale.invert(side * value)).collect());
            Self::fit(column, scale, known.collect(), tails, least)
        };
        tails.iter().enumerate().take(encoder.table_columns().len()).filter_map(fit).collect()
    }

    /// From a `sample` of raw values, and the lowest and highest of all, outermost first.
    fn fit(
        column: usize,
        scale: &Scale,
        mut sample: Vec<f64>,
        tails: [Vec<f64>; 2],
        least: f32,
    ) -> Option<Self> {
        let ends = [*tails[0].first()?, *tails[1].first()?];
        let range = ends[1] - ends[0];
        let margin = range * (MARGIN + WANDERING_MARGIN * wandering(&sample));
        sample.sort_by(f64::total_cmp);
        let median = sample.get(sample.len() / 2).copied().unwrap_or(ends[0]);
        let [low, high] = [(0, -1.0), (1, 1.0)].map(|(side, sign): (usize, f32)| {
            let reach = margin.max(record_reach(&tails[side], median));
            // An export with three digits may round the end outwards.
            let raw = [ends[side], rounded(ends[side]), ends[side] + f64::from(sign) * reach];
            let [end, rounded, limit] = raw.map(|raw| sign * scale.apply(raw as f32));
            // An absurd value at the scale's end must still lie well beyond the limit.
            sign * limit.min(MOST_EXCESS - 1.0).max(end.max(rounded) + least)
        });
        Some(Self { column, low, high })
    }
}

/// Keeps the highest values, in falling order.
fn keep_if_outermost(kept: &mut Vec<f32>, value: f32) {
    if value > kept.get(TAIL_ROWS).copied().unwrap_or(f32::MIN) {
        kept.insert(kept.partition_point(|&other| other >= value), value);
        kept.truncate(TAIL_ROWS + 1);
    }
}

/// How far beyond the first of a `tail` the record of [`RARITY`] times the rows would lie, by Hill's
/// estimate of a Pareto tail. Where too few values leave the median, the tail is taken to be heavy.
fn record_reach(tail: &[f64], median: f64) -> f64 {
    let distances = tail.iter().map(|value| (value - median).abs()).filter(|&way| way > 0.0);
    let distances = Vec::from_iter(distances);
    let Some((&inner, outer)) = distances.split_last() else { return 0.0 };
    let logs: f64 = outer.iter().map(|way| libm::log(way / inner)).sum();
    let index = (logs + (TAIL_ROWS - outer.len()) as f64) / TAIL_ROWS as f64;
    distances[0] * (libm::pow(RARITY, index) - 1.0)
}

pub struct RangeTerm<'a> {
    layout: &'a Layout,
    limits: &'a [RangeLimit],
}

impl<'a> RangeTerm<'a> {
    pub fn new(layout: &'a Layout, limits: &'a [RangeLimit]) -> Self {
        Self { layout, limits }
    }

    fn input(&self, limit: &RangeLimit) -> usize {
        self.layout.fields()[limit.column].1.start
    }
}

/// 0 for a blank.
fn excess(limit: &RangeLimit, value: f32) -> f32 {
    (value - limit.high).max(limit.low - value).max(0.0)
}

impl Term for RangeTerm<'_> {
    fn name(&self) -> &'static str {
        "range"
    }

    fn kind(&self) -> Kind {
        Kind::Limit
    }

    fn values(&mut self, rows: &Observation) -> Strip {
        let mut most = Strip::ZERO;
        for limit in self.limits {
            let values = &rows.loader.target[self.input(limit)];
            if is_outside(values, [limit.low, limit.high]) {
                most = most.zip(values, |most, value| most.max(excess(limit, value)));
            }
        }
        most
    }

    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g> {
        let values = rows.seen.target.pick(self.limits.iter().map(|limit| self.input(limit)));
        let bounds = Vec::from_iter(self.limits.iter().map(|limit| [limit.low, limit.high]));
        let known = values.or_zero();
        let excesses = (known - known.within(&bounds)).op("Abs", &[]);
        excesses.unless(values.op("IsNaN", &[]), 0.0).reduce("ReduceMax")
    }

    fn blame(&self, rows: &Observation, lane: usize) -> Blame {
        let mut parts = vec![0.0; self.layout.fields().len()];
        for limit in self.limits {
            parts[limit.column] = excess(limit, rows.loader.target[self.input(limit)].0[lane]);
        }
        Blame { parts, ..Blame::default() }
    }
}
