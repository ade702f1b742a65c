//! `dbso export`

use std::path::PathBuf;

use dbso_common::atomic_file;
use dbso_common::text::{listed, quoted};
use tracing::{info, warn};

use crate::destination::{Kind, Overwrite};
use crate::options::ModelOptions;

/// Write a model as one ONNX graph, from raw columns to score and verdict
///
/// Smoothing over a window is left to the caller.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dbso export run/model.safetensors --onnx detector.onnx")]
pub struct Args {
    #[command(flatten)]
    model: ModelOptions,
    /// Where to write the graph
    #[arg(long, value_name = "FILE")]
    onnx: PathBuf,
    #[command(flatten)]
    overwrite: Overwrite,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.overwrite.check(&args.onnx, Kind::Onnx, &[&args.model.model])?;
    let model = args.model.load()?;
    atomic_file::write(&args.onnx, &model.to_onnx())?;
    let columns = model.encoder().columns().len();
    info!("wrote {}: {columns} columns in, `score` and `verdict` out", args.onnx.display());
    if !model.encoder().derivation().is_empty() {
        warn!("the inputs whose names start with `dbso.` come from `dbso detect --derived`");
    }
    if model.history() > 0 {
        warn!(
            "each row is judged with those before it: start each call with the last {} rows of the one before",
            model.history()
        );
    }
    if model.follows_baseline() {
        warn!("the graph keeps the baseline of training, as `detect --fixed-baseline` does");
    }
    let series = model.encoder().series();
    if let Some(machine) = &series.machine {
        warn!("give each call the rows of one machine in {}", quoted(machine));
    }
    if !series.totals.is_empty() {
        warn!("for {}, give the rise since the row before", listed(series.total_names()));
    }
    match model.window() {
        1 => info!("any smoothing is left to the caller"),
        window => warn!(
            "smoothing is left to the caller: for the verdicts of `detect`, compare the mean \
             `score` of the last {window} rows with {}",
            model.threshold()
        ),
    }
    Ok(())
}
