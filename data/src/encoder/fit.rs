//! Fits an encoder on training rows.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;

use super::categories::Categories;
use super::{Column, Conventions, Encoder, ROWS_AT_ONCE, UNSET, Values};
use crate::hash::GOLDEN_RATIO;
use crate::scale::Scale;
use dbso_common::settings::{DataSettings, Scaling};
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
#[derive(Clone)]
pub(crate) struct RawColumn {
    pub name: String,
    /// For a text column, the values that its cells are indices of.
    pub values: Option<Vec<String>>,
    /// Its value `-` stands for nulls.
    pub has_nulls: bool,
}

/// At most `most` of `rows`, spread over all of them without keeping step with any cycle in them.
pub(crate) fn spread(rows: &[u32], most: usize) -> Vec<u32> {
    if rows.len() <= most {
        return rows.to_vec();
    }
    let pick = |index: usize| {
        let (start, end) = (index * rows.len() / most, (index + 1) * rows.len() / most);
        let offset = (index as u64).wrapping_mul(GOLDEN_RATIO) >> 32;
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
        let mut low = vec![f32::INFINITY; width];
        let mut high = vec![f32::NEG_INFINITY; width];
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

/// The values that get an input, most frequent first, and those of them whose letter case counts.
fn frequent(values: &[String], counts: &[u32], most: usize) -> (Vec<String>, Vec<String>) {
    let seen = values.iter().zip(counts).filter(|&(_, &count)| count > 0);
    let mut cases = HashMap::<String, usize>::default();
    seen.clone().for_each(|(value, _)| *cases.entry(value.to_lowercase()).or_default() += 1);
    let category = |(value, &count): (&String, &u32)| match value.to_lowercase() {
        folded if cases[&folded] == 1 => (Reverse(count), folded),
        _ => (Reverse(count), value.clone()),
    };
    let mut kept: Vec<_> = seen.map(category).collect();
    kept.sort_unstable();
    if kept.len() > most {
        kept.truncate(kept[..most].partition_point(|&(Reverse(count), _)| count >= LEAST_ROWS));
    }
    let mut names: Vec<_> = kept.into_iter().map(|(_, name)| name).collect();
    let has_twin = |name: &&String| cases.get(&name.to_lowercase()).is_some_and(|&n| n > 1);
    let mut exact_case: Vec<_> = names.iter().filter(has_twin).cloned().collect();
    exact_case.sort_unstable();
    // A column that training never saw set still needs an input.
    if names.is_empty() {
        names.push(UNSET.to_owned());
    }
    (names, exact_case)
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
            let RawColumn { name, values: texts, has_nulls } = &raw[index];
            let counts = &statistics.counts[index];
            let (values, exact_case) = if let Some(texts) = texts {
                let (names, exact_case) = frequent(texts, counts, settings.most_categories);
                (Values::Category(names), exact_case)
            } else if index + 1 == width && conventions.derivation.behaviour.is_some() {
                // It is a multiple of a limit, and must mean that whatever training had.
                (Values::Number(Scale::fit(Scaling::MinMax, vec![0.0, 1.0])), Vec::new())
            } else {
                if sampled.len() < rows.len() {
                    sample.extend([statistics.low[index], statistics.high[index]]);
                }
                (Values::Number(Scale::fit(settings.scaling, sample)), Vec::new())
            };
            let has_unset = matches!(&values, Values::Category(n) if n.iter().any(|n| n == UNSET));
            let blank_share = share(statistics.blanks[index]);
            let mut column = Column {
                name: name.clone(),
                values,
                unset_input: blank_share >= OFTEN_BLANK,
                blank_share,
                unknown_share: 0.0,
                exact_case,
                unset_is_null: *has_nulls && has_unset,
            };
            let Some(categories) = Categories::of(&column) else { return (column, None) };
            let ids: Vec<_> = texts.iter().flatten().map(|text| categories.cell(text)).collect();
            let known =
                ids.iter().zip(counts).filter(|&(&id, _)| id >= 0.0).map(|(_, count)| count);
            column.unknown_share =
                share(rows.len() as u32 - known.sum::<u32>() - statistics.blanks[index]);
            (column, Some((index, ids, categories.cell(""))))
        };
        let (columns, renumbered): (Vec<_>, Vec<_>) =
            samples.into_par_iter().enumerate().map(fit_column).unzip();
        let encoder = Self { conventions, ..Self::new(columns)? };
        cells.values_mut().par_chunks_mut(ROWS_AT_ONCE * width).for_each(|rows| {
            encoder.scale_rows(rows);
            for &(index, ref ids, blank) in renumbered.iter().flatten() {
                for cell in rows.chunks_exact_mut(width).map(|row| &mut row[index]) {
                    if *cell >= 0.0 {
                        *cell = ids[*cell as i32 as usize];
                    } else if cell.is_nan() {
                        *cell = blank;
                    }
                }
            }
        });
        Ok(encoder)
    }
}
