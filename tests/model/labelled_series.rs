//! A series with attacks in it.

use std::ops::Range;

use dbso_common::random::stream;
use rand::seq::SliceRandom;

use super::plant::{SENSORS, later, readings};
use super::{alerts, share};
use crate::support::Folder;

const TRAIN: &str = "train --individual 1,24,0.1 --set training.refit=1 --out m --train year.csv";

/// A year in which the barometer reads 3 high during the `attacks`, which is well within its range.
fn write_year(folder: &Folder, attacks: &[Range<usize>]) {
    let is_attack = |hour: usize| attacks.iter().any(|attack| attack.contains(&hour));
    let year = readings(0..4000, |hour, at, value| {
        value + 3.0 * f64::from(SENSORS[at] == "barometer" && is_attack(hour))
    });
    let label = |row: usize| {
        row.checked_sub(1).map_or("label", |hour| if is_attack(hour) { "attack" } else { "normal" })
    };
    folder.write(
        "year.csv",
        String::from_iter(
            year.lines().enumerate().map(|(row, line)| format!("{line},{}\n", label(row))),
        ),
    );
}

#[test]
fn labels_keep_the_history_and_the_guard_even_with_one_short_attack() {
    let folder = Folder::new();
    let replayed = |hour, at: usize| f64::from(hour >= 1400 && SENSORS[at] == "pressure");
    folder.write("later.csv", later(|hour, at, value| value + 0.8 * replayed(hour, at)));
    for attacks in [&[3900..3910, 0..0][..], &[500..540, 1700..1740, 3100..3140]] {
        write_year(&folder, attacks);
        folder.run(TRAIN).succeeded().logged("judged with the 36 before it");
        let raised = alerts(&folder, "m later.csv");
        let [false_alarms, caught] = [&raised[..1400], &raised[1400..]].map(share);
        assert!((0.005..0.06).contains(&false_alarms) && caught > 0.9, "{false_alarms} {caught}");
    }
    let derived = folder.run("detect m later.csv --derived").succeeded().out;
    assert!(derived.contains("dbso.barometer.deviation"));
}

#[test]
fn no_change_is_accepted_where_attacks_last_as_long() {
    let folder = Folder::new();
    write_year(&folder, &[1000..2000, 3000..3020]);
    folder.run(TRAIN).succeeded().logged("no lasting change will become the baseline");
    folder.write(
        "later.csv",
        later(|_, at, value| value + 5.0 * f64::from(SENSORS[at] == "pressure")),
    );
    assert!(share(&alerts(&folder, "m later.csv")) > 0.99);
}

#[test]
fn labelled_rows_that_are_shuffled_stay_so() {
    let folder = Folder::new();
    write_year(&folder, &[500..540, 1700..1740]);
    let (header, mut rows) = super::clocks::timed(&folder.read("year.csv"), 1);
    rows.shuffle(&mut stream(0, "shuffled", &[]));
    folder.write("year.csv", header + &rows.concat());
    assert!(!folder.run("inspect year.csv").succeeded().out.contains("deviation"));
    assert!(folder.run(&format!("{TRAIN} --split time")).succeeded().log.contains("sorted by it"));
}
