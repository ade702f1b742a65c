//! Searches within a declared space, a size or a time, and models built from their trials.

use std::fs;

use dbso_common::settings::Recipe;
use dbso_common::{Individual, Settings};
use serde_json::Value;

use crate::support::Folder;

fn model(site: &Folder, name: &str) -> Vec<u8> {
    fs::read(site.path(name)).unwrap()
}

#[test]
fn trials_keep_to_the_declared_space_and_any_of_them_can_be_built() {
    let site = Folder::for_search();
    let space = "--vary layers=4..8 --vary nodes=4,12 --vary training.rate=0.002..0.05 \
                 --vary training.batch=64,128";
    site.search(&format!("--demo --recipe paper {space}")).succeeds();
    let header = site.read("run/trials.csv").lines().next().unwrap().to_owned();
    assert!(header.ends_with(",seconds,weights,training.batch,training.rate"), "{header}");
    let trials = site.trials("run");
    for row in &trials {
        let number = |column: usize| row[column].parse::<f64>().unwrap();
        assert!((4.0..=8.0).contains(&number(2)) && [4.0, 12.0].contains(&number(3)));
        assert!([64.0, 128.0].contains(&number(12)) && (0.002..=0.05).contains(&number(13)));
    }

    let build =
        |options: String| site.run(&format!("train --from run --json {options}")).succeeded();
    let built = build("--trial 7".into());
    let figures = &built.json()[0];
    assert_eq!(figures["fitness"].as_f64(), trials[7][7].parse().ok());
    assert_eq!(figures["genes"]["training.rate"].to_string(), trials[7][13]);
    assert!(!built.log.contains("has changed"));
    build("--trial 7 --set training.rate=0.06".into()).logged("has changed");

    build(format!("--trial {} --out m", site.json("run/summary.json")["best"]["trial"]));
    assert!(model(&site, "m") == model(&site, "run/model.safetensors"));
    site.run("train --from run --trial 18").failed_naming(&["trial 18", "run/trials.csv"]);
    site.run("train --from run --trial 0 --out run/run.sqlite --force").failed_naming(&["input"]);
}

#[test]
fn the_default_space_holds_the_baseline() {
    let space = dbso_common::Space::new(&Settings::defaults(Recipe::Robust)).unwrap();
    assert_eq!(space.baseline().individual, Individual::DEFAULT);
    assert!(space.point(space.baseline()).is_some());
}

#[test]
fn the_widest_and_deepest_networks_train_and_detect() {
    let site = Folder::new();
    site.write(
        "flows.csv",
        Vec::from_iter(dbso::demo::Part::Test.csv().lines().take(700)).join("\n"),
    );
    let brief = "--set training.pretrain_epochs=1 --set training.finetune_epochs=1 --recipe paper";
    for individual in ["2,1024,0.1", "8,40,0.1"] {
        site.run(&format!("train --train flows.csv --individual {individual} --out m {brief}"))
            .succeeded();
        assert_eq!(site.run("detect m flows.csv").succeeded().out.lines().count(), 700);
    }
}

#[test]
fn the_limit_on_weights_holds_for_every_trial_and_for_the_model() {
    let site = Folder::for_search();
    site.search("--demo --generations 0 --set search.finalists=0").succeeds();
    let most = site.trials("run")[0][11].parse::<u64>().unwrap() * 3 / 4;
    site.search(&format!("--demo --generations 1 --max-weights {most} --out small")).succeeds();
    assert!(site.trials("small").iter().all(|row| row[11].parse::<u64>().unwrap() <= most));
    let summary = site.json("small/summary.json");
    assert!(summary["weights"].as_u64().unwrap() <= most);
    assert!(summary["baseline"]["weights"].as_u64().unwrap() > most);
}

/// The numbers in the tensors of a model file, whose header lists their shapes.
fn stored_numbers(model: &[u8]) -> u64 {
    let (length, rest) = model.split_first_chunk().unwrap();
    let header: Value =
        serde_json::from_slice(&rest[..u64::from_le_bytes(*length) as usize]).unwrap();
    let tensors = header.as_object().unwrap().values().filter(|tensor| tensor["dtype"] == "F32");
    let sides = tensors.map(|tensor| tensor["shape"].as_array().unwrap().iter());
    sides.map(|sides| sides.map(|side| side.as_u64().unwrap()).product::<u64>()).sum()
}

#[test]
fn a_models_stated_size_is_a_close_bound_on_what_its_file_holds() {
    let site = Folder::for_search();
    let readings = (0..3000).map(|row| {
        let wave = |period: f64| (f64::from(row) / period).sin();
        format!("{:.3},{:.3},{:.3}\n", wave(7.0), wave(11.0) + wave(7.0), wave(23.0))
    });
    site.write("plant.csv", format!("a,b,c\n{}", readings.collect::<String>()));
    let kinds = ["--demo", "--demo --recipe paper", "--train plant.csv --assume-normal"];
    for (run, options) in kinds.iter().enumerate() {
        let one = "--set search.max_trials=1 --set search.finalists=0";
        site.search(&format!("{options} {one} --out {run}")).succeeds();
        let stated = site.json(&format!("{run}/summary.json"))["weights"].as_u64().unwrap();
        let stored = stored_numbers(&model(&site, &format!("{run}/model.safetensors")));
        assert!(stored <= stated && stated < stored * 5 / 4, "{options}: {stated} for {stored}");
    }
    assert!(site.read("2/trials.csv").contains(",weights,training.history,training.mixtures\n"));
}

#[test]
fn a_time_limit_ends_the_search_at_a_point_that_its_config_repeats() {
    let site = Folder::for_search();
    let options = "--demo --generations 10000 --time-limit 4s";
    site.search(options).succeeds().logged("the time limit ended the search");
    let (results, summary) = (site.results("run"), site.json("run/summary.json"));
    assert_eq!(summary["cut"]["max_trials"], site.trials("run").len());

    site.start("search --config run/config.toml --out again --slots 1").succeeds();
    assert!(site.results("again") == results);
    let repeated = site.json("again/summary.json");
    assert_eq!((&repeated["best"], &repeated["cut"]), (&summary["best"], &Value::Null));

    site.coordinator(options).succeeds();
    site.assert_results(&results);
}
