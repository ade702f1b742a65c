//! A simulated plant with no attack data.

use std::fmt::Write;
use std::ops::Range;

use dbso_common::random::stream;
use rand::RngExt;

use super::{alerts, budget_bound, json, number, share};
use crate::support::Folder;

pub const SENSORS: [&str; 8] =
    ["level", "inflow", "outflow", "pressure", "barometer", "volts", "pump", "spare_pump"];
const HOURS: usize = 1500;

/// Hourly readings from `start` on, each passed through `export` with its hour and sensor.
pub fn readings(hours: Range<usize>, export: impl Fn(usize, usize, f64) -> f64) -> String {
    let mut text = SENSORS.join(",");
    for hour in hours {
        let mut random = stream(0, "plant", &[hour as u64]);
        let mut noise = |size: f64| size * (random.random::<f64>() - 0.5);
        let (day, weather) = ((hour as f64 / 3.82).sin(), (hour as f64 / 37.0).sin());
        let (level, pump) = (4.0 + 1.5 * day + noise(0.1), f64::from(day < 0.0));
        let values = [
            level,
            pump * (104.0 - level + noise(0.5)),
            50.0 + 20.0 * day + noise(4.0),
            30.0 + level + 8.0 * pump + noise(0.2),
            1013.0 + 12.0 * weather + noise(1.0),
            2.98 + noise(0.02),
            pump,
            0.0,
        ];
        for (sensor, value) in values.into_iter().enumerate() {
            write!(text, "{}{}", if sensor == 0 { '\n' } else { ',' }, export(hour, sensor, value))
                .unwrap();
        }
    }
    text + "\n"
}

/// A model `m` from a first stretch of readings, and the next stretch as `later.csv`.
pub fn trained(options: &str) -> Folder {
    let folder = Folder::new();
    folder.write("year.csv", readings(0..6000, |_, _, value| value));
    folder.write("later.csv", later(|_, _, value| value));
    let figures = json(
        &folder,
        &format!("train --train year.csv --assume-normal --individual 2,24,0.02 --out m {options}"),
    );
    assert!(number(&figures["ac_clean"]) > 0.65, "synthetic faults go unnoticed: {figures}");
    folder
}

pub fn later(export: impl Fn(usize, usize, f64) -> f64) -> String {
    readings(6000..6000 + HOURS, |hour, sensor, value| export(hour - 6000, sensor, value))
}

#[track_caller]
fn assert_budget(folder: &Folder, file: &str, window: usize) {
    let rate = share(&alerts(folder, &format!("m {file}")));
    assert!(rate < budget_bound(1800 / window, HOURS / window), "{rate} with a window of {window}");
}

#[test]
fn an_idle_pump_that_starts_raises_an_alert_and_a_window_holds_the_budget() {
    for window in [1, 6] {
        let folder = trained(&format!("--window {window}"));
        assert_budget(&folder, "later.csv", window);
        let starts =
            |hour, sensor: usize| (500..520).contains(&hour) && SENSORS[sensor] == "spare_pump";
        folder.write(
            "started.csv",
            later(|hour, sensor, value| if starts(hour, sensor) { 1.0 } else { value }),
        );
        assert_eq!(share(&alerts(&folder, "m started.csv")[500 + window / 2..520]), 1.0);
    }
}

#[test]
fn an_export_with_three_significant_digits_stays_within_the_budget() {
    for window in [1, 6] {
        let folder = trained(&format!("--window {window}"));
        folder.write("rounded.csv", later(|_, _, value| format!("{value:.2e}").parse().unwrap()));
        assert_budget(&folder, "rounded.csv", window);
    }
}

#[test]
fn the_first_rows_of_a_stream_are_no_alerts() {
    let folder = trained("");
    let first_rows = (0..10).flat_map(|stream| {
        let start = 6000 + 103 * stream;
        folder.write("start.csv", readings(start..start + 36, |_, _, value| value));
        alerts(&folder, "m start.csv")
    });
    let rate = share(&Vec::from_iter(first_rows));
    assert!(rate < budget_bound(1800, 360), "{rate}");
}

#[test]
fn a_lost_sensor_does_not_blind_the_detector_to_the_others() {
    let folder = trained("");
    let [whole, lacking] = [false, true].map(|is_lost| {
        let export = |hour: usize, sensor: usize, value| match SENSORS[sensor] {
            "volts" if is_lost => f64::NAN,
            "pressure" if hour % 100 >= 90 => value + 0.7,
            _ => value,
        };
        folder.write("attacked.csv", later(export));
        let raised = alerts(&folder, "m attacked.csv");
        share(&Vec::from_iter((0..HOURS).filter(|hour| hour % 100 >= 90).map(|hour| raised[hour])))
    });
    assert!(whole > 0.5 && lacking > 0.8 * whole, "{lacking} of the attacks, against {whole}");
}

#[test]
fn the_papers_recipe_says_that_it_cannot_learn_without_attacks() {
    let folder = Folder::new();
    folder.write("year.csv", later(|_, _, value| value));
    for command in ["train --individual 1,4,0", "search --out run"] {
        let ended =
            folder.run(&format!("{command} --train year.csv --assume-normal --recipe paper"));
        ended.failed_naming(&["no attacks", "--recipe robust"]);
    }
}

#[test]
fn a_wild_sensor_among_only_four_is_not_taken_for_noise() {
    let four = |text: String| -> String {
        text.lines()
            .map(|line| line.split(',').take(4).collect::<Vec<_>>().join(",") + "\n")
            .collect()
    };
    let folder = Folder::new();
    folder.write("year.csv", four(readings(0..6000, |_, _, value| value)));
    folder.run("train --train year.csv --assume-normal --individual 1,16,0.05 --out m").succeeded();
    for (wild, shift) in [4.0, 120.0, 50.0, 12.0].into_iter().enumerate() {
        let shifted = later(|_, sensor, value| if sensor == wild { value + shift } else { value });
        folder.write("wild.csv", four(shifted));
        let caught = share(&alerts(&folder, "m wild.csv --fixed-baseline"));
        assert!(caught > 0.9, "{}: {caught}", SENSORS[wild]);
    }
}
