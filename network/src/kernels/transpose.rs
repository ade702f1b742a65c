//! Turning rows into lanes.

use super::lanes::*;
use super::panel::{LANES, VECTORS};
use super::{InstructionSet, ROWS, Strip};
use crate::Cells;

/// Writes each column of `rows` to one `vector` of its strip in `out`, or with `ADD` adds it there.
#[inline(always)]
pub(super) fn transpose<S: Lanes, const ADD: bool>(
    simd: S,
    out: &mut [Strip],
    vector: usize,
    rows: [&[f32]; LANES],
) {
    let (groups, rest) = out.as_chunks_mut::<BLOCK>();
    let mut blocks: [&[[f32; BLOCK]]; LANES] = [&[]; LANES];
    for lane in 0..LANES {
        blocks[lane] = &rows[lane].as_chunks().0[..groups.len()];
    }
    for group in 0..groups.len() {
        let mut square = [f32x16::splat(simd, 0.0); BLOCK];
        for row in 0..BLOCK {
            let mut parts = [f32x4::splat(simd, 0.0); BLOCK];
            for part in 0..BLOCK {
                parts[part] = f32x4::load_array_ref(simd, &blocks[part * BLOCK + row][group]);
            }
            square[row] = joined(parts);
        }
        for (strip, column) in groups[group].iter_mut().zip(shuffle(shuffle(square))) {
            strip.set(vector, if ADD { strip.get(simd, vector) + column } else { column });
        }
    }
    for (column, strip) in (groups.len() * BLOCK..).zip(rest) {
        for (value, row) in strip.0[vector * LANES..].iter_mut().zip(rows) {
            *value = if ADD { *value + row[column] } else { row[column] };
        }
    }
}

/// Two of these perfect shuffles transpose the square that lies in each block.
#[inline(always)]
fn shuffle<S: Lanes>([a, b, c, d]: [f32x16<S>; BLOCK]) -> [f32x16<S>; BLOCK] {
    let ((first, second), (third, fourth)) = (S::zip_blocks(a, c), S::zip_blocks(b, d));
    [first, second, third, fourth]
}

/// Transposes up to 64 `units`, with zeros up to a whole vector.
#[inline(always)]
pub(super) fn lay_along_lanes<S: Lanes>(simd: S, out: &mut [Strip; ROWS], units: &[Strip]) {
    for (vector, units) in units.chunks(LANES).take(VECTORS).enumerate() {
        let mut rows = [&Strip::ZERO.0[..]; LANES];
        for (row, unit) in rows.iter_mut().zip(units) {
            *row = &unit.0;
        }
        transpose::<S, false>(simd, out, vector, rows);
    }
}

impl InstructionSet {
    /// Loads up to 64 `rows` of `cells`, a strip for each column. The last row fills spare lanes.
    pub fn gather(self, out: &mut [Strip], cells: &Cells, rows: &[u32]) {
        let all: [&[f32]; ROWS] =
            std::array::from_fn(|lane| cells.row(rows[lane.min(rows.len() - 1)] as usize));
        dispatch!(self, |simd| {
            for (vector, rows) in all.as_chunks().0.iter().enumerate() {
                transpose::<_, false>(simd, out, vector, *rows);
            }
        })
    }
}
