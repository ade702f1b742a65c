//! A panel times a weight matrix, which is stored with one row for each of a layer's inputs.

use super::lanes::*;
use super::panel::VECTORS;
use super::{InstructionSet, Panel, Strip};

/// Output units in a register tile.
const TILE: usize = 6;

/// Inputs that all tiles go through before the next ones, so that they stay in the first-level
/// cache however wide the table is. Sums keep their order.
const CACHED_INPUTS: usize = 96;

#[derive(Clone, Copy)]
struct Operands<'a> {
    input: &'a Panel,
    /// The inputs to add, unless the product is transposed.
    live: &'a [u32],
    /// The sums go on from what the output holds.
    resumes: bool,
    weights: &'a [f32],
    bias: Option<&'a [f32]>,
    outputs: usize,
}

impl InstructionSet {
    /// `out[j] = bias[j] + Σ_i weights[i][j] · input[i]`
    pub fn product(self, out: &mut [Strip], weights: &[f32], bias: Option<&[f32]>, input: &Panel) {
        let blocks = input.live.len().div_ceil(CACHED_INPUTS).max(1);
        for block in 0..blocks {
            let [start, end] = [block, block + 1].map(|block| block * input.live.len() / blocks);
            let live = &input.live[start..end];
            let operands =
                Operands { input, live, resumes: block > 0, weights, bias, outputs: out.len() };
            let out = &mut *out;
            dispatch!(self, |simd| tiles::<_, false>(simd, out, operands))
        }
    }

    /// `out[i] = bias[i] + Σ_j weights[i][j] · input[j]`
    pub fn transposed_product(
        self,
        out: &mut [Strip],
        weights: &[f32],
        bias: Option<&[f32]>,
        input: &Panel,
    ) {
        let operands =
            Operands { input, live: &[], resumes: false, weights, bias, outputs: out.len() };
        dispatch!(self, |simd| tiles::<_, true>(simd, out, operands))
    }
}

#[inline(always)]
fn tiles<S: Lanes, const TRANSPOSED: bool>(simd: S, out: &mut [Strip], operands: Operands) {
    for (index, out) in out.chunks_mut(TILE).enumerate() {
        let first = index * TILE;
        match out.len() {
            1 => units::<S, 1, TRANSPOSED>(simd, out, first, operands),
            2 => units::<S, 2, TRANSPOSED>(simd, out, first, operands),
            3 => units::<S, 3, TRANSPOSED>(simd, out, first, operands),
            4 => units::<S, 4, TRANSPOSED>(simd, out, first, operands),
            5 => units::<S, 5, TRANSPOSED>(simd, out, first, operands),
            _ => units::<S, TILE, TRANSPOSED>(simd, out, first, operands),
        }
    }
}

#[inline(always)]
fn units<S: Lanes, const U: usize, const TRANSPOSED: bool>(
    simd: S,
    out: &mut [Strip],
    first: usize,
    operands: Operands,
) {
    if S::WIDE_TILES {
        tile::<S, U, VECTORS, TRANSPOSED>(simd, out, first, 0, operands);
    } else {
        for vector in 0..VECTORS {
            tile::<S, U, 1, TRANSPOSED>(simd, out, first, vector, operands);
        }
    }
}

/// `U` output units from `first` on, for `V` vectors of rows from `vector` on.
#[inline(always)]
fn tile<S: Lanes, const U: usize, const V: usize, const TRANSPOSED: bool>(
    simd: S,
    out: &mut [Strip],
    first: usize,
    vector: usize,
    Operands { input, live, resumes, weights, bias, outputs }: Operands,
) {
    let zero = f32x16::splat(simd, 0.0);
    let mut sums = [[zero; V]; U];
    if resumes {
        for unit in 0..U {
            for v in 0..V {
                sums[unit][v] = out[unit].get(simd, vector + v);
            }
        }
    } else if let Some(bias) = bias {
        for unit in 0..U {
            sums[unit] = [f32x16::splat(simd, bias[first + unit]); V];
        }
    }
    let strips: &[Strip] = input;
    let mut add = Accumulator { simd, sums: &mut sums, vector };
    if TRANSPOSED {
        let mut rows = [weights; U];
        for unit in 0..U {
            rows[unit] = &weights[(first + unit) * strips.len()..][..strips.len()];
        }
        for k in 0..strips.len() {
            let mut column = [0.0; U];
            for unit in 0..U {
                column[unit] = rows[unit][k];
            }
            add.products(&column, &strips[k]);
        }
    } else {
        for &k in live {
            let start = k as usize * outputs + first;
            add.products(&weights[start..start + U], &strips[k as usize]);
        }
    }
    for unit in 0..U {
        for v in 0..V {
            out[unit].set(vector + v, sums[unit][v]);
        }
    }
}

struct Accumulator<'a, S: Lanes, const U: usize, const V: usize> {
    simd: S,
    sums: &'a mut [[f32x16<S>; V]; U],
    vector: usize,
}

impl<S: Lanes, const U: usize, const V: usize> Accumulator<'_, S, U, V> {
    #[inline(always)]
    fn products(&mut self, weights: &[f32], input: &Strip) {
        for unit in 0..U {
            let weight = f32x16::splat(self.simd, weights[unit]);
            for v in 0..V {
                let x = input.get(self.simd, self.vector + v);
                self.sums[unit][v] = x.fma(weight, self.sums[unit][v]);
            }
        }
    }
}
