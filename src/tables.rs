//! The training and test rows that a run's settings name: its files, or the demo's flows.

use dbso_common::Settings;
use dbso_data::table::Input;
use dbso_data::{DataError, Encoder, LabelledRows, Prepared};

use crate::demo::Part;

pub fn prepare(settings: &Settings) -> Result<Prepared, DataError> {
    if !settings.files.demo {
        return dbso_data::prepare(settings);
    }
    tracing::info!("the data is simulated: its figures say nothing about real traffic");
    dbso_data::prepare_from(vec![Part::Train.input()], settings)
}

/// `None` for a run without test rows.
pub fn read_test(
    settings: &Settings,
    encoder: &Encoder,
) -> Result<Option<LabelledRows>, DataError> {
    let input = match &settings.files.test {
        Some(path) => Input::open(path)?,
        None if settings.files.demo => Part::Test.input(),
        None => return Ok(None),
    };
    dbso_data::read_test(input, encoder, settings).map(Some)
}
