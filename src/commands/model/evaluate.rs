//! `dbso evaluate`

use std::path::PathBuf;

use anyhow::Context;

use crate::destination::{Kind, Overwrite};
use crate::options::{LabelOptions, ModelOptions};
use crate::output;
use crate::report::{self, Page};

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
    /// Also write a page with curves and, for rows in time order, the score over time
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    labels: LabelOptions,
    /// A feature that is a real signal although it looks like a leak (repeatable)
    #[arg(long, value_name = "COLUMN", help_heading = "Columns")]
    keep: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if let Some(page) = &args.report {
        args.overwrite.check(page, Kind::Report, &[&args.model.model, &args.file])?;
    }
    let model = args.model.load()?;
    let rows = args.labels.read_for_testing(&args.file, model.encoder(), &args.keep)?;
    let report = args.report.as_deref().map(|path| Page {
        path,
        model: &args.model.model,
        rows: std::slice::from_ref(&args.file),
    });
    let evaluation = report::evaluate(&model, &rows, report)
        .with_context(|| format!("cannot evaluate {}", args.file.display()))?;
    if let Some((rate, budget)) = evaluation.exceeded_budget() {
        tracing::warn!(
            "{:.1}% of the normal rows raised an alert, far beyond the budget of {}%: they differ \
             from the training rows; {}",
            100.0 * rate,
            100.0 * budget as f32,
            model.advice_on_change(),
        );
    }
    output::print(&evaluation, args.json)
}
