//! Verdicts under default settings: on tables of numbers, on wild values, and whatever the order of
//! the training files.

use std::ops::Range;

use dbso_common::random::stream;
use dbso_sdae::{Detector, Model};
use rand::RngExt;

use super::plant::{SENSORS, later, readings};
use super::{TEST, alerts, budget_bounds, demo, json, number, share};
use crate::support::Folder;

const QUICK: &str = "--individual 1,32,0.1 --set training.members=1 --set training.refit=2";

/// Six numbers. In every third row, an attack, the first two agree closely. The last is narrow for
/// its size.
fn numbers(rows: Range<u64>) -> Vec<([f64; 6], bool)> {
    let row = |row: u64| {
        let mut cells: [f64; 6] = stream(0, "numbers", &[row]).random();
        if row.is_multiple_of(3) {
            cells[0] = 0.4 + 0.02 * cells[0];
            cells[1] = 0.5 * cells[1] + cells[0];
        }
        cells[5] += 100.0;
        (cells, row.is_multiple_of(3))
    };
    rows.map(row).collect()
}

fn table(rows: &[([f64; 6], bool)]) -> String {
    let line = |(cells, is_attack): &([f64; 6], bool)| {
        let cells =
            cells.map(|cell| if cell.is_nan() { String::new() } else { format!("{cell:e}") });
        format!("{},{}\n", cells.join(","), if *is_attack { "attack" } else { "normal" })
    };
    "a,b,c,d,e,f,label\n".to_owned() + &String::from_iter(rows.iter().map(line))
}

fn normal(rows: Range<u64>) -> Vec<([f64; 6], bool)> {
    numbers(rows).into_iter().filter(|(_, is_attack)| !is_attack).collect()
}

/// With a model `m` of these `rows`.
fn trained(rows: &[([f64; 6], bool)], options: &str) -> Folder {
    let folder = Folder::new();
    folder.write("train.csv", table(rows));
    folder.run(&format!("train --train train.csv --out m {options}")).succeeded();
    folder
}

#[test]
fn a_labelled_table_of_numbers_uses_its_budget() {
    let folder = trained(&numbers(0..9000), QUICK);
    folder.write("test.csv", table(&numbers(9000..15_000)));
    let figures = json(&folder, "evaluate m test.csv");
    assert!(
        budget_bounds(0.03, 1000, 4000).contains(&number(&figures["false_alarm_rate"])),
        "{figures}"
    );
    assert!(number(&figures["detection_rate"]) > 0.95, "{figures}");
}

#[test]
fn slight_noise_costs_the_demo_few_attacks() {
    let folder = demo();
    folder.run("train --train data/demo-train.csv --out m").succeeded();
    let figures = json(&folder, &format!("evaluate m {TEST}"));
    let slight = &figures["faults"][0];
    assert!(slight["fault"] == "gaussian" && slight["level"] == 0.001);
    let loss = number(&figures["detection_rate"]) - number(&slight["detection_rate"]);
    assert!(loss < 0.04, "{loss}");
}

#[test]
fn an_absurd_value_alerts_among_blanks_too_and_opens_an_incident_by_itself() {
    let folder = trained(&numbers(0..4000), QUICK);
    let mut rows = normal(4000..4300);
    let mut one = rows[..40].to_vec();
    one[20].0[2] = 1e30;
    folder.write("one.csv", table(&one));
    assert!(folder.run("detect m one.csv --incidents").succeeded().out.contains("\nopen,"));
    for (index, (cells, _)) in rows.iter_mut().enumerate() {
        cells[index % 6] = if index % 4 < 2 { 1e30 } else { -1e9 };
        (1..=index % 5).for_each(|next| cells[(index + next) % 6] = f64::NAN);
    }
    folder.write("wild.csv", table(&rows));
    assert_eq!(share(&alerts(&folder, "m wild.csv")), 1.0);
}

#[test]
fn beyond_the_training_range_further_out_never_scores_lower() {
    let (all, rows) = (numbers(0..3000), numbers(3000..3100));
    let models = [
        (&all, QUICK),
        (&all, "--recipe paper"),
        (&normal(0..3000), "--individual 1,16,0.1"),
        (&normal(0..3000), "--individual 1,16,0.1 --history 6"),
    ];
    for (train, options) in models {
        let model = Model::load(trained(train, options).path("m")).unwrap();
        for (column, side) in (0..6).flat_map(|column| [(column, -1.0), (column, 1.0)]) {
            let end = all.iter().map(|(cells, _)| side * cells[column]).fold(f64::MIN, f64::max);
            let mut before = vec![f32::MIN; rows.len()];
            for beyond in [1e-3, 0.02, 0.1, 0.4, 1.0, 3.0, 20.0, 1e4, 1e30] {
                let mut moved = rows.clone();
                moved.iter_mut().for_each(|(cells, _)| cells[column] = side * (end + beyond));
                let now = Detector::new(&model).unwrap().assess_table(table(&moved)).unwrap();
                for (before, now) in before.iter_mut().zip(now) {
                    assert!(now.score >= *before, "{options}: {beyond} beyond {column}, {side}");
                    *before = now.score;
                }
            }
        }
    }
}

/// The alerts among the rows of a plant whose pressure is `raised` from its 500th hour on.
fn alerts_with_pressure(folder: &Folder, raised: f64) -> f64 {
    let change = |hour, sensor: usize| f64::from(hour >= 500 && SENSORS[sensor] == "pressure");
    folder.write("later.csv", later(|hour, sensor, value| value + raised * change(hour, sensor)));
    share(&alerts(folder, "m later.csv")[550..])
}

#[test]
fn a_file_with_a_plants_further_mode_is_learnt_wherever_it_stands_and_blinds_nothing() {
    let folder = Folder::new();
    let with_spare_pump = |_, sensor: usize, value| match SENSORS[sensor] {
        "spare_pump" => 1.0,
        "outflow" => value + 45.0,
        _ => value,
    };
    folder.write("year.csv", readings(0..4000, |_, _, value| value));
    folder.write("mode.csv", readings(4000..4400, with_spare_pump));
    folder.write("harmless.csv", later(with_spare_pump));
    for files in ["year.csv mode.csv", "mode.csv year.csv"] {
        let options = "--assume-normal --individual 1,32,0.1 --out m";
        folder.run(&format!("train --train {files} {options}")).succeeded();
        let [usual, odd] = [0.0, -2.0].map(|by| alerts_with_pressure(&folder, by));
        let harmless = share(&alerts(&folder, "m harmless.csv"));
        assert!(usual < 0.1 && harmless < 0.1 && odd > 0.9, "{usual}, {harmless}, {odd}: {files}");
    }
}

#[test]
fn modes_that_come_once_blind_nothing_in_one_file_either() {
    let folder = Folder::new();
    for [a, b] in [[2000..3000, 0..0], [0..500, 2500..3000], [1000..2000, 2000..3000]] {
        let export = |hour, sensor: usize, value| match SENSORS[sensor] {
            "outflow" if a.contains(&hour) => value + 90.0,
            "barometer" if b.contains(&hour) => value - 100.0,
            _ => value,
        };
        folder.write("year.csv", readings(0..3000, export));
        folder
            .run("train --train year.csv --assume-normal --individual 1,32,0.1 --out m")
            .succeeded();
        let [usual, odd] = [0.0, -2.0].map(|by| alerts_with_pressure(&folder, by));
        assert!(usual < 0.1 && odd > 0.9, "{usual} and {odd} with modes in {a:?} and {b:?}");
    }
}

#[test]
fn a_labelled_model_that_is_calibrated_on_another_site_uses_its_budget_there() {
    let folder = trained(&numbers(0..4000), QUICK);
    let mut site = normal(4000..8500);
    for (cells, _) in &mut site {
        *cells =
            [cells[0], 1.0 - cells[0], cells[2] + 0.8, cells[3] - 0.8, cells[4] + 0.6, cells[5]];
    }
    folder.write("site.csv", table(&site[..1500]));
    folder.write("later.csv", table(&site[1500..]));
    folder.run("calibrate m site.csv --out m").succeeded();
    let rate = share(&alerts(&folder, "m later.csv"));
    assert!(budget_bounds(0.03, 1500, 1500).contains(&rate), "{rate}");
}

#[test]
fn a_file_of_harmless_rows_that_are_no_series_is_learnt_wherever_it_stands() {
    let folder = Folder::new();
    let changed = |rows, change: fn(&mut [f64; 6])| {
        let mut rows = normal(rows);
        rows.iter_mut().for_each(|(cells, _)| change(cells));
        table(&rows)
    };
    let backup = |cells: &mut [f64; 6]| cells[..3].copy_from_slice(&[873.0, 9e6, 12.0]);
    folder.write("week.csv", changed(0..6000, |_| ()));
    folder.write("backups.csv", changed(6000..6450, backup));
    folder.write("harmless.csv", changed(7000..7450, backup));
    folder.write("odd.csv", changed(8000..8450, |cells| cells[0] = 30.0));
    for files in ["week.csv backups.csv", "backups.csv week.csv"] {
        folder.run(&format!("train --train {files} --out m")).succeeded();
        let [harmless, odd] =
            ["m harmless.csv", "m odd.csv"].map(|rest| share(&alerts(&folder, rest)));
        assert!(harmless < 0.1 && odd > 0.9, "{harmless} and {odd} after {files}");
    }
}

#[test]
fn neither_a_wild_training_cell_nor_a_wild_upset_blinds_its_sensor() {
    let folder = Folder::new();
    let spoilers: [fn(usize, f64) -> f64; 3] = [
        |hour, value| if hour == 700 { -99_999.0 } else { value },
        |hour, value| if hour % 200 == 7 { 32_767.0 } else { value },
        |hour, value| if (700..800).contains(&hour) { 50.0 * value } else { value },
    ];
    for (index, spoil) in spoilers.into_iter().enumerate() {
        let export = |hour, sensor: usize, value| {
            if SENSORS[sensor] == "pressure" { spoil(hour, value) } else { value }
        };
        folder.write("year.csv", readings(0..4000, export));
        folder
            .run("train --train year.csv --assume-normal --individual 1,32,0.1 --out m")
            .succeeded();
        let [usual, odd] = [0.0, -2.0].map(|by| alerts_with_pressure(&folder, by));
        assert!(usual < 0.1 && odd > 0.9, "{usual} and {odd} with spoiler {index}");
    }
}
