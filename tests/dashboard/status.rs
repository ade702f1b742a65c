//! `dbso status` on running, killed, finished and old runs.

use serde_json::Value;

use crate::cluster::site::TRIALS;
use crate::support::{Folder, eventually};

fn status(site: &Folder, folders: &str) -> Value {
    serde_json::from_str(&site.start(&format!("status --json {folders}")).succeeds().out).unwrap()
}

#[test]
fn it_follows_a_run_and_notices_when_it_is_killed() {
    let site = Folder::for_search();
    let mut search = site.search("--demo --slots 1 --generations 1000");
    search.logs("generation ended");
    let under_way = || {
        let found = site.path("run/status.json").exists().then(|| status(&site, "run"));
        found.filter(|status| status["trials_done"].as_u64() >= Some(6))
    };
    let running = eventually(|| "progress".into(), under_way);
    assert_eq!(
        [&running["state"], &running["workers"], &running["trials_total"]],
        [&Value::from("running"), &1.into(), &6006.into()]
    );
    assert!(running["best"]["fitness"].is_f64() && running["seconds_left"].is_f64());
    search.kill();
    let noticed = || site.start("status run").succeeds().out.find("run: stopped");
    eventually(|| "the end to be noticed".into(), noticed);
    site.start("status run nowhere").fails("nowhere");
}

#[test]
fn over_several_seeds_it_gives_the_mean_and_spread() {
    let site = Folder::for_search();
    let [a, b] = [1, 2].map(|seed| {
        site.search(&format!("--demo --seed {seed} --out s{seed}")).succeeds();
        site.json(&format!("s{seed}/summary.json"))
    });
    assert_eq!(
        (&status(&site, "s1")["best"], &status(&site, "s1")["trials_done"]),
        (&a["best"], &TRIALS.into())
    );
    let figures = &status(&site, "s1 s2")["figures"];
    for (name, source) in [("fitness", "/best/fitness"), ("test_accuracy", "/test/accuracy")] {
        let [x, y] = [&a, &b].map(|summary| summary.pointer(source).unwrap().as_f64().unwrap());
        assert_eq!(figures[name]["mean"], (x + y) / 2.0);
        assert!(
            (figures[name]["sd"].as_f64().unwrap() - (x - y).abs() / 2_f64.sqrt()).abs() < 1e-12
        );
    }
    assert!(site.start("status s1 s2").succeeds().out.contains("mean      sd"));

    site.search("--demo --seed 1 --out other --set training.rate=0.02").succeeds();
    let mixed = status(&site, "s1 other s2 s1");
    assert_eq!(mixed["figures"], serde_json::json!({}));
    assert_eq!(&mixed["groups"][0]["figures"], figures);
    assert_eq!(mixed["groups"][1]["settings"]["training.rate"], 0.02);
    let shown = site.start("status s1 other").succeeds().out;
    assert!(shown.contains("other\n  ") && shown.contains("training.rate = 0.02"), "{shown}");
    assert!(!shown.contains("mean") && !shown.contains("training.batch"), "{shown}");
}

#[test]
fn the_run_folder_of_release_0_1_opens_for_reading() {
    let site = Folder::for_search();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/coordinator/tests/fixtures/run-0.1");
    std::os::unix::fs::symlink(fixture, site.path("old")).unwrap();
    let old = status(&site, "old");
    assert_eq!((&old["state"], &old["trials_done"]), (&"finished".into(), &24.into()));

    let trial = &site.run("train --from old --trial 5 --json").succeeded().json()[0];
    let shape = ["layers", "nodes", "masking"].map(|name| trial[name].as_f64());
    assert_eq!(shape, [2, 3, 4].map(|column| site.trials("old")[5][column].parse().ok()));
}
