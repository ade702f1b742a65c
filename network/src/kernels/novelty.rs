//! Arithmetic on an auto-encoder's residuals. A blank input has a blank residual, which counts nowhere.

use super::lanes::*;
use super::math::sigmoid;
use super::panel::VECTORS;
use super::{InstructionSet, Strip};

impl InstructionSet {
    /// Turns a decoder's sums into `sigmoid(sum) − target`.
    pub fn residuals(self, sums: &mut [Strip], target: &[Strip]) {
        dispatch!(self, |simd| {
            for (strip, target) in sums.iter_mut().zip(target) {
                for v in 0..VECTORS {
                    strip.set(v, sigmoid(strip.get(simd, v)) - target.get(simd, v));
                }
            }
        })
    }

    /// Each row's median absolute residual (the upper one of an even number), or 0 if all are blank.
    ///
    /// Positive floats are ordered like their bits, so the median is found bit by bit, by counting
    /// in all lanes at once.
    pub fn median(self, residuals: &[Strip]) -> Strip {
        dispatch!(self, |simd| {
            let mut out = Strip::ZERO;
            let zero = u32x16::splat(simd, 0);
            let known = count_below(simd, residuals, [zero + f32::INFINITY.to_bits(); VECTORS]);
            let mut found = [zero; VECTORS];
            for bit in (0..31).rev() {
                let mut bound = found;
                for v in 0..VECTORS {
                    bound[v] |= 1 << bit;
                }
                let below = count_below(simd, residuals, bound);
                for v in 0..VECTORS {
                    found[v] = below[v].simd_le(known[v] >> 1).select(bound[v], found[v]);
                }
            }
            for v in 0..VECTORS {
                out.set(v, f32x16::from_bits(known[v].simd_eq(0).select(zero, found[v])));
            }
            out
        })
    }

    /// Turns residuals into `(gain · max(|residual| − floor, 0))²` and returns each row's sum.
    pub fn novelty(self, residuals: &mut [Strip], floor: &Strip, gains: &[f32]) -> Strip {
        dispatch!(self, |simd| {
            let mut total = Strip::ZERO;
            for (strip, &gain) in residuals.iter_mut().zip(gains) {
                for v in 0..VECTORS {
                    let above = (strip.get(simd, v).abs() - floor.get(simd, v)) * gain;
                    let term = above.simd_gt(0.0).select(above * above, f32x16::splat(simd, 0.0));
                    strip.set(v, term);
                    total.set(v, total.get(simd, v) + term);
                }
            }
            total
        })
    }
}

/// A blank's bits lie above those of infinity, so it is never below a bound.
#[inline(always)]
fn count_below<S: Lanes>(
    simd: S,
    residuals: &[Strip],
    bound: [u32x16<S>; VECTORS],
) -> [u32x16<S>; VECTORS] {
    let mut count = [u32x16::splat(simd, 0); VECTORS];
    for strip in residuals {
        for v in 0..VECTORS {
            count[v] += (strip.get(simd, v).abs().to_bits() - bound[v]) >> 31;
        }
    }
    count
}
