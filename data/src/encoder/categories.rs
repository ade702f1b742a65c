//! Finds which of a column's categories a value is.

use foldhash::HashMap;

use super::spelling::{spelling, values_in};
use super::{Column, UNSET, Values};
use crate::table::number::Decimal;
use crate::table::{Rows, zeek_unescaped};
use dbso_network::cells::{BLANK, UNKNOWN_CATEGORY};

#[derive(Clone, Debug)]
pub(crate) struct Categories {
    exact_case: HashMap<String, f32>,
    /// By their names in lower case.
    any_case: HashMap<String, f32>,
    /// The cells for a blank, and for a null in Parquet or Arrow.
    blank: f32,
    null: f32,
}

impl Categories {
    /// `None` for a number column.
    pub fn of(column: &Column) -> Option<Self> {
        let Values::Category(names) = &column.values else { return None };
        let (exact_case, mut any_case): (HashMap<_, _>, HashMap<_, _>) = (names.iter().enumerate())
            .map(|(index, name)| (name.clone(), index as f32))
            .partition(|(name, _)| column.exact_case.binary_search(name).is_ok());
        // A model of format 1 holds Zeek's escapes and padded lists as the log had them.
        for (index, name) in names.iter().enumerate() {
            if name.contains(['\\', ',']) && !exact_case.contains_key(name) {
                let decoded = spelling(&zeek_unescaped(name.as_bytes()), Decimal::Plain);
                any_case.entry(decoded).or_insert(index as f32);
            }
        }
        let unset = *any_case.entry(UNSET.to_owned()).or_insert(BLANK);
        // CSV has one way to write nothing, where other formats have two. Each goes to the kind
        // that training had.
        Some(Self {
            exact_case,
            any_case,
            blank: if column.blank_is_unset() { unset } else { BLANK },
            null: if column.unset_is_null || column.blank_share == 0.0 { unset } else { BLANK },
        })
    }

    /// The cell for a `value` in its one spelling.
    pub fn cell(&self, value: &str) -> f32 {
        if value.is_empty() {
            return self.blank;
        }
        let as_written = self.exact_case.get(value).or_else(|| self.any_case.get(value));
        let found = as_written.or_else(|| self.any_case.get(&value.to_lowercase()));
        found.copied().unwrap_or(UNKNOWN_CATEGORY)
    }

    /// The cell of each row in a `column`.
    pub fn read(&self, rows: &Rows, column: usize) -> impl Iterator<Item = f32> {
        let (values, groups) = values_in(rows, column);
        let cell = |(value, &row): (&String, &usize)| match value == UNSET {
            true if rows.is_stored_null(row, column) => self.null,
            _ => self.cell(value),
        };
        let cells: Vec<_> = values.iter().zip(&groups.first_rows).map(cell).collect();
        groups.of_row.into_iter().map(move |group| cells[group as usize])
    }
}
