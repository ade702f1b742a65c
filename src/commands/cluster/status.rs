//! `dbso status`.

use std::path::PathBuf;

use dbso_coordinator::Overview;

use crate::output;

/// Show how searches stand, and over several their mean and spread
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dbso status run\n  dbso status seeds/* --json")]
pub struct Status {
    /// Run folders, running or finished
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self) -> anyhow::Result<()> {
        output::print(&Overview::read(&self.folders)?, self.json)
    }
}
