//! What a plant's detector must not be blind to, and how it uses the past.

use dbso_common::random::stream;
use dbso_sdae::{Detector, Model};
use rand::RngExt;

use super::plant::{SENSORS, later, readings, trained};
use super::{alerts, budget_bound, share};
use crate::support::Folder;

const WIDE: usize = 24;

/// Sensors around 100 that each follow two of four slow waves, with a standard deviation near 1.
fn wide_plant(rows: std::ops::Range<usize>) -> Vec<[f64; WIDE]> {
    let row = |row: usize| {
        let mut random = stream(0, "wide plant", &[row as u64]);
        let waves = [5.1, 7.3, 11.9, 17.7].map(|period| (row as f64 / period).sin());
        std::array::from_fn(|at| {
            100.0 + waves[at % 4] + waves[(at / 4 + at + 1) % 4] + 0.3 * random.random::<f64>()
        })
    };
    rows.map(row).collect()
}

fn table(rows: &[[f64; WIDE]]) -> String {
    let line = |row: &[f64; WIDE]| row.map(|value| format!("{value:.5}")).join(",") + "\n";
    Vec::from_iter((0..WIDE).map(|at| format!("s{at}"))).join(",")
        + "\n"
        + &String::from_iter(rows.iter().map(line))
}

fn verdicts(model: &Model, rows: &[[f64; WIDE]]) -> Vec<bool> {
    let assessed = Detector::new(model).unwrap().assess_table(table(rows)).unwrap();
    assessed.iter().map(|row| row.score >= model.threshold()).collect()
}

fn wide_models() -> [Model; 2] {
    let folder = Folder::new();
    folder.write("plant.csv", table(&wide_plant(0..2000)));
    ["", "--history 0"].map(|options| {
        folder
            .run(&format!(
                "train --train plant.csv --assume-normal --individual 1,24,0.1 --out m {options}"
            ))
            .succeeded();
        Model::load(folder.path("m")).unwrap()
    })
}

/// The model of format 1 was trained on the first 2,000 rows of `wide_plant`.
fn released_model() -> Model {
    Model::load(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/sdae/tests/fixtures/format-1/plant.safetensors"
    ))
    .unwrap()
}

#[test]
fn no_wild_plant_is_normal_and_going_further_out_never_ends_an_alert() {
    let [series, rows_alone] = wide_models();
    let normal = wide_plant(2000..2200);
    for model in [&series, &rows_alone, &released_model()] {
        assert!(share(&verdicts(model, &normal)) < budget_bound(200, normal.len()));
        let upsets: [fn(f64) -> f64; 3] = [|_| 0.0, |value| 1.1 * value, |value| value + 10.0];
        for upset in upsets {
            assert_eq!(
                share(&verdicts(model, &Vec::from_iter(normal.iter().map(|row| row.map(upset))))),
                1.0
            );
        }
        let mut random = stream(0, "directions", &[]);
        for _ in 0..20 {
            let moved = random.random_range(0.1..1.0);
            let direction = [(); WIDE]
                .map(|()| f64::from(random.random_bool(moved)) * random.random_range(-1.0..1.0));
            let mut before = vec![false; normal.len()];
            for size in [4.0, 8.0, 30.0, 100.0, 1e4] {
                let shifted = normal
                    .iter()
                    .map(|row| std::array::from_fn(|at| row[at] + size * direction[at]));
                let now = verdicts(model, &Vec::from_iter(shifted));
                assert!(
                    before.iter().zip(&now).all(|(&before, &now)| now || !before),
                    "{size} along {direction:?}"
                );
                before = now;
            }
        }
    }
    for model in [&series, &rows_alone] {
        let year = wide_plant(0..2000);
        for sensor in 0..WIDE {
            let [low, high] = [f64::min, f64::max]
                .map(|end| year.iter().map(|row| row[sensor]).reduce(end).unwrap());
            let mut rows = normal[..50].to_vec();
            rows.iter_mut().for_each(|row| row[sensor] = high + 0.5 * (high - low));
            assert_eq!(share(&verdicts(model, &rows)), 1.0, "half a range beyond s{sensor}");
        }
    }
}

#[test]
fn stuck_frozen_replayed_drifting_and_blank_readings_raise_alerts_that_name_the_sensor() {
    let folder = trained("");
    let sound = later(|_, _, value| value);
    let sound = Vec::from_iter(
        sound
            .lines()
            .skip(1)
            .map(|line| Vec::from_iter(line.split(',').map(|cell| cell.parse::<f64>().unwrap()))),
    );
    let records = |fault: &dyn Fn(usize, usize, f64) -> f64| {
        let faulty = later(
            |hour, sensor, value| if hour >= 500 { fault(hour, sensor, value) } else { value },
        );
        folder.write("faulty.csv", faulty);
        folder.run("detect m faulty.csv --format jsonl").succeeded().json()
    };
    let named = |records: &[serde_json::Value], name: &str| {
        share(&Vec::from_iter(records.iter().map(|record| record["columns"][0] == name)))
    };
    let raised = |records: &[serde_json::Value]| {
        share(&Vec::from_iter(records.iter().map(|record| record["verdict"] == "attack")))
    };

    for stuck in [0, 2, 3, 4] {
        let records =
            records(&|_, sensor, value| if sensor == stuck { sound[500][sensor] } else { value });
        assert!(named(&records[524..], SENSORS[stuck]) >= 0.9, "{}", SENSORS[stuck]);
    }
    assert_eq!(raised(&records(&|_, sensor, _| sound[500][sensor])[524..]), 1.0);
    assert_eq!(raised(&records(&|_, _, _| f64::NAN)[500..]), 1.0);
    let replayed =
        records(&|hour, sensor, value| if sensor == 0 { sound[hour - 300][0] } else { value });
    assert!(raised(&replayed[500..]) > 0.8, "{}", raised(&replayed[500..]));

    let drifted = records(&|hour, sensor, value| {
        value * (1.0 + f64::from(sensor == 0) * 0.2 * (hour - 500) as f64 / 1000.0)
    });
    // The level is at odds with the pressure and the outflow, so any of the three may lead.
    let blames_level = |record: &serde_json::Value| {
        record["columns"].as_array().is_some_and(|all| all.contains(&"level".into()))
    };
    let blamed = share(&Vec::from_iter(drifted[1400..].iter().map(blames_level)));
    assert!(blamed > 0.9, "{blamed}");
    let errors = drifted
        .iter()
        .zip(&sound)
        .skip(1400)
        .filter(|(record, _)| record["columns"][0] == "level")
        .map(|(record, sound)| {
            let [read, expected] =
                ["read", "expected"].map(|key| record["readings"][0][key].as_f64().unwrap());
            assert!((1.17..1.21).contains(&(read / sound[0])), "{record}");
            // The value that fits best lies towards the true one; the other sensors do not pin it down.
            (expected - sound[0]).abs() < read - sound[0]
        });
    assert!(share(&Vec::from_iter(errors)) > 0.9);
}

#[test]
fn verdicts_depend_on_the_history_alone_whatever_the_threads_bad_rows_or_restarts() {
    let folder = trained("--window 3");
    let rows = readings(
        6000..30_000,
        |hour, sensor, value| if (hour + sensor) % 97 == 0 { f64::NAN } else { value },
    );
    let lines = Vec::from_iter(rows.lines());
    let scores = |arguments: &str| {
        let records = folder.run(&format!("detect m {arguments}")).out;
        assert!(
            records.starts_with("row,") && records.lines().next().unwrap().ends_with(",expected_3")
        );
        let records = records.lines().skip(1).map(|line| Vec::from_iter(line.split(',')));
        Vec::from_iter(
            records.filter(|cells| cells[1] != "error").map(|cells| cells[1..].join(",")),
        )
    };
    folder.write("long.csv", &rows);
    let whole = scores("long.csv --threads 1");
    assert!(whole.len() == 24_000 && whole == scores("long.csv --threads 4"));

    folder.write(
        "spoilt.csv",
        [&lines[..900], &["1,2,lots,4,5,6,7,8"], &lines[900..]].concat().join("\n"),
    );
    assert!(scores("spoilt.csv") == whole);
    // The history is 36 rows, and the window reaches 2 further.
    folder.write("part.csv", [&lines[..1], &lines[1 + 5000 - 38..1 + 6000]].concat().join("\n"));
    assert!(scores("part.csv")[38..] == whole[5000..6000]);

    let without_ids = |records: Vec<String>| {
        Vec::from_iter(records.iter().map(|record| record.split(',').take(2).collect::<String>()))
    };
    folder.write("growing.csv", lines[..1001].join("\n") + "\n");
    scores("growing.csv --state state.json");
    folder.append("growing.csv", &(lines[1001..1101].join("\n") + "\n"));
    assert_eq!(
        without_ids(scores("growing.csv --state state.json")),
        without_ids(whole[1000..1100].to_vec())
    );
}

#[test]
fn attacks_among_the_last_rows_that_were_declared_normal_are_still_caught_later() {
    let attack = |hour: usize, sensor: usize, value: f64| {
        value + f64::from(sensor == 3 && hour % 1000 >= 950) * 1.5
    };
    let folder = Folder::new();
    folder.write(
        "year.csv",
        readings(
            0..6000,
            |hour, sensor, value| if hour > 4000 { attack(hour, sensor, value) } else { value },
        ),
    );
    folder.write("later.csv", later(attack));
    folder
        .run("train --train year.csv --assume-normal --out m")
        .succeeded()
        .logged("lasting upsets");
    assert!(share(&alerts(&folder, "m later.csv")[950..1000]) > 0.9);
}
