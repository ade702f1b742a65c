//! A folder of Parquet parts, as Spark, Hive and pyarrow write one table.

use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::DataError;
use dbso_common::text::printable;

/// Deeper than any partitioning, so that only a loop of links reaches it.
const DEEPEST: usize = 32;
/// The folder of the rows whose partition column is null.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// A column that is stored as the name of a folder, `name=value`, and not in the files.
pub(in crate::table) type Partition = (String, Option<String>);

pub(in crate::table) struct Part {
    pub path: PathBuf,
    pub partitions: Vec<Partition>,
}

/// The files in `folder` and below it, in the order of their names.
pub(in crate::table) fn parts(folder: &Path) -> Result<Vec<Part>, DataError> {
    let mut parts = Vec::new();
    add_parts(folder, &[], 0, &mut parts)?;
    Ok(parts)
}

fn add_parts(
    folder: &Path,
    partitions: &[Partition],
    depth: usize,
    parts: &mut Vec<Part>,
) -> Result<(), DataError> {
    let failed = |cause: &str| DataError::in_file(&printable(&folder.to_string_lossy()), cause);
    if depth > DEEPEST {
        return Err(failed("the folders are nested too deep; does a link lead in a circle?"));
    }
    if folder.join("_delta_log").exists() {
        return Err(failed(
            "a Delta table also keeps deleted rows in its parts; export it as Parquet",
        ));
    }
    let entries = fs::read_dir(folder).and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
    let mut entries = entries.map_err(|error| failed(&error.to_string()))?;
    entries.sort_by_cached_key(|entry| natural_key(&entry.file_name().to_string_lossy()));
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = entry.path();
        let partition = name.split_once('=').filter(|_| path.is_dir()).map(|(column, value)| {
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            (decoded(column), (value != NULL_PARTITION).then(|| decoded(value)))
        });
        // Writers keep their marks, checksums and unfinished files under such names.
        if name.starts_with(['_', '.']) && partition.is_none() {
            continue;
        }
        let partitions: Vec<_> = partitions.iter().cloned().chain(partition).collect();
        if path.is_dir() {
            add_parts(&path, &partitions, depth + 1, parts)?;
        } else {
            parts.push(Part { path, partitions });
        }
    }
    Ok(())
}

/// Sorts `part-2` before `part-10`: runs of digits compare by their length first.
fn natural_key(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect()
}
