//! Models and rows to detect on.

use std::sync::LazyLock;

use dbso::demo::Part;

use crate::support::Folder;

pub static FLOWS: LazyLock<String> = LazyLock::new(|| Part::Test.csv());
static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| model_of(&Part::Train.csv(), "--seed 0"));

/// A model trained on `table` with some `options`.
pub fn model_of(table: &str, options: &str) -> Vec<u8> {
    let folder = Folder::new();
    folder.write("train.csv", table);
    folder
        .run(&format!("train --train train.csv --individual 1,16,0.3 --out m {options}"))
        .succeeded();
    std::fs::read(folder.path("m")).unwrap()
}

/// A folder with a model `m` of the demo flows, and their test part as `flows.csv`.
pub fn demo() -> Folder {
    let folder = Folder::new();
    folder.write("m", &*MODEL);
    folder.write("flows.csv", &*FLOWS);
    folder
}

/// Line `number` of the flows, where 0 is the header.
pub fn line(number: usize) -> &'static str {
    FLOWS.lines().nth(number).unwrap()
}

/// The flows with the cell in `column` changed in each row.
pub fn with_cells(column: &str, change: impl Fn(usize, &str) -> String) -> String {
    let place = line(0).split(',').position(|name| name == column).unwrap();
    let changed = FLOWS.lines().enumerate().map(|(number, line)| {
        let mut cells: Vec<_> = line.split(',').map(String::from).collect();
        if number > 0 {
            cells[place] = change(number, &cells[place]);
        }
        cells.join(",") + "\n"
    });
    changed.collect()
}

/// A CSV record without its row number.
pub fn verdict(record: &str) -> &str {
    record.split_once(',').unwrap().1
}
