//! Lasting changes after training: they alert, are accepted, and are told.

use serde_json::Value;

use super::plant::{SENSORS, readings, trained};
use super::{alerts, json, number, share};
use crate::support::Folder;

/// The row at which each change begins, and that by which it must have been accepted.
const START: usize = 500;
const ACCEPTED: usize = 1700;
const ROWS: usize = 4000;

/// Writes `changed.csv`, in which a `sensor` reads what `change` makes of its value after so many rows.
fn write_change(folder: &Folder, sensor: &str, change: impl Fn(usize, f64) -> f64) {
    let export = |hour: usize, at: usize, value| match (hour - 6000).checked_sub(START) {
        Some(rows) if SENSORS[at] == sensor => change(rows, value),
        _ => value,
    };
    folder.write("changed.csv", readings(6000..6000 + ROWS, export));
}

fn records(folder: &Folder, options: &str, status: &str) -> Vec<Value> {
    let all = folder
        .run(&format!("detect m changed.csv --incidents --format jsonl {options}"))
        .succeeded()
        .json();
    all.into_iter().filter(|record| record["status"] == status).collect()
}

#[test]
fn a_step_is_one_incident_and_then_the_baseline_against_which_small_faults_still_show() {
    let folder = trained("");
    let is_faulty = |rows: usize| (3000..3050).contains(&rows);
    write_change(&folder, "pressure", |rows, value| value + 5.0 + 0.8 * f64::from(is_faulty(rows)));
    let raised = alerts(&folder, "m changed.csv");
    assert_eq!(share(&raised[START..START + 900]), 1.0);
    assert!(share(&raised[ACCEPTED..3500]) < 0.06, "{}", share(&raised[ACCEPTED..3500]));
    assert!(share(&raised[3500..3550]) > 0.9);
    assert_eq!(share(&alerts(&folder, "m changed.csv --fixed-baseline")[START..]), 1.0);

    let opened =
        Vec::from_iter(records(&folder, "", "open").iter().map(|it| number(&it["first_row"])));
    assert_eq!(opened, [501.0, 3501.0]);
    let [baseline] = &records(&folder, "", "baseline")[..] else { panic!("not one record") };
    assert!((number(&baseline["offsets"]["pressure"]) - 5.0).abs() < 0.1, "{baseline}");
    assert_eq!(baseline["columns"][0], "pressure");
    let table = folder.run("detect m changed.csv --incidents").succeeded();
    table.logged("the baseline is: pressure +");
    assert!(
        table.out.lines().any(|line| line.starts_with("baseline,") && line.contains("pressure +"))
    );

    let figures = json(&folder, "evaluate m changed.csv --assume-normal");
    assert!((number(&figures["false_alarm_rate"]) - share(&raised)).abs() < 1e-9);
}

#[test]
fn a_drift_that_no_single_row_shows_still_opens_an_incident() {
    let folder = trained("");
    write_change(&folder, "pressure", |rows, value| value + 1e-4 * rows as f64);
    assert!(share(&alerts(&folder, "m changed.csv")) < 0.15);
    let baselines = records(&folder, "", "baseline");
    assert!(
        baselines.last().is_some_and(|it| number(&it["offsets"]["pressure"]) > 0.1),
        "{baselines:?}"
    );
    assert!(!records(&folder, "", "open").is_empty());
}

#[test]
fn stuck_and_wild_sensors_and_faults_of_800_rows_are_never_accepted() {
    let folder = trained("");
    let flickering = |rows: usize, _| 33.3 + 0.001 * f64::from(rows.is_multiple_of(10));
    // A flickering sensor is not called stuck, and now and then its value fits the others.
    for (change, least) in [
        ((|_, _| 33.3) as fn(usize, f64) -> f64, 1.0),
        (flickering, 0.95),
        (|_, value| value + 1000.0, 1.0),
    ] {
        write_change(&folder, "pressure", change);
        assert!(share(&alerts(&folder, "m changed.csv")[START + 30..]) >= least);
        assert_eq!(records(&folder, "", "baseline"), [Value::Null; 0]);
    }
    // Between the faults the sensor is a little off, which must not count as their start.
    let is_faulty = |rows: usize| rows % 1200 >= 400;
    write_change(&folder, "pressure", |rows, value| {
        value + if is_faulty(rows) { 2.0 } else { 0.05 }
    });
    let raised = alerts(&folder, "m changed.csv");
    assert!((START..ROWS).all(|row| raised[row] || !is_faulty(row - START)));
}

#[test]
fn the_end_of_a_change_needs_no_waiting() {
    let folder = trained("");
    write_change(&folder, "pressure", |rows, value| value + 5.0 * f64::from(rows < 2000));
    assert!(share(&alerts(&folder, "m changed.csv")[START + 2200..]) < 0.06);
    assert_eq!(records(&folder, "", "baseline").last().unwrap()["baseline"], "as in training");
}

#[test]
fn sensors_that_grow_noisy_lower_the_scores_and_are_named() {
    let folder = trained("");
    let noise = |hour: usize, at: usize| {
        [0.07, 0.3, 2.5, 0.12, 0.7]
            .get(at)
            .map_or(0.0, |size| size * (hour as f64 * (1.3 + 0.4 * at as f64)).sin())
    };
    folder.write(
        "changed.csv",
        readings(6000..6000 + ROWS, |hour, at, value| {
            value + noise(hour, at) * f64::from(hour >= 6000 + START)
        }),
    );
    let rate = |options| share(&alerts(&folder, &format!("m changed.csv {options}"))[ACCEPTED..]);
    assert!(rate("") < 0.6 * rate("--fixed-baseline"), "{} {}", rate(""), rate("--fixed-baseline"));
    let told = records(&folder, "", "baseline")[0]["baseline"].to_string();
    assert!(told.contains("scores lowered by") && told.contains(" for "), "{told}");
}

#[test]
fn noise_that_would_hide_other_faults_is_not_accepted() {
    let folder = trained("");
    write_change(&folder, "pressure", |rows, value| value + 1.5 * (rows as f64 * 2.4).sin());
    assert!(share(&alerts(&folder, "m changed.csv")[ACCEPTED..]) > 0.9);
}

#[test]
fn the_baseline_depends_on_neither_threads_nor_restarts() {
    let folder = trained("--window 2");
    write_change(&folder, "pressure", |rows, value| value + 3.0 + 0.8 * (rows as f64 * 2.4).sin());
    let without_ids = |arguments: &str| {
        let mut records =
            folder.run(&format!("detect m {arguments} --format jsonl")).succeeded().json();
        records.iter_mut().for_each(|record| drop(record.as_object_mut().unwrap().remove("id")));
        records
    };
    let whole = without_ids("changed.csv --threads 1");
    assert!(whole.iter().any(|record| record["offsets"]["pressure"].is_number()));
    assert!(whole == without_ids("changed.csv --threads 4"));
    let (text, mut parts) = (folder.read("changed.csv"), Vec::new());
    for lines in Vec::from_iter(text.split_inclusive('\n')).chunks(701) {
        folder.append("log.csv", &lines.concat());
        parts.extend(without_ids("log.csv --state state"));
    }
    assert!(whole == parts);
}

#[test]
fn calibrating_on_a_change_does_not_blind_the_model() {
    let folder = trained("");
    write_change(&folder, "pressure", |_, value| value + 5.0);
    folder
        .run("calibrate m changed.csv --out calibrated")
        .succeeded()
        .logged("a lasting change began");
    write_change(&folder, "pressure", |rows, value| value + 0.8 * f64::from(rows < 50));
    assert!(share(&alerts(&folder, "calibrated changed.csv")[START..START + 50]) > 0.9);

    folder.write(
        "short.csv",
        readings(0..700, |_, at, value| value + 5.0 * f64::from(SENSORS[at] == "pressure")),
    );
    folder.run("calibrate m short.csv --out blind").failed_naming(&["train again"]);
}
