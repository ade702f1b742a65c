//! Parquet files.

use std::fs::File;
use std::sync::Arc;

use super::{Header, Rows};
use crate::DataError;

pub(super) struct ParquetReader {
    pub header: Arc<Header>,
}

impl ParquetReader {
    pub fn open(file: &str, _data: File) -> Result<Self, DataError> {
        Err(DataError::in_file(file, "Parquet is not supported yet"))
    }

    pub fn next_rows(&mut self) -> Result<Option<Rows>, DataError> {
        Ok(None)
    }
}
