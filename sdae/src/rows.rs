//! Samples and copies of scaled rows.

use dbso_data::scale::rounded;
use dbso_data::{Encoder, Values};
use dbso_network::kernels::{InstructionSet, Noise, ROWS};
use dbso_network::{Cells, FieldKind, Layout};
use ndarray::ArrayView1;

/// A series is sampled in stretches this long, so that few rows are read only as another's past.
const STRETCH: usize = 256;

/// About `most` of `rows` at most, evenly spread.
pub fn sample(rows: &[u32], most: usize, history: usize) -> Vec<u32> {
    let stretches = rows.chunks(if history > 0 { STRETCH.min(most) } else { 1 });
    let (all, kept) = (stretches.len(), (stretches.len() * most).div_ceil(rows.len().max(1)));
    let is_kept = |index: usize| index * kept % all < kept;
    stretches
        .enumerate()
        .filter(|&(index, _)| is_kept(index))
        .flat_map(|(_, rows)| rows)
        .copied()
        .collect()
}

/// The stretches of consecutive rows.
pub fn runs(rows: &[u32]) -> impl Iterator<Item = &[u32]> {
    rows.chunk_by(|&row, &next| row + 1 == next)
}

/// The rows of one panel.
pub struct PanelRows {
    pub rows: Vec<u32>,
    /// It starts a stream.
    pub is_first: bool,
    /// Its rows are only the past of those that follow.
    pub is_past: bool,
}

/// These `rows` of `cells` a panel at a time, with the `history` before each run of consecutive ones.
pub fn panels(cells: &Cells, rows: &[u32], history: usize) -> impl Iterator<Item = PanelRows> {
    let streams = if history == 0 { vec![rows] } else { cells.runs(rows).collect() };
    streams.into_iter().filter(|run| !run.is_empty()).flat_map(move |run| {
        let past = Vec::from_iter(cells.past(run[0], history));
        let past = Vec::from_iter(past.chunks(ROWS).map(|rows| (rows.to_vec(), true)));
        let all = past.into_iter().chain(run.chunks(ROWS).map(|rows| (rows.to_vec(), false)));
        all.enumerate().map(|(index, (rows, is_past))| PanelRows {
            rows,
            is_first: index == 0,
            is_past,
        })
    })
}

/// Brings together the `rows` that have the same categories and the same zeros. Products skip the
/// inputs that are zero throughout a panel, and in a panel of like rows most are.
pub fn sort_by_likeness(rows: &mut [u32], cells: &Cells, layout: &Layout) {
    if rows.len() <= ROWS {
        return;
    }
    let is_category = |&column: &usize| layout.fields()[column].0.kind != FieldKind::Number;
    let categories = Vec::from_iter((0..cells.width()).filter(is_category).take(8));
    rows.sort_by_cached_key(|&row| {
        let row = cells.row(row as usize);
        let add_category = |key: u64, &column: &usize| key << 8 | u64::from(row[column] as u8);
        let add_zero = |key: u64, &cell: &f32| key << 1 | u64::from(cell == 0.0);
        (categories.iter().fold(0, add_category), row.iter().take(64).fold(0, add_zero))
    });
}

/// The share of the variance of `values` that lies between the means of their fifths, beyond the
/// tenth that a sensor shows which comes and goes within them.
pub fn wandering(values: &[f64]) -> f64 {
    let mean = |values: &[f64]| ArrayView1::from(values).mean().unwrap_or(0.0);
    let fifths = Vec::from_iter(values.chunks(values.len().div_ceil(5).max(1)).map(mean));
    (variance(&fifths) / variance(values).max(f64::MIN_POSITIVE) - 0.1).max(0.0)
}

fn variance(values: &[f64]) -> f64 {
    let values = ArrayView1::from(values);
    values.mean().and_then(|mean| (&values - mean).pow2().mean()).unwrap_or(0.0)
}

/// A copy of some rows, each with its past.
pub struct Excerpt {
    pub cells: Cells,
    /// Where the rows themselves are among `cells`.
    pub rows: Vec<u32>,
}

impl Excerpt {
    /// Copies each of `stretches` with the `history` rows before it.
    pub fn new<'a>(
        cells: &Cells,
        stretches: impl Iterator<Item = &'a [u32]>,
        history: usize,
    ) -> Self {
        let (mut copied, mut rows, mut starts) = (Vec::new(), Vec::new(), Vec::new());
        for run in stretches.flat_map(|stretch| cells.runs(stretch)) {
            starts.push(copied.len() as u32);
            copied.extend(cells.past(run[0], history));
            rows.extend((copied.len() as u32..).take(run.len()));
            copied.extend(run);
        }
        let cells = cells.select(copied.into_iter().map(|row| row as usize));
        Self { cells: cells.with_starts(starts), rows }
    }

    pub fn of(cells: &Cells, rows: &[u32], history: usize) -> Self {
        Self::new(cells, [rows].into_iter(), history)
    }

    /// As if exported with three significant digits.
    pub fn rounded(mut self, encoder: &Encoder) -> Self {
        self.unscale(encoder, rounded);
        encoder.scale(&mut self.cells);
        self
    }

    /// With [`jitter`] on its numbers.
    pub fn jittered(
        mut self,
        encoder: &Encoder,
        deviation: f32,
        set: InstructionSet,
        noise: &mut Noise,
    ) -> Self {
        self.unscale(encoder, |raw| raw);
        jitter(&mut self.cells, encoder, deviation, set, noise);
        self
    }

    /// Replaces each scaled number by what `change` makes of its raw value.
    fn unscale(&mut self, encoder: &Encoder, change: impl Fn(f64) -> f64) {
        for (cell, column) in
            self.cells.values_mut().iter_mut().zip(encoder.columns().iter().cycle())
        {
            if let Values::Number(scale) = &column.values {
                *cell = change(scale.invert(*cell)) as f32;
            }
        }
    }
}

/// Multiplies each number among raw `cells` by 1 plus Gaussian noise of this standard `deviation`,
/// and then scales them.
pub fn jitter(
    cells: &mut Cells,
    encoder: &Encoder,
    deviation: f32,
    set: InstructionSet,
    noise: &mut Noise,
) {
    let width = cells.width();
    for (index, _) in encoder
        .columns()
        .iter()
        .enumerate()
        .filter(|(_, column)| matches!(column.values, Values::Number(_)))
    {
        for rows in cells.values_mut().chunks_mut(ROWS * width) {
            for (row, draw) in rows.chunks_mut(width).zip(set.normal(noise).0) {
                row[index] *= 1.0 + deviation * draw;
            }
        }
    }
    encoder.scale(cells);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_spread_over_the_rows_and_keeps_small_sets_whole() {
        let rows = Vec::from_iter(0..1024);
        assert_eq!(sample(&rows, 4, 0), [0, 256, 512, 768]);
        assert_eq!(sample(&rows, 512, 9), Vec::from_iter((0..256).chain(512..768)));
        assert_eq!(sample(&rows, 5000, 0), rows);
    }

    #[test]
    fn an_excerpt_has_the_past_of_each_run() {
        let cells = Cells::new(1, (0..20).map(|row| row as f32).collect());
        let Excerpt { cells, rows } = Excerpt::of(&cells, &[1, 2, 9], 2);
        assert_eq!(
            (cells.values(), &rows[..]),
            (&[0.0, 1.0, 2.0, 7.0, 8.0, 9.0][..], &[1, 2, 5][..])
        );
        assert_eq!(cells.past(4, 2), 3..4, "the runs stay apart");
    }
}
