//! `dbso train`

use std::fmt;
use std::path::PathBuf;

use dbso::tables::prepare;
use dbso_common::{Individual, Scores};
use serde::Serialize;
use tracing::info;

use crate::destination::{Kind, Overwrite};
use crate::options::TrainingOptions;
use crate::output;

/// Train one individual, without a search
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  dbso train --train flows.csv --individual 2,64,0.3 --out model.safetensors"
)]
pub struct Args {
    /// Layers, nodes in each, and the masking ratio
    #[arg(long, value_name = "L,N,V", default_value_t = Individual::DEFAULT)]
    individual: Individual,
    /// Where to write the model; without it, only the trial's figures are printed
    #[arg(long, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    training: TrainingOptions,
}

#[derive(Serialize)]
struct Figures {
    #[serde(flatten)]
    individual: Individual,
    #[serde(flatten)]
    scores: Scores,
    train_seconds: f64,
    refit_seconds: f64,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Scores { ac_clean, ac_noise, fitness } = self.scores;
        write!(f, "{}  AC_0 {ac_clean:.4}  AC_noise {ac_noise:.4}  ", self.individual)?;
        write!(f, "T {fitness:.4}  in {:.2} s", self.train_seconds)
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut settings = args.training.settings([])?;
    match &args.out {
        Some(out) => args.overwrite.check(out, Kind::Model, &args.training.inputs(&settings))?,
        None => settings.training.refit = 0.0,
    }
    // A run's config.toml may name a test file, which this command has no use for.
    settings.files.test = None;
    let prepared = prepare(&settings)?;
    let trained =
        dbso_sdae::train(&prepared.data, &prepared.settings.for_trials(), args.individual)?;
    if let Some(out) = &args.out {
        trained.model.save(out)?;
        info!("wrote {}", out.display());
    }
    let figures = Figures {
        individual: args.individual,
        scores: trained.scores,
        train_seconds: trained.trial_seconds,
        refit_seconds: trained.refit_seconds,
    };
    output::print(&figures, args.json)
}
