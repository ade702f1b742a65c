//! Results on standard output.

use std::fmt::Display;
use std::io::{self, Write};

use dbso_common::text::escape_reordering;
use serde::Serialize;

/// Prints `result` as one JSON document, or as text for people.
pub fn print(result: &(impl Serialize + Display), json: bool) -> anyhow::Result<()> {
    let text = if json { serde_json::to_string_pretty(result)? } else { result.to_string() };
    Ok(writeln!(io::stdout(), "{}", escape_reordering(text.trim_end(), r"\u"))?)
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
