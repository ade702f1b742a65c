//! Between the rows of a look-up table and the rises from one row to the next.
//!
//! Descent moves the rises, not the rows, so that what one bin learns carries over to those beyond
//! it, and a bin without examples follows its neighbours.

use std::ops::Range;

use super::lanes::*;
use super::panel::LANES;
use super::{InstructionSet, Span};

/// A step of descent moves every rise of a number at once, so each counts for only this much.
pub const RISE_GAIN: f32 = 0.2;

impl Span {
    /// The row that stays zero, which is near the number's median.
    fn anchor(&self) -> usize {
        self.first_row + if self.is_sparse { 0 } else { self.bins / 2 }
    }

    fn below_anchor(&self) -> Range<usize> {
        self.first_row..self.anchor()
    }

    fn above_anchor(&self) -> Range<usize> {
        self.anchor() + 1..self.first_row + self.bins + 1
    }
}

impl InstructionSet {
    /// Sets each row of `table` to the sum of the `rises` from its number's anchor to it.
    pub fn integrate(self, table: &mut [f32], rises: &[f32], width: usize, spans: &[Span]) {
        dispatch!(self, |simd| {
            for span in spans {
                for first in (0..width).step_by(LANES) {
                    let start = |row| row * width + first;
                    add_up(simd, table, Some(rises), span.below_anchor().rev().map(start));
                    add_up(simd, table, Some(rises), span.above_anchor().map(start));
                }
            }
        })
    }

    /// Turns the `gradient` of a table's rows into that of their rises, but for the constant gain,
    /// which Adam divides out anyway.
    pub fn differentiate(self, gradient: &mut [f32], width: usize, spans: &[Span]) {
        dispatch!(self, |simd| {
            for span in spans {
                for first in (0..width).step_by(LANES) {
                    let start = |row| row * width + first;
                    add_up(simd, gradient, None, span.below_anchor().map(start));
                    add_up(simd, gradient, None, span.above_anchor().rev().map(start));
                }
                gradient[span.anchor() * width..][..width].fill(0.0);
            }
        })
    }
}

/// Sets the vectors at `starts` to the running sum of the `rises` there, or else of themselves.
#[inline(always)]
fn add_up<S: Lanes>(
    simd: S,
    values: &mut [f32],
    rises: Option<&[f32]>,
    starts: impl Iterator<Item = usize>,
) {
    let mut sum = f32x16::splat(simd, 0.0);
    for start in starts {
        let vector = &mut values[start..start + LANES];
        sum += match rises {
            Some(rises) => f32x16::from_slice(simd, &rises[start..start + LANES]) * RISE_GAIN,
            None => f32x16::from_slice(simd, vector),
        };
        sum.store_slice(vector);
    }
}
