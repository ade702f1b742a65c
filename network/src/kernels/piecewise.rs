//! Piecewise-linear functions.

use fearless_simd::f32x8;
use serde::{Deserialize, Serialize};

use super::lanes::*;
use super::panel::{LANES, VECTORS};
use super::{InstructionSet, ROWS, Strip};

/// Knots that one comparison covers.
const GROUP: usize = 8;

/// The line through some knots, level beyond the first and the last. It keeps NaN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "[Vec<f32>; 2]", into = "[Vec<f32>; 2]")]
pub struct PiecewiseLinear {
    knots: usize,
    table: Box<Table>,
}

/// Padded, so that a byte indexes it without a check.
#[derive(Clone, Debug, PartialEq)]
#[repr(C, align(64))]
struct Table {
    xs: [f32; PiecewiseLinear::MOST_KNOTS],
    ys: [f32; PiecewiseLinear::MOST_KNOTS],
    slopes: [f64; PiecewiseLinear::MOST_KNOTS],
}

impl PiecewiseLinear {
    pub const MOST_KNOTS: usize = 256;

    /// `None` unless the knots are finite, `xs` rises, and there are 1 to 256 of them.
    pub fn new(xs: Vec<f32>, ys: Vec<f32>) -> Option<Self> {
        let knots = xs.len();
        let sound = (1..=Self::MOST_KNOTS).contains(&knots)
            && ys.len() == knots
            && xs.iter().chain(&ys).all(|value| value.is_finite())
            && xs.is_sorted_by(|a, b| a < b);
        sound.then(|| {
            let padded = |values: &[f32]| std::array::from_fn(|knot| values[knot.min(knots - 1)]);
            // `f64` holds the gap between any two `f32`.
            let gap =
                |values: &[f32], knot: usize| f64::from(values[knot + 1]) - f64::from(values[knot]);
            let slope = |knot| if knot + 1 < knots { gap(&ys, knot) / gap(&xs, knot) } else { 0.0 };
            let table =
                Table { xs: padded(&xs), ys: padded(&ys), slopes: std::array::from_fn(slope) };
            Self { knots, table: table.into() }
        })
    }

    pub fn xs(&self) -> &[f32] {
        &self.table.xs[..self.knots]
    }

    pub fn ys(&self) -> &[f32] {
        &self.table.ys[..self.knots]
    }

    /// The slope from each knot to the next, and 0 after the last.
    pub fn slopes(&self) -> &[f64] {
        &self.table.slopes[..self.knots]
    }

    pub fn at(&self, x: f32) -> f32 {
        let x = self.clamped(x);
        self.table.past_knot(self.xs()[1..].partition_point(|&knot| knot <= x) as u8, x)
    }

    /// Where a line that never falls reaches `y`.
    pub fn inverse(&self, y: f32) -> f64 {
        let knot = self.ys()[1..].partition_point(|&knot| knot <= y);
        let slope = self.table.slopes[knot];
        let past = if slope > 0.0 { f64::from(y - self.table.ys[knot]) / slope } else { 0.0 };
        f64::from(self.table.xs[knot]) + past
    }

    #[inline(always)]
    fn clamped(&self, x: f32) -> f32 {
        let (low, high) = (self.table.xs[0], self.table.xs[Self::MOST_KNOTS - 1]);
        let x = if x < low { low } else { x };
        if x > high { high } else { x }
    }
}

impl Table {
    #[inline(always)]
    fn past_knot(&self, knot: u8, x: f32) -> f32 {
        let (Self { xs, ys, slopes }, knot) = (self, usize::from(knot));
        ys[knot] + ((f64::from(x) - f64::from(xs[knot])) * slopes[knot]) as f32
    }
}

impl TryFrom<[Vec<f32>; 2]> for PiecewiseLinear {
    type Error = &'static str;

    fn try_from([xs, ys]: [Vec<f32>; 2]) -> Result<Self, Self::Error> {
        Self::new(xs, ys).ok_or("a line needs 1 to 256 finite, rising knots")
    }
}

impl From<PiecewiseLinear> for [Vec<f32>; 2] {
    fn from(line: PiecewiseLinear) -> Self {
        [line.xs().to_vec(), line.ys().to_vec()]
    }
}

impl InstructionSet {
    /// Replaces each value by `line.at(value)`. All rows at once find their group of knots, and
    /// then each row counts those that it reaches there. That is quicker than a binary search.
    pub fn interpolate(self, values: &mut Strip, line: &PiecewiseLinear) {
        dispatch!(self, |simd| {
            let table = &*line.table;
            let low = f32x16::splat(simd, table.xs[0]);
            let high = f32x16::splat(simd, table.xs[PiecewiseLinear::MOST_KNOTS - 1]);
            let (mut clamped, first) = (Strip::ZERO, line.clamped(values.0[0]));
            let mut differences = u32x16::splat(simd, 0);
            for v in 0..VECTORS {
                let x = values.get(simd, v);
                let x = x.simd_gt(high).select(high, x.simd_lt(low).select(low, x));
                differences |= x.to_bits() ^ first.to_bits();
                clamped.set(v, x);
            }
            // Flags and counts often hold one value throughout a panel.
            if differences.simd_eq(0).all_true() {
                *values = Strip([line.at(first); ROWS]);
                return;
            }
            let (groups, _) = table.xs.as_chunks::<GROUP>();
            let mut found = [i32x16::splat(simd, 0); VECTORS];
            for group in 1..line.knots.div_ceil(GROUP) {
                for v in 0..VECTORS {
                    let reached = clamped.get(simd, v).simd_ge(groups[group][0]);
                    found[v] = reached.select(i32x16::splat(simd, group as i32), found[v]);
                }
            }
            let found = found.map(<[i32; LANES]>::from);
            let mut knots = [0; ROWS];
            for row in 0..ROWS {
                let group = found.as_flattened()[row] as usize % groups.len();
                let reached = f32x8::load_array_ref(simd, &groups[group]).simd_le(clamped.0[row]);
                let count = group * GROUP + reached.to_bitmask().count_ones() as usize;
                // NaN reaches none, and stays NaN at any knot.
                knots[row] = count.wrapping_sub(1) as u8;
            }
            for row in 0..ROWS {
                clamped.0[row] = table.past_knot(knots[row], clamped.0[row]);
            }
            *values = clamped;
        })
    }
}
