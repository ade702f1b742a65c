//! `dbso fetch`: data to try the tool on.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::fetch::{self, Download, NSL_KDD};
use dbso_common::text::shell_word;

use crate::destination::Overwrite;

#[derive(Clone, Copy, clap::ValueEnum)]
enum DataSet {
    /// The NSL-KDD benchmark (22 MB), downloaded and checked against its SHA-256
    NslKdd,
    /// The simulated flows of `--demo` as CSV; needs no network
    Demo,
}

/// Get a data set's training and test file, and print the search command for them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dbso fetch nsl-kdd --out data")]
pub struct Fetch {
    #[arg(value_enum)]
    data_set: DataSet,
    /// The folder for the files
    #[arg(long, value_name = "DIR", default_value = "data")]
    out: PathBuf,
    /// Another address that has the same files
    #[arg(long, value_name = "URL")]
    mirror: Option<String>,
    #[command(flatten)]
    overwrite: Overwrite,
}

impl Fetch {
    pub fn run(self) -> anyhow::Result<()> {
        let force = self.overwrite.force;
        let (paths, note) = match self.data_set {
            DataSet::NslKdd => {
                let address = self.mirror.as_deref().unwrap_or(NSL_KDD.address);
                let note = "NSL-KDD is by Tavallaee, Bagheri, Lu and Ghorbani (2009): cite them";
                (Download { address, ..NSL_KDD }.fetch(&self.out, force)?, note)
            }
            DataSet::Demo => (fetch::demo(&self.out, force)?, "these flows are simulated"),
        };
        tracing::info!("{note}");
        let [train, test] = paths.map(|path| {
            // A path that starts with a dash would be taken for an option.
            let dot = if path.to_string_lossy().starts_with('-') { "." } else { "" };
            shell_word(&Path::new(dot).join(path).to_string_lossy())
        });
        Ok(writeln!(io::stdout(), "dbso search --train {train} --test {test} --out run")?)
    }
}
