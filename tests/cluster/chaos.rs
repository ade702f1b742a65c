//! A search whose processes are killed and frozen at random until it ends.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use dbso_common::random::stream;
use rand::RngExt;

use super::resuming::{logged_jobs, logged_trials};
use crate::support::{DEADLINE, Folder, Process};

const OPTIONS: &str = "--demo --generations 7 --overlap 1 --set cluster.worker_timeout=3";

/// `DBSO_CHAOS_ROUNDS` sets how many searches are run.
#[test]
fn random_sigkill_and_sigstop_change_no_result() {
    let calm = Folder::for_search();
    calm.search(OPTIONS).succeeds();
    for round in 0..std::env::var("DBSO_CHAOS_ROUNDS").map_or(1, |count| count.parse().unwrap()) {
        let site = Folder::for_search();
        let blows = survive(&site, round);
        println!("round {round}: {blows} blows");
        assert!(blows >= 3);
        site.assert_results(&calm.results("run"));
    }
}

/// Process 0 is the coordinator. Returns the number of signals that were dealt.
fn survive(site: &Folder, seed: u64) -> u64 {
    let start = |index: usize| match index {
        0 => site.start(&format!("coordinator --config quick.toml {OPTIONS}")),
        _ => site.worker(&format!("w{index}")),
    };
    let (mut processes, mut frozen) = ([0, 1, 2, 3].map(start), [false; 4]);
    let (random, started) = (&mut stream(seed, "chaos", &[]), Instant::now());
    let mut stored = BTreeSet::new();
    let mut bury = |coordinator: &Process| {
        logged_trials(&coordinator.log())
            .into_iter()
            .chain(logged_jobs(&coordinator.log()))
            .for_each(|trial| assert!(stored.insert(trial), "a stored trial ran again"));
    };
    for blows in 0.. {
        assert!(started.elapsed() < 2 * DEADLINE, "{}", processes[0].log());
        // The pauses grow, so that a slow machine gets through too.
        sleep(Duration::from_millis(random.random_range(0..150 + 10 * blows)));
        match processes[0].ended() {
            Some(true) => {
                bury(&processes[0]);
                return blows;
            }
            Some(false) => {
                assert!(processes[0].log().contains("has lost 5 workers"), "{}", processes[0].log())
            }
            None => {}
        }
        let index = random.random_range(0..processes.len());
        let alive = processes[index].ended().is_none();
        if alive && (frozen[index] || random.random_bool(0.4)) {
            processes[index].signal(if frozen[index] { "CONT" } else { "STOP" });
            frozen[index] ^= true;
        } else {
            processes[index].kill();
            if index == 0 {
                bury(&processes[0]);
            }
            (processes[index], frozen[index]) = (start(index), false);
        }
    }
    unreachable!("the loop ends by its deadline")
}
