//! `dbso calibrate`

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PathBufValueParser, TypedValueParser};
use dbso_coordinator::model_path;
use dbso_sdae::Model;
use tracing::info;

use crate::destination::{Kind, Overwrite};
use crate::options::LabelOptions;

/// Reset a model's thresholds on your own normal traffic
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  dbso calibrate model.safetensors quiet-week.log --out ours.safetensors"
)]
pub struct Args {
    /// A model from `search` or `train`, or the run folder that holds it
    #[arg(value_parser = PathBufValueParser::new().map(model_path))]
    model: PathBuf,
    /// Normal rows, in order. If it has labels, only the rows labelled normal are used
    file: PathBuf,
    /// Where to write the calibrated model
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// The share of these rows that may raise an alert [default: the model's own]
    #[arg(long, value_name = "RATE")]
    false_alarms: Option<f64>,
    /// Smooth scores over the last N rows [default: the model's own]
    #[arg(long, value_name = "N")]
    window: Option<usize>,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    labels: LabelOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // The model may be calibrated in place, since its networks stay.
    args.overwrite.check(&args.out, Kind::Model, &[&args.file])?;
    let model = Model::load(&args.model)?;
    let rows = args.labels.read(&args.file, model.encoder())?;
    let read = rows.classes.len();
    let model = model
        .calibrate(rows, args.false_alarms, args.window)
        .with_context(|| format!("cannot calibrate on {}", args.file.display()))?;
    model.save(&args.out)?;
    let normal = model.calibration_rows();
    let threshold = model.threshold();
    info!("{normal} normal rows of {read} set the threshold to {threshold}");
    model.describe_budget().inspect(|note| info!("{note}"));
    info!("wrote {}", args.out.display());
    Ok(())
}
