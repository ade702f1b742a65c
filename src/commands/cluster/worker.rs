//! `dbso worker`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use dbso_common::settings::ClusterSettings;
use dbso_worker::{Invitation, Worker};

use crate::runtime;

/// Train individuals for a coordinator
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dbso worker --join run/join.toml --slots 8")]
pub struct Work {
    /// The coordinator's join.toml; the worker waits for it to appear
    #[arg(long, value_name = "FILE")]
    join: PathBuf,
    /// Trials that run at once [default: one for each usable core]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=ClusterSettings::MOST_SLOTS as u64))]
    slots: Option<usize>,
    /// The name in the coordinator's log [default: HOST-PID]
    #[arg(long)]
    name: Option<String>,
    /// Give up after this long without a coordinator
    #[arg(long, value_name = "SECONDS", default_value = "600")]
    patience: u64,
}

impl Work {
    pub fn run(self) -> anyhow::Result<()> {
        runtime::block_on(async {
            let stop = runtime::interruption()?;
            let patience = Duration::from_secs(self.patience);
            let worker =
                Worker::new(Invitation::JoinFile(self.join), self.name, self.slots, patience)?;
            Ok(worker.run(stop).await?)
        })
    }
}
