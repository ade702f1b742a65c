//! The false-alarm budget is a promise. Each bound here is the budget give or take sampling error.

use dbso_common::random::stream;
use rand::RngExt;

use super::{TEST, TRAIN, alerts, budget_bound, budget_bounds, demo, json, number, share};
use crate::support::Folder;

const QUICK: &str = "--individual 1,32,0.1 --set training.members=1";

fn calibration_rows(folder: &Folder) -> usize {
    dbso_sdae::Model::load(folder.path("m")).unwrap().calibration_rows() as usize
}

/// Asserts the default budget and a moved one under each fault that `evaluate` tries. Jitter is no
/// state of a row, so only the lighter one is held to the budget, and only from above.
fn assert_budget_under_faults(folder: &Folder, file: &str, jitter: bool) {
    for budget in [0.03, 0.1] {
        let figures = json(folder, &format!("evaluate m {file} --false-alarms {budget}"));
        let counts = &figures["confusion"];
        let normal = number(&counts["false_positives"]) + number(&counts["true_negatives"]);
        let bounds = budget_bounds(budget, calibration_rows(folder), normal as usize);
        assert!(bounds.contains(&number(&figures["false_alarm_rate"])), "{figures}");
        for row in figures["faults"].as_array().unwrap() {
            let rate = number(&row["false_alarm_rate"]);
            let holds = match row["fault"] == "jitter" {
                true => !jitter || row["level"] != 0.01 || rate < bounds.end,
                false => bounds.contains(&rate),
            };
            assert!(holds, "{row} is outside {bounds:?}");
        }
    }
}

#[test]
fn it_holds_under_noise_blanks_and_jitter_and_with_any_one_column_lost() {
    let folder = demo();
    let flows = folder.read(TEST);
    let mut lines = flows.lines();
    let header = lines.next().unwrap();
    let normal = Vec::from_iter(lines.filter(|line| line.ends_with(",normal")));
    let columns = header.split(',').count() - 1;
    let without = |lost: usize| {
        normal.iter().map(move |line| {
            let cells =
                line.split(',').enumerate().map(|(at, cell)| if at == lost { "" } else { cell });
            Vec::from_iter(cells).join(",") + "\n"
        })
    };
    folder.write(
        "lacking.csv",
        format!("{header}\n{}", String::from_iter((0..columns).flat_map(without))),
    );
    for seed in 0..3 {
        folder
            .run(&format!("{TRAIN} {QUICK} --seed {seed} --out m"))
            .succeeded()
            .logged("95% confidence");
        assert_budget_under_faults(&folder, TEST, true);
        let bound = budget_bound(calibration_rows(&folder), normal.len());
        for (alerts, name) in
            alerts(&folder, "m lacking.csv").chunks(normal.len()).zip(header.split(','))
        {
            assert!(share(alerts) < bound, "{} without {name}, on seed {seed}", share(alerts));
        }
    }
}

/// Rows of `width` numbers that follow three hidden ones. Every fifth is an attack.
/// A share of the others are `heartbeats`, which are all the same.
fn numbers(width: usize, rows: usize, seed: u64, heartbeats: f64) -> String {
    let mut random = stream(seed, "numbers", &[]);
    let mut text = String::from_iter((0..width).map(|column| format!("x{column},"))) + "label\n";
    for row in 0..rows {
        let is_heartbeat = row % 5 > 0 && random.random_bool(heartbeats);
        let hidden: [f64; 3] = random.random();
        for column in 0..width {
            let shift = if row % 5 == 0 && column % 4 == 0 { 0.7 } else { 0.0 };
            let value = hidden[column % 3] + 0.2 * random.random::<f64>() + shift;
            text += &format!("{:.4},", if is_heartbeat { column as f64 - 2.0 } else { value });
        }
        text += if row % 5 == 0 { "attack\n" } else { "normal\n" };
    }
    text
}

#[test]
fn it_holds_under_noise_on_200_numbers() {
    let folder = Folder::new();
    folder.write("train.csv", numbers(200, 6000, 0, 0.0));
    folder.write("test.csv", numbers(200, 1000, 1, 0.0));
    let epochs =
        "--set training.finetune_epochs=10 --set training.member_epochs=3 --set training.refit=0";
    folder.run(&format!("train --train train.csv {QUICK} {epochs} --out m")).succeeded();
    assert_budget_under_faults(&folder, "test.csv", false);
}

#[test]
fn it_holds_beside_one_frequent_row_and_attacks_are_still_caught() {
    let folder = Folder::new();
    folder.write("train.csv", numbers(6, 10_000, 0, 0.4));
    folder.write("test.csv", numbers(6, 5000, 1, 0.4));
    for seed in 0..8 {
        folder
            .run(&format!(
                "train --train train.csv {QUICK} --seed {seed} --set training.refit=0 --out m"
            ))
            .succeeded();
        let alerts = alerts(&folder, "m test.csv");
        let [attacks, normal] = [true, false].map(|attack| {
            Vec::from_iter(
                alerts
                    .iter()
                    .enumerate()
                    .filter(|(row, _)| (row % 5 == 0) == attack)
                    .map(|(_, &alert)| alert),
            )
        });
        let bounds = budget_bounds(0.03, calibration_rows(&folder), 4000);
        assert!(bounds.contains(&share(&normal)), "{} on seed {seed}", share(&normal));
        assert!(share(&attacks) > 0.99, "{} on seed {seed}", share(&attacks));
    }
}
