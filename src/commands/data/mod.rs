//! Commands that read or fetch data files.

mod detect;
mod fetch;
mod inspect;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    Detect(detect::Detect),
    Inspect(inspect::Inspect),
    Fetch(fetch::Fetch),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Detect(command) => command.run(),
            Self::Inspect(command) => command.run().map(|()| ExitCode::SUCCESS),
            Self::Fetch(command) => command.run().map(|()| ExitCode::SUCCESS),
        }
    }
}
