//! A trained model, and what `detect`, `evaluate` and `calibrate` do with it.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use dbso::destination::{Kind, Overwrite};
use dbso::report::Page;
use dbso_coordinator::model_path;
use dbso_data::{Selection, read_for_testing, read_labelled};
use dbso_evaluation::Recording;
use dbso_sdae::live::{Detection, Options};
use pyo3::prelude::*;

use crate::settings::settings;
use crate::table::{Frame, Table};
use crate::task;
use crate::verdicts::{self, Part};

const FRAME: &str = "the frame";

/// The path of a report, and whether that may replace a file of another kind.
type Destination = (PathBuf, bool);

fn page<'a>((path, force): &'a Destination, rows: &'a [PathBuf; 1]) -> anyhow::Result<Page<'a>> {
    Overwrite { force: *force }.check(path, Kind::Report, &[&rows[0]])?;
    Ok(Page { path, model: "A model in Python".as_ref(), rows })
}

#[pyclass(frozen, module = "dbso._native")]
pub struct Model(pub Arc<dbso_sdae::Model>);

#[pymethods]
impl Model {
    #[new]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        let model = dbso_sdae::Model::from_bytes(bytes);
        Ok(Self(model.map_err(|error| task::exception(py, &error.into()))?.into()))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        task::run(py, |_| Ok(Self(dbso_sdae::Model::load(model_path(path))?.into())))
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    fn save(&self, py: Python<'_>, path: PathBuf, force: bool) -> PyResult<()> {
        let model = self.0.clone();
        task::run(py, move |_| {
            Overwrite { force }.check(&path, Kind::Model, &[])?;
            Ok(model.save(&path)?)
        })
    }

    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.0.encoder().table_columns().iter().map(|column| column.name.as_str()).collect()
    }

    #[getter]
    fn attack_types(&self) -> &[String] {
        self.0.attack_types()
    }

    #[getter]
    fn individual(&self) -> String {
        self.0.individual().to_string()
    }

    #[getter]
    fn threshold(&self) -> f32 {
        self.0.threshold()
    }

    #[getter]
    fn false_alarms(&self) -> Option<f64> {
        self.0.false_alarms()
    }

    #[getter]
    fn window(&self) -> usize {
        self.0.window()
    }

    #[getter]
    fn history(&self) -> usize {
        self.0.history()
    }

    fn with_false_alarms(&self, py: Python<'_>, budget: f64) -> PyResult<Self> {
        let mut model = (*self.0).clone();
        model.set_false_alarms(budget).map_err(|error| task::exception(py, &error.into()))?;
        Ok(Self(model.into()))
    }

    fn with_fixed_baseline(&self) -> Self {
        let mut model = (*self.0).clone();
        model.fix_baseline();
        Self(model.into())
    }

    fn detect(
        &self,
        py: Python<'_>,
        table: Table,
        changes: String,
        report: Option<Destination>,
        derived: bool,
    ) -> PyResult<Frame> {
        let model = self.0.clone();
        task::run(py, move |stop| {
            let data = settings(&changes)?.data;
            let selection = Selection::new(&data.r#where, &data.rename)?;
            let name = [table.name()];
            let page = report.as_ref().map(|to| page(to, &name)).transpose()?;
            let recording = page.as_ref().map(|_| Recording::default());
            let input = table.open(FRAME, stop.clone())?;
            let mut detection = Detection::new(
                (*model).clone(),
                Options { selection, derived, ..Options::default() },
            );
            if let Some(recording) = &recording {
                detection = recording.attach(detection);
            }
            let progress = detection.progress();
            let parts = Arc::new(Mutex::new(Vec::new()));
            let collected = parts.clone();
            let is_stopped = stop.clone();
            let detection = detection.observed(move |block| {
                if stop.load(Ordering::Relaxed) {
                    progress.stop();
                }
                let part = Part::of(block);
                collected.lock().expect("a push does not panic").push(part);
            });
            let summary = detection.run_silently(input)?;
            anyhow::ensure!(!is_stopped.load(Ordering::Relaxed), "interrupted");
            if let Some((page, recording)) = page.zip(recording) {
                page.write(&recording.pictures(&model)?, None)?;
            }
            if summary.errors > 0 {
                tracing::warn!("{summary}; the column `error` gives the causes");
            }
            let parts = std::mem::take(&mut *parts.lock().expect("a push does not panic"));
            Ok(Frame(verdicts::columns(&model, parts, summary.rows() as usize, derived)?))
        })
    }

    /// The figures as JSON, and as text.
    fn evaluate(
        &self,
        py: Python<'_>,
        table: Table,
        changes: String,
        report: Option<Destination>,
    ) -> PyResult<(String, String)> {
        let model = self.0.clone();
        task::run(py, move |stop| {
            let data = settings(&changes)?.data;
            let name = [table.name()];
            let page = report.as_ref().map(|to| page(to, &name)).transpose()?;
            let rows = read_for_testing(table.open(FRAME, stop)?, model.encoder(), &data)?;
            let evaluation = dbso::report::evaluate(&model, &rows, page)?;
            Ok((serde_json::to_string(&evaluation)?, evaluation.to_string()))
        })
    }

    fn calibrate(
        &self,
        py: Python<'_>,
        table: Table,
        changes: String,
        false_alarms: Option<f64>,
        window: Option<usize>,
    ) -> PyResult<Self> {
        let model = (*self.0).clone();
        task::run(py, move |stop| {
            let data = settings(&changes)?.data;
            let rows = read_labelled(table.open(FRAME, stop)?, model.encoder(), &data)?;
            Ok(Self(model.calibrate(rows, false_alarms, window)?.into()))
        })
    }
}
