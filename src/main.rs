//! The `dbso` command line: arguments, wiring and printing.

mod commands;
mod logging;
mod options;
mod output;

use std::process::ExitCode;

use clap::Parser;

/// Finds and trains small intrusion detectors that keep working on noisy input.
#[derive(Parser)]
#[command(name = "dbso", version)]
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
