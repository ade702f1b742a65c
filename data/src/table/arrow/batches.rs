//! Tables that come as Arrow record batches: from memory, or from a Parquet file.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray, RecordBatch};
use arrow_schema::{DataType, Fields};

use super::folder::Partition;
use super::values::{is_readable, numbers, spell};
use crate::DataError;
use crate::table::columns::{ArrowColumn, Columns};
use crate::table::dialect::Dialect;
use crate::table::header::{Declared, Format, Header, rows_in_block};
use crate::table::input::Batches;
use crate::table::limits::LONGEST_LINE;
use crate::table::number::Decimal;
use crate::table::rows::Rows;
use dbso_common::text::{printable, quoted};

/// The bytes of text in one block. A small file can repeat one long value in every row.
const MOST_TEXT: usize = 64 << 20;

pub(in crate::table) struct BatchReader {
    pub header: Arc<Header>,
    batches: Batches,
    /// What is left of the latest batch.
    rest: RecordBatch,
    rows_read: u64,
    /// The values of the last columns, which all rows share.
    constants: Vec<Option<String>>,
}

/// Runs `read` for a `file` of this `format`. The parquet crate panics on some kinds of damage.
pub(super) fn guarded<T>(
    file: &str,
    format: Format,
    read: impl FnOnce() -> Result<T, Box<dyn std::error::Error>>,
) -> Result<T, DataError> {
    let cause = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it is damaged".to_owned(),
    };
    let cause = format!("cannot read the {} data: {}", format.name(), printable(&cause));
    Err(DataError::in_file(file, cause))
}

impl BatchReader {
    pub fn open(
        file: &str,
        format: Format,
        batches: Batches,
        mut partitions: Vec<Partition>,
    ) -> Result<Self, DataError> {
        guarded(file, format, || {
            let schema = batches.schema();
            let mut columns = Vec::new();
            declare("", schema.fields(), &mut columns)?;
            if columns.is_empty() {
                return Err("it has no columns".into());
            }
            partitions.retain(|(name, _)| columns.iter().all(|(stored, _)| stored != name));
            let (names, constants): (Vec<_>, _) = partitions.into_iter().unzip();
            columns.extend(names.into_iter().map(|name| (name, Declared::Nothing)));
            let header = Arc::new(Header::new(file, format, Dialect::UNUSED, columns)?);
            Ok(Self {
                header,
                batches,
                rest: RecordBatch::new_empty(schema),
                rows_read: 0,
                constants,
            })
        })
    }

    pub fn next_rows(&mut self) -> Result<Option<Rows>, DataError> {
        let header = self.header.clone();
        guarded(&header.file, header.format, || {
            while self.rest.num_rows() == 0 {
                let Some(batch) = self.batches.next().transpose()? else { return Ok(None) };
                if batch.schema_ref().fields() != self.rest.schema_ref().fields() {
                    return Err("a batch has other columns than its stream".into());
                }
                self.rest = batch;
            }
            let count = self.rest.num_rows().min(rows_in_block(header.names().len(), 1));
            let mut conversion = Conversion { columns: Vec::new(), text_bytes: 0 };
            for array in self.rest.columns() {
                conversion.add(array.slice(0, count))?;
            }
            for value in &self.constants {
                let cells = std::iter::repeat_n(value.as_deref().map(str::as_bytes), count);
                conversion.columns.push(ArrowColumn::Text(cells.collect()));
            }
            self.rest = self.rest.slice(count, self.rest.num_rows() - count);
            let lines = (self.rows_read + 1..).take(count).collect();
            self.rows_read += count as u64;
            Ok(Some(Rows {
                header: header.clone(),
                columns: Columns::Arrow(conversion.columns),
                lines,
                bad_rows: Vec::new(),
                decimal: Decimal::Plain,
            }))
        })
    }
}

/// Adds the columns that `fields` make. The member of a struct is `outer.inner`, as in JSON.
fn declare(
    prefix: &str,
    fields: &Fields,
    columns: &mut Vec<(String, Declared)>,
) -> Result<(), String> {
    use DataType::*;
    for field in fields {
        let name = format!("{prefix}{}", field.name());
        let kind = match field.data_type() {
            Dictionary(_, values) => values,
            kind => kind,
        };
        let declared = match kind {
            Struct(members) => {
                declare(&format!("{name}."), members, columns)?;
                continue;
            }
            _ if !is_readable(kind) => {
                return Err(format!(
                    "column {} has the type {kind}; cast or drop it",
                    quoted(&name)
                ));
            }
            Date32 | Date64 | Time32(_) | Time64(_) | Timestamp(..) => Declared::Time,
            Duration(_) => Declared::Number,
            _ if kind.is_numeric() => Declared::Number,
            _ if kind.is_nested() => Declared::Text,
            _ => Declared::Nothing,
        };
        columns.push((name, declared));
    }
    Ok(())
}

/// The columns of one block so far, and the bytes of their text.
struct Conversion {
    columns: Vec<ArrowColumn>,
    text_bytes: usize,
}

impl Conversion {
    fn add(&mut self, array: ArrayRef) -> Result<(), Box<dyn std::error::Error>> {
        if let Some(dictionary) = array.as_any_dictionary_opt() {
            return self.add(arrow_select::take::take(
                dictionary.values(),
                dictionary.keys(),
                None,
            )?);
        }
        if let Some(members) = array.as_struct_opt() {
            return members.flatten().1.into_iter().try_for_each(|member| self.add(member));
        }
        let column = match (numbers(&array), as_text(&array)) {
            (Some(values), _) => ArrowColumn::Numbers { values, exact: array },
            (_, Some(cells)) => {
                self.count(cells.total_bytes_len())?;
                ArrowColumn::Text(cells)
            }
            _ => ArrowColumn::Text(self.spell_out(&array)?),
        };
        self.columns.push(column);
        Ok(())
    }

    fn count(&mut self, bytes: usize) -> Result<(), String> {
        self.text_bytes += bytes;
        if self.text_bytes <= MOST_TEXT {
            return Ok(());
        }
        Err(format!(
            "a block of its rows holds more than {} MiB of text, which is the limit; \
             drop the columns with long cells",
            MOST_TEXT >> 20
        ))
    }

    fn spell_out(&mut self, array: &dyn Array) -> Result<BinaryViewArray, String> {
        let mut cells = BinaryViewBuilder::with_capacity(array.len());
        let mut cell = Vec::new();
        for row in 0..array.len() {
            cell.clear();
            spell(array, row, &mut cell);
            if cell.len() > LONGEST_LINE {
                return Err(format!(
                    "a list is longer than {} MiB, which is the limit",
                    LONGEST_LINE >> 20
                ));
            }
            self.count(cell.len())?;
            cells.append_option(array.is_valid(row).then_some(&cell));
        }
        Ok(cells.finish())
    }
}

/// An array of strings or bytes as views of the same memory.
fn as_text(array: &dyn Array) -> Option<BinaryViewArray> {
    use arrow_array::StringViewArray as Strings;
    Some(match array.data_type() {
        DataType::BinaryView => array.as_binary_view().clone(),
        DataType::Utf8View => array.as_string_view().clone().to_binary_view(),
        DataType::Utf8 => Strings::from(array.as_string::<i32>()).to_binary_view(),
        DataType::LargeUtf8 => Strings::from(array.as_string::<i64>()).to_binary_view(),
        _ => return None,
    })
}
