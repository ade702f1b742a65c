//! Reads the number columns of a block into cells.

use fearless_simd::{Level, dispatch};

use super::digits::{self, TILE, UNREAD};
use super::number::Reading;
use super::rows::{Fault, Rows};
use crate::cells::BLANK;
use crate::text::{quoted, trimmed};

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
        let mut faults =
            dispatch!(Level::new(), _simd => self.read_tiles(places, missing, cells, width));
        faults.sort_by_key(|fault| fault.row);
        faults
    }

    #[inline(always)]
    fn read_tiles(
        &self,
        places: &[(usize, usize)],
        missing: &[String],
        cells: &mut [f32],
        width: usize,
    ) -> Vec<Fault> {
        let (columns, mark) = (self.header.names().len().max(1), self.decimal.mark());
        // Whether a column has had a cell that is not short, and so will have more.
        let mut has_long = vec![false; places.len()];
        let mut faults = Vec::new();
        let tiles = self.slots.chunks(TILE * columns).zip(cells.chunks_mut(TILE * width));
        for (tile, (slots, cells)) in tiles.enumerate() {
            let (rows, earlier_faults) = (slots.len() / columns, faults.len());
            for (&(column, place), has_long) in places.iter().zip(&mut has_long) {
                let slots = || (0..rows).map(|row| slots[row * columns + column]);
                let any_unread = |values: &[f32; TILE]| {
                    values.iter().fold(false, |any, &value| any | (value == UNREAD))
                };
                let mut values = [0.0; TILE];
                if self.is_binary(column) {
                    values
                        .iter_mut()
                        .zip(slots())
                        .for_each(|(value, slot)| *value = narrowed(slot.value()));
                } else {
                    if !*has_long {
                        values = digits::short(&self.text, slots(), mark);
                        *has_long = any_unread(&values);
                    }
                    if *has_long {
                        values = digits::long(&self.text, slots(), mark);
                    }
                    if any_unread(&values) {
                        let cells = (tile * TILE..).zip(&mut values[..rows]);
                        for (row, value) in cells.filter(|(_, value)| **value == UNREAD) {
                            *value =
                                self.read_fully(row, column, missing).unwrap_or_else(|problem| {
                                    if faults[earlier_faults..]
                                        .iter()
                                        .all(|fault: &Fault| fault.row != row)
                                    {
                                        faults.push(self.fault(row, column, problem));
                                    }
                                    BLANK
                                });
                        }
                    }
                }
                for (row, &value) in values[..rows].iter().enumerate() {
                    cells[row * width + place] = value;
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
    ) -> Result<f32, &'static str> {
        match self.reading(row, column, missing) {
            Reading::Number(value) => Ok(narrowed(value)),
            Reading::Blank => Ok(BLANK),
            Reading::Word => Err(NOT_A_NUMBER),
            Reading::Ambiguous => Err(
                "is ambiguous, as the file does not keep to a decimal point or a decimal comma; \
                 save it with decimal points and no thousands separators",
            ),
        }
    }

    #[cold]
    fn fault(&self, row: usize, column: usize, problem: &str) -> Fault {
        let name = quoted(&self.header.names()[column]);
        let cell = quoted(trimmed(&String::from_utf8_lossy(&self.cell(row, column))));
        Fault { row, cause: format!("in column {name}, {cell} {problem}") }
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
