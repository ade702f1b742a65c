//! `dbso detect`: a verdict for each row of a file or a stream.

use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use dbso_common::table::Input;
use dbso_sdae::Model;
use dbso_sdae::live::{self, Detection, LiveError, Summary};

/// Some rows got the verdict `error`.
const MALFORMED_ROWS: u8 = 3;
/// A signal came before the end of the input.
const INTERRUPTED: u8 = 130;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Csv,
    Jsonl,
}

/// Give each row of a file or a stream a verdict, with the reason for each alert
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dbso detect run/model.safetensors flows.csv > verdicts.csv
  dbso detect run/model.safetensors conn.log --follow --alerts-only --carry ts,id.orig_h

The exit status is 3 if some rows could not be read.")]
pub struct Detect {
    /// A model from `search`, `train` or `calibrate`
    model: PathBuf,
    /// The rows, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The form of the verdicts
    #[arg(long, value_enum, default_value = "csv")]
    format: Format,
    /// Wait for more rows at the end of the file, also through log rotation
    #[arg(long)]
    follow: bool,
    /// Leave out the rows whose verdict is normal
    #[arg(long)]
    alerts_only: bool,
    /// Input columns to copy into the output, such as a time or an address
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    carry: Vec<String>,
    /// Move the threshold to this share of normal rows [default: the model's own]
    #[arg(long, value_name = "RATE")]
    false_alarms: Option<f64>,
    /// Threads that score rows [default: one for each usable core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

impl Detect {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let mut model = Model::load(&self.model)?;
        if let Some(budget) = self.false_alarms {
            model.set_false_alarms(budget)?;
        }
        let input = if self.follow { Input::follow(&self.file)? } else { Input::open(&self.file)? };
        let format = match self.format {
            Format::Csv => live::Format::Csv,
            Format::Jsonl => live::Format::JsonLines,
        };
        let threads = self.threads.and_then(|count| NonZero::new(count.into()));
        let options =
            live::Options { format, alerts_only: self.alerts_only, carry: self.carry, threads };
        let detection = Detection::new(model, options);
        let progress = detection.progress();
        let outcome = until_signal(|| detection.run(input, io::stdout()))?;
        // A signal is the usual end of `--follow`; otherwise it leaves rows without a verdict.
        let complete = outcome.transpose()?.is_some() || self.follow;
        let summary: Summary = progress.summary();
        if summary.errors > 0 {
            tracing::warn!("{summary}");
        } else {
            tracing::info!("{summary}");
        }
        Ok(match summary.errors {
            _ if !complete => INTERRUPTED.into(),
            0 => ExitCode::SUCCESS,
            _ => MALFORMED_ROWS.into(),
        })
    }
}

/// What `work` returns, or `None` if the program is told to stop first.
fn until_signal(
    work: impl FnOnce() -> Result<Summary, LiveError> + Send + 'static,
) -> anyhow::Result<Option<Result<Summary, LiveError>>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let outcome = runtime.block_on(async {
        #[cfg(unix)]
        let mut terminate =
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
        #[cfg(windows)]
        let mut terminate = tokio::signal::windows::ctrl_close()?;
        tokio::select! {
            biased;
            _ = tokio::signal::ctrl_c() => Ok(None),
            _ = terminate.recv() => Ok(None),
            outcome = async { tokio::task::spawn_blocking(work).await } => Ok(Some(outcome?)),
        }
    });
    runtime.shutdown_background();
    outcome
}
