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
        let new = || (Decoder::of_every_row(encoder), Stream::new(encoder));
        // The detector keeps the history itself, since that also spans its other methods.
        let (decoder, mut stream) = self.intake.take().unwrap_or_else(new);
        let assess = || {
            let mut reader = decoder.open(Input::stream("the table", Cursor::new(table.into())))?;
            let mut assessments = Vec::new();
            while let Some(block) = reader.next_block()? {
                let Batch { rows, cells, conducts, bad_rows, .. } =
                    stream.advance(decoder.decode(block, 0));
                if let Some(bad) = bad_rows.first() {
                    return Err(DataError(rows.describe(bad)));
                }
                self.assess_followed(cells, &conducts, &mut assessments);
            }
            Ok(assessments)
        };
        let assessments = assess();
        self.intake = Some((decoder, stream));
        assessments
    }
}
