//! `dbso train`, and what a model may depend on.

use std::fs;

use dbso_sdae::InstructionSet;
use sha2::{Digest, Sha256};

use super::{TEST, TRAIN, demo, json, number};

/// Change these only together with `ARITHMETIC_VERSION`, or with what the model file holds.
const MODEL_HASHES: [(&str, &str); 2] = [
    ("robust", "21cc5576b315c166b2d45cf98b67136192a2ff7643ecb3dcf623b9de90568fe3"),
    ("paper", "d56a8b02c4f87d62445e20f7f4f54552c7a31b282947f2829eb0038e419f3d6d"),
];

#[test]
fn every_instruction_set_gives_the_committed_model() {
    let folder = demo();
    let epochs = ["pretrain", "finetune", "guard", "member"]
        .map(|stage| format!("--set training.{stage}_epochs=2"));
    for set in InstructionSet::available() {
        for (recipe, expected) in MODEL_HASHES {
            let train = format!(
                "{TRAIN} --recipe {recipe} --individual 2,23,0.3 --out m {}",
                epochs.join(" ")
            );
            let output = folder.command(&train).env("DBSO_SIMD", set.to_string()).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            let hash = Sha256::digest(fs::read(folder.path("m")).unwrap());
            let hash: String = dbso_common::text::hex(&hash);
            assert_eq!(hash, expected, "{recipe} on {set}");
        }
    }
}

#[test]
fn the_model_depends_on_neither_the_threads_nor_the_order_of_columns() {
    let folder = demo();
    let reversed = |line: &str| line.rsplit(',').collect::<Vec<_>>().join(",") + "\n";
    let flows = folder.read("data/demo-train.csv");
    folder.write("reversed.csv", flows.lines().map(reversed).collect::<String>());
    let [first, second] =
        [("data/demo-train.csv", "1"), ("reversed.csv", "5")].map(|(file, threads)| {
            let train =
                format!("train --train {file} --individual 1,8,0.1 --set training.refit=0 --out m");
            let output = folder.command(&train).env("RAYON_NUM_THREADS", threads).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            fs::read(folder.path("m")).unwrap()
        });
    assert!(first == second);
}

#[test]
fn the_test_file_changes_neither_the_trials_nor_the_model() {
    let folder = demo();
    let flows = fs::read_to_string(folder.path(TEST)).unwrap();
    folder.write("other.csv", flows.replace(",tcp,", ",sctp,").replace(",flood\n", ",normal\n"));
    let [first, second] = [(TEST, "a"), ("other.csv", "b")].map(|(test, out)| {
        let quick = "--population 4 --generations 1 --set training.pretrain_epochs=1 --set training.finetune_epochs=2 --set training.guard_epochs=2 --set training.member_epochs=2";
        folder.run(&format!("search --train data/demo-train.csv --test {test} --out {out} {quick}")).succeeded();
        let read = |name| fs::read(folder.path(out).join(name)).unwrap();
        let trials = String::from_utf8(read("trials.csv")).unwrap();
        let trials: Vec<_> = trials.lines().map(|line| line.split(",local,").next().unwrap().to_owned()).collect();
        (trials, read("model.safetensors"), read("summary.json"))
    });
    assert_eq!(first.0, second.0);
    assert!(first.1 == second.1 && first.2 != second.2);
}

#[test]
fn train_reports_its_trial() {
    let figures = json(&demo(), &format!("{TRAIN} --individual 1,16,0.1"));
    let [clean, noisy, fitness, seconds] =
        ["ac_clean", "ac_noise", "fitness", "train_seconds"].map(|key| number(&figures[key]));
    assert!(clean > 0.7 && noisy > 0.7 && seconds > 0.0, "{figures}");
    assert_eq!(fitness, (clean + noisy) / 2.0);
}

#[test]
fn a_bad_destination_is_refused_and_no_input_is_overwritten() {
    let (folder, train) = (demo(), format!("{TRAIN} --individual 1,4,0"));
    let before = fs::read(folder.path("data/demo-train.csv")).unwrap();
    folder.run(&format!("{train} --out nowhere/m")).failed_naming(&["no folder nowhere"]);
    folder.run(&format!("{train} --out data")).failed_naming(&["it is a folder"]);
    folder.run(&format!("{train} --out ./data/demo-train.csv")).failed_naming(&["also an input"]);
    assert!(fs::read(folder.path("data/demo-train.csv")).unwrap() == before);
}

#[test]
fn an_instruction_set_that_the_machine_lacks_is_refused() {
    let mut train = demo().command("train --demo --individual 1,4,0");
    let output = train.current_dir(std::env::temp_dir()).env("DBSO_SIMD", "mmx").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("offers only"));
}

#[test]
fn completions_know_the_commands() {
    assert!(demo().run("completions bash").succeeded().out.contains("--false-alarms"));
}
