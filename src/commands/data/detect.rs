//! `dbso detect`: a verdict for each row of a file or a stream.

use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use dbso_data::table::Input;
use dbso_sdae::live::{self, Detection, LiveError, Summary};

use crate::options::ModelOptions;
use crate::runtime;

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
    #[command(flatten)]
    model: ModelOptions,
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
    /// Threads that score rows [default: one for each usable core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

impl Detect {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let model = self.model.load()?;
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
    runtime::block_on(async {
        let stop = runtime::interruption()?;
        tokio::select! {
            biased;
            () = stop => Ok(None),
            outcome = tokio::task::spawn_blocking(work) => Ok(Some(outcome?)),
        }
    })
}
