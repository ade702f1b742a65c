//! Asking for rows ahead of their use. Shuffled rows miss every cache, and for a small network
//! waiting for them takes longer than the arithmetic.

use crate::Cells;

/// Values in a cache line.
const LINE: usize = 16;

pub fn prefetch(cells: &Cells, rows: &[u32]) {
    for &row in rows {
        let row = cells.row(row as usize);
        row.iter().step_by(LINE).chain(row.last()).for_each(hint);
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code)]
fn hint(value: &f32) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads nor faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
fn hint(_: &f32) {}
