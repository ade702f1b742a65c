//! How each side waits, stops and ends.

use std::fs::File;
use std::process::Command;

use super::stand_in::StandIn;
use crate::cluster::site::BASELINE;
use crate::support::{Folder, eventually};

#[test]
fn a_coordinator_without_workers_says_how_to_start_one() {
    let site = Folder::for_search();
    let coordinator = site.spawn(site.command("coordinator --demo --out").arg("my $run"));
    let join = site.path("").canonicalize().unwrap().join("my $run/join.toml");
    coordinator.logs(&format!(
        "waiting for workers; start one with: dbso worker --join '{}'",
        join.display()
    ));
}

#[test]
fn the_user_is_told_when_slots_outnumber_the_work() {
    let site = Folder::for_search();
    let coordinator = site.coordinator("--demo");
    let _large = StandIn::join(&site, "large", 7);
    coordinator.logs("there are 7 slots, but at most 6 trials can run at once");
}

#[test]
fn signals_stop_either_side_in_the_middle_of_an_endless_trial() {
    for signal in ["INT", "TERM"] {
        let site = Folder::for_search();
        let coordinator = site.coordinator("--demo --set training.finetune_epochs=10000");
        let worker = site.worker("leaver");
        let busy =
            || std::fs::read_to_string(site.path("run/status.json")).ok()?.find("\"running\": 1");
        eventually(|| "an attempt".into(), busy);
        worker.signal(signal);
        worker.fails("Run the same command to join again");
        coordinator.logs("worker left");
        coordinator.signal(signal);
        coordinator.fails("Run the same command to resume");
        assert_eq!(site.json("run/status.json")["state"], "stopped");
    }
}

#[test]
fn a_signal_stops_a_coordinator_that_is_still_reading() {
    let site = Folder::for_search();
    assert!(Command::new("mkfifo").arg(site.path("pipe.csv")).status().unwrap().success());
    let search = site.search("--train pipe.csv");
    // Opening returns once the other end is open too.
    let _never_written = File::create(site.path("pipe.csv")).unwrap();
    search.signal("TERM");
    search.fails("Run the same command to resume");
}

#[test]
fn a_worker_gives_up_after_its_stated_patience() {
    let site = Folder::for_search();
    let patient = || site.start("worker --join run/join.toml --patience 1");
    patient().fails("gave up after 1 s without a coordinator: run/join.toml does not exist");
    // A frozen coordinator keeps its port from any other test.
    let coordinator = site.coordinator("--demo");
    coordinator.signal("STOP");
    patient().fails("gave up after 1 s");
    site.start("worker --join quick.toml").fails("cannot use quick.toml");
}

#[test]
fn a_worker_that_missed_the_end_still_exits_with_success() {
    let site = Folder::for_search();
    let coordinator = site.coordinator("--demo --set cluster.worker_timeout=3");
    let sleeper = site.worker("sleeper");
    coordinator.logs("worker joined");
    sleeper.signal("STOP");
    coordinator.logs("stopped answering");
    site.worker("other").succeeds();
    coordinator.succeeds();
    sleeper.signal("CONT");
    sleeper.succeeds();
    site.start("worker --join run/join.toml --patience 1").succeeds();
    site.assert_results(&BASELINE);
}
