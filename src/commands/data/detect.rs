//! `dbso detect`: a verdict for each row of a file or a stream.

use std::io;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dbso_data::follow::{Inputs, Lost};
use dbso_evaluation::Recording;
use dbso_sdae::live::{self, Detection, LiveError, Progress, Summary};

use crate::destination::{Kind, Overwrite, refuse_input};
use crate::options::{ModelOptions, RowOptions};
use crate::report::Page;
use crate::runtime;

/// Some rows got the verdict `error`.
const MALFORMED_ROWS: u8 = 3;
/// Some rows were gone before they could be read.
const LOST_ROWS: u8 = 4;
/// A signal came before the end of the input.
const INTERRUPTED: u8 = 130;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Csv,
    Jsonl,
    /// JSON Lines in the Elastic Common Schema
    Ecs,
}

/// Give each row of a file or a stream a verdict, with the reason for each alert
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dbso detect run/model.safetensors flows.csv > verdicts.csv
  dbso detect run/model.safetensors conn.log --follow --alerts-only --carry ts,id.orig_h
  dbso detect run conn.log --follow --state conn.state --incidents --by id.orig_h --format ecs

The exit status is 3 if some rows could not be read, and 4 if some were lost.")]
pub struct Detect {
    #[command(flatten)]
    model: ModelOptions,
    /// Files of rows, read as one stream, or - for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// The form of the verdicts
    #[arg(long, value_enum, default_value = "csv")]
    format: Format,
    /// Wait for more rows at the end of the file, also through log rotation
    #[arg(long)]
    follow: bool,
    /// Follow without the rows that the file has already
    #[arg(long, requires = "follow")]
    from_end: bool,
    /// Remember in this file how far it has come, and go on from there
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Write a record when an incident opens and when it closes, in place of one for each row
    #[arg(long)]
    incidents: bool,
    /// Keep incidents apart by these columns, such as the source address; implies --incidents
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    by: Vec<String>,
    /// A TOML file of rules for harmless alerts, read again when it changes
    #[arg(long, value_name = "FILE")]
    mute: Option<PathBuf>,
    /// Leave out the rows whose verdict is normal or muted
    #[arg(long)]
    alerts_only: bool,
    /// Input columns to copy into the output, such as a time or an address
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    carry: Vec<String>,
    /// Add the model's derived columns to each record, as its ONNX graph takes them
    #[arg(long, conflicts_with_all = ["incidents", "by"])]
    derived: bool,
    /// At the end, write a page with the score over time and the columns behind it
    #[arg(long, value_name = "FILE.html", conflicts_with = "follow")]
    report: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
    /// Threads that score rows [default: one for each usable core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    #[command(flatten)]
    rows: RowOptions,
}

impl Detect {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let model = self.model.load()?;
        let inputs = match &self.files[..] {
            [path] if self.follow => {
                Inputs::Followed { path: path.clone(), from_end: self.from_end }
            }
            _ if self.follow => anyhow::bail!("--follow takes one file; run a detector for each"),
            _ => Inputs::Files(self.files.clone()),
        };
        if let Some(state) = &self.state {
            let read: Vec<&Path> =
                self.files.iter().chain(&self.mute).map(PathBuf::as_path).collect();
            anyhow::ensure!(
                !read.contains(&state.as_path()),
                "--state names a file that is an input"
            );
            refuse_input(state, &read)?;
        }
        if let Some(page) = &self.report {
            let read =
                self.files.iter().chain(&self.mute).chain(&self.state).chain([&self.model.model]);
            self.overwrite.check(
                page,
                Kind::Report,
                &Vec::from_iter(read.map(PathBuf::as_path)),
            )?;
        }
        let options = live::Options {
            format: match self.format {
                Format::Csv => live::Format::Csv,
                Format::Jsonl => live::Format::JsonLines,
                Format::Ecs => live::Format::Ecs,
            },
            alerts_only: self.alerts_only,
            carry: self.carry,
            derived: self.derived,
            threads: self.threads.and_then(|count| NonZero::new(count.into())),
            selection: self.rows.selection()?,
            incidents: self.incidents || !self.by.is_empty(),
            by: self.by,
            mute: self.mute,
            state: self.state,
            model_file: Some(self.model.model.clone()),
        };
        let mut detection = Detection::new(model.clone(), options);
        let recording = self.report.as_ref().map(|_| Recording::default());
        if let Some(recording) = &recording {
            detection = recording.attach(detection);
        }
        let progress = detection.progress();
        let end = until_signal(&progress, || detection.run(inputs, io::stdout()))?;
        if let Some((path, recording)) = self.report.as_ref().zip(recording) {
            let page = Page { path, model: &self.model.model, rows: &self.files };
            page.write(&recording.pictures(&model)?, None)?;
        }
        let summary = progress.summary();
        let has_lost = summary.lost != Lost::default();
        if summary.errors > 0 || has_lost {
            tracing::warn!("{summary}");
        } else {
            tracing::info!("{summary}");
        }
        Ok(match end {
            // A signal is the usual end of `--follow`; otherwise it leaves rows without a verdict.
            End::Stopped if !self.follow => INTERRUPTED.into(),
            End::Abandoned => INTERRUPTED.into(),
            _ if has_lost => LOST_ROWS.into(),
            _ if summary.errors > 0 => MALFORMED_ROWS.into(),
            _ => ExitCode::SUCCESS,
        })
    }
}

enum End {
    Finished,
    /// By a signal, after whole records.
    Stopped,
    /// By a second signal, while the output was not taking the last records.
    Abandoned,
}

fn until_signal(
    progress: &Progress,
    work: impl FnOnce() -> Result<Summary, LiveError> + Send + 'static,
) -> anyhow::Result<End> {
    runtime::block_on(async {
        let first_signal = runtime::interruption()?;
        let mut work = tokio::task::spawn_blocking(work);
        tokio::select! {
            biased;
            () = first_signal => progress.stop(),
            outcome = &mut work => return Ok(outcome?.map(|_| End::Finished)?),
        }
        let second_signal = runtime::interruption()?;
        tracing::info!("stopping once the current records are written");
        tokio::select! {
            () = second_signal => Ok(End::Abandoned),
            outcome = work => Ok(outcome?.map(|_| End::Stopped)?),
        }
    })
}
