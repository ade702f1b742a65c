//! Finds the modes of a series that only one stretch of it shows, and deals its rows to folds.
//!
//! A density that lacks such a mode gives its rows huge scores, which say nothing about a model that has
//! learnt it. They would set a threshold that no fault reaches.

use dbso_sdae::calibration::Quantiles;

use super::upsets::fence;

/// Few and long, so that their scores show how far the plant drifts.
const FOLDS: usize = 3;
/// A mode is found, and dealt to the folds, in blocks of this many rows.
const BLOCK: usize = 32;
/// On the rows that a density has learnt, its median is 0 and only 3% are above 1. Drift goes beyond
/// that, but another mode goes beyond this.
const FOREIGN: f32 = 4.0;

/// Each fold's `rows`, in order: a stretch of them, but a share of each of the `modes`.
pub fn deal(rows: &[u32], modes: &[u32]) -> Vec<Vec<u32>> {
    let mut folds = vec![Vec::new(); FOLDS];
    let stretch = (rows.len() - modes.len()).div_ceil(FOLDS);
    let mut others = 0;
    for &row in rows {
        let fold =
            modes.binary_search(&row).map_or_else(|_| others / stretch, |at| at / BLOCK % FOLDS);
        others += usize::from(modes.binary_search(&row).is_err());
        folds[fold].push(row);
    }
    folds
}

/// Those of the `rows` that are in such a mode, or have it in their `history`, given the `novelties` of
/// each stretch. A mode is a file that stands out as a whole, since that was added to teach it, or a
/// foreign run that is too long for an upset.
pub fn lone_modes(
    rows: &[u32],
    novelties: &[Vec<f32>],
    file_starts: &[u32],
    history: usize,
) -> Vec<u32> {
    let fence = Quantiles::of_sample(novelties.iter().map(|fold| fence(fold)).collect(), 0.5);
    let scored = Vec::from_iter(rows.iter().copied().zip(novelties.concat()));
    let is_above = |rows: &[(u32, f32)], level: f32| {
        2 * rows.iter().filter(|(_, novelty)| *novelty > level).count() > rows.len()
    };
    let span = |rows: &[(u32, f32)]| rows[0].0..=rows[rows.len() - 1].0 + history as u32;

    let file = |row: u32| file_starts.partition_point(|&start| start <= row);
    let files = scored.chunk_by(|a, b| file(a.0) == file(b.0));
    let mut spans =
        Vec::from_iter(files.filter(|file| is_above(file, fence.min(FOREIGN))).map(span));
    let blocks =
        Vec::from_iter(scored.chunks(BLOCK).map(|block| (is_above(block, FOREIGN), block)));
    for run in blocks.chunk_by(|a, b| a.0 == b.0).filter(|run| run[0].0) {
        let run = Vec::from_iter(run.iter().flat_map(|(_, block)| block.iter().copied()));
        // An upset is found by the upper quartile of its stretch, and so is shorter than this.
        if 5 * run.len() > rows.len() / FOLDS {
            let (start, end) = span(&run).into_inner();
            spans.push(start.saturating_sub(BLOCK as u32)..=end + BLOCK as u32);
        }
    }
    rows.iter().copied().filter(|row| spans.iter().any(|span| span.contains(row))).collect()
}
