//! A block of rows, split into cells. Every format ends up in this form.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::header::{Declared, Format, Header};
use super::number::{self, Decimal, Reading};
use crate::DataError;
use crate::cells::BLANK;
use crate::text::{quoted, trimmed};

/// Zero bytes after the text, so that a word or a vector can be loaded at any cell.
pub(super) const PADDING: usize = 64;

/// Where a cell lies in its block's text or, in a binary column, the number itself.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot(u64);

impl Slot {
    #[inline(always)]
    pub fn text(start: usize, end: usize) -> Self {
        Self(start as u64 | (end as u64) << 32)
    }

    pub fn number(value: f64) -> Self {
        Self(value.to_bits())
    }

    /// Adds `cell` to the end of `text`.
    pub fn appended(text: &mut Vec<u8>, cell: &[u8]) -> Self {
        text.extend_from_slice(cell);
        Self::text(text.len() - cell.len(), text.len())
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.0 as u32 as usize..(self.0 >> 32) as usize
    }
}

/// Why a row cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The row's place in its block.
    pub row: usize,
    pub cause: String,
}

/// Rows with one cell for each column of their header. A faulty row has empty cells, and an
/// absent JSON key has the cell `-`.
#[derive(Debug)]
pub struct Rows {
    pub(super) header: Arc<Header>,
    pub(super) text: Vec<u8>,
    pub(super) slots: Vec<Slot>,
    pub(super) lines: Vec<u64>,
    pub(super) faults: Vec<Fault>,
    pub(crate) decimal: Decimal,
}

impl Rows {
    pub(super) fn new(
        header: Arc<Header>,
        mut text: Vec<u8>,
        slots: Vec<Slot>,
        lines: Vec<u64>,
        faults: Vec<Fault>,
    ) -> Self {
        text.extend([0; PADDING]);
        Self { header, text, slots, lines, faults, decimal: Decimal::Plain }
    }

    pub fn header(&self) -> &Arc<Header> {
        &self.header
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The rows that could not be split into cells, in order.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// The cause of a fault, with its line.
    pub fn describe(&self, fault: &Fault) -> String {
        let unit = if self.header.format == Format::Parquet { "row" } else { "line" };
        format!("{unit} {}: {}", self.lines[fault.row], fault.cause)
    }

    pub(crate) fn error(&self, fault: &Fault) -> DataError {
        DataError(format!("{}, {}", self.header.file, self.describe(fault)))
    }

    #[inline(always)]
    fn slot(&self, row: usize, column: usize) -> Slot {
        self.slots[row * self.header.declared.len() + column]
    }

    #[inline(always)]
    fn is_binary(&self, column: usize) -> bool {
        self.header.declared[column] == Declared::Binary
    }

    /// A cell as the file has it, without quotes.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, [u8]> {
        let slot = self.slot(row, column);
        if !self.is_binary(column) {
            return self.text[slot.range()].into();
        }
        match f64::from_bits(slot.0) {
            value if value.is_nan() => Cow::default(),
            value => value.to_string().into_bytes().into(),
        }
    }

    /// A cell of up to 16 bytes as one integer, filled up with zeros.
    #[inline(always)]
    pub(crate) fn packed(&self, row: usize, column: usize) -> Option<u128> {
        let Range { start, end } = self.slot(row, column).range();
        if self.is_binary(column) || !(1..=16).contains(&(end - start)) {
            return None;
        }
        let bytes = u128::from_le_bytes(*self.text[start..].first_chunk()?);
        Some(bytes & u128::MAX >> (128 - 8 * (end - start)))
    }

    /// A cell of a number column, in which the words in `missing` are blank too.
    pub(crate) fn reading(&self, row: usize, column: usize, missing: &[String]) -> Reading {
        let slot = self.slot(row, column);
        if self.is_binary(column) {
            let value = f64::from_bits(slot.0);
            return if value.is_nan() { Reading::Blank } else { Reading::Number(value) };
        }
        let cell = &self.text[slot.range()];
        let is_cell = |word: &String| cell.trim_ascii().eq_ignore_ascii_case(word.as_bytes());
        match number::read(cell, self.decimal) {
            Reading::Word if missing.iter().any(is_cell) => Reading::Blank,
            reading => reading,
        }
    }

    /// Reads number columns into `cells`, which has a row of `width` for each of these rows.
    /// `places` pairs a column here with its place there. Returns each row's first fault.
    pub(crate) fn read_numbers(
        &self,
        places: &[(usize, usize)],
        missing: &[String],
        cells: &mut [f32],
        width: usize,
    ) -> Vec<Fault> {
        let (binary, text): (Vec<_>, Vec<_>) =
            places.iter().partition(|&&(column, _)| self.is_binary(column));
        let mark = self.decimal.mark();
        let mut faults = Vec::<Fault>::new();
        let slots = self.slots.chunks_exact(self.header.declared.len().max(1));
        for (row, (slots, cells)) in slots.zip(cells.chunks_exact_mut(width)).enumerate() {
            for &(column, place) in &binary {
                let slot: Slot = slots[column];
                cells[place] = narrowed(f64::from_bits(slot.0));
            }
            for &(column, place) in &text {
                let slot: Slot = slots[column];
                let Range { start, end } = slot.range();
                let word = self.text[start..start + 8].try_into().map_or(0, u64::from_le_bytes);
                cells[place] = match number::short(word, end - start, mark) {
                    Some(value) => value as f32,
                    None => self.uncommon_number(row, column, missing, &mut faults),
                };
            }
        }
        faults
    }

    #[inline(never)]
    fn uncommon_number(
        &self,
        row: usize,
        column: usize,
        missing: &[String],
        faults: &mut Vec<Fault>,
    ) -> f32 {
        let problem = match self.reading(row, column, missing) {
            Reading::Number(value) => return narrowed(value),
            Reading::Blank => return BLANK,
            Reading::Word => "is not a number",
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

/// Values beyond `f32` become infinite. Equal cells get equal bits: one zero and one blank.
#[inline(always)]
fn narrowed(value: f64) -> f32 {
    if value.is_nan() { BLANK } else { value as f32 + 0.0 }
}
