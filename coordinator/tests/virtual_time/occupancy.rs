//! A healthy cluster in virtual time, on which a job's time is in proportion to its arithmetic.

use std::collections::BTreeMap;
use std::time::Duration;

use dbso_common::settings::SearchSettings;
use dbso_coordinator::run::{Capacity, Cut, Phase, Run};
use dbso_coordinator::scheduler::{Command, Event, Report, Scheduler, WorkerId};
use dbso_coordinator::task::{Task, TaskId};

use crate::landscapes::{INPUTS, Landscape, search};

const SECONDS_A_WEIGHT: f64 = 1e-4;
/// How often a member tells its progress.
const PROGRESS_STEPS: u32 = 20;

pub struct Healthy {
    pub run: Run,
    pub now: Duration,
    pub retries: usize,
    pub cut: Option<Cut>,
    /// The seconds of accepted attempts.
    useful: f64,
    slots: usize,
    scheduler: Scheduler,
    /// What the workers will send, by its time and then in order.
    coming: BTreeMap<(Duration, usize), (WorkerId, Event)>,
    sent: usize,
}

impl Healthy {
    pub fn new(run: Run, workers: u64, slots_each: usize) -> Self {
        let mut scheduler = Scheduler::new(Duration::from_secs(1 << 30));
        let now = Duration::ZERO;
        for id in (0..workers).map(WorkerId) {
            let joined = Event::Joined { name: id.0.to_string().into(), slots: slots_each };
            scheduler.handle(id, joined, now);
            scheduler.handle(id, Event::Ready, now);
        }
        let slots = workers as usize * slots_each;
        let coming = BTreeMap::new();
        Self { run, now, retries: 0, cut: None, useful: 0.0, slots, scheduler, coming, sent: 0 }
    }

    /// Takes the next event, for tasks that take `seconds`.
    pub fn step(&mut self, landscape: Landscape, seed: u64, seconds: impl Fn(&Task) -> f64) {
        self.run.ask().into_iter().for_each(|task| self.scheduler.submit(task));
        self.scheduler.tick(self.now);
        let mut told = false;
        for command in self.scheduler.poll(self.now) {
            match command {
                Command::Start(worker, attempt, task) => {
                    let length = Duration::from_secs_f64(seconds(&task));
                    let steps =
                        if matches!(task.id, TaskId::Member(_)) { PROGRESS_STEPS } else { 1 };
                    for step in 1..=steps {
                        let event = match step < steps {
                            true => Event::Progressed(attempt, f64::from(step) / f64::from(steps)),
                            false => Event::Reported(
                                attempt,
                                Report::Made(landscape.product(seed, &task)),
                            ),
                        };
                        self.sent += 1;
                        let when = self.now + length * step / steps;
                        self.coming.insert((when, self.sent), (worker, event));
                    }
                }
                Command::Accept(finding) => {
                    self.useful += finding.seconds;
                    match finding.record() {
                        Some(record) => self.run.search.tell(record).unwrap(),
                        None => self.run.tell(finding.task.id, finding.product),
                    }
                    told = true;
                }
                Command::Retry { .. } => self.retries += 1,
                _ => {}
            }
        }
        if self.cut.is_none()
            && let Some(cut) = self.run.due_cut(self.now.as_secs_f64(), self.capacity())
        {
            self.cut = Some(cut);
            self.run.search.cut(cut.max_trials, cut.finalists);
            self.scheduler.withdraw_all();
        } else if !told {
            let ((when, _), (worker, event)) = self.coming.pop_first().unwrap();
            self.now = when;
            self.scheduler.handle(worker, event, when);
        }
    }

    /// The seconds left, as a coordinator would give them after the search.
    pub fn forecast(&self) -> f64 {
        let present = self.scheduler.backlog(self.now).unwrap();
        dbso_coordinator::run::makespan(present, self.slots)
            + self.run.seconds_after_phase(self.capacity())
    }

    fn capacity(&self) -> Capacity {
        Capacity { slots: self.slots, pace: self.scheduler.pace().unwrap_or(0.0) }
    }
}

/// The share of 256 slots' time that goes to accepted attempts, from the first trial to the last.
pub fn occupancy(landscape: Landscape, seed: u64, settings: SearchSettings) -> f64 {
    let mut cluster = Healthy::new(Run::new(search(seed, settings)), 32, 8);
    let seconds = |task: &Task| task.genome.individual.weights(INPUTS) as f64 * SECONDS_A_WEIGHT;
    while !cluster.run.search.is_over() {
        cluster.step(landscape, seed, seconds);
    }
    assert_eq!(cluster.run.phase(), Phase::Trials);
    cluster.useful / (cluster.now.as_secs_f64() * cluster.slots as f64)
}

#[test]
fn overlapping_generations_keep_256_slots_nine_tenths_busy() {
    let settings = SearchSettings { population: 512, overlap: 3, ..Landscape::Plateau.paper() };
    let share = occupancy(Landscape::Plateau, 0, settings);
    assert!(share >= 0.9, "{share}");
}
