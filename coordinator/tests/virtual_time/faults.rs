//! Whole searches under seeded fault schedules. Invariants are checked at every step, and each
//! search must end exactly as it does without faults.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use dbso_common::job::Product;
use dbso_common::random::stream;
use dbso_common::settings::SearchSettings;
use dbso_common::{Genome, Outcome};
use dbso_coordinator::run::{Delivery, Phase, Run, RunFailure};
use dbso_coordinator::scheduler::*;
use dbso_coordinator::task::{Record, Task, TaskId, TrialId};
use rand::RngExt;

use crate::finals::complete;
use crate::landscapes::{Landscape, search};
use crate::search::trials;
use crate::world::{Machine, STEP, truth};

const TIMEOUT: Duration = Duration::from_secs(8);
/// After this many steps no new fault comes, and the search must end within the limit.
const STORM_STEPS: u32 = 1200;
const STEP_LIMIT: u32 = 20_000;

fn expected(task: &Task) -> Product {
    match truth(task) {
        Report::Made(product) => product,
        _ => Product::failed("panicked: always"),
    }
}

/// A worker as the events and commands have shown it, kept apart from the scheduler's own books.
struct Seen {
    slots: usize,
    heard: Duration,
    attempts: BTreeMap<AttemptId, TaskId>,
}

/// What outlives a coordinator.
#[derive(Default)]
struct Store {
    trials: BTreeMap<TrialId, Record>,
    products: BTreeMap<String, Product>,
}

/// One life of a coordinator.
struct Life {
    run: Run,
    scheduler: Scheduler,
    workers: BTreeMap<WorkerId, Seen>,
    /// The tasks that were submitted and not yet accepted.
    open: BTreeSet<TaskId>,
    panicked: BTreeSet<TaskId>,
}

impl Life {
    fn resume(seed: u64, settings: &SearchSettings, store: &Store) -> Self {
        let mut search = search(seed, settings.clone());
        store.trials.values().for_each(|record| search.tell(record.clone()).unwrap());
        let (workers, open, panicked) = Default::default();
        Self { run: Run::new(search), scheduler: Scheduler::new(TIMEOUT), workers, open, panicked }
    }

    fn submit_due(&mut self, store: &Store) {
        for task in
            self.run.unanswered(|key, _| Ok::<_, ()>(store.products.get(key).cloned())).unwrap()
        {
            assert!(self.open.insert(task.id));
            self.scheduler.submit(task);
        }
    }

    fn commit(&mut self, finding: Finding, store: &mut Store) {
        let is_new = if let Some(record) = finding.record() {
            self.run.search.tell(record.clone()).unwrap();
            store.trials.insert(record.trial, record).is_none()
        } else {
            let key = self.run.key(&finding.task);
            self.run.tell(finding.task.id, finding.product.clone());
            store.products.insert(key, finding.product).is_none()
        };
        assert!(is_new, "{} was stored and ran again", finding.task);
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
type Counts = BTreeMap<(Phase, &'static str), usize>;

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

fn under_faults(seed: u64, settings: &SearchSettings, counts: &mut Counts) -> Run {
    let random = &mut stream(seed, "faults", &[]);
    let mut machines: Vec<_> =
        (0..random.random_range(1..=5)).map(|n| Machine::new(n, random)).collect();
    let (storm, mut store) = (random.random_range(0.001..0.04), Store::default());
    let mut life = Life::resume(seed, settings, &store);
    for step in 0..STEP_LIMIT {
        let (now, risk) = (STEP * step, if step < STORM_STEPS { storm } else { 0.0 });
        life.submit_due(&store);
        if life.run.result().is_some() {
            return life.run;
        }
        let phase = life.run.phase();
        for (id, event) in machines.iter_mut().flat_map(|machine| machine.step(risk, random)) {
            life.hear(id, event, now);
        }
        life.scheduler.tick(now);
        // A coordinator that is killed may or may not have committed its last batch.
        let mut ends = random.random_bool(risk / 5.0);
        let commits = !ends || random.random();
        for command in life.scheduler.poll(now) {
            *counts.entry((phase, kind(&command))).or_default() += 1;
            if let Some(to) = life.note(&command) {
                machines.iter_mut().for_each(|machine| machine.deliver(to, &command));
            }
            match command {
                Command::Accept(finding) if commits => life.commit(finding, &mut store),
                Command::Halt { .. } => ends = true,
                _ => {}
            }
        }
        if ends {
            *counts.entry((phase, "coordinator restarts")).or_default() += 1;
            for machine in &mut machines {
                machine.lose_link();
            }
            life = Life::resume(seed, settings, &store);
        }
        life.check_invariants(now);
    }
    panic!("schedule {seed} does not end");
}

type Ending = (Option<Result<Delivery, RunFailure>>, Vec<(Genome, Outcome)>);

fn ending(mut run: Run) -> Ending {
    let trials = trials(&mut run.search).into_iter().map(|trial| (trial.genome, trial.outcome));
    (run.result().cloned(), trials.collect())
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
            reruns: 2,
            ..Landscape::Plateau.robust()
        };
        let faulty = under_faults(seed, &settings, &mut counts);
        let sound = complete(Run::new(search(seed, settings)), expected);
        assert_eq!(ending(faulty), ending(sound), "schedule {seed}");
    }
    println!("{schedules} schedules: {counts:?}");
    for phase in [Phase::Trials, Phase::Finals, Phase::Members] {
        let kinds = counts.keys().filter(|(when, _)| *when == phase).count();
        assert_eq!(kinds, 8, "some kind of fault never came up in {phase:?}: {counts:?}");
    }
}
