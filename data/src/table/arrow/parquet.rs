//! Parquet files, as Arrow record batches.

use std::fs::File;

use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ArrowBinaryType, ArrowStringType};

use super::batches::{BatchReader, guarded};
use super::folder::{Part, Partition};
use crate::DataError;
use crate::table::header::{Format, rows_in_block};
use crate::table::input::{Batches, Content, Input};
use dbso_common::text::printable;

pub(in crate::table) fn open(
    name: &str,
    file: File,
    partitions: Vec<Partition>,
) -> Result<BatchReader, DataError> {
    let batches = guarded(name, Format::Parquet, || {
        // Views share the bytes of a value that many rows repeat.
        let options = ArrowReaderOptions::new()
            .with_arrow_string_type(Some(ArrowStringType::Utf8View))
            .with_arrow_binary_type(Some(ArrowBinaryType::BinaryView));
        let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options)?;
        let rows = rows_in_block(builder.parquet_schema().num_columns(), 1);
        Ok(Box::new(builder.with_batch_size(rows).build()?) as Batches)
    })?;
    BatchReader::open(name, Format::Parquet, batches, partitions)
}

pub(in crate::table) fn open_part(
    Part { path, partitions }: Part,
) -> Result<BatchReader, DataError> {
    // Opening a pipe would wait for its writer.
    let input = path.is_file().then(|| Input::open(&path)).transpose()?;
    let name = printable(&path.to_string_lossy()).into_owned();
    match input.map(Input::content).transpose()? {
        Some(Content::Parquet(file)) => open(&name, file, partitions),
        _ => Err(DataError::in_file(
            &name,
            "a folder is read as the parts of one Parquet table, but this is no Parquet file; \
             give other files by their own paths",
        )),
    }
}
