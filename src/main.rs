//! The `dbso` command line: arguments, wiring and printing.

mod commands;
mod destination;
mod logging;
mod options;
mod output;
mod runtime;

use std::process::ExitCode;

use clap::Parser;

/// Finds and trains small intrusion detectors that keep working on noisy input.
#[derive(Parser)]
#[command(name = "dbso", version, after_help = "Try it on simulated flows:\n  dbso search --demo")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    log: logging::LogOptions,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    logging::start(&cli.log);
    match cli.command.run() {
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
    use clap::CommandFactory;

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
