//! `dbso evaluate`, `calibrate` and `compare`.

use std::fs;

use serde_json::Value;

use super::{TEST, TRAIN, alerts, demo, json, number, share};
use crate::support::Folder;

fn with_model(options: &str) -> Folder {
    let folder = demo();
    folder.run(&format!("{TRAIN} --individual 1,24,0.3 --out m {options}")).succeeded();
    folder
}

fn under<'a>(figures: &'a Value, fault: &str, level: f64) -> &'a Value {
    let faults = figures["faults"].as_array().unwrap();
    faults.iter().find(|row| row["fault"] == fault && row["level"] == level).unwrap()
}

#[test]
fn evaluate_counts_the_alerts_of_detect_and_marks_unseen_types() {
    for options in ["--recipe robust", "--recipe paper", "--window 3"] {
        let folder = with_model(options);
        let figures = json(&folder, &format!("evaluate m {TEST}"));
        let counts = &figures["confusion"];
        let raised = number(&counts["true_positives"]) + number(&counts["false_positives"]);
        assert_eq!(
            share(&alerts(&folder, &format!("m {TEST}"))),
            raised / number(&figures["rows"])
        );
        let mut unseen = figures["attack_types"].as_array().unwrap().clone();
        unseen.retain(|kind| kind["unseen"] == true);
        assert_eq!((unseen.len(), &unseen[0]["name"]), (1, &"dns tunnel".into()));
        assert_eq!(figures["unseen_detection_rate"], unseen[0]["detection_rate"]);
    }
}

#[test]
fn a_run_folder_stands_for_its_model() {
    let folder = with_model("--recipe paper");
    fs::create_dir(folder.path("run")).unwrap();
    folder.run(&format!("detect run {TEST}")).failed_naming(&["run/model.safetensors"]);
    fs::copy(folder.path("m"), folder.path("run/model.safetensors")).unwrap();
    assert_eq!(alerts(&folder, &format!("run {TEST}")), alerts(&folder, &format!("m {TEST}")));
}

#[test]
fn the_guard_finds_a_new_attack_and_each_fault_is_reported() {
    let folder = with_model("--seed 0");
    let figures = json(&folder, &format!("evaluate m {TEST}"));
    assert_eq!(figures["faults"].as_array().unwrap().len(), 13);
    assert!(number(&figures["unseen_detection_rate"]) > 0.6, "{figures}");
    let (clean, noisy) = (number(&figures["accuracy"]), under(&figures, "gaussian", 0.4));
    assert_eq!(number(&noisy["deviation"]), (clean - number(&noisy["accuracy"])) / clean);
    let text = folder.run(&format!("evaluate m {TEST}")).succeeded().out;
    assert!(text.contains("dns tunnel (unseen)") && text.contains("ROC AUC"), "{text}");
}

#[test]
fn the_budget_moves_without_retraining_unless_it_is_too_fine() {
    for recipe in ["--recipe robust", "--recipe paper"] {
        // One split has so few calibration rows that its rate at 2% is off by a third of that.
        let folders = [0, 1, 2].map(|seed| with_model(&format!("{recipe} --seed {seed}")));
        for budget in [0.02, 0.1] {
            let evaluate = format!("evaluate m {TEST} --false-alarms {budget}");
            let rate = |folder| number(&json(folder, &evaluate)["false_alarm_rate"]);
            let rate = folders.iter().map(rate).sum::<f64>() / folders.len() as f64;
            assert!((budget / 2.0..budget * 1.5).contains(&rate), "{rate} for {budget}");
        }
        folders[0]
            .run(&format!("evaluate m {TEST} --false-alarms 0.0001"))
            .failed_naming(&["10000 normal rows"]);
    }
}

#[test]
fn calibrate_restores_the_budget_on_another_network() {
    let folder = with_model("--seed 0");
    let flows = fs::read_to_string(folder.path(TEST)).unwrap().replace(",tls,", ",quic,");
    let normal = flows.lines().filter(|line| line.ends_with(",normal") || line.ends_with(",label"));
    let unlabelled: String =
        normal.map(|line| format!("{}\n", line.rsplit_once(',').unwrap().0)).collect();
    folder.write("ours.csv", unlabelled);
    folder.write("labelled.csv", flows);
    assert!(share(&alerts(&folder, "m ours.csv")) > 0.1);
    folder.run("evaluate m labelled.csv").succeeded().logged("`dbso calibrate`");
    for (file, options, budget) in
        [("ours.csv", "--window 4", 0.03), ("labelled.csv", "--false-alarms 0.01", 0.01)]
    {
        folder.run(&format!("calibrate m {file} --out ours {options}")).succeeded();
        // The threshold aims half a standard error low, and windows halve the independent rows.
        let alerts = alerts(&folder, "ours ours.csv");
        let error = (2.0 * budget / alerts.len() as f64).sqrt();
        assert!((budget - error..=budget).contains(&share(&alerts)), "{}", share(&alerts));
    }
    folder.run("evaluate m ours.csv").failed_naming(&["no row has a label"]);
}

#[test]
fn compare_writes_the_papers_tables_and_charts() {
    let folder = demo();
    let quick = "--set training.pretrain_epochs=1 --set training.finetune_epochs=3 --set training.member_epochs=2";
    let table = folder.run(&format!("compare --demo --out c {quick}")).succeeded().out;
    let names: Vec<_> = table.lines().skip(1).map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(names, ["BP", "AE", "SAE", "SSAE", "SDAE", "Robust"]);
    let read = |name: String| fs::read_to_string(folder.path("c").join(name)).unwrap();
    for (name, rows) in [("models", 6), ("noise", 48), ("masking", 33)] {
        let widths: Vec<_> =
            read(format!("{name}.csv")).lines().map(|line| line.split(',').count()).collect();
        assert_eq!(widths, vec![widths[0]; rows + 1], "{name}");
    }
    for (name, line) in [
        ("masking", "N = 78"),
        ("noise-accuracy", "SSAE"),
        ("noise-detection", "BP"),
        ("noise-false-alarms", "Robust"),
    ] {
        assert!(read(format!("{name}.svg")).contains(line), "{name}");
    }
    // Its SDAE is the paper's recipe to the bit, whichever recipe the command was given.
    folder
        .run(&format!("train --demo --recipe paper --individual 1,17,0.52 --out m {quick}"))
        .succeeded();
    let accuracy = number(&json(&folder, &format!("evaluate m {TEST}"))["accuracy"]);
    let row = table.lines().find(|line| line.starts_with("SDAE")).unwrap();
    assert!(row.contains(&format!("0.52]     {:.2}%", 100.0 * accuracy)), "{accuracy} in {row}");
    folder.run("compare --train data/demo-train.csv --out c").failed_naming(&["--test"]);
}
