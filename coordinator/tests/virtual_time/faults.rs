//! Whole searches under seeded fault schedules. Invariants are checked at every step, and each
//! search must end exactly as it does without faults.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use dbso_common::random::stream;
use dbso_common::settings::{Recipe, SearchSettings};
use dbso_common::{Individual, Outcome};
use dbso_coordinator::scheduler::*;
use dbso_coordinator::search::{Search, Verdict};
use dbso_coordinator::task::{Record, Task, TaskId, TrialId};
use rand::RngExt;

use crate::landscapes::{INPUTS, record};
use crate::search::trials;
use crate::world::{Machine, STEP, truth};

const TIMEOUT: Duration = Duration::from_secs(8);
/// After this many steps no new fault comes, and the search must end within the limit.
const STORM_STEPS: u32 = 600;
const STEP_LIMIT: u32 = 20_000;

fn expected(task: &Task) -> Product {
    match truth(task) {
        Report::Made(product) => product,
        _ => Product::Outcome(Outcome::Failed("panicked: always".into())),
    }
}

/// A worker as the events and commands have shown it, kept apart from the scheduler's own books.
struct Seen {
    slots: usize,
    heard: Duration,
    attempts: BTreeMap<AttemptId, TaskId>,
}

/// One life of a coordinator.
struct Life {
    search: Search,
    scheduler: Scheduler,
    workers: BTreeMap<WorkerId, Seen>,
    /// The tasks that were submitted and not yet accepted.
    open: BTreeSet<TaskId>,
    panicked: BTreeSet<TaskId>,
}

impl Life {
    fn resume(seed: u64, settings: &SearchSettings, store: &BTreeMap<TrialId, Record>) -> Self {
        let mut search = Search::new(seed, settings.clone(), INPUTS);
        store.values().for_each(|record| search.tell(record.clone()).unwrap());
        let (workers, open, panicked) = Default::default();
        Self { search, scheduler: Scheduler::new(TIMEOUT), workers, open, panicked }
    }

    fn submit_due(&mut self) {
        let mut due = self.search.ask();
        if let (Some(Verdict::Winner(best)), true) = (self.search.verdict(), self.open.is_empty()) {
            due.push(self.search.model_task(best.individual));
        }
        for task in due {
            assert!(self.open.insert(task.id));
            self.scheduler.submit(task);
        }
    }

    fn hear(&mut self, id: WorkerId, event: Event, now: Duration) {
        if let Event::Joined { slots, .. } = event {
            self.workers.insert(id, Seen { slots, heard: now, attempts: BTreeMap::new() });
        }
        if let Some(seen) = self.workers.get_mut(&id) {
            seen.heard = now;
            if let Event::Reported(attempt, report) = &event {
                let task = seen.attempts.remove(attempt);
                self.panicked.extend(task.filter(|_| matches!(report, Report::Panicked(_))));
            }
        }
        self.scheduler.handle(id, event, now);
    }

    /// Checks `command`, and returns the worker that it goes to.
    fn note(&mut self, command: &Command) -> Option<WorkerId> {
        match command {
            Command::Start(id, attempt, task) => {
                assert!(self.open.contains(&task.id), "{task} starts after its result");
                self.workers
                    .get_mut(id)
                    .expect("a start on a lost worker")
                    .attempts
                    .insert(*attempt, task.id);
                return Some(*id);
            }
            Command::Cancel(id, attempt) => {
                self.workers.get_mut(id).map(|seen| seen.attempts.remove(attempt));
                return Some(*id);
            }
            Command::Dismiss { worker, why, .. } => {
                assert!(!matches!(why, Departure::Misbehaved(_)), "{why:?}");
                assert!(self.workers.remove(worker).is_some());
                return Some(*worker);
            }
            Command::Accept(finding) => {
                assert!(self.open.remove(&finding.task.id), "{} counts twice", finding.task);
                assert_eq!(finding.product, expected(&finding.task));
            }
            Command::Disagreement { .. } => panic!("{command:?}"),
            Command::Halt { .. } | Command::Retry { .. } => {}
        }
        None
    }

    fn check_invariants(&self, now: Duration) {
        let loads: Vec<_> = self.scheduler.loads().map(|load| load.running).collect();
        assert_eq!(loads, Vec::from_iter(self.workers.values().map(|seen| seen.attempts.len())));
        let mut running = BTreeSet::new();
        for seen in self.workers.values() {
            assert!(seen.attempts.len() <= seen.slots, "a worker is overbooked");
            assert!(now - seen.heard <= TIMEOUT, "a silent worker is kept");
            running.extend(seen.attempts.values());
        }
        assert!(running.is_subset(&self.open), "an attempt outlives its task");
        let waits = self.open.difference(&running).any(|task| !self.panicked.contains(task));
        assert!(!waits || !loads.contains(&0), "a task waits beside an empty worker");
    }
}

/// What the schedules exercised.
type Counts = BTreeMap<&'static str, usize>;

fn kind(command: &Command) -> &'static str {
    match command {
        Command::Dismiss { why: Departure::Silent, .. } => "silent workers",
        Command::Dismiss { .. } => "departures",
        Command::Retry { why: Setback::Overdue, .. } => "second attempts",
        Command::Retry { why: Setback::Panicked(_), .. } => "panics",
        Command::Retry { why: Setback::WorkerGone { alone: true }, .. } => "runs alone",
        Command::Halt { .. } => "halts",
        _ => "other commands",
    }
}

fn under_faults(seed: u64, settings: &SearchSettings, counts: &mut Counts) -> Search {
    let random = &mut stream(seed, "faults", &[]);
    let mut machines: Vec<_> =
        (0..random.random_range(1..=5)).map(|n| Machine::new(n, random)).collect();
    let (storm, mut store) = (random.random_range(0.001..0.04), BTreeMap::new());
    let mut life = Life::resume(seed, settings, &store);
    for step in 0..STEP_LIMIT {
        let (now, risk) = (STEP * step, if step < STORM_STEPS { storm } else { 0.0 });
        life.submit_due();
        for (id, event) in machines.iter_mut().flat_map(|machine| machine.step(risk, random)) {
            life.hear(id, event, now);
        }
        life.scheduler.tick(now);
        // A coordinator that is killed may or may not have committed its last batch.
        let mut ends = random.random_bool(risk / 5.0);
        let commits = !ends || random.random();
        for command in life.scheduler.poll(now) {
            *counts.entry(kind(&command)).or_default() += 1;
            if let Some(to) = life.note(&command) {
                machines.iter_mut().for_each(|machine| machine.deliver(to, &command));
            }
            match command {
                Command::Accept(finding) if commits => {
                    let Some(record) = finding.record() else { return life.search };
                    assert!(
                        store.insert(record.trial, record.clone()).is_none(),
                        "a stored trial ran again"
                    );
                    life.search.tell(record).unwrap();
                }
                Command::Halt { .. } => ends = true,
                _ => {}
            }
        }
        if ends {
            *counts.entry("coordinator restarts").or_default() += 1;
            for machine in &mut machines {
                machine.lose_link();
            }
            life = Life::resume(seed, settings, &store);
        }
        life.check_invariants(now);
    }
    panic!("schedule {seed} does not end");
}

fn without_faults(seed: u64, settings: &SearchSettings) -> Search {
    let mut search = Search::new(seed, settings.clone(), INPUTS);
    while search.verdict().is_none() {
        for task in search.ask() {
            let Product::Outcome(outcome) = expected(&task) else { unreachable!() };
            search.tell(record(&task, outcome)).unwrap();
        }
    }
    search
}

fn ending(mut search: Search) -> (Option<Verdict>, Vec<(Individual, Outcome)>) {
    (search.verdict(), trials(&mut search).into_iter().map(|t| (t.individual, t.outcome)).collect())
}

/// `DBSO_SCHEDULES` sets how many are run.
#[test]
fn every_fault_schedule_ends_in_the_fault_free_result() {
    let schedules = std::env::var("DBSO_SCHEDULES").map_or(300, |count| count.parse().unwrap());
    let mut counts = Counts::new();
    for seed in 0..schedules {
        let settings = SearchSettings {
            population: 6,
            generations: 3,
            overlap: seed as usize % 3,
            candidates: if seed % 10 == 0 { 3 } else { 1 },
            ..SearchSettings::defaults(Recipe::Robust)
        };
        let faulty = under_faults(seed, &settings, &mut counts);
        assert_eq!(ending(faulty), ending(without_faults(seed, &settings)), "schedule {seed}");
    }
    println!("{schedules} schedules: {counts:?}");
    assert_eq!(counts.len(), 8, "some kind of fault never came up: {counts:?}");
}
