//! Searches that nothing disturbs: their results, their files and their log.

use std::collections::BTreeSet;

use dbso_sdae::InstructionSet;
use serde_json::Value;

use crate::cluster::site::{BASELINE, TRIALS};
use crate::support::Folder;

#[test]
fn three_workers_on_any_mix_of_instruction_sets_give_the_results_of_one() {
    let site = Folder::for_search();
    let sets: Vec<_> = InstructionSet::available().into_iter().collect();
    let start = |number: usize| {
        let mut command =
            site.command(&format!("worker --join run/join.toml --slots 1 --name w{number}"));
        let worker = site.spawn(command.env("DBSO_SIMD", sets[number % sets.len()].to_string()));
        worker.logs("waiting up to 600 s");
        worker
    };
    let workers = [0, 1, 2].map(start);
    // With no other worker to be quick, each one is sure to be given trials.
    workers.iter().for_each(|worker| worker.signal("STOP"));
    let coordinator = site.coordinator("--demo");
    for (number, worker) in workers.iter().enumerate() {
        worker.signal("CONT");
        coordinator.logs(&format!("worker=\"w{number}\" seconds"));
        worker.signal("STOP");
    }
    workers.iter().for_each(|worker| worker.signal("CONT"));
    coordinator.succeeds();
    workers.into_iter().for_each(|worker| drop(worker.succeeds()));
    site.assert_results(&BASELINE);
}

#[test]
fn the_run_folder_is_complete_and_its_config_repeats_the_run() {
    let site = Folder::for_search();
    let search = site.search("--demo --slots 3").succeeds();
    site.assert_results(&BASELINE);
    let files = std::fs::read_dir(site.path("run")).unwrap();
    let files: BTreeSet<_> =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    let expected = "config.toml credentials.toml dashboard.url join.toml model.safetensors \
                    report.html run.lock run.sqlite status.json summary.json trials.csv";
    assert_eq!(Vec::from_iter(files).join(" "), expected);

    let header = "trial,generation,layers,nodes,masking,ac_clean,ac_noise,fitness,state,worker,\
                  seconds,weights,training.";
    assert!(site.read("run/trials.csv").starts_with(header));
    let (summary, trials) = (site.json("run/summary.json"), site.trials("run"));
    assert_eq!((&summary["trials"], trials.len()), (&TRIALS.into(), TRIALS));
    assert_eq!(summary["best"], summary["finalists"][0]);
    let [best, baseline, gain] = ["/best/fitness", "/baseline/fitness", "/gain/mean"]
        .map(|pointer| summary.pointer(pointer).unwrap().as_f64().unwrap());
    assert!(best >= baseline && (best - baseline - gain).abs() < 1e-12);
    // The finals have seeds of their own.
    assert_ne!(trials[0][7].parse(), Ok(baseline));
    assert_eq!(site.json("run/status.json")["retries"], 0);
    assert!(summary["test"]["accuracy"].as_f64().unwrap() > 0.7);
    for text in [
        "Winner [",
        "Baseline [",
        "gained",
        "What mattered",
        "simulated",
        "best single column",
        "run/model.safetensors",
    ] {
        assert!(search.out.contains(text), "{text}");
    }

    site.write("flows.csv", dbso::demo::Part::Test.csv());
    let evaluate = site.start("evaluate run/model.safetensors flows.csv --json").succeeds();
    assert_eq!(serde_json::from_str::<Value>(&evaluate.out).unwrap(), summary["test"]);

    site.start("search --config run/config.toml --out again").succeeds();
    assert!(site.results("again") == *BASELINE);
    assert_eq!(site.read("again/summary.json"), site.read("run/summary.json"));
}

#[test]
fn the_json_log_is_enough_to_follow_a_run() {
    let site = Folder::for_search();
    let search =
        site.search("--demo --recipe paper --strategy bso --log-format json --json").succeeds();
    let log: Vec<Value> =
        search.log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let count = |message: &str, fields: &str| {
        let complete = |line: &&Value| fields.split(' ').all(|field| !line[field].is_null());
        log.iter().filter(|line| line["message"] == message).filter(complete).count()
    };
    let summary: Value = serde_json::from_str(&search.out).unwrap();
    assert_eq!(count("worker joined", "worker slots instruction_set"), 1);
    assert_eq!(count("trial finished", "trial individual ac_clean ac_noise fitness"), TRIALS);
    assert_eq!(count("trial finished", "worker seconds"), summary["trained"]);
    assert_eq!(count("generation ended", "generation best mean clusters time_left"), 3);
    assert_eq!(count("search finished", "individual fitness test_accuracy folder"), 1);
}

#[test]
fn bad_input_is_named_before_any_trial() {
    let site = Folder::for_search();
    for (options, cause) in [
        ("--demo --population 1", "search.population"),
        ("--demo --vary layers=1..9", "1 to 8 layers"),
        ("--demo --vary rate=0.1..1", "training.rate"),
        ("--demo --time-limit soon", "not a duration"),
        ("--demo --max-weights 5", "smallest model"),
        ("--demo --slots 0", "cluster.slots"),
        ("--train missing.csv", "missing.csv"),
        ("--demo --listen 7000", "HOST:PORT"),
        ("--demo --advertise http://x", "HOST:PORT"),
        ("--demo --credentials quick.toml", "cannot use quick.toml"),
        ("--demo --out quick.toml", "cannot create the folder quick.toml"),
    ] {
        site.search(options).fails(cause);
        assert!(!site.path("run").exists(), "{options}");
    }
    site.start("search --train missing.csv").fails("--out");
    site.write("model.safetensors", "precious");
    site.search("--demo --out .").fails("would be overwritten");
    assert_eq!(site.read("model.safetensors"), "precious");
    site.search("--demo --out . --generations 0 --force").succeeds();
    site.search("--train trials.csv --out . --force").fails("also an input");
}

#[test]
fn a_search_outlives_its_log() {
    let site = Folder::for_search();
    let mut command = site.command("search --demo --config quick.toml");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(command.stderr(writer).output().unwrap().status.success());
    site.assert_results(&BASELINE);
}

#[test]
fn a_search_that_finds_nothing_but_chance_says_so() {
    use rand::RngExt;
    let site = Folder::for_search();
    let mut random = dbso_common::random::stream(0, "test", &[]);
    let row = |row: usize| {
        let [a, b]: [f32; 2] = random.random();
        format!("{a},{b},{}\n", ["normal", "attack"][row % 2])
    };
    site.write("noise.csv", format!("a,b,label\n{}", String::from_iter((0..4000).map(row))));
    site.search("--train noise.csv --population 2 --generations 0")
        .succeeds()
        .logged("better than chance");
}
