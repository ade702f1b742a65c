//! `dbso compare`

use std::io::Write;
use std::path::PathBuf;

use crate::compare::{Comparison, compare};
use anyhow::Context;
use dbso_common::Individual;

use crate::destination::{Kind, Overwrite};
use crate::options::{TrainingOptions, layer};

/// Run the paper's experiments: its baselines, masking ratios and noise levels
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  dbso compare --train train.csv --test test.csv --out comparison"
)]
pub struct Args {
    /// Labelled rows to test on
    #[arg(long, value_name = "FILE", conflicts_with = "demo")]
    test: Option<PathBuf>,
    /// The folder for the CSV and SVG files
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The network that all detectors are shaped after
    #[arg(long, value_name = "L,N,V", default_value_t = Individual::PAPER)]
    individual: Individual,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    training: TrainingOptions,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let settings = args.training.settings([layer("files.test", &args.test)?])?;
    std::fs::create_dir_all(&args.out)
        .with_context(|| format!("cannot create the folder {}", args.out.display()))?;
    let inputs = args.training.inputs(&settings);
    for (name, opening) in Comparison::FILES {
        args.overwrite.check(&args.out.join(name), Kind::Text(opening), &inputs)?;
    }
    let comparison = compare(&settings, args.individual)?;
    comparison.write(&args.out)?;
    tracing::info!("wrote the tables and charts to {}", args.out.display());
    Ok(write!(std::io::stdout(), "{comparison}")?)
}
