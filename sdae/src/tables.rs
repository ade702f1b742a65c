//! Assesses a table that a program holds in memory.

use std::io::Cursor;

use dbso_data::intake::{Batch, Stream};
use dbso_data::table::Input;
use dbso_data::{DataError, Decoder};

use crate::series::{Histories, Levels};
use crate::{Assessment, Detector};

/// What the tables so far have left.
pub(crate) struct Intake {
    decoder: Decoder,
    stream: Stream,
    histories: Histories,
    levels: Levels,
}

impl Detector<'_> {
    /// Assesses the rows of a small `table`, such as CSV with a header or JSON Lines. Columns are
    /// found by name, and a row that cannot be read is an error.
    pub fn assess_table(
        &mut self,
        table: impl Into<Vec<u8>>,
    ) -> Result<Vec<Assessment>, DataError> {
        let (model, set) = (self.model, self.scorer.set);
        let mut intake = self.intake.take().unwrap_or_else(|| Intake {
            decoder: Decoder::of_every_row(model.encoder()),
            stream: Stream::new(model.encoder()),
            histories: Histories::default(),
            levels: Levels::default(),
        });
        let Intake { decoder, stream, histories, levels } = &mut intake;
        let assess = || {
            let mut reader = decoder.open(Input::stream("the table", Cursor::new(table.into())))?;
            let mut all = Vec::new();
            while let Some(block) = reader.next_block()? {
                let Batch { rows, cells, conducts, places, bad_rows, .. } =
                    stream.advance(decoder.decode(block, 0));
                if let Some(bad) = bad_rows.first() {
                    return Err(DataError(rows.describe(bad)));
                }
                let plan = histories.plan(set, model, &cells, places);
                let mut assessments = self.assess_planned(cells, &plan, &conducts);
                // Smoothing is left to the caller.
                levels.settle(model, 1, &plan, &mut assessments);
                all.append(&mut assessments);
            }
            Ok(all)
        };
        let assessments = assess();
        self.intake = Some(intake);
        assessments
    }
}
