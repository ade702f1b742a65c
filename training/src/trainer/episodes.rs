//! Finds attacks in a series that was declared normal.
//!
//! Left in, they would teach the guard that such rows are usual, and raise its threshold above them.

use dbso_sdae::calibration::Quantiles;
use dbso_sdae::scorer::Signals;

/// A row stands out if its signal is above the median by this many times the way from there to the
/// upper quartile. For a Gaussian that is three standard deviations.
const FENCE: f32 = 4.5;
/// An episode is this many such rows in a row. Fewer are a rare but normal event, such as a switch.
const LEAST_ROWS: usize = 12;

/// Those of `rows`, whose `signals` are given, that are not in an episode and have none in their
/// `history`.
pub fn without_episodes(rows: &[u32], signals: &[Signals], history: usize) -> Vec<u32> {
    let novelties = Vec::from_iter(signals.iter().map(|row| row.clean.novelty));
    let [median, quartile] =
        [0.5, 0.25].map(|share| Quantiles::of_sample(novelties.clone(), share));
    let fence = median + FENCE * (quartile - median);
    let mut is_kept = vec![true; rows.len()];
    let mut run = 0;
    for (index, &novelty) in novelties.iter().enumerate() {
        run = if novelty > fence { run + 1 } else { 0 };
        if run >= LEAST_ROWS {
            is_kept[index + 1 - LEAST_ROWS..rows.len().min(index + 1 + history)].fill(false);
        }
    }
    let kept =
        Vec::from_iter(rows.iter().zip(is_kept).filter(|(_, kept)| *kept).map(|(&row, _)| row));
    // A series that is mostly episodes and their wakes is just restless.
    if 2 * kept.len() > rows.len() { kept } else { rows.to_vec() }
}
