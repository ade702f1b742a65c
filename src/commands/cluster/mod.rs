//! Commands that run or follow a search.

mod credentials;
mod search;
mod status;
mod worker;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    Search(Box<search::Search>),
    Coordinator(Box<search::Coordinate>),
    Worker(worker::Work),
    Status(status::Status),
    Credentials(credentials::Credentials),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Search(command) => command.run(),
            Self::Coordinator(command) => command.run(),
            Self::Worker(command) => command.run(),
            Self::Status(command) => command.run(),
            Self::Credentials(command) => command.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
