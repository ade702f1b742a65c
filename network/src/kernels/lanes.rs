//! The little that differs between instruction sets. None of it changes a result.

pub use fearless_simd::prelude::*;
pub use fearless_simd::{f32x16, i32x16, u32x16};

pub trait Lanes: Simd {
    /// Whether the registers hold a tile of 24 vectors and its operands, and not just one of 6.
    const WIDE_TILES: bool = false;

    /// `a · b + c`, rounded once.
    #[inline(always)]
    fn fused(a: f32x16<Self>, b: f32x16<Self>, c: f32x16<Self>) -> f32x16<Self> {
        a.mul_add_precise(b, c)
    }
}

#[cfg(target_arch = "x86_64")]
impl Lanes for fearless_simd::Avx512 {
    const WIDE_TILES: bool = true;
}

#[cfg(target_arch = "x86_64")]
impl Lanes for fearless_simd::Avx2 {}

#[cfg(target_arch = "aarch64")]
impl Lanes for fearless_simd::Neon {}

impl Lanes for fearless_simd::Fallback {
    /// Out of line, since inlining the emulation everywhere takes a minute to compile.
    #[inline(never)]
    fn fused(a: f32x16<Self>, b: f32x16<Self>, c: f32x16<Self>) -> f32x16<Self> {
        a.mul_add_precise(b, c)
    }
}

pub trait Fused<S: Lanes>: Sized {
    /// `self · factor + addend`, rounded once.
    fn fma(self, factor: impl SimdInto<Self, S>, addend: impl SimdInto<Self, S>) -> Self;
}

impl<S: Lanes> Fused<S> for f32x16<S> {
    #[inline(always)]
    fn fma(self, factor: impl SimdInto<Self, S>, addend: impl SimdInto<Self, S>) -> Self {
        S::fused(self, factor.simd_into(self.simd), addend.simd_into(self.simd))
    }
}
