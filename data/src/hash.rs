//! A quick hash that is the same on every platform and in every version, as results depend on it.

/// 2⁶⁴ over the golden ratio. It is odd, and any stretch of its multiples is spread evenly over all
/// of `u64`.
pub(crate) const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline]
pub(crate) fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state.wrapping_add(GOLDEN_RATIO) ^ word) * u128::from(GOLDEN_RATIO);
    product as u64 ^ (product >> 64) as u64
}

pub(crate) fn of_words(seed: u64, words: impl Iterator<Item = u64>) -> u64 {
    mix(words.fold(seed, mix), seed)
}

pub(crate) fn of_cells(seed: u64, cells: &[f32]) -> u64 {
    let (pairs, rest) = cells.as_chunks();
    let pairs = pairs.iter().map(|[a, b]| u64::from(a.to_bits()) << 32 | u64::from(b.to_bits()));
    of_words(seed, pairs.chain(rest.iter().map(|cell| cell.to_bits().into())))
}
