//! Sums over the rows of a panel: the gradients of weights and biases.

use super::lanes::*;
use super::panel::LANES;
use super::transpose::lay_along_lanes;
use super::{InstructionSet, Panel, ROWS, Strip, Tensor};

/// Up to this many units past the last whole vector are cheaper as dot products than padded.
const MOST_DOTTED: usize = 6;

/// Room for 64 units with one strip for each row of data.
pub struct Transposed(pub(super) Box<[Strip; ROWS]>);

impl Default for Transposed {
    fn default() -> Self {
        Self(Box::new([Strip::ZERO; ROWS]))
    }
}

impl InstructionSet {
    /// `sums[j] += Σ_row weight[row] · units[j][row]`
    pub fn add_sums(self, sums: &mut [f32], units: &[Strip], weight: &Strip) {
        dispatch!(self, |simd| {
            for (sum, strip) in sums.iter_mut().zip(units) {
                *sum += strip.dot(simd, weight);
            }
        })
    }

    /// `sums[i][j] += Σ_row left[i][row] · right[j][row]`
    pub fn add_outer_products(
        self,
        sums: &mut Tensor,
        left: &Panel,
        right: &[Strip],
        room: &mut Transposed,
    ) {
        let (sums, width) = (sums.padded_mut(), right.len());
        let ragged = Some(width % LANES).filter(|&ragged| ragged <= MOST_DOTTED).unwrap_or(0);
        let (tiled, dotted) = right.split_at(width - ragged);
        dispatch!(self, |simd| {
            for (index, units) in tiled.chunks(ROWS).enumerate() {
                lay_along_lanes(simd, &mut room.0, units);
                let sums = &mut sums[index * ROWS..];
                let block = Block { left, right: &room.0, width };
                block.add_all(simd, sums, units.len().div_ceil(LANES));
            }
            for (index, strip) in dotted.iter().enumerate() {
                let sums = &mut sums[tiled.len() + index..];
                for &unit in &left.live {
                    sums[unit as usize * width] += left[unit as usize].dot(simd, strip);
                }
            }
        })
    }
}

struct Block<'a> {
    left: &'a Panel,
    right: &'a [Strip; ROWS],
    width: usize,
}

impl Block<'_> {
    #[inline(always)]
    fn add_all<S: Lanes>(&self, simd: S, sums: &mut [f32], vectors: usize) {
        if S::WIDE_TILES {
            return match vectors {
                1 => self.add::<S, 8, 1>(simd, sums, 0),
                2 => self.add::<S, 8, 2>(simd, sums, 0),
                3 => self.add::<S, 8, 3>(simd, sums, 0),
                _ => self.add::<S, 6, 4>(simd, sums, 0),
            };
        }
        for vector in 0..vectors {
            self.add::<S, 6, 1>(simd, sums, vector);
        }
    }

    /// Adds `V` vectors from `vector` on, for `U` left units at a time. A vector that runs past the
    /// end of its row adds only zeros there.
    #[inline(always)]
    fn add<S: Lanes, const U: usize, const V: usize>(
        &self,
        simd: S,
        sums: &mut [f32],
        vector: usize,
    ) {
        for units in self.left.live.chunks(U) {
            let mut left = [&Strip::ZERO; U];
            for u in 0..U {
                left[u] = &self.left[units[u.min(units.len() - 1)] as usize];
            }
            let mut tile = [[f32x16::splat(simd, 0.0); V]; U];
            for row in 0..ROWS {
                for u in 0..U {
                    let x = f32x16::splat(simd, left[u].0[row]);
                    for v in 0..V {
                        let y = self.right[row].get(simd, vector + v);
                        tile[u][v] = y.fma(x, tile[u][v]);
                    }
                }
            }
            for u in 0..U {
                let Some(&unit) = units.get(u) else { break };
                let sums = &mut sums[unit as usize * self.width + vector * LANES..][..V * LANES];
                for v in 0..V {
                    let sum = &mut sums[v * LANES..][..LANES];
                    (f32x16::from_slice(simd, sum) + tile[u][v]).store_slice(sum);
                }
            }
        }
    }
}
