//! Turning rows into lanes.

use super::lanes::*;
use super::panel::{LANES, VECTORS};
use super::{InstructionSet, ROWS, Strip};
use crate::Cells;

#[inline(always)]
fn shuffle<S: Lanes>(from: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    let mut to = from;
    for index in 0..LANES / 2 {
        (to[2 * index], to[2 * index + 1]) = from[index].interleave(from[index + LANES / 2]);
    }
    to
}

/// Four perfect shuffles transpose a square of 16.
#[inline(always)]
pub(super) fn transpose<S: Lanes>(square: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    shuffle(shuffle(shuffle(shuffle(square))))
}

impl InstructionSet {
    /// Loads up to 64 `rows` of `cells`, a strip for each column. The last row fills spare lanes.
    pub fn gather(self, out: &mut [Strip], cells: &Cells, rows: &[u32]) {
        let (values, width) = (cells.values(), cells.width());
        let starts: [usize; ROWS] =
            std::array::from_fn(|lane| rows[lane.min(rows.len() - 1)] as usize * width);
        dispatch!(self, |simd| {
            for (group, out) in out.chunks_mut(LANES).enumerate() {
                for vector in 0..VECTORS {
                    let mut square = [f32x16::splat(simd, 0.0); LANES];
                    for lane in 0..LANES {
                        // Lanes that run into the next row are never stored.
                        let rest = &values[starts[vector * LANES + lane] + group * LANES..];
                        square[lane] = match rest.first_chunk() {
                            Some(whole) => f32x16::load_array_ref(simd, whole),
                            None => f32x16::load_array(simd, padded(rest)),
                        };
                    }
                    let square = transpose(square);
                    for column in 0..LANES {
                        if let Some(strip) = out.get_mut(column) {
                            strip.set(vector, square[column]);
                        }
                    }
                }
            }
        })
    }
}

#[cold]
fn padded(rest: &[f32]) -> [f32; LANES] {
    std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0.0))
}
