//! Adam's update.

use super::lanes::*;
use super::panel::VECTORS;
use super::{InstructionSet, Tensor};

const EPSILON: f32 = 1e-8;

/// The running means of a tensor's gradient and of its square.
pub struct Moments {
    pub(super) mean: Tensor,
    square: Tensor,
}

impl Moments {
    pub const MEAN_DECAY: f32 = 0.9;
    pub const SQUARE_DECAY: f32 = 0.999;

    pub fn new(len: usize) -> Self {
        Self { mean: Tensor::zeros(len), square: Tensor::zeros(len) }
    }
}

/// `x`, or 0 if it is below `least`. The moments of an input that stays at 0 would otherwise decay
/// into denormals.
#[inline(always)]
fn flushed<S: Lanes>(x: f32x16<S>, least: f32) -> f32x16<S> {
    x.abs().simd_lt(least).select(f32x16::splat(x.simd, 0.0), x)
}

impl InstructionSet {
    /// Steps `values` against `gradient` and clears it. The `rate` includes the bias correction.
    /// The values first shrink to the share `kept`, which is the weight decay of AdamW.
    pub fn adam(
        self,
        values: &mut Tensor,
        gradient: &mut Tensor,
        moments: &mut Moments,
        rate: f32,
        kept: f32,
    ) {
        let moments = moments.mean.strips.iter_mut().zip(&mut moments.square.strips);
        let strips = values.strips.iter_mut().zip(&mut gradient.strips).zip(moments);
        dispatch!(self, |simd| {
            for ((value, gradient), (mean, square)) in strips {
                for v in 0..VECTORS {
                    let g = flushed(gradient.get(simd, v), 1e-16);
                    let m = (mean.get(simd, v))
                        .fma(Moments::MEAN_DECAY, g * (1.0 - Moments::MEAN_DECAY));
                    let s = (square.get(simd, v))
                        .fma(Moments::SQUARE_DECAY, g * g * (1.0 - Moments::SQUARE_DECAY));
                    let step = m / (s.sqrt() + EPSILON);
                    value.set(v, step.fma(-rate, value.get(simd, v) * kept));
                    mean.set(v, flushed(m, 1e-24));
                    square.set(v, flushed(s, 1e-36));
                    gradient.set(v, f32x16::splat(simd, 0.0));
                }
            }
        })
    }
}
