//! Parquet files, as Arrow record batches.

use std::fs::File;

use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ArrowBinaryType, ArrowStringType};

use super::batches::{BatchReader, Batches, guarded};
use super::header::{Format, rows_in_block};
use crate::DataError;

pub(super) fn open(name: &str, file: File) -> Result<BatchReader, DataError> {
    let batches = guarded(name, Format::Parquet, || {
        // Views share the bytes of a value that many rows repeat.
        let options = ArrowReaderOptions::new()
            .with_arrow_string_type(Some(ArrowStringType::Utf8View))
            .with_arrow_binary_type(Some(ArrowBinaryType::BinaryView));
        let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options)?;
        let rows = rows_in_block(builder.parquet_schema().num_columns());
        Ok(Box::new(builder.with_batch_size(rows).build()?) as Batches)
    })?;
    BatchReader::open(name, Format::Parquet, batches)
}
