//! `dbso evaluate`

use std::path::PathBuf;

use anyhow::Context;

use crate::options::{LabelOptions, ModelOptions};
use crate::output;

/// Score a model on a labelled file, clean and under noise, missing cells and jitter
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  dbso evaluate run/model.safetensors test.csv --false-alarms 0.01"
)]
pub struct Args {
    #[command(flatten)]
    model: ModelOptions,
    /// Labelled rows
    file: PathBuf,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    labels: LabelOptions,
    /// A feature that is a real signal although it looks like a leak (repeatable)
    #[arg(long, value_name = "COLUMN", help_heading = "Columns")]
    keep: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let model = args.model.load()?;
    let rows = args.labels.read_for_testing(&args.file, model.encoder(), &args.keep)?;
    let evaluation = dbso_sdae::evaluate(&model, &rows)
        .with_context(|| format!("cannot evaluate {}", args.file.display()))?;
    output::print(&evaluation, args.json)
}
