//! Coordinators that die or run out of disk, and runs that must not be resumed.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use dbso::demo::Part;

use crate::cluster::site::BASELINE;
use crate::support::Folder;

/// The trials whose results are in a coordinator's `log`, where they come only once they are stored.
pub fn logged_trials(log: &str) -> BTreeSet<String> {
    let number = |line: &str| Some(line.split_once(" trial=")?.1.split_once(' ')?.0.to_owned());
    log.lines().filter_map(number).collect()
}

/// The same for the jobs that follow the search.
pub fn logged_jobs(log: &str) -> BTreeSet<String> {
    let job = |line: &str| Some(line.split_once("INFO ")?.1.split_once(" finished ")?.0.to_owned());
    log.lines().filter_map(job).filter(|job| job.contains('[')).collect()
}

#[test]
fn after_sigkill_no_stored_trial_runs_again_and_workers_come_back_by_themselves() {
    let site = Folder::for_search();
    let (first, worker) = (site.coordinator("--demo"), site.worker("loyal"));
    let join_file = site.read("run/join.toml");
    first.logs("generation ended");
    first.signal("KILL");
    worker.logs("lost the coordinator");
    let second = site.coordinator("--demo");
    assert_eq!(site.read("run/join.toml"), join_file);
    let second = second.succeeds();
    assert!(logged_trials(&first.log()).is_disjoint(&logged_trials(&second.log)), "{}", second.log);
    assert_eq!(worker.succeeds().log.matches("fetching the data").count(), 1);
    site.assert_results(&BASELINE);
}

#[test]
fn a_finished_run_needs_no_worker_and_more_generations_extend_it() {
    let site = Folder::for_search();
    site.search("--demo --generations 1").succeeds();
    let short = site.results("run");
    fs::remove_file(site.path("run/model.safetensors")).unwrap();
    site.coordinator("--demo --generations 1").succeeds();
    site.assert_results(&short);
    assert_eq!(logged_trials(&site.search("--demo").succeeds().log).len(), 6);
    site.assert_results(&BASELINE);
    assert!(site.read("run/config.toml").contains("bso_horizon = 1"));
}

#[test]
fn other_data_or_settings_are_refused_by_name_and_change_nothing() {
    let site = Folder::for_search();
    let flows = Part::Train.csv();
    let head = |rows| flows.lines().take(rows).collect::<Vec<_>>().join("\n");
    site.write("a.csv", head(3000));
    site.write("renamed.csv", head(3000));
    site.write("b.csv", head(3001));
    site.search("--train a.csv").succeeds();
    let files = || {
        ["run.sqlite", "config.toml", "status.json"]
            .map(|name| fs::read(site.path("run").join(name)).unwrap())
    };
    let before = files();
    for (options, difference) in [
        ("--train b.csv", "the training data"),
        ("--train a.csv --seed 1", "seed was 0 and is now 1"),
        ("--train a.csv --set fitness.alpha=0.7", "fitness.alpha was 0.5 and is now 0.7"),
        ("--train a.csv --generations 1", "has reached 2"),
    ] {
        site.search(options).fails(difference);
        assert!(files() == before, "{options}");
    }
    site.search("--train renamed.csv --slots 1 --set cluster.worker_timeout=20").succeeds();
}

#[test]
fn a_test_file_that_goes_missing_costs_no_training() {
    let site = Folder::for_search();
    let [train, test] = [Part::Train, Part::Test].map(Part::csv);
    site.write("train.csv", train);
    site.write("test.csv", &test);
    let options = "--train train.csv --test test.csv --generations 0";
    let coordinator = site.coordinator(options);
    fs::remove_file(site.path("test.csv")).unwrap();
    site.worker("w").succeeds();
    coordinator.fails("the model is saved, but the test file cannot be scored");
    assert!(site.path("run/model.safetensors").exists());
    site.write("test.csv", test);
    site.coordinator(options).succeeds();
    assert!(site.json("run/summary.json")["test"]["accuracy"].is_f64());
}

#[test]
fn a_second_coordinator_on_the_same_folder_is_refused() {
    let site = Folder::for_search();
    let _first = site.coordinator("--demo");
    let join_file = site.read("run/join.toml");
    site.search("--demo").fails("another coordinator is running on run");
    assert_eq!(site.read("run/join.toml"), join_file);
}

#[test]
fn a_damaged_store_is_reported_and_left_untouched() {
    let site = Folder::for_search();
    site.search("--demo --generations 0").succeeds();
    let sound = fs::read(site.path("run/run.sqlite")).unwrap();
    let mut overwritten = sound.clone();
    overwritten[4096..12_288].fill(0xab);
    for (damaged, message) in [
        (&sound[..sound.len() / 2], "is damaged"),
        (&overwritten, "is damaged"),
        (b"some other file, by mistake", "is damaged"),
        (b"", "there is no run to resume"),
    ] {
        site.write("run/run.sqlite", damaged);
        site.search("--demo").fails(message);
        assert!(fs::read(site.path("run/run.sqlite")).unwrap() == damaged);
    }
}

/// A small file system in memory.
struct SmallDisk(PathBuf);

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

#[test]
#[ignore = "needs root, to mount a file system"]
fn a_full_disk_stops_the_search_and_loses_nothing() {
    let site = Folder::for_search();
    let disk = SmallDisk(site.path("run"));
    fs::create_dir(&disk.0).unwrap();
    let mount =
        Command::new("mount").args(["-t", "tmpfs", "-o", "size=8m", "small"]).arg(&disk.0).status();
    assert!(mount.unwrap().success());
    let (first, worker) = (site.coordinator("--demo"), site.worker("loyal"));
    first.logs("trial finished");
    worker.signal("STOP");
    assert!(fs::write(site.path("run/ballast"), vec![1; 9 << 20]).is_err());
    worker.signal("CONT");
    let first = first.fails("disk is full");
    assert!(!site.path("run/model.safetensors").exists());
    assert!(site.json("run/status.json").is_object());

    fs::remove_file(site.path("run/ballast")).unwrap();
    let second = site.coordinator("--demo").succeeds();
    assert!(logged_trials(&first.log).is_disjoint(&logged_trials(&second.log)));
    site.assert_results(&BASELINE);
}

#[test]
fn a_calibrated_model_in_the_run_folder_is_replaced_only_by_force() {
    let site = Folder::for_search();
    site.write("flows.csv", Part::Test.csv());
    site.search("--demo --generations 1").succeeds();
    let model = || fs::read(site.path("run/model.safetensors")).unwrap();
    site.run("calibrate run flows.csv --false-alarms 0.1 --out run/model.safetensors").succeeded();
    let calibrated = model();
    site.search("--demo --generations 1").succeeds().logged("so it is kept");
    site.search("--demo").fails("Move it away, or add --force");
    assert!(model() == calibrated);
    site.search("--demo --force").succeeds();
    site.assert_results(&BASELINE);
}

#[test]
fn workers_wait_while_the_extension_of_a_finished_run_reads_its_data() {
    let site = Folder::for_search();
    site.write("flows.csv", Part::Train.csv());
    site.search("--train flows.csv --generations 0").succeeds();
    let is_finished = || site.read("run/join.toml").contains("finished = true");
    site.search("--train flows.csv --seed 1").fails("seed was 0");
    assert!(is_finished());

    assert!(Command::new("mkfifo").arg(site.path("slow.csv")).status().unwrap().success());
    let coordinator =
        site.start("coordinator --config quick.toml --train slow.csv --generations 1");
    // Opening returns once the other end is open too.
    let mut pipe = fs::File::create(site.path("slow.csv")).unwrap();
    assert!(!is_finished());
    let worker = site.worker("early");
    worker.logs("cannot reach");
    pipe.write_all(Part::Train.csv().as_bytes()).unwrap();
    drop(pipe);
    worker.succeeds();
    coordinator.succeeds();
}

#[test]
fn after_sigkill_in_the_finals_no_stored_job_runs_again() {
    let site = Folder::for_search();
    let (first, _worker) = (site.coordinator("--demo"), site.worker("loyal"));
    first.logs("rerun 1 of");
    first.signal("KILL");
    let second = site.coordinator("--demo").succeeds();
    assert!(logged_trials(&second.log).is_empty());
    assert!(logged_jobs(&first.log()).is_disjoint(&logged_jobs(&second.log)), "{}", second.log);
    site.assert_results(&BASELINE);
}
