//! `dbso train`

use std::fmt;
use std::path::PathBuf;

use crate::tables::prepare;
use dbso_common::{Genome, Individual, Scores};
use dbso_coordinator::{RecordedTrial, config_path, model_path, read_trial, run_files};
use serde::Serialize;
use tracing::{info, warn};

use crate::destination::{Kind, Overwrite};
use crate::options::TrainingOptions;
use crate::output;

/// Train one individual, without a search
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dbso train --train flows.csv --out model.safetensors
  dbso train --from run --trial 57 --out small.safetensors")]
pub struct Args {
    /// Layers, nodes in each, and the masking ratio
    #[arg(long, value_name = "L,N,V", default_value_t = Individual::DEFAULT)]
    individual: Individual,
    /// A run folder, whose data and settings are used to build one of its trials
    #[arg(long, value_name = "RUN", requires = "trial", conflicts_with = "individual")]
    from: Option<PathBuf>,
    /// That trial's number in trials.csv
    #[arg(long, value_name = "N", requires = "from")]
    trial: Option<usize>,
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
    genome: Genome,
    #[serde(flatten)]
    scores: Scores,
    train_seconds: f64,
    refit_seconds: f64,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Scores { ac_clean, ac_noise, fitness } = self.scores;
        write!(f, "{}  AC_0 {ac_clean:.4}  AC_noise {ac_noise:.4}  ", self.genome)?;
        write!(f, "T {fitness:.4}  in {:.2} s", self.train_seconds)
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let config = args.from.as_deref().map(config_path);
    let mut settings = args.training.settings_over(config.as_deref(), [])?;
    let recorded = args.from.as_ref().zip(args.trial).map(|(run, trial)| read_trial(run, trial));
    let RecordedTrial { mut genome, fitness } = recorded
        .transpose()?
        .unwrap_or(RecordedTrial { genome: args.individual.into(), fitness: None });
    // A setting that is given here has left the space, and so overrides its gene.
    genome.genes.retain(|name, _| settings.search.space.contains_key(name));
    if let Some(out) = &args.out {
        let sources = args
            .from
            .iter()
            .flat_map(|run| run_files(run).filter(|file| *file != model_path(run.clone())));
        let sources: Vec<_> = sources.collect();
        let mut inputs = args.training.inputs(&settings);
        inputs.extend(sources.iter().map(PathBuf::as_path));
        args.overwrite.check(out, Kind::Model, &inputs)?;
    }
    // A run's config.toml may name a test file, which this command has no use for.
    settings.files.test = None;
    let prepared = prepare(&settings)?;
    let (data, trial) = (&prepared.data, prepared.settings.for_trials().with_genes(&genome.genes)?);
    let ((scores, train_seconds), refit_seconds) = match &args.out {
        None => (dbso_training::score(data, &trial, genome.individual)?, 0.0),
        Some(out) => {
            let trained = dbso_training::train(data, &trial, genome.individual)?;
            trained.model.save(out)?;
            trained.model.describe_budget().inspect(|note| info!("{note}"));
            info!("wrote {}", out.display());
            ((trained.scores, trained.trial_seconds), trained.refit_seconds)
        }
    };
    if let Some(then) = fitness.filter(|then| (then - scores.fitness).abs() > 1e-9) {
        warn!("in its run this trial had T {then:.4}, so the data, a setting or dbso has changed");
    }
    let figures = Figures { genome, scores, train_seconds, refit_seconds };
    output::print(&figures, args.json)
}
