//! The commands that make, judge or convert one model, as whole processes.

mod baselines;
mod budget;
pub mod clocks;
mod evaluating;
pub mod exporting;
mod labelled_series;
mod machines;
pub mod plant;
mod public_data;
mod series;
mod training;
mod trials;
mod verdicts;

use std::ops::Range;

use serde_json::Value;

use crate::support::Folder;

/// Trains briefly on the demo flows.
const TRAIN: &str = "train --train data/demo-train.csv --set training.refit=1";
const TEST: &str = "data/demo-test.csv";

/// A folder with the demo flows under `data`.
fn demo() -> Folder {
    let folder = Folder::new();
    folder.run("fetch demo").succeeded();
    folder
}

/// What a command prints with `--json`.
#[track_caller]
fn json(folder: &Folder, arguments: &str) -> Value {
    folder.run(&format!("{arguments} --json")).succeeded().json().remove(0)
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// Whether `detect` calls each row an attack.
#[track_caller]
fn alerts(folder: &Folder, arguments: &str) -> Vec<bool> {
    let records = folder.run(&format!("detect {arguments} --format jsonl")).succeeded().json();
    records.iter().map(|record| record["verdict"] == "attack").collect()
}

/// A `budget`, give or take three standard errors of a rate that is set on `calibration` independent
/// rows and measured on `tested` ones.
fn budget_bounds(budget: f64, calibration: usize, tested: usize) -> Range<f64> {
    let error = (budget * (1.0 - budget) * (1.0 / calibration as f64 + 1.0 / tested as f64)).sqrt();
    budget - 3.0 * error..budget + 3.0 * error
}

/// The upper of those for the default budget.
fn budget_bound(calibration: usize, tested: usize) -> f64 {
    budget_bounds(0.03, calibration, tested).end
}

fn share(alerts: &[bool]) -> f64 {
    alerts.iter().filter(|&&alert| alert).count() as f64 / alerts.len() as f64
}
