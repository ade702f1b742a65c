//! Parquet files, read a block of rows at a time. Nested columns are spelled as in JSON.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{AsBytes, DataType};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescriptor;

use super::delimited::Dialect;
use super::header::{Declared, Format, Header};
use super::rows::{Rows, Slot};
use super::rows_in_block;
use crate::DataError;

/// The bytes of text in one block. A small file can repeat one long value in every row.
const MOST_TEXT: usize = 64 << 20;

pub(super) struct ParquetReader {
    pub header: Arc<Header>,
    file: SerializedFileReader<File>,
    next_group: usize,
    /// The readers of the current row group, and the rows left in it.
    columns: Vec<ColumnReader>,
    left: usize,
    rows_read: u64,
}

/// Runs `read` for `file`. The parquet crate panics on some kinds of damage.
fn guarded<T>(file: &str, read: impl FnOnce() -> ParquetResult<T>) -> Result<T, DataError> {
    let cause = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "its pages are damaged".to_owned(),
    };
    let cause = dbso_common::text::printable(&cause);
    Err(DataError::in_file(file, format!("cannot read the Parquet file: {cause}")))
}

impl ParquetReader {
    pub fn open(name: &str, data: File) -> Result<Self, DataError> {
        let file = guarded(name, || SerializedFileReader::new(data))?;
        let metadata = file.metadata();
        let columns = metadata.file_metadata().schema_descr().columns().iter().enumerate();
        let columns = columns.map(|(index, column)| {
            let parts = column.path().parts();
            // A list adds two levels of its own to the path, such as `list.element`.
            let own = parts.len().saturating_sub(if column.max_rep_level() > 0 { 2 } else { 0 });
            (parts[..own.max(1).min(parts.len())].join("."), declared(metadata, index, column))
        });
        let header = Header::new(name, Format::Parquet, Dialect::UNUSED, columns.collect())
            .map_err(|cause| DataError::in_file(name, cause))?;
        if header.names().is_empty() {
            return Err(DataError::in_file(name, "the Parquet file has no columns"));
        }
        let header = Arc::new(header);
        Ok(Self { header, file, next_group: 0, columns: Vec::new(), left: 0, rows_read: 0 })
    }

    pub fn next_rows(&mut self) -> Result<Option<Rows>, DataError> {
        let header = self.header.clone();
        guarded(&header.file, || self.read_block())
    }

    fn read_block(&mut self) -> ParquetResult<Option<Rows>> {
        while self.left == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(None);
            }
            let group = self.file.get_row_group(self.next_group)?;
            self.left = group.metadata().num_rows().try_into()?;
            let columns =
                (0..self.header.names().len()).map(|index| group.get_column_reader(index));
            self.columns = columns.collect::<ParquetResult<_>>()?;
            self.next_group += 1;
        }
        let (count, width) = (self.left.min(rows_in_block(&self.header)), self.columns.len());
        let (mut text, mut slots) = (Vec::new(), vec![Slot::default(); count * width]);
        let schema = self.file.metadata().file_metadata().schema_descr();
        for (index, reader) in self.columns.iter_mut().enumerate() {
            let binary = self.header.declared[index] == Declared::Binary;
            let (column, slots) = (&schema.columns()[index], &mut slots[index..]);
            Target { column, binary, count, width, text: &mut text, slots }.fill_from(reader)?;
        }
        let numbers = (self.rows_read + 1..).take(count).collect();
        self.left -= count;
        self.rows_read += count as u64;
        Ok(Some(Rows::new(self.header.clone(), text, slots, numbers, Vec::new())))
    }
}

fn declared(metadata: &ParquetMetaData, index: usize, column: &ColumnDescriptor) -> Declared {
    let logical = column.logical_type_ref();
    let is_time = matches!(
        logical,
        Some(LogicalType::Date | LogicalType::Time { .. } | LogicalType::Timestamp { .. })
    ) || matches!(
        column.converted_type(),
        ConvertedType::DATE | ConvertedType::TIMESTAMP_MILLIS | ConvertedType::TIMESTAMP_MICROS
    );
    // Ids past 2^53 would lose digits as floats, so they are spelled out.
    let is_small = |value: Option<&i64>| value.is_none_or(|value| value.unsigned_abs() < 1 << 53);
    let fits_float = || {
        metadata.row_groups().iter().all(|group| {
            match group.columns().get(index).and_then(|c| c.statistics()) {
                Some(Statistics::Int64(range)) => {
                    is_small(range.min_opt()) && is_small(range.max_opt())
                }
                _ => false,
            }
        })
    };
    match column.physical_type() {
        _ if column.max_rep_level() > 0 => Declared::Text,
        _ if is_time => Declared::Time,
        Type::INT96 => Declared::Time,
        _ if column.converted_type() == ConvertedType::DECIMAL => Declared::Binary,
        _ if logical == Some(&LogicalType::Float16) => Declared::Binary,
        Type::INT64 if !fits_float() => Declared::Number,
        Type::INT32 | Type::INT64 | Type::FLOAT | Type::DOUBLE => Declared::Binary,
        Type::BOOLEAN | Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => Declared::Nothing,
    }
}

enum Value<'a> {
    Whole(i128),
    Real(f64),
    Bytes(&'a [u8]),
}

/// One column of a block, being filled.
struct Target<'a> {
    column: &'a ColumnDescriptor,
    binary: bool,
    count: usize,
    width: usize,
    text: &'a mut Vec<u8>,
    /// From the column's first slot on.
    slots: &'a mut [Slot],
}

impl Target<'_> {
    fn fill_from(&mut self, reader: &mut ColumnReader) -> ParquetResult<()> {
        let converted = self.column.converted_type();
        let unsigned = matches!(converted, ConvertedType::UINT_32 | ConvertedType::UINT_64);
        let decimal = converted == ConvertedType::DECIMAL;
        let half = self.column.logical_type_ref() == Some(&LogicalType::Float16);
        let divisor = if decimal { libm::exp10(self.column.type_scale().into()) } else { 1.0 };
        let whole = |signed: i64, mask: i128| match i128::from(signed) {
            value if decimal => Value::Real(value as f64 / divisor),
            value => Value::Whole(if unsigned { value & mask } else { value }),
        };
        let number_in = |bytes: &[u8]| match *bytes {
            [low, high] if half => Some(half::f16::from_le_bytes([low, high]).into()),
            [first, ref rest @ ..] if decimal => {
                let digit = |sum: i128, &byte: &u8| sum.wrapping_shl(8) | i128::from(byte);
                Some(rest.iter().fold(first.cast_signed().into(), digit) as f64 / divisor)
            }
            _ => None,
        };
        use ColumnReader::*;
        match reader {
            BoolColumnReader(r) => {
                self.fill(r, |&v| Value::Bytes(if v { b"true" } else { b"false" }))
            }
            Int32ColumnReader(r) => self.fill(r, |&v| whole(v.into(), u32::MAX.into())),
            Int64ColumnReader(r) => self.fill(r, |&v| whole(v, u64::MAX.into())),
            Int96ColumnReader(r) => self.fill(r, |v| Value::Whole(v.to_nanos().into())),
            FloatColumnReader(r) => self.fill(r, |&v| Value::Real(v.into())),
            DoubleColumnReader(r) => self.fill(r, |&v| Value::Real(v)),
            ByteArrayColumnReader(r) => self.fill(r, |v| Value::of(v.as_bytes(), number_in)),
            FixedLenByteArrayColumnReader(r) => {
                self.fill(r, |v| Value::of(v.as_bytes(), number_in))
            }
        }
    }

    fn fill<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        convert: impl Fn(&T::T) -> Value<'_>,
    ) -> ParquetResult<()> {
        let (mut defined, mut repeated, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (rows, _, levels) = reader.read_records(
            self.count,
            Some(&mut defined),
            Some(&mut repeated),
            &mut values,
        )?;
        if rows != self.count {
            return Err(ParquetError::General("a column ends before its row group".into()));
        }
        let slots = self.slots.iter_mut().step_by(self.width);
        if self.binary && values.len() == rows {
            slots
                .zip(&values)
                .for_each(|(slot, value)| *slot = Slot::number(convert(value).number()));
            return Ok(());
        }
        let is_set = self.column.max_def_level();
        let mut values = values.iter();
        let mut values = (0..levels).map(|level| {
            let set = defined.get(level).is_none_or(|&depth| depth == is_set);
            set.then(|| values.next()).flatten().map(&convert)
        });
        if self.binary {
            slots.zip(values).for_each(|(slot, value)| {
                *slot = Slot::number(value.map_or(f64::NAN, Value::number))
            });
            return Ok(());
        }
        let mut level = 0;
        for slot in slots {
            let start = self.text.len();
            loop {
                values.next().flatten().into_iter().for_each(|value| value.spell(self.text));
                level += 1;
                if repeated.get(level).is_none_or(|&depth| depth == 0) {
                    break;
                }
                self.text.push(b',');
            }
            if self.text.len() > MOST_TEXT {
                return Err(ParquetError::General("its cells are too long to be a table's".into()));
            }
            *slot = Slot::text(start, self.text.len());
        }
        Ok(())
    }
}

impl<'a> Value<'a> {
    fn of(bytes: &'a [u8], number_in: impl Fn(&[u8]) -> Option<f64>) -> Self {
        number_in(bytes).map_or(Self::Bytes(bytes), Self::Real)
    }

    fn number(self) -> f64 {
        match self {
            // Binary columns stay below 2^53, and converting from 64 bits is much quicker.
            Self::Whole(value) => value as i64 as f64,
            Self::Real(value) => value,
            Self::Bytes(_) => f64::NAN,
        }
    }

    fn spell(self, text: &mut Vec<u8>) {
        match self {
            Self::Whole(value) => text.extend(itoa::Buffer::new().format(value).as_bytes()),
            Self::Real(value) => text.extend(value.to_string().as_bytes()),
            Self::Bytes(bytes) => text.extend(bytes),
        }
    }
}
