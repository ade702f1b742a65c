//! The subcommands, grouped by what they work on.

mod cluster;
mod completions;
mod data;
mod model;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Cluster(cluster::Command),
    #[command(flatten)]
    Model(model::Command),
    #[command(flatten)]
    Data(data::Command),
    Completions(completions::Args),
}

impl Command {
    /// `cli` describes the whole command line, for its completions.
    pub fn run(self, cli: fn() -> clap::Command) -> anyhow::Result<ExitCode> {
        match self {
            Self::Cluster(command) => command.run(),
            Self::Model(command) => command.run(),
            Self::Data(command) => command.run(),
            Self::Completions(args) => args.run(cli()),
        }
    }
}
