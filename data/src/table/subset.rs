//! Some of the rows of a block, as a block of their own.

use std::sync::Arc;

use arrow_array::UInt64Array;
use arrow_array::cast::AsArray;
use arrow_select::take::take;

use super::columns::{ArrowColumn, Columns};
use super::header::Header;
use super::rows::{BadRow, Rows};
use super::spans::TextCells;

impl Rows {
    /// The same cells under a `header` of as many columns.
    pub(crate) fn under(self, header: Arc<Header>) -> Self {
        Self { header, ..self }
    }

    /// The rows at the rising `places`. JSON loses the keys that none of them has.
    pub(crate) fn only(self, places: &[usize]) -> Self {
        let is_used = |&column: &usize| places.iter().any(|&row| self.has_key(row, column));
        let names = self.header.names();
        let used: Vec<_> = (0..names.len()).filter(is_used).collect();
        let header = match used.len() == names.len() {
            true => self.header.clone(),
            false => {
                Arc::new(self.header.with_columns(used.iter().map(|&c| (c, names[c].clone()))))
            }
        };
        let columns = match self.columns {
            Columns::Text(cells) => {
                let spans_of = |&row: &usize| {
                    let spans = &cells.spans[row * cells.width..];
                    used.iter().map(move |&column| spans[column])
                };
                let spans = places.iter().flat_map(spans_of).collect();
                Columns::Text(TextCells { spans, width: used.len(), ..cells })
            }
            Columns::Arrow(columns) => {
                Columns::Arrow(columns.iter().map(|column| taken(column, places)).collect())
            }
        };
        let moved = |bad: BadRow| Some(BadRow { row: places.binary_search(&bad.row).ok()?, ..bad });
        Self {
            header,
            columns,
            lines: places.iter().map(|&row| self.lines[row]).collect(),
            bad_rows: self.bad_rows.into_iter().filter_map(moved).collect(),
            ..self
        }
    }
}

fn taken(column: &ArrowColumn, places: &[usize]) -> ArrowColumn {
    let indices = UInt64Array::from_iter_values(places.iter().map(|&row| row as u64));
    let take = |array| take(array, &indices, None).expect("the places are rows of the array");
    match column {
        ArrowColumn::Text(cells) => ArrowColumn::Text(take(cells).as_binary_view().clone()),
        ArrowColumn::Numbers { values, exact } => ArrowColumn::Numbers {
            values: places.iter().map(|&row| values[row]).collect(),
            exact: take(exact.as_ref()),
        },
    }
}
