//! Assesses a table that a program holds in memory.

use std::io::Cursor;

use dbso_data::table::{Block, Input, Pace, TableReader};
use dbso_data::{DataError, Decoder};

use crate::{Assessment, Detector};

impl Detector<'_> {
    /// Assesses the rows of a small `table`, such as CSV with a header or JSON Lines. Columns are
    /// found by name, and a row that cannot be read is an error.
    pub fn assess_table(
        &mut self,
        table: impl Into<Vec<u8>>,
    ) -> Result<Vec<Assessment>, DataError> {
        let encoder = self.model.encoder();
        let decoder = self.decoder.take().unwrap_or_else(|| Decoder::new(encoder));
        let input = Input::stream("the table", Cursor::new(table.into()));
        let mut reader = TableReader::open(input, decoder.expected(), Pace::Whole)?;
        decoder.check(reader.header())?;
        let mut assessments = Vec::new();
        while let Some(rows) = reader.next_block()?.map(Block::split) {
            let rows = decoder.selection().renamed(rows);
            let (cells, bad_rows) = decoder.decode(&rows);
            if let Some(bad) = bad_rows.first() {
                return Err(DataError(rows.describe(bad)));
            }
            self.assess_raw(cells, &mut assessments);
        }
        self.decoder = Some(decoder);
        Ok(assessments)
    }
}
