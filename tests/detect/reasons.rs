//! Why an alert was raised, and warnings of drift.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::fixtures::*;
use crate::support::Folder;

const SENSORS: [&str; 8] = ["tank", "flow", "pressure", "valve", "pump", "heat", "load", "speed"];

/// Sensors that follow one level, with `change` applied to each reading.
fn plant(rows: usize, change: impl Fn(usize, f64) -> f64) -> String {
    let row = |hour: usize| {
        let level = (hour as f64 * 0.37).sin();
        let reading = |sensor: usize| {
            let noise = (hour as f64 * (12.9 + 7.7 * sensor as f64)).sin() * 0.05;
            format!("{:.3}", change(sensor, 5.0 + level * (1.0 + sensor as f64 / 2.0) + noise))
        };
        (0..SENSORS.len()).map(reading).collect::<Vec<_>>().join(",") + "\n"
    };
    SENSORS.join(",") + "\n" + &(0..rows).map(row).collect::<String>()
}

fn drift_warnings(log: &str) -> Vec<&str> {
    log.lines().filter(|line| line.contains("drift")).collect()
}

#[test]
fn the_guard_names_the_sensor_with_a_planted_fault() {
    let folder = Folder::new();
    folder.write("m", model_of(&plant(3000, |_, value| value), "--assume-normal"));
    for (faulty, name) in SENSORS.into_iter().enumerate() {
        folder.write(
            "a.csv",
            plant(200, |sensor, value| if sensor == faulty { value + 20.0 } else { value }),
        );
        let ended = folder.run("detect m a.csv --format jsonl").succeeded();
        for record in ended.json() {
            assert!(
                record["source"] == "guard" && record["columns"][0] == name,
                "{name}: {record}"
            );
            assert!(record["attack_type"].is_null());
        }
        assert!(
            drift_warnings(&ended.log)[0].contains(&format!("led by `{name}`")),
            "{}",
            ended.log
        );
    }
}

#[test]
fn the_classifier_gives_the_likely_type_and_the_guard_says_unknown() {
    let records =
        demo().run("detect m flows.csv --format jsonl --alerts-only --carry label").json();
    let scans: Vec<_> =
        records.iter().filter(|record| record["input"]["label"] == "scan").collect();
    let named = scans.iter().filter(|r| r["source"] == "classifier" && r["attack_type"] == "scan");
    assert!(scans.len() > 200 && 10 * named.count() > 8 * scans.len());
    let guarded: Vec<_> = records.iter().filter(|record| record["source"] == "guard").collect();
    assert!(!guarded.is_empty() && guarded.iter().all(|record| record["attack_type"] == "unknown"));
}

#[test]
fn drift_is_reported_once_with_its_columns_and_not_for_the_training_rows() {
    let folder = demo();
    folder.write("same.csv", dbso::demo::Part::Train.csv());
    assert_eq!(drift_warnings(&folder.run("detect m same.csv").log), [""; 0]);
    for (column, value, kind) in
        [("ttl", "", "missing cells in"), ("state", "new", "unknown categories in")]
    {
        let late = |number, cell: &str| if number > 1000 { value } else { cell }.to_owned();
        folder.write("a.csv", with_cells(column, late));
        let log = folder.run("detect m a.csv").succeeded().log;
        let mut warnings = drift_warnings(&log);
        warnings.retain(|warning| warning.contains(kind));
        let expected = format!("rows 1001 to 2000: {kind} `{column}` (100%, in training 0%)");
        assert!(warnings.len() == 1 && warnings[0].contains(&expected), "{log}");
    }
}

#[test]
fn drift_is_reported_for_the_rows_before_an_input_fails() {
    let (folder, mut gzip) = (demo(), GzEncoder::new(Vec::new(), Compression::none()));
    gzip.write_all(with_cells("ttl", |_, _| String::new()).as_bytes()).unwrap();
    let whole = gzip.finish().unwrap();
    // Too few of the 3,000 rows remain to fill a stretch.
    folder.write("cut.gz", &whole[..whole.len() / 4]);
    let ended = folder.run("detect m cut.gz");
    assert!(ended.code == Some(1) && ended.log.contains("truncated"), "{}", ended.log);
    assert!(drift_warnings(&ended.log)[0].contains("missing cells in `ttl`"), "{}", ended.log);
}
