//! A plant's real history: with times, lasting changes and stops.

use super::plant::{SENSORS, later, readings};
use super::{alerts, share};
use crate::support::Folder;

const TRAIN: &str = "train --assume-normal --individual 1,32,0.1";

/// The rows of a `table`, each with a time, `hours` apart from 1 January 2030 on. Months have 28 days.
pub fn timed(table: &str, hours: usize) -> (String, Vec<String>) {
    let mut lines = table.lines();
    let header = format!("time,{}\n", lines.next().unwrap());
    let line = |(row, cells): (usize, &str)| {
        let (day, hour) = (row * hours / 24, row * hours % 24);
        format!("2030-{:02}-{:02} {hour:02}:00:00,{cells}\n", 1 + day / 28, 1 + day % 28)
    };
    (header, lines.enumerate().map(line).collect())
}

#[test]
fn a_training_file_in_any_order_gives_the_same_model_and_a_stream_at_another_pace_is_named() {
    let folder = Folder::new();
    let (header, rows) = timed(&readings(0..2000, |_, _, value| value), 1);
    let newest_first = header.clone() + &String::from_iter(rows.iter().rev().cloned());
    folder.write("sorted.csv", header.clone() + &rows.concat());
    folder.write("backwards.csv", newest_first);
    folder.write(
        "shuffled.csv",
        header.clone() + &String::from_iter((0..2000).map(|row| &rows[row * 777 % 2000][..])),
    );
    folder.run(&format!("{TRAIN} --train sorted.csv --out m")).succeeded();
    let verdicts = folder.run("detect m sorted.csv").succeeded();
    assert!(!verdicts.log.contains("WARN"), "{}", verdicts.log);
    for file in ["backwards.csv", "shuffled.csv"] {
        folder
            .run(&format!("{TRAIN} --train {file} --out other"))
            .succeeded()
            .logged("sorted by it");
        assert!(folder.run("detect other sorted.csv").out == verdicts.out, "{file}");
    }
    folder.run("detect m backwards.csv").logged("the rows run backwards in `time`");
    folder.write("sparse.csv", header + &timed(&later(|_, _, value| value), 2).1.concat());
    folder
        .run("detect m sparse.csv")
        .logged("7200 s apart in `time`, but those of training were 3600 s");
}

#[test]
fn ranges_of_dates_pick_rows_and_mute_alerts_but_no_model_remembers_one() {
    let folder = Folder::new();
    let pressure = |hour, sensor: usize| f64::from(hour >= 1344 && SENSORS[sensor] == "pressure");
    let (header, rows) =
        timed(&readings(0..2016, |hour, at, value| value + 9.0 * pressure(hour, at)), 1);
    folder.write("all.csv", header + &rows.concat());
    let trained = folder.run(&format!("{TRAIN} --train all.csv --where time=..2030-02-28 --out m"));
    trained.succeeded().logged("672 rows are skipped, and 1344 kept");
    assert_eq!(share(&alerts(&folder, "m all.csv")[1344..]), 1.0);
    let rule = |range| format!("[[mute]]\nreason = 'Works'\nwhere = {{ time = '{range}' }}");
    folder.write("mute.toml", rule("2030-03-01 12:00..2030-03-02"));
    folder.run("detect m all.csv --mute mute.toml").logged("muted 36 alerts");
    folder.write("mute.toml", rule("01/03/2030..02/03/2030"));
    folder.run("detect m all.csv --mute mute.toml").failed_naming(&["no range of dates"]);
}

#[test]
fn a_change_that_lasts_to_the_end_of_training_is_the_new_normal() {
    let folder = Folder::new();
    let raised = |sensor: usize, value: f64| value + 30.0 * f64::from(SENSORS[sensor] == "outflow");
    let export = |hour, sensor, value| if hour >= 5750 { raised(sensor, value) } else { value };
    folder.write("year.csv", readings(0..6000, export));
    folder.write("later.csv", later(|_, sensor, value| raised(sensor, value)));
    folder.run(&format!("{TRAIN} --train year.csv --out m")).succeeded();
    let rate = share(&alerts(&folder, "m later.csv"));
    // Unlearnt, every row would alert. So short a stretch does not yet show all of the weather.
    assert!(rate < 0.5, "{rate}");
}

#[test]
fn a_sensor_that_is_dead_at_the_end_of_training_is_not_the_new_normal() {
    let folder = Folder::new();
    let dead = |sensor: usize, value| if SENSORS[sensor] == "outflow" { 0.0 } else { value };
    folder.write(
        "year.csv",
        readings(0..6000, |hour, at, value| if hour >= 5800 { dead(at, value) } else { value }),
    );
    folder.write("later.csv", later(|_, sensor, value| dead(sensor, value)));
    folder.run(&format!("{TRAIN} --train year.csv --out m")).succeeded();
    assert!(share(&alerts(&folder, "m later.csv")) > 0.99);
}

#[test]
fn the_files_of_two_machines_are_not_interleaved() {
    let folder = Folder::new();
    let (header, rows) = timed(&readings(0..2000, |_, _, value| value), 1);
    let other = timed(&readings(7..2007, |_, _, value| 1.2 * value), 1).1.concat();
    folder.write("a.csv", header.clone() + &rows.concat());
    folder.write("b.csv", header + &other.replace(":00,", ":07,"));
    folder
        .run(&format!("{TRAIN} --train a.csv b.csv --out m"))
        .succeeded()
        .logged("stay as they are");
    assert!(share(&alerts(&folder, "m a.csv")) < 0.06);
}

#[test]
fn a_reading_that_is_off_by_a_few_times_its_noise_is_caught_and_named() {
    let folder = Folder::new();
    folder.write("year.csv", readings(0..4000, |_, _, value| value));
    let off = |hour, sensor: usize| f64::from(hour >= 1000 && SENSORS[sensor] == "pressure");
    folder.write("later.csv", later(|hour, sensor, value| value + 0.6 * off(hour, sensor)));
    folder.run(&format!("{TRAIN} --train year.csv --out m")).succeeded();
    let records = folder.run("detect m later.csv --format jsonl").succeeded().json();
    let names_it = |record: &&serde_json::Value| {
        record["columns"].as_array().is_some_and(|columns| columns.contains(&"pressure".into()))
    };
    assert!(records[1000..].iter().filter(names_it).count() > 450);
    assert!(records[..1000].iter().filter(|record| record["verdict"] == "attack").count() < 60);
}

#[test]
fn a_gap_starts_the_history_afresh() {
    let folder = Folder::new();
    let (header, rows) = timed(&readings(0..6000, |_, _, value| value), 1);
    folder.write("year.csv", header.clone() + &rows[..4000].concat());
    folder.run(&format!("{TRAIN} --train year.csv --out m")).succeeded();
    let kept = (4000..6000).filter(|row| row % 100 < 88).map(|row| &rows[row][..]);
    let gaps = header + &String::from_iter(kept);
    folder.write("gaps.csv", &gaps);
    let untimed = gaps.lines().map(|line| line.split_once(',').unwrap().1.to_owned() + "\n");
    folder.write("untimed.csv", String::from_iter(untimed));
    let after_gaps = |file| {
        share(&Vec::from_iter(
            alerts(&folder, &format!("m {file}")).into_iter().step_by(88).skip(1),
        ))
    };
    assert!(after_gaps("gaps.csv") < 0.2 && after_gaps("untimed.csv") > 0.9);
}

#[test]
fn a_running_total_that_wraps_is_judged_by_its_rate() {
    let folder = Folder::new();
    // The meter counts what flows out, or half of that while it is `tampered` with.
    let metered = |table: String, tampered: std::ops::Range<usize>| {
        let mut total = 40_000.0;
        let line = |(row, line): (usize, &str)| match line.split(',').nth(2).unwrap().parse::<f64>()
        {
            Ok(outflow) => {
                total =
                    (total + outflow / if tampered.contains(&row) { 2.0 } else { 1.0 }) % 65_536.0;
                format!("{line},{total:.1}\n")
            }
            Err(_) => format!("{line},volume\n"),
        };
        String::from_iter(table.lines().enumerate().map(line))
    };
    folder.write("year.csv", metered(readings(0..4000, |_, _, value| value), 0..0));
    folder.write("later.csv", metered(later(|_, _, value| value), 1401..1501));
    folder
        .run(&format!("{TRAIN} --train year.csv --out m"))
        .succeeded()
        .logged("`volume` is a running total");
    let raised = alerts(&folder, "m later.csv");
    assert!(share(&raised[..1400]) < 0.06 && share(&raised[1400..]) > 0.95);
}

#[test]
fn an_upset_that_is_left_out_is_named_by_its_time() {
    let folder = Folder::new();
    let off = |hour, sensor: usize| {
        f64::from((672..700).contains(&hour) && SENSORS[sensor] == "pressure")
    };
    let (header, rows) =
        timed(&readings(0..4000, |hour, at, value| value + 5.0 * off(hour, at)), 1);
    folder.write("year.csv", header + &rows.concat());
    folder
        .run(&format!("{TRAIN} --train year.csv --out m"))
        .logged("2030-02-01 00:00:00 to 2030-02-0");
}

#[test]
fn a_stop_is_normal_if_it_recurs() {
    let folder = Folder::new();
    let stop =
        |sensor: usize, value| if sensor < 4 || SENSORS[sensor] == "pump" { 0.0 } else { value };
    folder.write(
        "later.csv",
        later(|hour, at, value| if hour >= 100 { stop(at, value) } else { value }),
    );
    for (stops, alerting) in [(&[500][..], 0.9..1.1), (&[500, 1500], 0.0..0.3)] {
        let is_stopped = |hour| stops.iter().any(|&start| (start..start + 100).contains(&hour));
        folder.write(
            "year.csv",
            readings(
                0..6000,
                |hour, at, value| if is_stopped(hour) { stop(at, value) } else { value },
            ),
        );
        folder.run(&format!("{TRAIN} --train year.csv --out m")).succeeded();
        let rate = share(&alerts(&folder, "m later.csv")[140..200]);
        assert!(alerting.contains(&rate), "{rate} after stops at {stops:?}");
    }
}
