//! Where results go.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anyhow::ensure;
use dbso_common::atomic_file::folder_of;
use serde::Serialize;

/// Prints `result` as one JSON document, or as text for people.
pub fn print(result: &(impl Serialize + Display), json: bool) -> anyhow::Result<()> {
    let text = if json { serde_json::to_string_pretty(result)? } else { result.to_string() };
    Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Refuses, before any work is done, a file that cannot be written or that is one of the `inputs`.
pub fn check_destination(out: &Path, inputs: &[impl AsRef<Path>]) -> anyhow::Result<()> {
    let (name, folder) = (out.display(), folder_of(out));
    ensure!(!out.is_dir(), "cannot write {name}: it is a folder, so name a file in it");
    ensure!(folder.is_dir(), "cannot write {name}: there is no folder {}", folder.display());
    let Ok(existing) = out.canonicalize() else { return Ok(()) };
    let is_input = inputs
        .iter()
        .any(|input| input.as_ref().canonicalize().is_ok_and(|input| input == existing));
    ensure!(!is_input, "will not write over {name}, which is also an input");
    Ok(())
}
