//! Plain limits, beyond which a row is an alert whatever the networks make of it.
//!
//! A density is a sum over all sensors, in which one of them can hide, and a stuck sensor is easier
//! to forecast than a working one.

mod fit;

use dbso_data::scale::Scale;
use dbso_data::{Encoder, Values};
use dbso_network::Layout;
use dbso_network::kernels::{ROWS, Strip};
use serde::{Deserialize, Serialize};

pub use fit::wandering;

/// A reading counts as rounded if it is this close to a multiple of its step.
pub const ROUNDING_SLACK: f64 = 0.003;
/// A scaled value counts as another if it is this close to it.
pub const SCALED_SLACK: f32 = 1e-4;

/// A row with every cell blank is beyond any limits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub ranges: Vec<RangeLimit>,
    pub repeats: Vec<RepeatLimit>,
    /// The feed is frozen once this many rows repeat the row before in all of `repeats`.
    pub frozen_after: Option<u32>,
}

/// The scaled values that one number may take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RangeLimit {
    pub column: usize,
    pub low: f32,
    pub high: f32,
    /// What the ends of the normal range become in an export with three digits, which is allowed.
    pub rounded_ends: [f32; 2],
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

/// The limit that a row is beyond.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Breach {
    Column(u32),
    WholeRow,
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

impl Limits {
    /// Whether they fit the `encoder`, and need no more past than `history`.
    pub fn is_sound(&self, encoder: &Encoder, history: usize) -> bool {
        let columns = self.ranges.iter().map(|limit| limit.column);
        let mut columns = columns.chain(self.repeats.iter().map(|limit| limit.column));
        let repeats =
            self.repeats.iter().flat_map(|limit| limit.stuck_after).chain([self.frozen_after]);
        columns.all(|column| scale_of(encoder, column).is_some())
            && repeats.flatten().all(|repeats| (1..=history).contains(&(repeats as usize)))
    }
}

fn scale_of(encoder: &Encoder, column: usize) -> Option<&Scale> {
    match &encoder.columns().get(column)?.values {
        Values::Number(scale) => Some(scale),
        Values::Category(_) => None,
    }
}

/// Holds one stream against the limits.
pub struct Watch<'a> {
    limits: &'a Limits,
    encoder: &'a Encoder,
    layout: &'a Layout,
    /// For each of the limits' `repeats`, the latest value and how often it has been repeated.
    runs: Vec<(f32, u32)>,
}

impl<'a> Watch<'a> {
    pub fn new(limits: &'a Limits, encoder: &'a Encoder, layout: &'a Layout) -> Self {
        Self { limits, encoder, layout, runs: vec![(f32::NAN, 0); limits.repeats.len()] }
    }

    pub fn restart(&mut self) {
        self.runs.fill((f32::NAN, 0));
    }

    /// Checks the first `rows` of unclipped `inputs`.
    pub fn check(&mut self, inputs: &[Strip], rows: usize) -> [Option<Breach>; ROWS] {
        let fields = self.layout.fields();
        let values = |column: usize| &inputs[fields[column].1.start];
        let mut breaches = [None; ROWS];
        let mut shortest = [u32::MAX; ROWS];
        for (limit, (last, repeats)) in self.limits.repeats.iter().zip(&mut self.runs) {
            let scale = scale_of(self.encoder, limit.column).expect("limits are on numbers");
            let least = limit.stuck_after.into_iter().flatten().min().unwrap_or(u32::MAX);
            for (row, &value) in values(limit.column).0[..rows].iter().enumerate() {
                *repeats = if value == *last { repeats.saturating_add(1) } else { 0 };
                *last = value;
                shortest[row] = shortest[row].min(*repeats);
                let is_stuck = || {
                    limit.stuck_after[limit.kind(scale, value)].is_some_and(|most| *repeats >= most)
                };
                if *repeats >= least && is_stuck() {
                    breaches[row].get_or_insert(Breach::Column(limit.column as u32));
                }
            }
        }
        for RangeLimit { column, low, high, rounded_ends } in &self.limits.ranges {
            let values = &values(*column).0;
            let is_outside = |value: &f32| (value < low) | (value > high);
            if values.iter().fold(false, |any, value| any | is_outside(value)) {
                for (breach, value) in breaches.iter_mut().zip(values) {
                    if is_outside(value)
                        && rounded_ends.iter().all(|end| (value - end).abs() > SCALED_SLACK)
                    {
                        *breach = Some(Breach::Column(*column as u32));
                    }
                }
            }
        }
        for (row, breach) in breaches[..rows].iter_mut().enumerate() {
            let is_frozen = self.limits.frozen_after.is_some_and(|most| shortest[row] >= most);
            if is_frozen || (0..fields.len()).all(|column| values(column).0[row].is_nan()) {
                breach.get_or_insert(Breach::WholeRow);
            }
        }
        breaches
    }
}
