//! Finds what stands out in a series that was declared normal.
//!
//! An attack among such rows would teach the guard that it is usual, and raise the threshold above it.

use dbso_sdae::calibration::Quantiles;

/// A row stands out if its novelty is above the median by this many times the way from there to the
/// upper quartile. For a Gaussian that is three standard deviations.
const FENCE: f32 = 4.5;
/// An upset is this many such rows in a row. Fewer are a rare but normal event, such as a switch.
const LEAST_ROWS: usize = 12;

/// The novelty above which a row stands out among these `novelties`.
pub fn fence(novelties: &[f32]) -> f32 {
    let [median, quartile] =
        [0.5, 0.25].map(|share| Quantiles::of_sample(novelties.to_vec(), share));
    median + FENCE * (quartile - median)
}

/// Those of `rows`, whose `novelties` are given, that are in an upset or have one in their `history`.
pub fn upsets(rows: &[u32], novelties: &[f32], history: usize) -> Vec<u32> {
    let fence = fence(novelties);
    let mut is_upset = vec![false; rows.len()];
    let mut run = 0;
    for (index, &novelty) in novelties.iter().enumerate() {
        run = if novelty > fence { run + 1 } else { 0 };
        if run >= LEAST_ROWS {
            is_upset[index + 1 - LEAST_ROWS..rows.len().min(index + 1 + history)].fill(true);
        }
    }
    let upset =
        Vec::from_iter(rows.iter().zip(is_upset).filter(|(_, is)| *is).map(|(&row, _)| row));
    // In a series that is mostly upsets, they are how it normally behaves.
    if 2 * upset.len() < rows.len() { upset } else { Vec::new() }
}

/// The sorted `rows` without the sorted `others`.
pub fn without(rows: &[u32], others: &[u32]) -> Vec<u32> {
    rows.iter().copied().filter(|row| others.binary_search(row).is_err()).collect()
}
