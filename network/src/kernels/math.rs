//! Elementary functions from plain arithmetic, since those of platforms differ in their last bits.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::lanes::*;

/// The polynomial with these `coefficients`, highest power first.
#[inline(always)]
fn polynomial<S: Lanes, const N: usize>(x: f32x16<S>, coefficients: [f32; N]) -> f32x16<S> {
    let mut sum = f32x16::splat(x.simd, coefficients[0]);
    for index in 1..N {
        sum = sum.fma(x, coefficients[index]);
    }
    sum
}

/// `e^x` for `|x| ≤ 80`, with a relative error below 2e-6.
#[inline(always)]
pub fn exp<S: Lanes>(x: f32x16<S>) -> f32x16<S> {
    // Adding 1.5 · 2^23 leaves the nearest whole number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let rounded = x.fma(LOG2_E, ROUNDER);
    let fraction = x.fma(LOG2_E, -(rounded - ROUNDER));
    let fit = [0.001_327_647_2, 0.009_675_541, 0.055_507_13, 0.240_221_2, 0.693_146_94, 1.0];
    f32x16::from_bits(polynomial(fraction, fit).to_bits() + (rounded.to_bits() << 23))
}

/// The natural logarithm of a positive normal number, within 3e-7 or a relative 3e-7.
#[inline(always)]
pub fn ln<S: Lanes>(x: f32x16<S>) -> f32x16<S> {
    let bits: i32x16<S> = x.bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits().cast_signed()) >> 23;
    let mantissa: f32x16<S> = (bits - (exponent << 23)).bitcast();
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let series = z * polynomial(z * z, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    exponent.to_float::<f32x16<S>>().fma(LN_2, series)
}

/// The sine and cosine for `|x| ≤ π/2`, within 1e-6, by their Taylor series.
#[inline(always)]
pub fn sin_cos<S: Lanes>(x: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
    let sine = [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    let cosine = [-1.0 / 3_628_800.0, 1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
    (x * polynomial(x * x, sine), polynomial(x * x, cosine))
}

/// The sigmoid levels off at plus and minus this, which keeps the products of small activations and
/// gradients clear of denormals, on which some processors crawl.
pub const SIGMOID_LIMIT: f32 = 16.0;

/// The logistic function, within 1e-6.
#[inline(always)]
pub fn sigmoid<S: Lanes>(x: f32x16<S>) -> f32x16<S> {
    f32x16::splat(x.simd, 1.0) / (exp((-x).max(-SIGMOID_LIMIT).min(SIGMOID_LIMIT)) + 1.0)
}

/// The sigmoid's derivative, from its value.
#[inline(always)]
pub fn slope<S: Lanes>(h: f32x16<S>) -> f32x16<S> {
    (-h).fma(h, h)
}

/// `x` with blanks as 0.
#[inline(always)]
pub fn or_zero<S: Lanes>(x: f32x16<S>) -> f32x16<S> {
    x.is_nan().select(f32x16::splat(x.simd, 0.0), x)
}
