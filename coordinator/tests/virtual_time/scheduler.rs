//! Each fault by itself, as the scheduler sees it.

use std::time::Duration;

use dbso_common::job::{Job, Product};
use dbso_common::{Individual, Outcome, Scores};
use dbso_coordinator::scheduler::*;
use dbso_coordinator::task::{Task, TaskId, TrialId};

/// A scheduler, and the commands that it has given.
struct Bench {
    scheduler: Scheduler,
    now: Duration,
    commands: Vec<Command>,
    /// The workers that send heartbeats.
    alive: Vec<u64>,
}

impl Bench {
    /// Workers with these slots, and trials with these costs.
    fn new(slots: &[usize], costs: &[usize]) -> Self {
        let scheduler = Scheduler::new(Duration::from_secs(8));
        let mut bench = Self { scheduler, now: Duration::ZERO, commands: vec![], alive: vec![] };
        costs.iter().enumerate().for_each(|(trial, &cost)| bench.submit(trial, cost));
        slots.iter().zip(0..).for_each(|(&slots, worker)| bench.join(worker, slots));
        bench
    }

    fn submit(&mut self, trial: usize, cost: usize) {
        let id = TaskId::Trial(TrialId(trial));
        let job = Job::Trial { cutoff: None };
        self.scheduler.submit(Task { id, stage: 0, genome: Individual::PAPER.into(), job, cost });
    }

    fn join(&mut self, worker: u64, slots: usize) {
        self.send(worker, Event::Joined { name: format!("w{worker}").into(), slots });
        self.send(worker, Event::Ready);
        self.alive.push(worker);
    }

    fn send(&mut self, worker: u64, event: Event) {
        self.scheduler.handle(WorkerId(worker), event, self.now);
        self.commands.extend(self.scheduler.poll(self.now));
    }

    fn wait(&mut self, seconds: u64) {
        for _ in 0..2 * seconds {
            self.now += Duration::from_millis(500);
            self.scheduler.tick(self.now);
            self.alive.clone().into_iter().for_each(|worker| self.send(worker, Event::Heartbeat));
        }
    }

    /// Every start so far, as worker and trial.
    fn starts(&self) -> Vec<(u64, usize)> {
        let start = |command: &Command| match command {
            Command::Start(worker, _, Task { id: TaskId::Trial(trial), .. }) => {
                Some((worker.0, trial.0))
            }
            _ => None,
        };
        self.commands.iter().filter_map(start).collect()
    }

    /// Answers the start at this `index` of [`Self::starts`].
    fn report(&mut self, index: usize, report: Report) {
        let mut starts = self.commands.iter().filter(|c| matches!(c, Command::Start(..)));
        let Some(&Command::Start(worker, attempt, _)) = starts.nth(index) else {
            panic!("no such start")
        };
        self.send(worker.0, Event::Reported(attempt, report));
    }

    fn accepted(&self) -> Vec<(&str, Report)> {
        let accepted = self.commands.iter().filter_map(|command| match command {
            Command::Accept(finding) => {
                Some((&*finding.worker, Report::Made(finding.product.clone())))
            }
            _ => None,
        });
        accepted.collect()
    }

    fn has(&self, wanted: impl Fn(&Command) -> bool) -> bool {
        self.commands.iter().any(wanted)
    }
}

fn fit(fitness: f64) -> Report {
    Report::Made(Outcome::Finished(Scores::new(fitness, fitness, 0.5)).into())
}

fn panic() -> Report {
    Report::Panicked("boom".into())
}

#[test]
fn the_longest_trials_start_first_and_only_in_free_slots() {
    let mut bench = Bench::new(&[2], &[10, 30, 5, 20]);
    assert_eq!(bench.starts(), [(0, 1), (0, 3)]);
    bench.report(1, fit(0.5));
    assert_eq!(bench.starts()[2..], [(0, 0)]);
}

#[test]
fn a_silent_worker_loses_its_trial_and_late_or_repeated_results_do_not_count() {
    let mut bench = Bench::new(&[1, 1], &[10]);
    bench.alive = vec![1];
    bench.wait(8);
    assert_eq!(bench.starts(), [(0, 0)]);
    bench.wait(1);
    assert_eq!(bench.starts(), [(0, 0), (1, 0)]);
    [(0, 0.1), (1, 0.5), (1, 0.5)]
        .into_iter()
        .for_each(|(start, value)| bench.report(start, fit(value)));
    assert_eq!(bench.accepted(), [("w1", fit(0.5))]);
}

#[test]
fn a_coordinator_that_was_frozen_does_not_blame_its_workers() {
    let mut bench = Bench::new(&[1], &[10]);
    bench.now += Duration::from_secs(20);
    bench.wait(1);
    assert!(!bench.has(|command| matches!(command, Command::Dismiss { .. })));
}

/// Worker 1 has finished its trial in a second and now repeats the one that worker 0 still has.
fn race() -> Bench {
    let mut bench = Bench::new(&[1, 1], &[10, 10]);
    bench.wait(1);
    bench.report(1, fit(0.25));
    bench.wait(2);
    assert_eq!(bench.starts().len(), 2);
    bench.wait(1);
    assert_eq!(bench.starts()[2..], [(1, 0)]);
    bench
}

#[test]
fn an_overdue_trial_runs_twice_and_the_first_result_cancels_the_other() {
    for (winner, name, loser) in [(2, "w1", 0), (0, "w0", 1)] {
        let mut bench = race();
        bench.report(winner, fit(0.5));
        assert!(
            bench.has(|command| matches!(command, Command::Cancel(worker, _) if worker.0 == loser))
        );
        bench.report(2 - winner, fit(0.5));
        assert_eq!(bench.accepted()[1..], [(name, fit(0.5))]);
        assert!(!bench.has(|command| matches!(command, Command::Disagreement { .. })));
    }
}

#[test]
fn an_attempt_that_shows_progress_is_overdue_only_once_it_stands_still() {
    let mut bench = Bench::new(&[1, 1], &[10, 10]);
    bench.wait(1);
    bench.report(1, fit(0.25));
    for second in 1..=60 {
        bench.send(0, Event::Progressed(AttemptId(1), f64::from(second.min(50)) / 100.0));
        bench.wait(1);
        assert_eq!(bench.starts().len(), 2 + usize::from(second >= 53), "{second}");
    }
}

#[test]
fn a_worker_that_proved_slow_gets_the_shorter_trial() {
    let mut bench = race();
    bench.wait(1);
    bench.report(2, fit(0.5));
    bench.submit(2, 10);
    bench.submit(3, 90);
    bench.wait(1);
    assert_eq!(bench.starts()[3..], [(1, 3), (0, 2)]);
}

#[test]
fn attempts_that_disagree_name_both_workers() {
    let mut bench = race();
    bench.report(2, fit(0.5));
    bench.report(0, fit(0.75));
    let Some(Command::Disagreement { accepted, worker, .. }) = bench.commands.last() else {
        panic!()
    };
    assert_eq!((&*accepted.worker, &**worker), ("w1", "w0"));
}

#[test]
fn a_hang_on_the_only_worker_is_tried_again_in_another_slot() {
    let mut bench = Bench::new(&[2], &[10]);
    bench.wait(121);
    assert_eq!(bench.starts(), [(0, 0), (0, 0)]);
}

#[test]
fn a_panic_is_a_result_only_if_it_repeats_and_elsewhere_if_possible() {
    let failed = Report::Made(Product::failed("panicked: boom"));
    for (slots, second, expected) in [
        (&[1, 1][..], fit(0.5), ("w1", fit(0.5))),
        (&[1, 1], panic(), ("w1", failed.clone())),
        (&[1], panic(), ("w0", failed)),
    ] {
        let mut bench = Bench::new(slots, &[10]);
        bench.report(0, panic());
        assert_eq!(bench.accepted(), []);
        bench.report(1, second);
        assert_eq!(bench.accepted(), [expected]);
    }
}

#[test]
fn a_trial_that_keeps_losing_workers_runs_alone_and_then_halts_the_search() {
    let mut bench = Bench::new(&[], &[20, 10]);
    for worker in 0..5 {
        assert!(!bench.has(|command| matches!(command, Command::Halt { .. })));
        bench.join(worker, 2);
        bench.send(worker, Event::Left(Departure::Disconnected));
    }
    assert_eq!(bench.starts(), [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (3, 0), (4, 0)]);
    assert!(
        bench
            .has(|command| matches!(command, Command::Halt { task, losses: 5 } if task.cost == 20))
    );
    assert_eq!(bench.accepted(), []);
}

#[test]
fn a_busy_worker_is_emptied_for_a_trial_that_must_run_alone() {
    let mut bench = Bench::new(&[1, 1], &[50]);
    bench.send(0, Event::Left(Departure::Disconnected));
    (1..5).for_each(|trial| bench.submit(trial, 10));
    bench.join(2, 2);
    bench.send(1, Event::Left(Departure::Disconnected));
    bench.report(2, fit(0.5));
    assert_eq!(bench.starts()[2..], [(2, 1), (2, 2)]);
    bench.report(3, fit(0.5));
    assert_eq!(bench.starts()[4..], [(2, 0)]);
}

#[test]
fn workers_that_say_goodbye_are_never_held_against_a_trial() {
    let mut bench = Bench::new(&[], &[20, 10]);
    for worker in 0..20 {
        bench.join(worker, 2);
        bench.send(worker, Event::Left(Departure::Goodbye));
    }
    assert_eq!(bench.starts().len(), 40);
}

#[test]
fn an_answer_that_does_not_fit_its_task_dismisses_the_worker() {
    let unasked = [Outcome::Stopped.into(), Product::Model([1].into())];
    for report in unasked.map(Report::Made).into_iter().chain([Report::Cancelled]) {
        let mut bench = Bench::new(&[1, 1], &[10]);
        bench.report(0, report);
        assert!(bench.has(|command| matches!(
            command,
            Command::Dismiss { why: Departure::Misbehaved(_), .. }
        )));
        assert_eq!((bench.starts(), bench.accepted()), (vec![(0, 0), (1, 0)], vec![]));
    }
}
