//! Interpolated look-ups: each number picks two neighbouring rows of a table and blends them.
//!
//! The table's rows are a whole number of vectors wide. Unlike the other kernels these have units
//! along the lanes, since each row of data reads other rows of the table.

use super::gradient::lay_along_lanes;
use super::lanes::*;
use super::panel::{LANES, VECTORS};
use super::transpose::transpose;
use super::{InstructionSet, ROWS, Strip, Transposed};

/// The rows of a table that belong to one number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub first_row: usize,
    /// At least 1. There is a row for each edge of a bin.
    pub bins: usize,
    /// Turns the number's position, which is never negative, into bins.
    pub scale: f32,
}

/// Where one number falls in each row of data.
#[derive(Clone, Copy)]
pub struct Lookup {
    /// The table's row below it.
    rows: [i32; ROWS],
    /// How far it lies towards the next row.
    fraction: Strip,
}

impl Lookup {
    pub const FIRST_ROW: Self = Self { rows: [0; ROWS], fraction: Strip::ZERO };
}

/// Calls `$function` for each group of up to 64 units, with their vectors as a constant.
macro_rules! by_vectors {
    ($units:expr, $function:ident($($argument:expr),*)) => {
        match $units.len() / LANES {
            1 => $function::<_, 1>($($argument),*),
            2 => $function::<_, 2>($($argument),*),
            3 => $function::<_, 3>($($argument),*),
            _ => $function::<_, VECTORS>($($argument),*),
        }
    };
}

impl InstructionSet {
    pub fn locate(self, out: &mut [Lookup], positions: &[Strip], spans: &[Span]) {
        dispatch!(self, |simd| {
            for ((out, positions), span) in out.iter_mut().zip(positions).zip(spans) {
                for v in 0..VECTORS {
                    let place = positions.get(simd, v) * span.scale;
                    let bin = place.min((span.bins - 1) as f32).floor();
                    out.fraction.set(v, place - bin);
                    let row = bin.to_int::<i32x16<_>>() + span.first_row as i32;
                    row.store_slice(&mut out.rows[v * LANES..][..LANES]);
                }
            }
        })
    }

    /// `sums[j] += Σ_number blend(table[row], table[row + 1])[j]`
    pub fn add_lookups(self, sums: &mut [Strip], table: &[f32], lookups: &[Lookup]) {
        let width = sums.len();
        dispatch!(self, |simd| {
            for (group, sums) in sums.chunks_mut(ROWS).enumerate() {
                let table = &table[group * ROWS..];
                by_vectors!(sums, add_blends(simd, sums, table, width, lookups));
            }
        })
    }

    /// Adds each row's `delta` to the two rows of `gradient` that each of its numbers blended.
    pub fn add_lookup_gradient(
        self,
        gradient: &mut [f32],
        delta: &[Strip],
        lookups: &[Lookup],
        room: &mut Transposed,
    ) {
        let width = delta.len();
        dispatch!(self, |simd| {
            for (group, delta) in delta.chunks(ROWS).enumerate() {
                lay_along_lanes(simd, &mut room.0, delta);
                let gradient = &mut gradient[group * ROWS..];
                by_vectors!(delta, scatter(simd, gradient, width, &room.0, lookups));
            }
        })
    }

    /// `out[number] = Σ_j delta[j] · (its blend[j] − its blend in the first row of `usual`[j])`
    pub fn lookup_effects(
        self,
        out: &mut [Strip],
        table: &[f32],
        delta: &[Strip],
        lookups: &[Lookup],
        usual: &[Lookup],
        room: &mut Transposed,
    ) {
        let width = delta.len();
        out.fill(Strip::ZERO);
        dispatch!(self, |simd| {
            for (group, delta) in delta.chunks(ROWS).enumerate() {
                lay_along_lanes(simd, &mut room.0, delta);
                let table = &table[group * ROWS..];
                for ((out, lookup), usual) in out.iter_mut().zip(lookups).zip(usual) {
                    by_vectors!(
                        delta,
                        add_effect(simd, out, table, width, &room.0, [lookup, usual])
                    );
                }
            }
        })
    }
}

#[inline(always)]
fn blend<S: Lanes, const V: usize>(
    simd: S,
    table: &[f32],
    width: usize,
    lookup: &Lookup,
    row: usize,
) -> [f32x16<S>; V] {
    let both = &table[lookup.rows[row] as usize * width..][..width + V * LANES];
    let mut out = [f32x16::splat(simd, 0.0); V];
    for v in 0..V {
        let lower = f32x16::from_slice(simd, &both[v * LANES..][..LANES]);
        let upper = f32x16::from_slice(simd, &both[width + v * LANES..][..LANES]);
        out[v] = (upper - lower).fma(lookup.fraction.0[row], lower);
    }
    out
}

#[inline(always)]
fn add_blends<S: Lanes, const V: usize>(
    simd: S,
    sums: &mut [Strip],
    table: &[f32],
    width: usize,
    lookups: &[Lookup],
) {
    let zero = f32x16::splat(simd, 0.0);
    for vector in 0..VECTORS {
        let mut squares = [[zero; LANES]; V];
        for lane in 0..LANES {
            let mut total = [zero; V];
            for lookup in lookups {
                let blended = blend::<S, V>(simd, table, width, lookup, vector * LANES + lane);
                for v in 0..V {
                    total[v] += blended[v];
                }
            }
            for v in 0..V {
                squares[v][lane] = total[v];
            }
        }
        for v in 0..V {
            for (strip, units) in sums[v * LANES..].iter_mut().zip(transpose(squares[v])) {
                strip.set(vector, strip.get(simd, vector) + units);
            }
        }
    }
}

#[inline(always)]
fn scatter<S: Lanes, const V: usize>(
    simd: S,
    gradient: &mut [f32],
    width: usize,
    deltas: &[Strip; ROWS],
    lookups: &[Lookup],
) {
    for (row, delta) in deltas.iter().enumerate() {
        for lookup in lookups {
            let (start, fraction) = (lookup.rows[row] as usize * width, lookup.fraction.0[row]);
            let both = &mut gradient[start..][..width + V * LANES];
            for (offset, share) in [(0, 1.0 - fraction), (width, fraction)] {
                for v in 0..V {
                    let sum = &mut both[offset + v * LANES..][..LANES];
                    delta.get(simd, v).fma(share, f32x16::from_slice(simd, sum)).store_slice(sum);
                }
            }
        }
    }
}

#[inline(always)]
fn add_effect<S: Lanes, const V: usize>(
    simd: S,
    out: &mut Strip,
    table: &[f32],
    width: usize,
    deltas: &[Strip; ROWS],
    [lookup, usual]: [&Lookup; 2],
) {
    let usual = blend::<S, V>(simd, table, width, usual, 0);
    for (row, delta) in deltas.iter().enumerate() {
        let blended = blend::<S, V>(simd, table, width, lookup, row);
        let mut effect = f32x16::splat(simd, 0.0);
        for v in 0..V {
            effect = (blended[v] - usual[v]).fma(delta.get(simd, v), effect);
        }
        out.0[row] += effect.reduce_sum();
    }
}
