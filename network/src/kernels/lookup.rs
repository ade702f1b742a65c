//! Interpolated look-ups: each number picks two neighbouring rows of a table and blends them.
//!
//! The table's rows are a whole number of vectors wide. Unlike the other kernels these have units
//! along the lanes, since each row of data reads other rows of the table.

use super::lanes::*;
use super::panel::{LANES, VECTORS};
use super::transpose::{lay_along_lanes, transpose};
use super::{InstructionSet, ROWS, Strip, Transposed};

/// The rows of a table that belong to one number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub first_row: usize,
    /// At least 1. There is a row for each edge of a bin.
    pub bins: usize,
    /// Turns the number's position, which is never negative, into bins.
    pub scale: f32,
    /// The first row is zero, so the position 0 needs no look-up.
    pub is_sparse: bool,
}

/// Where one number of one row of data falls.
#[derive(Clone, Copy, Default)]
pub struct Lookup {
    pub number: u32,
    /// The row of data, within its panel.
    pub lane: u32,
    /// The table's row below it.
    pub row: u32,
    /// How far it lies towards the next row.
    pub fraction: f32,
}

/// The look-ups of a panel. They go number by number, since one number's part of a table fits the
/// first-level cache, and a whole table may not fit the second.
pub struct Lookups {
    room: Vec<Lookup>,
    count: usize,
}

impl Lookups {
    pub fn new(numbers: usize) -> Self {
        Self { room: vec![Lookup::default(); ROWS * numbers], count: 0 }
    }

    #[inline(always)]
    pub fn all(&self) -> &[Lookup] {
        &self.room[..self.count]
    }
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
    pub fn locate(self, out: &mut Lookups, positions: &[Strip], spans: &[Span]) {
        let room = &mut out.room[..];
        out.count = dispatch!(self, |simd| {
            let mut count = 0;
            for (number, (positions, span)) in (0..).zip(positions.iter().zip(spans)) {
                if span.is_sparse && !positions.is_live(simd) {
                    continue;
                }
                for v in 0..VECTORS {
                    let place = positions.get(simd, v) * span.scale;
                    let bin = place.min((span.bins - 1) as f32).floor();
                    let fractions = <[f32; LANES]>::from(place - bin);
                    let rows = bin.to_int::<i32x16<_>>() + span.first_row as i32;
                    let rows = <[i32; LANES]>::from(rows);
                    let needed =
                        if span.is_sparse { place.simd_gt(0.0).to_bitmask() } else { 0xffff };
                    for lane in set_bits(needed as u16) {
                        let (row, fraction) = (rows[lane] as u32, fractions[lane]);
                        room[count] =
                            Lookup { number, lane: (v * LANES + lane) as u32, row, fraction };
                        count += 1;
                    }
                }
            }
            count
        });
    }

    /// `sums[j] += Σ_number blend(table[row], table[row + 1])[j]`
    pub fn add_lookups(self, sums: &mut [Strip], table: &[f32], lookups: &Lookups) {
        let width = sums.len();
        dispatch!(self, |simd| {
            for (group, sums) in sums.chunks_mut(ROWS).enumerate() {
                let table = &table[group * ROWS..];
                by_vectors!(sums, add_blends(simd, sums, table, width, lookups));
            }
        })
    }

    /// Adds each row's `delta` to the two rows of `gradient` that each of its look-ups blended.
    pub fn add_lookup_gradient(
        self,
        gradient: &mut [f32],
        delta: &[Strip],
        lookups: &Lookups,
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

    /// `out[number] += Σ_j delta[j] · its blend[j]`
    pub fn add_lookup_effects(
        self,
        out: &mut [Strip],
        table: &[f32],
        delta: &[Strip],
        lookups: &Lookups,
        room: &mut Transposed,
    ) {
        let width = delta.len();
        dispatch!(self, |simd| {
            for (group, delta) in delta.chunks(ROWS).enumerate() {
                lay_along_lanes(simd, &mut room.0, delta);
                let table = &table[group * ROWS..];
                by_vectors!(delta, add_effects(simd, out, table, width, &room.0, lookups));
            }
        })
    }
}

#[inline(always)]
fn set_bits(mask: u16) -> impl Iterator<Item = usize> {
    let masks = std::iter::successors(Some(mask), |mask| Some(mask & mask.wrapping_sub(1)));
    masks.take_while(|&mask| mask != 0).map(|mask| mask.trailing_zeros() as usize % LANES)
}

/// `sums + lower + fraction · (upper − lower)`, as two fused products.
#[inline(always)]
fn add_blend<S: Lanes, const V: usize>(
    simd: S,
    sums: &mut [f32x16<S>; V],
    table: &[f32],
    width: usize,
    &Lookup { row, fraction, .. }: &Lookup,
) {
    let both = &table[row as usize * width..][..width + V * LANES];
    for (offset, share) in [(0, 1.0 - fraction), (width, fraction)] {
        let row = &both[offset..][..V * LANES];
        for v in 0..V {
            let values = f32x16::from_slice(simd, &row[v * LANES..][..LANES]);
            sums[v] = values.fma(share, sums[v]);
        }
    }
}

#[inline(always)]
fn add_blends<S: Lanes, const V: usize>(
    simd: S,
    sums: &mut [Strip],
    table: &[f32],
    width: usize,
    lookups: &Lookups,
) {
    let mut totals = [Strip::ZERO; ROWS];
    for lookup in lookups.all() {
        let strip = &mut totals[lookup.lane as usize % ROWS];
        let mut total = [f32x16::splat(simd, 0.0); V];
        for v in 0..V {
            total[v] = strip.get(simd, v);
        }
        add_blend(simd, &mut total, table, width, lookup);
        for v in 0..V {
            strip.set(v, total[v]);
        }
    }
    for (vector, totals) in totals.as_chunks::<LANES>().0.iter().enumerate() {
        let rows = totals.each_ref().map(|total| &total.0[..]);
        transpose::<S, true>(simd, &mut sums[..V * LANES], vector, rows);
    }
}

#[inline(always)]
fn scatter<S: Lanes, const V: usize>(
    simd: S,
    gradient: &mut [f32],
    width: usize,
    deltas: &[Strip; ROWS],
    lookups: &Lookups,
) {
    for &Lookup { lane, row, fraction, .. } in lookups.all() {
        let mut delta = [f32x16::splat(simd, 0.0); V];
        for v in 0..V {
            delta[v] = deltas[lane as usize % ROWS].get(simd, v);
        }
        let both = &mut gradient[row as usize * width..][..width + V * LANES];
        for (offset, share) in [(0, 1.0 - fraction), (width, fraction)] {
            let sums = &mut both[offset..][..V * LANES];
            for v in 0..V {
                let sum = &mut sums[v * LANES..][..LANES];
                delta[v].fma(share, f32x16::from_slice(simd, sum)).store_slice(sum);
            }
        }
    }
}

#[inline(always)]
fn add_effects<S: Lanes, const V: usize>(
    simd: S,
    out: &mut [Strip],
    table: &[f32],
    width: usize,
    deltas: &[Strip; ROWS],
    lookups: &Lookups,
) {
    let zero = f32x16::splat(simd, 0.0);
    for lookup in lookups.all() {
        let (mut blend, lane) = ([zero; V], lookup.lane as usize % ROWS);
        add_blend(simd, &mut blend, table, width, lookup);
        let mut effect = zero;
        for v in 0..V {
            effect = blend[v].fma(deltas[lane].get(simd, v), effect);
        }
        out[lookup.number as usize].0[lane] += effect.reduce_sum();
    }
}
