//! `dbso export` and the model file in other runtimes. These need Python with the packages in
//! `requirements.txt`, as `python3` or named by `DBSO_PYTHON`.

use std::fs;
use std::process::Command;

use dbso_common::random::stream;
use rand::RngExt;

use super::{TEST, TRAIN, demo, plant};
use crate::support::{Folder, public_file};

/// Holds the export of the model `m` against `detect` on `rows`.
pub fn assert_runtimes_agree(folder: &Folder, rows: &str) {
    assert!(folder.run("export m --onnx m.onnx").succeeded().log.contains("left to the caller"));
    folder.write(
        "verdicts.csv",
        folder.run(&format!("detect m {rows} --fixed-baseline")).succeeded().out,
    );
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/model/other_runtimes.py");
    let rows = rows.strip_prefix('@').map_or(folder.path(rows), public_file);
    let python = std::env::var_os("DBSO_PYTHON").unwrap_or("python3".into());
    let output =
        Command::new(python).arg(script).arg(rows).current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs Python with onnxruntime"]
fn onnxruntime_agrees_on_blank_odd_and_wild_cells() {
    let folder = demo();
    for file in ["data/demo-train.csv", TEST] {
        let flows = fs::read_to_string(folder.path(file)).unwrap();
        folder.write(file, flows.replacen("sent_bytes", "score", 1).replacen("ttl", "v7", 1));
    }
    let flows = fs::read_to_string(folder.path(TEST)).unwrap();
    let spoilt = flows.lines().enumerate().map(|(row, line)| {
        let spoil = |(column, cell): (usize, &str)| match (row % 7, column) {
            _ if row == 0 => cell.to_owned(),
            (1, _) if (row + column) % 4 == 0 => String::new(),
            (2, 4..=6) => format!(" {} ", cell.to_uppercase()),
            (3, 5) => "gopher".to_owned(),
            (4, _) if column == 7 + row % 10 => "inf".to_owned(),
            (5, 3..) if row % 5 == 0 => String::new(),
            (6, 7..=16) if row % 2 == 0 => (row * column % 90).to_string(),
            _ => cell.to_owned(),
        };
        line.split(',').enumerate().map(spoil).collect::<Vec<_>>().join(",") + "\n"
    });
    folder.write("spoilt.csv", spoilt.collect::<String>());
    for recipe in ["robust", "paper"] {
        folder.run(&format!("{TRAIN} --recipe {recipe} --individual 2,24,0.1 --out m")).succeeded();
        assert_runtimes_agree(&folder, "spoilt.csv");
    }
}

#[test]
#[ignore = "needs Python with onnxruntime"]
fn onnxruntime_agrees_on_letter_case_lists_and_nulls() {
    let folder = Folder::new();
    let trained = |row: usize| {
        let history = ["ShAD", "shad", "Sr", "F", "f"][row % 5];
        let lifetimes = ["30.000000,0.500000", "60.000000", "-"][row % 3];
        format!("{}\t{history}\t{lifetimes}\n", row * 37 % 211)
    };
    let log: String = (0..1500).map(trained).collect();
    folder.write("train.log", format!("#fields\tbytes\thistory\tlifetimes\n{log}"));
    folder.run("train --train train.log --assume-normal --individual 1,8,0.1 --out m").succeeded();
    let later = |row: usize| {
        let history = ["ShAD", "shad", "SHAD", "sR", "F", "f", "false", ""][row % 8];
        let lifetimes = ["30.0,0.5", "60", "", "-", "NaN", "30.0,0.55", "30,0.50"][row % 7];
        format!("{},{history},\"{lifetimes}\"\n", row * 3)
    };
    let rows: String = (0..56).map(later).collect();
    folder.write("later.csv", format!("bytes,history,lifetimes\n{rows}"));
    assert_runtimes_agree(&folder, "later.csv");
}

#[test]
#[ignore = "needs Python with onnxruntime"]
fn onnxruntime_agrees_on_noisy_numbers_with_a_code_for_missing() {
    let folder = Folder::new();
    let table = |rows: std::ops::Range<u64>, most_noise: f64| {
        let line = |row: u64| {
            let mut random = stream(0, "noisy numbers", &[row]);
            let (level, noise) = (random.random::<f64>(), most_noise * random.random::<f64>());
            let cell = |column: u64| match random.random_range(-1.0..1.0) {
                _ if (row + column).is_multiple_of(41) => "-999,".to_owned(),
                off => format!("{:.3},", level + f64::from(row % 4 + column == 0) + noise * off),
            };
            String::from_iter((0..12).map(cell))
                + if row.is_multiple_of(4) { "attack\n" } else { "normal\n" }
        };
        "a,b,c,d,e,f,g,h,i,j,k,l,label\n".to_owned() + &String::from_iter(rows.map(line))
    };
    folder.write("train.csv", table(0..4000, 0.05));
    folder.write("noisy.csv", table(4000..5000, 0.6));
    let options = "--set data.missing=[-999] --individual 1,16,0.1 --set training.refit=0";
    folder.run(&format!("train --train train.csv {options} --out m")).succeeded();
    assert_runtimes_agree(&folder, "noisy.csv");
}

#[test]
#[ignore = "needs Python with onnxruntime"]
fn onnxruntime_agrees_on_released_models() {
    let (folder, fixtures) =
        (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/sdae/tests/fixtures"));
    for (model, rows) in [
        ("format-1/model", "format-1/rows"),
        ("format-2/flows", "format-1/rows"),
        ("format-2/plant", "format-2/plant-rows"),
    ] {
        fs::copy(format!("{fixtures}/{model}.safetensors"), folder.path("m")).unwrap();
        assert_runtimes_agree(&folder, &format!("{fixtures}/{rows}.csv"));
    }
}

#[test]
#[ignore = "needs Python with onnxruntime"]
fn onnxruntime_agrees_on_a_plant_if_the_caller_smooths() {
    let folder = plant::trained("--window 6");
    folder.write(
        "drifting.csv",
        plant::later(|hour, sensor, value| value + f64::from(sensor == 0) * hour as f64 / 500.0),
    );
    assert_runtimes_agree(&folder, "drifting.csv");
}

#[test]
#[ignore = "needs Python with onnxruntime, and the public data"]
fn public_data_gets_the_same_verdicts_in_onnxruntime() {
    let (folder, train) = (Folder::new(), "@nsl-kdd/KDDTrain+.txt.gz");
    folder
        .run(&format!("train --train {train} --individual 2,32,0.1 --set training.refit=0 --out m"))
        .succeeded();
    assert_runtimes_agree(&folder, "@nsl-kdd/KDDTest+.txt.gz");
}
