//! A block of rows, split into cells. Every format ends up in this form.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::header::{Declared, Format, Header};
use super::number::{self, Decimal, Reading};
use crate::DataError;

/// Zero bytes after the text, so that a word or a vector can be loaded at any cell.
pub(super) const PADDING: usize = 64;

/// For each length up to 16, the bits of that many bytes.
const MASKS: [u128; 17] = {
    let (mut masks, mut length) = ([0; 17], 1);
    while length < masks.len() {
        masks[length] = masks[length - 1] << 8 | 0xff;
        length += 1;
    }
    masks
};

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
    pub fn value(self) -> f64 {
        f64::from_bits(self.0)
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        self.range().end.wrapping_sub(self.range().start)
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
    pub(super) fn is_binary(&self, column: usize) -> bool {
        self.header.declared[column] == Declared::Binary
    }

    /// A cell as the file has it, without quotes.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, [u8]> {
        let slot = self.slot(row, column);
        if !self.is_binary(column) {
            return self.text[slot.range()].into();
        }
        match slot.value() {
            value if value.is_nan() => Cow::default(),
            value if value as i32 as f64 == value => {
                itoa::Buffer::new().format(value as i32).as_bytes().to_vec().into()
            }
            value => value.to_string().into_bytes().into(),
        }
    }

    /// A cell of up to 16 bytes as one integer, filled up with zeros.
    #[inline(always)]
    pub(crate) fn packed(&self, row: usize, column: usize) -> Option<u128> {
        let slot = self.slot(row, column);
        if self.is_binary(column) {
            let code = slot.value() as u16;
            let digits =
                |text: &str| text.bytes().rev().fold(0, |sum, digit| sum << 8 | u128::from(digit));
            return (f64::from(code) == slot.value())
                .then(|| digits(itoa::Buffer::new().format(code)));
        }
        let bytes = u128::from_le_bytes(*self.text[slot.range().start..].first_chunk()?);
        MASKS.get(slot.length()).map(|mask| bytes & mask)
    }

    /// A cell of a number column, in which the words in `missing` are blank too.
    pub(crate) fn reading(&self, row: usize, column: usize, missing: &[String]) -> Reading {
        let slot = self.slot(row, column);
        if self.is_binary(column) {
            let value = slot.value();
            return if value.is_nan() { Reading::Blank } else { Reading::Number(value) };
        }
        let cell = &self.text[slot.range()];
        let is_cell = |word: &String| cell.trim_ascii().eq_ignore_ascii_case(word.as_bytes());
        match number::read(cell, self.decimal) {
            Reading::Word if missing.iter().any(is_cell) => Reading::Blank,
            reading => reading,
        }
    }
}
