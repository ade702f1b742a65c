//! Prints the GFLOP/s that one core reaches on fused multiply-adds which never leave its registers.

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::{Level, dispatch, prelude::*};

/// Enough independent sums to hide the instruction's latency, and few enough for any register file.
const SUMS: usize = 12;
const ROUNDS: usize = 200_000_000;

#[inline(always)]
fn operations<S: Simd>(simd: S) -> usize {
    let factor = S::f32s::splat(simd, black_box(0.5));
    let mut sums = black_box([factor; SUMS]);
    for _ in 0..ROUNDS {
        for sum in &mut sums {
            *sum = sum.mul_add(factor, factor);
        }
    }
    2 * ROUNDS * SUMS * black_box(sums)[0].as_slice().len()
}

fn main() {
    let start = Instant::now();
    let count = dispatch!(Level::new(), simd => operations(simd));
    println!("{}", count as f64 / start.elapsed().as_secs_f64() / 1e9);
}
