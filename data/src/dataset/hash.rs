//! A quick hash that is the same on every platform and in every version, as results depend on it.

#[inline]
pub(super) fn mix(state: u64, word: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = u128::from(state.wrapping_add(ODD) ^ word) * u128::from(ODD);
    product as u64 ^ (product >> 64) as u64
}

pub(super) fn of_words(seed: u64, words: impl Iterator<Item = u64>) -> u64 {
    mix(words.fold(seed, mix), seed)
}

pub(super) fn of_cells(seed: u64, cells: &[f32]) -> u64 {
    let (pairs, rest) = cells.as_chunks();
    let pairs = pairs.iter().map(|[a, b]| u64::from(a.to_bits()) << 32 | u64::from(b.to_bits()));
    of_words(seed, pairs.chain(rest.iter().map(|cell| cell.to_bits().into())))
}
