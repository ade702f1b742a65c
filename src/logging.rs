//! The log on standard error.

use std::io::{self, IsTerminal};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Log")]
pub struct LogOptions {
    /// The form of the log on standard error
    #[arg(long, global = true, value_enum, default_value = "text")]
    log_format: LogFormat,
}

pub fn start(options: &LogOptions) {
    let log = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false);
    match options.log_format {
        LogFormat::Text => log.with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).init(),
    }
}

/// Reports the error that ends the program.
pub fn fatal(options: &LogOptions, error: &anyhow::Error) {
    match options.log_format {
        LogFormat::Text => eprintln!("error: {error:#}"),
        LogFormat::Json => tracing::error!("{error:#}"),
    }
}
