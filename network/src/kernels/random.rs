//! Masks, blanks and Gaussian noise from Threefry-4×32 with 13 rounds, the counter-based generator
//! of Salmon, Moraes, Dror and Shaw (2011). It needs only additions, rotations and exclusive or.

use std::f32::consts::PI;

use super::lanes::*;
use crate::cells::BLANK;
use dbso_common::random::stream;
use rand::RngExt;

use super::math::{ln, sin_cos};
use super::panel::{LANES, VECTORS};
use super::{InstructionSet, Panel, Strip};

/// A stream of random strips.
#[derive(Clone, Debug)]
pub struct Noise {
    pub(super) key: [u32; 4],
    pub(super) counter: u64,
}

impl Noise {
    /// For loading rows without corruption, which draws nothing.
    pub const UNUSED: Self = Self { key: [0; 4], counter: 0 };

    /// The stream for one `purpose`, as for [`stream`].
    pub fn new(seed: u64, purpose: &str, indices: &[u64]) -> Self {
        Self { key: stream(seed, purpose, indices).random(), counter: 0 }
    }

    /// 64 random words: each lane encrypts its own number and the counter.
    #[inline(always)]
    pub(super) fn words<S: Lanes>(&mut self, simd: S) -> [u32x16<S>; VECTORS] {
        const LANE: [u32; LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        let [a, b, c, d] = self.key;
        let key = [a, b, c, d, 0x1BD1_1BDA ^ a ^ b ^ c ^ d];
        let mut x = [
            u32x16::load_array(simd, LANE),
            u32x16::splat(simd, self.counter as u32),
            u32x16::splat(simd, (self.counter >> 32) as u32),
            u32x16::splat(simd, 0),
        ];
        self.counter += 1;
        let (early, late) = ([10, 26, 11, 21, 13, 27, 23, 5], [6, 20, 17, 11, 25, 10, 18, 20]);
        x = four_rounds(with_key(x, key, 0), early);
        x = four_rounds(with_key(x, key, 1), late);
        x = four_rounds(with_key(x, key, 2), early);
        let [a, b, c, d] = with_key(x, key, 3);
        let ((a, b), (c, d)) = (mix(a, b, late[0]), mix(c, d, late[1]));
        [a, b, c, d]
    }

    /// Uniform in [0, 1).
    #[inline(always)]
    fn uniforms<S: Lanes>(&mut self, simd: S) -> [f32x16<S>; VECTORS] {
        let [a, b, c, d] = self.words(simd);
        [fraction(a), fraction(b), fraction(c), fraction(d)]
    }

    /// Standard normal, by the method of Box and Muller.
    #[inline(always)]
    fn normals<S: Lanes>(&mut self, simd: S) -> [f32x16<S>; VECTORS] {
        let [a, b, c, d] = self.words(simd);
        let ((a, b), (c, d)) = (normal_pair(a, b), normal_pair(c, d));
        [a, b, c, d]
    }
}

#[inline(always)]
fn with_key<S: Lanes>(mut x: [u32x16<S>; 4], key: [u32; 5], turn: usize) -> [u32x16<S>; 4] {
    for word in 0..4 {
        x[word] += key[(turn + word) % 5].wrapping_add(if word == 3 { turn as u32 } else { 0 });
    }
    x
}

#[inline(always)]
fn mix<S: Lanes>(a: u32x16<S>, b: u32x16<S>, rotation: u32) -> (u32x16<S>, u32x16<S>) {
    (a + b, ((b << rotation) | (b >> (32 - rotation))) ^ (a + b))
}

#[inline(always)]
fn four_rounds<S: Lanes>([a, b, c, d]: [u32x16<S>; 4], by: [u32; 8]) -> [u32x16<S>; 4] {
    let ((a, b), (c, d)) = (mix(a, b, by[0]), mix(c, d, by[1]));
    let ((a, d), (c, b)) = (mix(a, d, by[2]), mix(c, b, by[3]));
    let ((a, b), (c, d)) = (mix(a, b, by[4]), mix(c, d, by[5]));
    let ((a, d), (c, b)) = (mix(a, d, by[6]), mix(c, b, by[7]));
    [a, b, c, d]
}

/// The top 24 bits as a number in [0, 1).
#[inline(always)]
fn fraction<S: Lanes>(word: u32x16<S>) -> f32x16<S> {
    (word >> 8).bitcast::<i32x16<S>>().to_float::<f32x16<S>>() * (1.0 / 16_777_216.0)
}

#[inline(always)]
fn normal_pair<S: Lanes>(first: u32x16<S>, second: u32x16<S>) -> (f32x16<S>, f32x16<S>) {
    let radius = (ln(-fraction(first) + 1.0) * -2.0).abs().sqrt();
    // The angle covers half the circle; a bit that it does not use picks the half.
    let (sin, cos) = sin_cos((fraction(second) - 0.5) * PI);
    (radius * sin, radius * f32x16::from_bits(cos.to_bits() ^ (second << 31)))
}

impl InstructionSet {
    pub fn uniform(self, noise: &mut Noise) -> Strip {
        dispatch!(self, |simd| Strip::from_vectors(noise.uniforms(simd)))
    }

    pub fn normal(self, noise: &mut Noise) -> Strip {
        dispatch!(self, |simd| Strip::from_vectors(noise.normals(simd)))
    }

    /// Copies the live units of `from`, setting each value of the first `units` to zero with
    /// probability `ratio`. The other strips of `out` keep stale values, and are not live.
    pub fn mask(self, out: &mut Panel, from: &Panel, units: usize, ratio: f32, noise: &mut Noise) {
        out.live.clone_from(&from.live);
        dispatch!(self, |simd| {
            for &unit in &from.live {
                let unit = unit as usize;
                let ratio = if unit < units { ratio } else { 0.0 };
                let draws = noise.uniforms(simd);
                for v in 0..VECTORS {
                    let zero = f32x16::splat(simd, 0.0);
                    out[unit].set(v, draws[v].simd_lt(ratio).select(zero, from[unit].get(simd, v)));
                }
            }
        })
    }

    /// Blanks each cell with its row's `chance`.
    pub fn blank(self, cells: &mut [Strip], chance: &Strip, noise: &mut Noise) {
        dispatch!(self, |simd| {
            for strip in cells {
                let draws = noise.uniforms(simd);
                for v in 0..VECTORS {
                    let hit = draws[v].simd_lt(chance.get(simd, v));
                    // A sum, since selecting the blank would compile to a slow masked store.
                    let change = hit.select(f32x16::splat(simd, BLANK), f32x16::splat(simd, 0.0));
                    strip.set(v, strip.get(simd, v) + change);
                }
            }
        })
    }

    /// Adds Gaussian noise with each row's `deviation` to the first `units` of `inputs`, and the
    /// same noise to those `targets` that there are.
    pub fn add_noise(
        self,
        inputs: &mut Panel,
        targets: &mut [Strip],
        units: usize,
        deviation: &Strip,
        noise: &mut Noise,
    ) {
        dispatch!(self, |simd| {
            for unit in 0..units {
                let draws = noise.normals(simd);
                for v in 0..VECTORS {
                    let shift = draws[v] * deviation.get(simd, v);
                    let input = &mut inputs[unit];
                    input.set(v, input.get(simd, v) + shift);
                    if let Some(target) = targets.get_mut(unit) {
                        target.set(v, target.get(simd, v) + shift);
                    }
                }
            }
            inputs.find_live(simd);
        })
    }
}
