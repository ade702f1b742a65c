//! Fits an encoder on training rows.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::{Column, Conventions, Encoder, ROWS_AT_ONCE, UNSET, Values};
use crate::scale::Scale;
use dbso_common::settings::DataSettings;
use dbso_network::Cells;

/// A scale follows the ranks of this many rows, and the extremes of all.
const SCALE_SAMPLE: usize = 12_000;
/// The cells that the sample may hold, which bounds its memory on wide tables.
const SAMPLE_CELLS: usize = 8 << 20;
/// Being blank is an input of its own from this share of rows on.
const OFTEN_BLANK: f32 = 0.05;
/// In a column with too many values, one needs this many rows to keep its input.
const LEAST_ROWS: u32 = 3;

/// A feature column as it was read.
pub(crate) struct RawColumn {
    pub name: String,
    /// For a text column, the values that its cells are indices of.
    pub values: Option<Vec<String>>,
}

/// At most `most` of `rows`, spread over all of them without keeping step with any cycle in them.
pub(crate) fn spread(rows: &[u32], most: usize) -> Vec<u32> {
    if rows.len() <= most {
        return rows.to_vec();
    }
    let pick = |index: usize| {
        let (start, end) = (index * rows.len() / most, (index + 1) * rows.len() / most);
        let offset = (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        rows[start + ((offset * (end - start) as u64) >> 32) as usize]
    };
    (0..most).map(pick).collect()
}

/// What all training rows show of each column.
struct Statistics {
    low: Vec<f32>,
    high: Vec<f32>,
    blanks: Vec<u32>,
    /// For a text column, the rows with each value.
    counts: Vec<Vec<u32>>,
}

impl Statistics {
    fn of(columns: &[RawColumn], cells: &Cells, rows: &[u32]) -> Self {
        let width = columns.len();
        let (mut low, mut high) = (vec![f32::INFINITY; width], vec![f32::NEG_INFINITY; width]);
        let mut blanks = vec![0; width];
        let values = |column: &RawColumn| column.values.as_ref().map_or(0, Vec::len);
        let mut counts: Vec<Vec<u32>> = columns.iter().map(|c| vec![0; values(c)]).collect();
        let texts: Vec<usize> = (0..width).filter(|&index| !counts[index].is_empty()).collect();
        for row in rows.iter().map(|&row| cells.row(row as usize)) {
            for (((&cell, low), high), blanks) in
                row.iter().zip(&mut low).zip(&mut high).zip(&mut blanks)
            {
                *low = if cell < *low && cell > f32::NEG_INFINITY { cell } else { *low };
                *high = if cell > *high && cell < f32::INFINITY { cell } else { *high };
                *blanks += u32::from(cell.is_nan());
            }
            for &index in texts.iter().filter(|&&index| row[index] >= 0.0) {
                counts[index][row[index] as i32 as usize] += 1;
            }
        }
        Self { low, high, blanks, counts }
    }
}

/// The values that get an input, most frequent first.
fn frequent(values: &[String], counts: &[u32], most: usize) -> Vec<usize> {
    let mut seen: Vec<usize> = (0..values.len()).filter(|&id| counts[id] > 0).collect();
    seen.sort_unstable_by_key(|&id| (Reverse(counts[id]), &values[id]));
    if seen.len() > most {
        seen.truncate(seen[..most].partition_point(|&id| counts[id] >= LEAST_ROWS));
    }
    seen
}

impl Encoder {
    /// Fits on the training `rows` of raw `cells`, then scales all rows and renumbers their
    /// categories.
    pub(crate) fn fit(
        raw: &[RawColumn],
        cells: &mut Cells,
        rows: &[u32],
        settings: &DataSettings,
        conventions: Conventions,
    ) -> Result<Self, String> {
        let width = raw.len();
        let statistics = Statistics::of(raw, cells, rows);
        let sampled = spread(rows, SCALE_SAMPLE.min(SAMPLE_CELLS / width));
        let mut samples: Vec<_> =
            raw.iter().map(|_| Vec::with_capacity(sampled.len() + 2)).collect();
        for rows in sampled.chunks(ROWS_AT_ONCE) {
            let tile = rows.iter().map(|&row| cells.row(row as usize)).collect::<Vec<_>>().concat();
            for (index, sample) in samples.iter_mut().enumerate() {
                sample.extend(tile.chunks_exact(width).map(|row| row[index]));
            }
        }
        let share = |count: u32| (f64::from(count) / rows.len() as f64) as f32;
        let fit_column = |(index, mut sample): (usize, Vec<f32>)| {
            let mut renumbered = Vec::new();
            let mut unknown = 0;
            let values = if let Some(values) = &raw[index].values {
                let counts = &statistics.counts[index];
                let kept = frequent(values, counts, settings.most_categories);
                let known: u32 = kept.iter().map(|&id| counts[id]).sum();
                unknown = rows.len() as u32 - known - statistics.blanks[index];
                renumbered = values.iter().map(|value| super::decoder::absent(value)).collect();
                kept.iter().enumerate().for_each(|(new, &id)| renumbered[id] = new as f32);
                let names: Vec<_> = kept.iter().map(|&id| values[id].clone()).collect();
                // A column that training never saw set still needs an input.
                if names.is_empty() {
                    renumbered[0] = 0.0;
                }
                Values::Category(if names.is_empty() { vec![UNSET.to_owned()] } else { names })
            } else {
                if sampled.len() < rows.len() {
                    sample.extend([statistics.low[index], statistics.high[index]]);
                }
                Values::Number(Scale::fit(settings.scaling, sample))
            };
            let blank_share = share(statistics.blanks[index]);
            let name = raw[index].name.clone();
            let unset_input = blank_share >= OFTEN_BLANK;
            let unknown_share = share(unknown);
            (Column { name, values, unset_input, blank_share, unknown_share }, renumbered)
        };
        let (columns, renumbered): (Vec<_>, Vec<Vec<f32>>) =
            samples.into_par_iter().enumerate().map(fit_column).unzip();
        let texts: Vec<_> = renumbered.iter().enumerate().filter(|(_, n)| !n.is_empty()).collect();
        let encoder = Self { conventions, ..Self::new(columns)? };
        cells.values_mut().par_chunks_mut(ROWS_AT_ONCE * width).for_each(|rows| {
            encoder.scale_rows(rows);
            for &(index, renumbered) in &texts {
                for row in rows.chunks_exact_mut(width) {
                    let known =
                        renumbered.get(row[index] as i32 as usize).filter(|_| row[index] >= 0.0);
                    row[index] = known.copied().unwrap_or(row[index]);
                }
            }
        });
        Ok(encoder)
    }
}
