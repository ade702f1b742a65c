//! How busy a large cluster is kept, when a trial's time is in proportion to its arithmetic.

use std::collections::BTreeMap;
use std::time::Duration;

use dbso_common::settings::SearchSettings;
use dbso_coordinator::scheduler::{Command, Event, Product, Report, Scheduler, WorkerId};
use dbso_coordinator::search::Search;

use crate::landscapes::{INPUTS, Landscape};

const WORKERS: u64 = 32;
const SLOTS_EACH: usize = 8;
const MICROSECONDS_A_WEIGHT: u64 = 100;

/// The share of 256 slots' time that goes to accepted attempts, from the first trial to the last.
pub fn occupancy(landscape: Landscape, seed: u64, settings: SearchSettings) -> f64 {
    let mut search = Search::new(seed, settings, INPUTS);
    let mut scheduler = Scheduler::new(Duration::from_secs(1 << 30));
    let (mut now, mut useful, mut running) = (Duration::ZERO, 0.0, BTreeMap::new());
    for id in (0..WORKERS).map(WorkerId) {
        scheduler.handle(
            id,
            Event::Joined { name: id.0.to_string().into(), slots: SLOTS_EACH },
            now,
        );
        scheduler.handle(id, Event::Ready, now);
    }
    while search.verdict().is_none() {
        search.ask().into_iter().for_each(|task| scheduler.submit(task));
        scheduler.tick(now);
        let mut told = false;
        for command in scheduler.poll(now) {
            match command {
                Command::Start(worker, attempt, task) => {
                    let time = task.individual.weights(INPUTS) as u64 * MICROSECONDS_A_WEIGHT;
                    running.insert((now + Duration::from_micros(time), attempt), (worker, task));
                }
                Command::Accept(finding) => {
                    useful += finding.seconds;
                    search.tell(finding.record().unwrap()).unwrap();
                    told = true;
                }
                _ => {}
            }
        }
        if !told {
            let ((end, attempt), (worker, task)) = running.pop_first().unwrap();
            let report = Report::Made(Product::Outcome(landscape.outcome(seed, &task)));
            now = end;
            scheduler.handle(worker, Event::Reported(attempt, report), now);
        }
    }
    useful / (now.as_secs_f64() * WORKERS as f64 * SLOTS_EACH as f64)
}

#[test]
fn overlapping_generations_keep_256_slots_nine_tenths_busy() {
    let paper = SearchSettings::defaults(dbso_common::settings::Recipe::Paper);
    let settings = SearchSettings { population: 512, overlap: 3, ..paper };
    let share = occupancy(Landscape::Plateau, 0, settings);
    assert!(share >= 0.9, "{share}");
}
