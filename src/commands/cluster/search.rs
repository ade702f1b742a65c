//! `dbso search` and `dbso coordinator`, which differ only in a worker of their own.

use std::future::pending;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use anyhow::Context;
use dbso::tables::{prepare, read_test};
use dbso_common::Settings;
use dbso_coordinator::{Coordinator, Error, Status};
use dbso_worker::{Way, Worker};
use serde::Serialize;
use tokio::task::spawn_blocking;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use crate::options::{TrainingOptions, layer};
use crate::runtime;
use crate::{logging, output};

const DEMO_FOLDER: &str = "dbso-demo";

/// Find and train a detector on this machine
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dbso search --demo
  dbso search --train flows.csv --test later.csv --out run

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
    /// Generations after the random first one; raise it to extend a run [default: 10, or 3 with
    /// --demo]
    #[arg(long, value_name = "N")]
    generations: Option<usize>,
    /// How children are bred [default: dbso]
    #[arg(long, value_parser = ["dbso", "bso", "random"])]
    strategy: Option<String>,
    /// Generations that may start before an earlier one ends, to keep many slots busy [default: 0]
    #[arg(long, value_name = "N")]
    overlap: Option<usize>,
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
        coordinate(self.run.settings(self.slots)?, true, self.run.json)
    }
}

impl Coordinate {
    pub fn run(self) -> anyhow::Result<()> {
        coordinate(self.run.settings(None)?, false, self.run.json)
    }
}

impl RunOptions {
    fn settings(&self, slots: Option<usize>) -> anyhow::Result<Settings> {
        let mut settings = self.training.settings([
            layer("files.out", &self.out)?,
            layer("files.test", &self.test)?,
            layer("search", &self.search)?,
            layer("cluster", &self.cluster)?,
            layer("cluster.slots", slots)?,
        ])?;
        let files = &mut settings.files;
        let out = files.out.take().or(files.demo.then(|| DEMO_FOLDER.into()));
        files.out = Some(out.ok_or(Error::NoFolder)?);
        Ok(settings)
    }
}

fn coordinate(settings: Settings, local_worker: bool, json: bool) -> anyhow::Result<()> {
    dbso_sdae::instruction_set()?;
    let slots = settings.cluster.slots;
    let summary = runtime::block_on(async {
        let mut stop = pin!(runtime::interruption()?);
        let reading = spawn_blocking(move || prepare(&settings));
        let prepared = tokio::select! {
            read = reading => read??,
            () = &mut stop => return Err(Error::Interrupted.into()),
        };
        let coordinator = Coordinator::open(prepared, read_test).await?;
        let (ticket, sha256, data) = coordinator.for_local_worker();
        let worker = async {
            if local_worker {
                let name = Some("local".into());
                let worker = Worker::new(Way::Known(ticket), name, slots, Duration::MAX)?;
                // The coordinator's log already tells all that this worker does.
                let work = worker.holding(sha256, data).run(pending());
                work.with_subscriber(NoSubscriber::new()).await?;
            }
            pending::<Result<_, dbso_worker::Error>>().await
        };
        let progress = |status: &Status| {
            logging::show_progress(status.trials_done, status.trials_total, status.outlook());
        };
        tokio::select! {
            summary = coordinator.run(stop, progress) => Ok(summary?),
            failure = worker => failure.context("the local worker failed"),
        }
    });
    logging::end_progress();
    output::print(&summary?, json)
}
