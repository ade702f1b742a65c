//! `dbso evaluate`

use std::path::PathBuf;

use anyhow::Context;
use dbso_sdae::Model;

use crate::options::LabelOptions;
use crate::output;

/// Score a model on a labelled file, clean and under noise, missing cells and jitter
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  dbso evaluate run/model.safetensors test.csv --false-alarms 0.01"
)]
pub struct Args {
    /// A model from `search`, `train` or `calibrate`
    model: PathBuf,
    /// Labelled rows
    file: PathBuf,
    /// Move the threshold to this share of normal rows [default: the model's own]
    #[arg(long, value_name = "RATE")]
    false_alarms: Option<f64>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    labels: LabelOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut model = Model::load(&args.model)?;
    if let Some(budget) = args.false_alarms {
        model.set_false_alarms(budget)?;
    }
    let rows = args.labels.read(&args.file, model.encoder())?;
    let evaluation = dbso_sdae::evaluate(&model, &rows)
        .with_context(|| format!("cannot evaluate {}", args.file.display()))?;
    output::print(&evaluation, args.json)
}
