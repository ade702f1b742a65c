//! `dbso completions`

use std::io::{self, Write};
use std::process::ExitCode;

use clap_complete::Shell;

/// Print a script with which a shell completes dbso's commands and options
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(dbso completions bash)")]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self, mut cli: clap::Command) -> anyhow::Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "dbso", &mut script);
        io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
