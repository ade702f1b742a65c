//! A block of rows as typed columns. Every format ends up in this form.

use std::borrow::Cow;
use std::sync::Arc;

use super::columns::{Columns, Groups};
use super::header::{Format, Header};
use super::number::{self, Decimal, Reading};
use crate::DataError;

/// A row that cannot be read, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadRow {
    /// The row's place in its block.
    pub row: usize,
    pub cause: String,
}

/// Rows with one cell for each column of their header. A bad row has no values, and a null or an
/// absent JSON key has the cell `-`.
#[derive(Debug)]
pub struct Rows {
    pub(super) header: Arc<Header>,
    pub(super) columns: Columns,
    /// For each row, the number of its line, or its own number where there are no lines.
    pub(super) lines: Vec<u64>,
    pub(super) bad_rows: Vec<BadRow>,
    pub(crate) decimal: Decimal,
}

impl Rows {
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
    pub fn bad_rows(&self) -> &[BadRow] {
        &self.bad_rows
    }

    /// Why a row is bad, with its line.
    pub fn describe(&self, bad: &BadRow) -> String {
        let unit = if self.header.format.is_text() { "line" } else { "row" };
        format!("{unit} {}: {}", self.lines[bad.row], bad.cause)
    }

    pub(crate) fn error(&self, bad: &BadRow) -> DataError {
        DataError(format!("{}, {}", self.header.file, self.describe(bad)))
    }

    /// A cell as the file has it, without quotes.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, [u8]> {
        self.columns.cell(row, column)
    }

    /// Whether a `-` in this column may stand for a null, rather than for itself.
    pub(crate) fn has_nulls(&self, column: usize) -> bool {
        matches!(self.header.format, Format::Zeek | Format::Json)
            || self.columns.array(column).is_some_and(|array| array.null_count() > 0)
    }

    /// Whether a row has this column, if only as a null. A JSON object need not.
    #[inline]
    pub(crate) fn has_key(&self, row: usize, column: usize) -> bool {
        let Columns::Text(cells) = &self.columns else { return true };
        cells.absent != Some(cells.spans[row * cells.width + column])
    }

    pub(crate) fn is_stored_null(&self, row: usize, column: usize) -> bool {
        self.columns.array(column).is_some_and(|array| array.is_null(row))
    }

    /// About how much memory the rows take.
    pub(crate) fn bytes(&self) -> usize {
        let text = if let Columns::Text(cells) = &self.columns { cells.text.len() } else { 0 };
        text + self.len() * self.header.names().len() * size_of::<f64>()
    }

    pub(crate) fn groups(&self, column: usize) -> Groups {
        self.columns.groups(column)
    }

    /// For each row, what `read` makes of its cell in a `column`. Equal cells are read once.
    pub(crate) fn map_cells<T: Copy>(
        &self,
        column: usize,
        mut read: impl FnMut(&[u8]) -> T,
    ) -> Vec<T> {
        let Groups { of_row, first_rows } = self.groups(column);
        let values = Vec::from_iter(first_rows.iter().map(|&row| read(&self.cell(row, column))));
        of_row.iter().map(|&group| values[group as usize]).collect()
    }

    /// A cell of a number column, in which the words in `missing` are blank too.
    pub(crate) fn reading(&self, row: usize, column: usize, missing: &[String]) -> Reading {
        if let Some(values) = self.columns.numbers(column) {
            return Reading::of(values[row]);
        }
        let cell = self.cell(row, column);
        let is_cell = |word: &String| cell.trim_ascii().eq_ignore_ascii_case(word.as_bytes());
        match number::read(&cell, self.decimal) {
            Reading::Word if missing.iter().any(is_cell) => Reading::Blank,
            reading => reading,
        }
    }
}
