//! Which units, or groups of units, are largest in each row.

use std::ops::Range;

use super::lanes::*;
use super::panel::VECTORS;
use super::{InstructionSet, Strip};

/// The `N` largest sums of each row, largest first, and which groups they belong to.
pub struct Leaders<const N: usize> {
    pub sums: [Strip; N],
    pub groups: [Strip; N],
}

impl InstructionSet {
    /// Ranks `groups` of `units` by their sums. Of equal sums the earlier leads.
    pub fn leaders<const N: usize>(
        self,
        units: &[Strip],
        groups: impl Iterator<Item = Range<usize>> + Clone,
    ) -> Leaders<N> {
        dispatch!(self, |simd| {
            let mut out = Leaders { sums: [Strip::ZERO; N], groups: [Strip::ZERO; N] };
            for v in 0..VECTORS {
                let zero = f32x16::splat(simd, 0.0);
                let mut best = [(f32x16::splat(simd, f32::MIN), zero); N];
                for (group, range) in groups.clone().enumerate() {
                    let mut entry = (zero, f32x16::splat(simd, group as f32));
                    for strip in &units[range] {
                        entry.0 += strip.get(simd, v);
                    }
                    let sum = entry.0;
                    for held in &mut best {
                        let (beats, was) = (sum.simd_gt(held.0), *held);
                        *held = (beats.select(entry.0, was.0), beats.select(entry.1, was.1));
                        entry = (beats.select(was.0, entry.0), beats.select(was.1, entry.1));
                    }
                }
                for place in 0..N {
                    out.sums[place].set(v, best[place].0);
                    out.groups[place].set(v, best[place].1);
                }
            }
            out
        })
    }

    /// `units[i] *= inputs[i] − usual[i]`
    pub fn times_change(self, units: &mut [Strip], inputs: &[Strip], usual: &[f32]) {
        dispatch!(self, |simd| {
            for ((strip, input), &usual) in units.iter_mut().zip(inputs).zip(usual) {
                for v in 0..VECTORS {
                    strip.set(v, strip.get(simd, v) * (input.get(simd, v) - usual));
                }
            }
        })
    }
}
