//! Activations, and the derivatives of the losses with respect to their inputs.
//!
//! A `weight` strip gives each row's share of the batch loss, which is 0 in spare lanes.

use super::lanes::*;
use super::math::{exp, ln, or_zero, sigmoid, slope};
use super::panel::VECTORS;
use super::{InstructionSet, Strip};

/// A class this far below the likeliest counts as no less likely, which keeps clear of denormals.
const LEAST_LOG_ODDS: f32 = -30.0;

/// What a hidden layer makes of its sums.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    Sigmoid,
    /// `max(sum, 0)`
    Relu,
}

/// How a reconstruction `y` is held against its target `x`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReconstructionLoss {
    /// `½ (x − y)²`
    Squared,
    /// `−x ln y − (1 − x) ln (1 − y)`, whose gradient does not vanish for a rare input.
    CrossEntropy,
}

impl InstructionSet {
    pub fn activate(self, activation: Activation, units: &mut [Strip]) {
        dispatch!(self, |simd| {
            for strip in units {
                for v in 0..VECTORS {
                    let sum = strip.get(simd, v);
                    strip.set(
                        v,
                        match activation {
                            Activation::Sigmoid => sigmoid(sum),
                            Activation::Relu => sum.fma(step(sum), 0.0),
                        },
                    );
                }
            }
        })
    }

    /// Turns a decoder's sums into the derivative of the `loss` between `sigmoid(sum)` and
    /// `target`. Blank targets count for nothing.
    pub fn reconstruction_delta(
        self,
        sums: &mut [Strip],
        target: &[Strip],
        weight: &Strip,
        loss: ReconstructionLoss,
    ) {
        dispatch!(self, |simd| {
            for (strip, target) in sums.iter_mut().zip(target) {
                for v in 0..VECTORS {
                    let output = sigmoid(strip.get(simd, v));
                    let delta = or_zero(output - target.get(simd, v)) * weight.get(simd, v);
                    strip.set(
                        v,
                        if loss == ReconstructionLoss::Squared {
                            delta * slope(output)
                        } else {
                            delta
                        },
                    );
                }
            }
        })
    }

    /// `delta[j] += pull[j] · weight`
    pub fn add_pull(self, delta: &mut [Strip], pull: &[f32], weight: &Strip) {
        dispatch!(self, |simd| {
            for (strip, &pull) in delta.iter_mut().zip(pull) {
                for v in 0..VECTORS {
                    strip.set(v, weight.get(simd, v).fma(pull, strip.get(simd, v)));
                }
            }
        })
    }

    /// Carries `delta` back through the activation that gave `output`.
    pub fn through(self, activation: Activation, delta: &mut [Strip], output: &[Strip]) {
        dispatch!(self, |simd| {
            for (strip, output) in delta.iter_mut().zip(output) {
                for v in 0..VECTORS {
                    let (delta, output) = (strip.get(simd, v), output.get(simd, v));
                    strip.set(
                        v,
                        match activation {
                            Activation::Sigmoid => delta * slope(output),
                            Activation::Relu => delta * step(output),
                        },
                    );
                }
            }
        })
    }

    /// Carries `delta` back along the chord from each unit's `usual` sum to its sum in each row.
    /// Unlike the tangent, the chord does not vanish where the activation is level.
    pub fn through_chord(
        self,
        activation: Activation,
        delta: &mut [Strip],
        sums: &[Strip],
        usual: &[f32],
    ) {
        dispatch!(self, |simd| {
            for ((strip, sums), &usual) in delta.iter_mut().zip(sums).zip(usual) {
                let from = f32x16::splat(simd, usual);
                for v in 0..VECTORS {
                    let to = sums.get(simd, v);
                    let (rise, tangent) = match activation {
                        Activation::Sigmoid => (sigmoid(to) - sigmoid(from), slope(sigmoid(to))),
                        Activation::Relu => (to.max(0.0) - from.max(0.0), step(to)),
                    };
                    let chord = (to - from).abs().simd_gt(0.01).select(rise / (to - from), tangent);
                    strip.set(v, strip.get(simd, v) * chord);
                }
            }
        })
    }

    /// The natural logarithm of positive normal numbers.
    pub fn ln(self, values: &mut Strip) {
        dispatch!(self, |simd| {
            for v in 0..VECTORS {
                values.set(v, ln(values.get(simd, v)));
            }
        })
    }

    /// The exponential of values up to 80. It is level below −80.
    pub fn exp(self, values: &mut Strip) {
        dispatch!(self, |simd| {
            for v in 0..VECTORS {
                values.set(v, exp(values.get(simd, v).max(-80.0)));
            }
        })
    }

    /// Turns logits into the derivative of the cross-entropy for each row's `class`.
    pub fn softmax_delta(self, logits: &mut [Strip], class: &Strip, weight: &Strip) {
        dispatch!(self, |simd| {
            for v in 0..VECTORS {
                let top = largest(simd, logits, v);
                let mut total = f32x16::splat(simd, 0.0);
                for strip in logits.iter_mut() {
                    let odds = exp((strip.get(simd, v) - top).max(LEAST_LOG_ODDS));
                    strip.set(v, odds);
                    total += odds;
                }
                let (class, weight) = (class.get(simd, v), weight.get(simd, v));
                let scale = weight / total;
                for (index, strip) in logits.iter_mut().enumerate() {
                    let share = strip.get(simd, v) * scale;
                    strip.set(v, class.simd_eq(index as f32).select(share - weight, share));
                }
            }
        })
    }

    /// `ln Σ exp(logit)`
    pub fn log_sum_exp(self, logits: &[Strip]) -> Strip {
        dispatch!(self, |simd| {
            let mut out = Strip::ZERO;
            for v in 0..VECTORS {
                let top = largest(simd, logits, v);
                let mut total = f32x16::splat(simd, 0.0);
                for strip in logits {
                    total += exp((strip.get(simd, v) - top).max(LEAST_LOG_ODDS));
                }
                out.set(v, top + ln(total));
            }
            out
        })
    }
}

#[inline(always)]
fn largest<S: Lanes>(simd: S, units: &[Strip], vector: usize) -> f32x16<S> {
    let mut top = f32x16::splat(simd, f32::MIN);
    for strip in units {
        top = top.max(strip.get(simd, vector));
    }
    top
}

/// The slope of a rectifier. It is a factor, since selecting by it would compile to a masked store,
/// which is slow on Zen.
#[inline(always)]
fn step<S: Lanes>(x: f32x16<S>) -> f32x16<S> {
    x.simd_gt(0.0).select(f32x16::splat(x.simd, 1.0), f32x16::splat(x.simd, 0.0))
}
