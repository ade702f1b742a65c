//! Assesses a table that a program holds in memory.

use std::io::Cursor;

use dbso_data::intake::{Batch, Stream};
use dbso_data::table::Input;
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
        let decoder = self.decoder.take().unwrap_or_else(|| Decoder::of_every_row(encoder));
        let mut reader = decoder.open(Input::stream("the table", Cursor::new(table.into())))?;
        // The detector keeps the history itself, since that spans all its calls.
        let mut stream = Stream::default();
        let mut assessments = Vec::new();
        while let Some(block) = reader.next_block()? {
            let Batch { rows, cells, bad_rows, .. } = stream.advance(decoder.decode(block, 0));
            if let Some(bad) = bad_rows.first() {
                return Err(DataError(rows.describe(bad)));
            }
            self.assess_raw(cells, &mut assessments);
        }
        self.decoder = Some(decoder);
        Ok(assessments)
    }
}
