//! Training one individual, and the search.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, RecordBatch, UInt16Array};
use dbso::search::Search;
use dbso_common::{Individual, Settings};
use dbso_coordinator::{ReadTest, Status};
use dbso_data::{Decoder, Prepared, prepare_from, read_test};
use dbso_training::{Threads, train_model};
use pyo3::prelude::*;

use crate::model::Model;
use crate::settings::settings;
use crate::table::{Frame, Table};
use crate::task;

/// The model, and the `class` that each row was taken for: 0 if normal, `k` for the model's `k`th
/// attack type, and null if it has no label.
#[pyfunction]
pub fn train(
    py: Python<'_>,
    table: Table,
    changes: String,
    individual: Option<String>,
) -> PyResult<(Model, Frame)> {
    task::run(py, move |stop| {
        dbso_sdae::instruction_set()?;
        let individual = individual.map_or(Ok(Individual::DEFAULT), |text| text.parse())?;
        let Prepared { data, settings, .. } =
            prepare_from(vec![table.open("X", stop.clone())?], &settings(&changes)?)?;
        let model = train_model(&data, &settings.for_trials(), individual, &stop, Threads::All)?;
        let known = |&class: &u16| (class != dbso_data::UNLABELLED).then_some(class);
        let classes: ArrayRef = Arc::new(UInt16Array::from_iter(data.classes.iter().map(known)));
        Ok((Model(model.into()), Frame(RecordBatch::try_from_iter([("class", classes)])?)))
    })
}

/// Returns the summary as text. `progress` gets the trials done, their total and the outlook.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "Python's side names them")]
pub fn search(
    py: Python<'_>,
    train: Table,
    test: Option<Table>,
    out: PathBuf,
    changes: String,
    local_worker: bool,
    force: bool,
    progress: Bound<'_, PyAny>,
) -> PyResult<String> {
    let latest = Arc::new(Mutex::new(None));
    let posted = latest.clone();
    let post = move |status: &Status| {
        let shown = (status.trials_done, status.trials_total, status.outlook());
        *posted.lock().expect("nothing panics under this lock") = Some(shown);
    };
    let work = move |stop: task::Stop| {
        let mut settings = settings(&changes)?;
        settings.files.train = vec![train.name()];
        settings.files.test = test.as_ref().and_then(Table::path);
        settings.files.out = Some(out);
        dbso::destination::refuse_tables_in_run(&settings.files)?;
        let input = train.open("train", stop.clone())?;
        let frame = test.clone().filter(|test| test.path().is_none());
        let frame = frame.map(|test| test.open("test", stop.clone())).transpose()?;
        let prepare = move |settings: &Settings| {
            let prepared = prepare_from(vec![input], settings)?;
            // As with a test file, a missing column is found before the search.
            if let Some(frame) = frame {
                Decoder::new(&prepared.data.encoder).open(frame)?;
            }
            Ok(prepared)
        };
        let reader: ReadTest = Box::new(move |settings, encoder| {
            let read = |test: Table| {
                read_test(test.open("test", task::Stop::default())?, encoder, settings)
            };
            test.clone().map(read).transpose()
        });
        let stopped = async {
            while !stop.load(Ordering::Relaxed) {
                tokio::time::sleep(task::PATIENCE).await;
            }
        };
        let search = Search { settings, force, local_worker }.run(prepare, reader, stopped, post);
        Ok(dbso::runtime::block_on(search)?.to_string())
    };
    task::run_watched(py, work, || {
        let shown = latest.lock().expect("nothing panics under this lock").take();
        shown.map_or(Ok(()), |shown| progress.call1(shown).map(drop))
    })
}
