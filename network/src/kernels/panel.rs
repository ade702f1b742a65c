//! The memory that kernels work on. Rows of data lie along the vector lanes, so a layer of 17
//! nodes wastes none.

use std::ops::{Deref, DerefMut};

use super::lanes::*;
use bytemuck::{Pod, Zeroable};

/// Rows of data in a panel.
pub const ROWS: usize = 64;
/// Values in a vector.
pub const LANES: usize = 16;
pub(super) const VECTORS: usize = ROWS / LANES;

/// One unit's value in each row of a panel.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Strip(pub [f32; ROWS]);

impl Strip {
    pub const ZERO: Self = Self([0.0; ROWS]);
    pub const ONE: Self = Self([1.0; ROWS]);

    #[inline]
    pub fn from_fn(value: impl FnMut(usize) -> f32) -> Self {
        Self(std::array::from_fn(value))
    }

    /// Each row's value, changed by `change`.
    #[inline]
    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self::from_fn(|row| change(self.0[row]))
    }

    /// Each row's value combined with its value in `other`.
    #[inline]
    pub fn zip(&self, other: &Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        Self::from_fn(|row| combine(self.0[row], other.0[row]))
    }

    #[inline]
    pub fn has_blanks(&self) -> bool {
        self.0.iter().fold(false, |any, value| any | value.is_nan())
    }

    #[inline(always)]
    pub(super) fn from_vectors<S: Lanes>(vectors: [f32x16<S>; VECTORS]) -> Self {
        let mut strip = Self::ZERO;
        for vector in 0..VECTORS {
            strip.set(vector, vectors[vector]);
        }
        strip
    }

    #[inline(always)]
    pub(super) fn get<S: Lanes>(&self, simd: S, vector: usize) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0[vector * LANES..][..LANES])
    }

    #[inline(always)]
    pub(super) fn set<S: Lanes>(&mut self, vector: usize, value: f32x16<S>) {
        value.store_slice(&mut self.0[vector * LANES..][..LANES]);
    }

    #[inline(always)]
    pub(super) fn is_live<S: Lanes>(&self, simd: S) -> bool {
        let mut bits = self.get(simd, 0).to_bits();
        for vector in 1..VECTORS {
            bits |= self.get(simd, vector).to_bits();
        }
        bits.simd_ne(0).any_true()
    }

    /// The sum over rows of the products with `other`.
    #[inline(always)]
    pub(super) fn dot<S: Lanes>(&self, simd: S, other: &Self) -> f32 {
        let mut sum = self.get(simd, 0) * other.get(simd, 0);
        for vector in 1..VECTORS {
            sum = self.get(simd, vector).fma(other.get(simd, vector), sum);
        }
        sum.reduce_sum()
    }
}

/// The units of one layer for 64 rows: small enough to stay in the first-level cache.
#[derive(Clone, Debug)]
pub struct Panel {
    strips: Vec<Strip>,
    /// The units that are not zero in every row. Products skip the others, which in a batch of
    /// network flows are most of the inputs.
    pub(super) live: Vec<u32>,
}

impl Panel {
    pub fn new(units: usize) -> Self {
        Self { strips: vec![Strip::ZERO; units], live: (0..units as u32).collect() }
    }

    /// Whether any unit was other than zero when the live ones were last found.
    pub fn is_live(&self) -> bool {
        !self.live.is_empty()
    }

    #[inline(always)]
    pub(super) fn find_live<S: Lanes>(&mut self, simd: S) {
        self.live.resize(self.strips.len(), 0);
        let mut count = 0;
        for (unit, strip) in self.strips.iter().enumerate() {
            self.live[count] = unit as u32;
            count += usize::from(strip.is_live(simd));
        }
        self.live.truncate(count);
    }
}

impl Deref for Panel {
    type Target = [Strip];

    fn deref(&self) -> &[Strip] {
        &self.strips
    }
}

impl DerefMut for Panel {
    fn deref_mut(&mut self) -> &mut [Strip] {
        &mut self.strips
    }
}

/// Weights or biases, aligned and followed by at least a vector of zeros, so that kernels need no
/// code for a ragged end.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub(super) strips: Vec<Strip>,
    len: usize,
}

impl Tensor {
    pub fn zeros(len: usize) -> Self {
        Self { strips: vec![Strip::ZERO; (len + LANES).div_ceil(ROWS)], len }
    }

    pub(super) fn padded_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.strips)
    }
}

impl From<&[f32]> for Tensor {
    fn from(values: &[f32]) -> Self {
        let mut tensor = Self::zeros(values.len());
        tensor.copy_from_slice(values);
        tensor
    }
}

impl Deref for Tensor {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.strips)[..self.len]
    }
}

impl DerefMut for Tensor {
    fn deref_mut(&mut self) -> &mut [f32] {
        let len = self.len;
        &mut self.padded_mut()[..len]
    }
}
