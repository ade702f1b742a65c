//! Reads the number columns of a block into cells.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::digits::{self, BATCH, UNREAD};
use super::number::Reading;
use super::rows::{Fault, Rows};
use dbso_common::text::{quoted, trimmed};
use dbso_network::cells::BLANK;

/// Rows are read in tiles of about this many cells, which fit the fastest cache.
const TILE: usize = 1024;

impl Rows {
    /// Reads number columns into `cells`, which has a row of `width` for each of these rows.
    /// `places` pairs a column here with its place there, and the words in `missing` are blanks.
    /// Returns each row's first fault, in order.
    pub(crate) fn read_numbers(
        &self,
        places: &[(usize, usize)],
        missing: &[String],
        cells: &mut [f32],
        width: usize,
    ) -> Vec<Fault> {
        let (binary, text): (Vec<_>, Vec<_>) =
            places.iter().partition(|&&(column, _)| self.is_binary(column));
        let columns = self.header.names().len().max(1);
        if !binary.is_empty() {
            for (slots, cells) in
                self.slots.chunks_exact(columns).zip(cells.chunks_exact_mut(width))
            {
                binary
                    .iter()
                    .for_each(|&(column, place)| cells[place] = narrowed(slots[column].value()));
            }
        }
        if text.is_empty() {
            return Vec::new();
        }
        dispatch!(Level::new(), simd => self.read_tiles(simd, &text, missing, cells, width))
    }

    /// Tries the quickest reader on all cells, wanted or not, and each slower one on the rest.
    #[inline(always)]
    fn read_tiles<S: Simd>(
        &self,
        simd: S,
        places: &[(usize, usize)],
        missing: &[String],
        cells: &mut [f32],
        width: usize,
    ) -> Vec<Fault> {
        let columns = self.header.names().len();
        let rows = TILE.div_ceil(columns).min(self.len()).max(1);
        let mut fallback = vec![0.0; columns];
        places.iter().for_each(|&(column, _)| fallback[column] = UNREAD);
        let fallback = fallback.repeat(rows);
        let runs: Vec<_> = places.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b).collect();
        let (mut words, mut values) = (vec![0; fallback.len()], vec![0.0; fallback.len() + 16]);
        let (mut unread, mut faults) = (Vec::new(), Vec::<Fault>::new());
        let tiles = self.slots.chunks(rows * columns).zip(cells.chunks_mut(rows * width));
        for (tile, (slots, cells)) in tiles.enumerate() {
            let source = (&self.text[..], slots, self.decimal.mark());
            digits::short(source, &fallback, &mut words, &mut values);
            values[slots.len()..].fill(0.0);
            unread.clear();
            for (start, values) in (0..).step_by(16).zip(values.chunks_exact(16)) {
                let mut bits = f32x16::from_slice(simd, values).simd_eq(UNREAD).to_bitmask();
                while bits != 0 {
                    unread.push(start + bits.trailing_zeros());
                    bits &= bits - 1;
                }
            }
            for indices in unread.chunks(BATCH) {
                for (&index, &value) in indices.iter().zip(&digits::long(source, indices)) {
                    let index = index as usize;
                    values[index] = if value == UNREAD {
                        self.read_fully(
                            tile * rows + index / columns,
                            index % columns,
                            missing,
                            &mut faults,
                        )
                    } else {
                        value
                    };
                }
            }
            for (values, cells) in values.chunks_exact(columns).zip(cells.chunks_exact_mut(width)) {
                for run in &runs {
                    let ((column, place), length) = (run[0], run.len());
                    match length {
                        1 => cells[place] = values[column],
                        _ => cells[place..][..length].copy_from_slice(&values[column..][..length]),
                    }
                }
            }
        }
        faults
    }

    #[inline(never)]
    fn read_fully(
        &self,
        row: usize,
        column: usize,
        missing: &[String],
        faults: &mut Vec<Fault>,
    ) -> f32 {
        let problem = match self.reading(row, column, missing) {
            Reading::Number(value) => return narrowed(value),
            Reading::Blank => return BLANK,
            Reading::Word => NOT_A_NUMBER,
            Reading::Ambiguous => {
                "is ambiguous, as the file does not keep to a decimal point or a decimal comma; \
                 save it with decimal points and no thousands separators"
            }
        };
        if faults.last().is_none_or(|fault| fault.row != row) {
            let name = quoted(&self.header.names()[column]);
            let cell = quoted(trimmed(&String::from_utf8_lossy(&self.cell(row, column))));
            faults.push(Fault { row, cause: format!("in column {name}, {cell} {problem}") });
        }
        BLANK
    }
}

const NOT_A_NUMBER: &str = "is not a number";

impl Fault {
    pub(crate) fn is_word_among_numbers(&self) -> bool {
        self.cause.ends_with(NOT_A_NUMBER)
    }
}

/// Values beyond `f32` become infinite. Equal cells get equal bits: one zero and one blank.
#[inline(always)]
fn narrowed(value: f64) -> f32 {
    if value.is_nan() { BLANK } else { value as f32 + 0.0 }
}
