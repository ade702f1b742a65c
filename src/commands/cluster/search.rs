//! `dbso search` and `dbso coordinator`, which differ only in a worker of their own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::tables::{prepare, read_test};
use dbso_common::Settings;
use dbso_coordinator::{Error, Status};
use serde::Serialize;

use crate::destination::{Overwrite, refuse_tables_in_run};
use crate::options::{TrainingOptions, layer};
use crate::runtime;
use crate::{logging, output};

const DEMO_FOLDER: &str = "dbso-demo";

/// Find and train a detector on this machine
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dbso search --demo
  dbso search --train flows.csv --test later.csv --out run
  dbso search --train flows.csv --out run --vary nodes=8..64 --time-limit 20m

The same command on the same folder resumes the run.")]
pub struct Search {
    /// Trials that run at once on this machine [default: one for each usable core]
    #[arg(long, value_name = "N")]
    slots: Option<usize>,
    #[command(flatten)]
    run: RunOptions,
}

/// Run a search on workers that dial in
#[derive(clap::Args)]
#[command(after_help = "Example:
  dbso coordinator --train flows.csv --out run --listen 0.0.0.0:7400
  dbso worker --join run/join.toml    # on each machine

The same command on the same folder resumes the run.")]
pub struct Coordinate {
    #[command(flatten)]
    run: RunOptions,
}

#[derive(clap::Args)]
struct RunOptions {
    /// The run folder [default with --demo: dbso-demo]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A file that is scored once, after the winner is fixed
    #[arg(long, value_name = "FILE", conflicts_with = "demo")]
    test: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    training: TrainingOptions,
    #[command(flatten)]
    search: SearchOptions,
    #[command(flatten)]
    cluster: ClusterOptions,
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Search")]
struct SearchOptions {
    /// Individuals in each generation [default: 20]
    #[arg(long, value_name = "N")]
    population: Option<usize>,
    /// Generations after the random first one; raise it to extend a run [default: 2; 10 with
    /// --recipe paper, and 1 with --demo]
    #[arg(long, value_name = "N")]
    generations: Option<usize>,
    /// How children are bred [default: dbso]
    #[arg(long, value_parser = ["dbso", "bso", "random"])]
    strategy: Option<String>,
    /// Generations that may start before an earlier one ends, to keep many slots busy [default: 0]
    #[arg(long, value_name = "N")]
    overlap: Option<usize>,
    /// The range of layers, nodes, masking or a training setting (repeatable): nodes=16..512,
    /// training.rate=0.0001..0.1 or training.batch=64,256
    #[arg(long, value_name = "NAME=LOW..HIGH", value_parser = gene_range)]
    #[serde(skip)]
    vary: Vec<(String, String)>,
    /// End the search in time to have the model ready by then, such as 90s, 20m or 1h30m
    #[arg(long, value_name = "DURATION")]
    time_limit: Option<String>,
    /// The most weights that the final model may have
    #[arg(long, value_name = "N")]
    max_weights: Option<usize>,
}

fn gene_range(text: &str) -> Result<(String, String), &'static str> {
    let (name, range) =
        text.split_once('=').ok_or("write NAME=LOW..HIGH, such as nodes=16..512")?;
    Ok((name.trim().to_owned(), range.to_owned()))
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Cluster")]
struct ClusterOptions {
    /// Where to listen for workers [default: a free port on loopback]
    #[arg(long, value_name = "HOST[:PORT]")]
    listen: Option<String>,
    /// The address that workers dial [default: the one listened on, or this machine's name]
    #[arg(long, value_name = "HOST[:PORT]")]
    advertise: Option<String>,
    /// A credentials.toml from `dbso credentials` [default: new ones in the run folder]
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// Where to serve the live page, /metrics and /healthz [default: a free port on loopback]
    #[arg(long, value_name = "HOST[:PORT]")]
    dashboard: Option<String>,
}

impl Search {
    pub fn run(self) -> anyhow::Result<()> {
        coordinate(self.run.settings(self.slots)?, true, &self.run)
    }
}

impl Coordinate {
    pub fn run(self) -> anyhow::Result<()> {
        coordinate(self.run.settings(None)?, false, &self.run)
    }
}

impl RunOptions {
    fn settings(&self, slots: Option<usize>) -> anyhow::Result<Settings> {
        let mut settings = self.training.settings([
            layer("files.out", &self.out)?,
            layer("files.test", &self.test)?,
            layer("search", &self.search)?,
            layer("search.space", BTreeMap::from_iter(self.search.vary.clone()))?,
            layer("cluster", &self.cluster)?,
            layer("cluster.slots", slots)?,
        ])?;
        let files = &mut settings.files;
        let out = files.out.take().or(files.demo.then(|| DEMO_FOLDER.into()));
        files.out = Some(out.ok_or(Error::NoFolder)?);
        refuse_tables_in_run(files)?;
        Ok(settings)
    }
}

fn coordinate(settings: Settings, local_worker: bool, options: &RunOptions) -> anyhow::Result<()> {
    let search = crate::search::Search { settings, force: options.overwrite.force, local_worker };
    let progress = |status: &Status| {
        logging::show_progress(status.trials_done, status.trials_total, status.outlook());
    };
    let summary = runtime::block_on(async {
        search.run(prepare, Box::new(read_test), runtime::interruption()?, progress).await
    });
    logging::end_progress();
    output::print(&summary?, options.json)
}
