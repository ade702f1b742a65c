//! Reads the number columns of a block into cells.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::columns::Columns;
use super::digits::{self, BATCH, UNREAD};
use super::missing::Missing;
use super::number::{Reading, narrowed};
use super::rows::{BadRow, Rows};
use super::spans::{TextCells, simd_level};
use dbso_common::text::{listed, quoted, trimmed};
use dbso_network::cells::BLANK;

/// Rows are read in tiles of about this many cells, which fit the fastest cache.
const TILE: usize = 1024;
/// The bad cells of a row that its record quotes. It only names the other columns.
const MOST_EXPLAINED: usize = 3;

/// A cell of a number column that holds no number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BadCell {
    pub row: usize,
    pub column: usize,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Problem {
    Word,
    Ambiguous,
}

impl Rows {
    /// Reads number columns into `cells`, which has a row of `width` for each of these rows.
    /// `places` pairs a column here with its place there, and the marks in `missing` are blanks.
    /// Returns the cells that hold no number, in order.
    pub(crate) fn read_numbers(
        &self,
        places: &[(usize, usize)],
        missing: &Missing,
        cells: &mut [f32],
        width: usize,
    ) -> Vec<BadCell> {
        let bad_cells = self.parse_numbers(places, missing.words(), cells, width);
        // Sentinels are found by value, so neither their spelling nor the format matters.
        for sentinel in missing.sentinels() {
            for row in cells.chunks_exact_mut(width) {
                for &(_, place) in places {
                    if row[place] == sentinel {
                        row[place] = BLANK;
                    }
                }
            }
        }
        bad_cells
    }

    fn parse_numbers(
        &self,
        places: &[(usize, usize)],
        missing: &[String],
        cells: &mut [f32],
        width: usize,
    ) -> Vec<BadCell> {
        let mut bad_cells = Vec::new();
        let mut read_fully = |row, column| self.read_fully(row, column, missing, &mut bad_cells);
        if let Columns::Text(text) = &self.columns
            && !places.is_empty()
        {
            let mark = self.decimal.mark();
            dispatch!(simd_level(), simd => {
                read_tiles(simd, text, mark, places, cells, width, read_fully)
            });
            return bad_cells;
        }
        for &(column, place) in places {
            let cells = cells.chunks_exact_mut(width).map(|row| &mut row[place]);
            match self.columns.numbers(column) {
                Some(values) => {
                    cells.zip(values).for_each(|(cell, &value)| *cell = narrowed(value))
                }
                None => cells.enumerate().for_each(|(row, cell)| *cell = read_fully(row, column)),
            }
        }
        bad_cells.sort_unstable();
        bad_cells
    }

    #[inline(never)]
    fn read_fully(
        &self,
        row: usize,
        column: usize,
        missing: &[String],
        bad_cells: &mut Vec<BadCell>,
    ) -> f32 {
        let problem = match self.reading(row, column, missing) {
            Reading::Number(value) => return narrowed(value),
            Reading::Blank => return BLANK,
            Reading::Word => Problem::Word,
            Reading::Ambiguous => Problem::Ambiguous,
        };
        bad_cells.push(BadCell { row, column, problem });
        BLANK
    }

    /// Says what is wrong with the bad `cells` of one row.
    pub(crate) fn bad_row(&self, cells: &[BadCell]) -> BadRow {
        let cause = |&BadCell { row, column, problem }: &BadCell| {
            let name = quoted(&self.header.names()[column]);
            let cell = quoted(trimmed(&String::from_utf8_lossy(&self.cell(row, column))));
            let problem = match problem {
                Problem::Word => "is not a number",
                Problem::Ambiguous => {
                    "is ambiguous, as the file does not keep to a decimal point or a decimal comma; \
                     save it with decimal points and no thousands separators"
                }
            };
            format!("in column {name}, {cell} {problem}")
        };
        let (explained, others) = cells.split_at(cells.len().min(MOST_EXPLAINED));
        let mut causes: Vec<_> = explained.iter().map(cause).collect();
        if !others.is_empty() {
            let names = others.iter().map(|cell| &self.header.names()[cell.column]);
            causes.push(format!("{} cannot be read either", listed(names)));
        }
        BadRow { row: cells[0].row, cause: causes.join("; ") }
    }
}

/// Tries the quickest reader on all cells, wanted or not, and each slower one on the rest.
#[inline(always)]
fn read_tiles<S: Simd>(
    simd: S,
    text: &TextCells,
    mark: u8,
    places: &[(usize, usize)],
    cells: &mut [f32],
    width: usize,
    mut read_fully: impl FnMut(usize, usize) -> f32,
) {
    let columns = text.width;
    let rows = TILE.div_ceil(columns).min(cells.len() / width).max(1);
    let mut fallback = vec![0.0; columns];
    places.iter().for_each(|&(column, _)| fallback[column] = UNREAD);
    let fallback = fallback.repeat(rows);
    let runs = places.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b);
    let (singles, runs): (Vec<_>, Vec<_>) = runs.partition(|run| run.len() == 1);
    let singles = singles.concat();
    let mut words = vec![0; fallback.len()];
    let mut values = vec![0.0; fallback.len() + 16];
    let mut unread = Vec::new();
    let tiles = text.spans.chunks(rows * columns).zip(cells.chunks_mut(rows * width));
    for (tile, (spans, cells)) in tiles.enumerate() {
        let source = (&text.text[..], spans, mark);
        digits::short(source, &fallback, &mut words, &mut values);
        values[spans.len()..].fill(0.0);
        unread.clear();
        for (start, values) in (0..).step_by(16).zip(values.as_chunks::<16>().0) {
            let mut bits = f32x16::from_slice(simd, values).simd_eq(UNREAD).to_bitmask();
            while bits != 0 {
                unread.push(start + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
        for indices in unread.chunks(BATCH) {
            for (&index, &value) in indices.iter().zip(&digits::long(source, indices)) {
                let index = index as usize;
                values[index] = match value {
                    UNREAD => read_fully(tile * rows + index / columns, index % columns),
                    value => value,
                };
            }
        }
        for (values, cells) in values.chunks_exact(columns).zip(cells.chunks_exact_mut(width)) {
            singles.iter().for_each(|&(column, place)| cells[place] = values[column]);
            for run in &runs {
                let (column, place) = run[0];
                cells[place..][..run.len()].copy_from_slice(&values[column..][..run.len()]);
            }
        }
    }
}
