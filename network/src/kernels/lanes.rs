//! The little that differs between instruction sets. None of it changes a result.

pub use fearless_simd::prelude::*;
pub use fearless_simd::{f32x4, f32x16, i32x16, u32x16};

/// Values in 128 bits. Shuffles within such a block are cheap on every instruction set.
pub const BLOCK: usize = 4;

pub trait Lanes: Simd {
    /// Whether the registers hold a tile of 24 vectors and its operands, and not just one of 6.
    const WIDE_TILES: bool = false;

    /// `a · b + c`, rounded once.
    #[inline(always)]
    fn fused(a: f32x16<Self>, b: f32x16<Self>, c: f32x16<Self>) -> f32x16<Self> {
        a.mul_add_precise(b, c)
    }

    /// Interleaves each block of `a` with that of `b`: their lower halves, and their upper ones.
    #[inline(always)]
    fn zip_blocks(a: f32x16<Self>, b: f32x16<Self>) -> (f32x16<Self>, f32x16<Self>) {
        let (mut low, mut high) = (blocks(a), blocks(b));
        for block in 0..BLOCK {
            (low[block], high[block]) = low[block].interleave(high[block]);
        }
        (joined(low), joined(high))
    }
}

#[inline(always)]
fn blocks<S: Simd>(vector: f32x16<S>) -> [f32x4<S>; BLOCK] {
    let (low, high) = vector.split();
    let ((a, b), (c, d)) = (low.split(), high.split());
    [a, b, c, d]
}

#[inline(always)]
pub fn joined<S: Simd>([a, b, c, d]: [f32x4<S>; BLOCK]) -> f32x16<S> {
    a.combine(b).combine(c.combine(d))
}

/// The compiler does not see that one instruction zips all blocks of a register.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use fearless_simd::{Avx2, Avx512, f32x8, kernel};

    use super::*;

    kernel!(
        #[inline(always)]
        fn zip_512(simd: Avx512, a: __m512, b: __m512) -> [f32x16<Avx512>; 2] {
            [_mm512_unpacklo_ps(a, b).simd_into(simd), _mm512_unpackhi_ps(a, b).simd_into(simd)]
        }
    );

    kernel!(
        #[inline(always)]
        fn zip_256(simd: Avx2, a: __m256, b: __m256) -> [f32x8<Avx2>; 2] {
            [_mm256_unpacklo_ps(a, b).simd_into(simd), _mm256_unpackhi_ps(a, b).simd_into(simd)]
        }
    );

    impl Lanes for Avx512 {
        const WIDE_TILES: bool = true;

        #[inline(always)]
        fn zip_blocks(a: f32x16<Self>, b: f32x16<Self>) -> (f32x16<Self>, f32x16<Self>) {
            zip_512(a.simd, a.into(), b.into()).into()
        }
    }

    impl Lanes for Avx2 {
        #[inline(always)]
        fn zip_blocks(a: f32x16<Self>, b: f32x16<Self>) -> (f32x16<Self>, f32x16<Self>) {
            let (simd, a, b) = (a.simd, a.split(), b.split());
            let first = zip_256(simd, a.0.into(), b.0.into());
            let second = zip_256(simd, a.1.into(), b.1.into());
            (first[0].combine(second[0]), first[1].combine(second[1]))
        }
    }
}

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
