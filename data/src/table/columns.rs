//! The columns of a block of rows: places in a text, or Arrow arrays of text or of numbers.

use std::borrow::Cow;
use std::hash::Hash;

use arrow_array::{Array, ArrayRef, BinaryViewArray};
use arrow_buffer::ScalarBuffer;
use foldhash::HashMap;

use super::arrow::values::spell;
use super::blanks::UNSET;
use super::spans::{Span, TextCells};

#[derive(Debug)]
pub(super) enum Columns {
    Text(TextCells),
    Arrow(Vec<ArrowColumn>),
}

#[derive(Debug)]
pub(super) enum ArrowColumn {
    Text(BinaryViewArray),
    Numbers {
        /// A null is NaN. Times and durations are in seconds.
        values: ScalarBuffer<f64>,
        /// As they were stored, with every digit.
        exact: ArrayRef,
    },
}

/// A column's rows in groups of equal cells, so that each value is looked up once. Very large
/// numbers each have a group of their own.
pub(crate) struct Groups {
    /// For each row, its group.
    pub of_row: Vec<u32>,
    /// For each group, its first row.
    pub first_rows: Vec<usize>,
}

impl Groups {
    fn by<K: Hash + Eq>(keys: impl ExactSizeIterator<Item = K>) -> Self {
        let mut groups = HashMap::with_capacity_and_hasher(keys.len() / 4, Default::default());
        let mut first_rows = Vec::new();
        let group_of = |(row, key)| {
            groups.get(&key).copied().unwrap_or_else(|| {
                let group = first_rows.len() as u32;
                groups.insert(key, group);
                first_rows.push(row);
                group
            })
        };
        Self { of_row: keys.enumerate().map(group_of).collect(), first_rows }
    }
}

impl Columns {
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, [u8]> {
        match self {
            Self::Text(cells) => cells.cell(row, column).into(),
            Self::Arrow(columns) => columns[column].cell(row),
        }
    }

    /// The array of a column that does not come from text.
    pub fn array(&self, column: usize) -> Option<&dyn Array> {
        let Self::Arrow(columns) = self else { return None };
        Some(match &columns[column] {
            ArrowColumn::Text(cells) => cells,
            ArrowColumn::Numbers { exact, .. } => exact,
        })
    }

    /// The values of a column that is stored as numbers.
    pub fn numbers(&self, column: usize) -> Option<&[f64]> {
        let Self::Arrow(columns) = self else { return None };
        let ArrowColumn::Numbers { values, .. } = &columns[column] else { return None };
        Some(values)
    }

    pub fn groups(&self, column: usize) -> Groups {
        match self {
            Self::Text(cells) => {
                // Short cells are quicker to compare as integers, and the shortest the quickest.
                let spans = || cells.column(column);
                match spans().map(Span::length).max().unwrap_or(0) {
                    0..8 => Groups::by(spans().map(|span| cells.packed(span) as u64)),
                    8..16 => Groups::by(spans().map(|span| cells.packed(span))),
                    _ => Groups::by(spans().map(|span| &cells.text[span.range()])),
                }
            }
            Self::Arrow(columns) => columns[column].groups(),
        }
    }
}

impl ArrowColumn {
    fn cell(&self, row: usize) -> Cow<'_, [u8]> {
        match self {
            Self::Text(cells) if cells.is_null(row) => UNSET.as_bytes().into(),
            Self::Text(cells) => cells.value(row).into(),
            Self::Numbers { exact, .. } => {
                let mut text = Vec::new();
                spell(exact, row, &mut text);
                text.into()
            }
        }
    }

    fn groups(&self) -> Groups {
        match self {
            Self::Text(cells) => Groups::by(cells.iter()),
            Self::Numbers { values, exact } => {
                // From 2^53 on, different integers share a float.
                let is_exact = |row, value: f64| match value.is_nan() {
                    true => exact.is_null(row),
                    false => value.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64,
                };
                let key = |(row, &value): (usize, &f64)| {
                    if is_exact(row, value) { Ok(value.to_bits()) } else { Err(row) }
                };
                Groups::by(values.iter().enumerate().map(key))
            }
        }
    }
}
