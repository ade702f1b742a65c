//! Which files a command may write over.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use dbso_common::atomic_file;
use dbso_common::settings::Files;
use dbso_coordinator::run_files;
use dbso_evaluation::Report;
use dbso_sdae::Model;

#[derive(clap::Args)]
pub struct Overwrite {
    /// Write over a file even if it is of another kind; an input is never written over
    #[arg(long)]
    pub force: bool,
}

/// What a command is about to write.
#[derive(Clone, Copy)]
pub enum Kind {
    Model,
    Onnx,
    Report,
    /// A text file that starts like this.
    Text(&'static str),
}

impl Overwrite {
    /// Refuses, before any work is done, a file that cannot be written, is one of the `inputs`, or
    /// holds something else than this `kind`.
    pub fn check(&self, out: &Path, kind: Kind, inputs: &[&Path]) -> anyhow::Result<()> {
        atomic_file::check(out)?;
        // Writing to a device or a pipe destroys nothing.
        let Some(found) = fs::metadata(out).ok().filter(|found| found.is_file()) else {
            return Ok(());
        };
        refuse_input(out, inputs)?;
        let name = out.display();
        ensure!(
            self.force || !found.permissions().readonly(),
            "will not write over {name}, which is read-only; choose another name, or add --force"
        );
        ensure!(
            self.force || found.len() == 0 || kind.is_in(out),
            "will not write over {name}, which is not {}; choose another name, or add --force",
            kind.description()
        );
        Ok(())
    }
}

/// Fails if a file of the run folder is one of its tables. The run's own config.toml is meant to be
/// given to it again, so that is no input here.
pub fn refuse_tables_in_run(files: &Files) -> anyhow::Result<()> {
    let tables: Vec<_> = files.train.iter().chain(&files.test).map(PathBuf::as_path).collect();
    files
        .out
        .iter()
        .flat_map(|out| run_files(out))
        .try_for_each(|file| refuse_input(&file, &tables))
}

/// Fails if `out` is one of the `inputs` under any name, or a Parquet part of a folder that is one.
pub fn refuse_input(out: &Path, inputs: &[&Path]) -> anyhow::Result<()> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    let Ok(real) = out.canonicalize() else { return Ok(()) };
    let is_part = real.extension().is_some_and(|extension| extension == "parquet");
    let places = real.ancestors().take(if is_part { usize::MAX } else { 1 });
    let holders: Vec<_> = places.filter_map(identity).collect();
    let opened =
        inputs.iter().map(|&path| if path == "-" { Path::new("/dev/stdin") } else { path });
    let is_input = opened.filter_map(identity).any(|input| holders.contains(&input));
    ensure!(!is_input, "will not write over {}, which is also an input", out.display());
    Ok(())
}

impl Kind {
    fn is_in(self, path: &Path) -> bool {
        let mut start = Vec::new();
        // A file that cannot be read is of no known kind.
        let _ = File::open(path).and_then(|file| file.take(256).read_to_end(&mut start));
        match self {
            Self::Model => Model::load(path).is_ok(),
            // Field 1 is the IR version, and field 2 the producer's name.
            Self::Onnx => matches!(start[..], [0x08, _, 0x12, 4, b'd', b'b', b's', b'o', ..]),
            Self::Report => start.starts_with(Report::OPENING.as_bytes()),
            Self::Text(opening) => start.starts_with(opening.as_bytes()),
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Model => "a dbso model",
            Self::Onnx => "an ONNX file from dbso",
            Self::Report => "a report of dbso",
            Self::Text(_) => "an earlier output of this command",
        }
    }
}
