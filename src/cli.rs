//! The `dbso` command line: arguments, wiring and printing.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::{commands, logging, output};

/// Finds and trains small intrusion detectors that keep working on noisy input.
#[derive(Parser)]
#[command(name = "dbso", version, after_help = "Try it on simulated flows:\n  dbso search --demo")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    log: logging::LogOptions,
}

/// Runs the command with these `arguments`, of which the first is its own name.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let cli = Cli::parse_from(arguments);
    logging::start(&cli.log);
    match cli.command.run(Cli::command) {
        Ok(code) => code,
        // Whoever read our output, such as `head`, has seen enough.
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            logging::fatal(&cli.log, &error);
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_commands_help_has_an_example() {
        Cli::command().debug_assert();
        for command in Cli::command().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains(&format!("dbso {}", command.get_name())), "{command}");
        }
    }
}
