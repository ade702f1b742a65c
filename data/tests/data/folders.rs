//! A folder of Parquet parts is one table.

use std::fs;
use std::path::Path;

use dbso_data::{DataError, TrainingData, prepare};

use crate::support::*;

fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

fn train_on(folder: &Path) -> Result<TrainingData, DataError> {
    prepare(&settings(&[folder], "")).map(|prepared| prepared.data)
}

#[test]
fn parts_are_read_in_the_order_of_their_numbers() {
    let folder = tempfile::tempdir().unwrap();
    for part in 0..20 {
        let rows = flows_batch().slice(part * ROWS / 20, ROWS / 20);
        let rows = if part == 7 { rows.project(&[3, 2, 1, 0]).unwrap() } else { rows };
        write(folder.path(), &format!("part-{part}.parquet"), parquet_of(&rows));
    }
    write(folder.path(), "part-3a.parquet", parquet_of(&flows_batch().slice(0, 0)));
    write(folder.path(), "_SUCCESS", "");
    write(folder.path(), ".part-0.parquet.crc", "crc");
    assert!(essence(&train_on(folder.path()).unwrap()) == essence(&train(flows())));
}

#[test]
fn the_names_of_partitions_are_columns() {
    let folder = tempfile::tempdir().unwrap();
    let sites = [("__HIVE_DEFAULT_PARTITION__", "-"), ("north%20gate", "north gate")];
    for (index, (name, _)) in sites.iter().enumerate() {
        let rows = flows_batch().slice(index * ROWS / 2, ROWS / 2);
        write(folder.path(), &format!("site={name}/0.parquet"), parquet_of(&rows));
    }
    let text = flows_with("site", |row| sites[2 * row / ROWS].1.to_owned());
    assert!(essence(&train_on(folder.path()).unwrap()) == essence(&train(text)));
}

#[test]
fn a_folder_with_anything_else_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    assert_names(train_on(folder.path()), &["no Parquet files"]);
    write(folder.path(), "a.parquet", parquet_of(&flows_batch()));
    write(folder.path(), "b.csv", flows());
    assert_names(train_on(folder.path()), &["b.csv", "no Parquet file"]);
    write(folder.path(), "_delta_log/0.json", "{}");
    assert_names(train_on(folder.path()), &["Delta"]);
}
