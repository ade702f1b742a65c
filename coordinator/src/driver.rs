//! The loop that joins the run, the scheduler and the store. It has a thread of its own, since
//! it waits for the disk.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use dbso_common::job::Product;
use dbso_proto::Order;
use dbso_proto::wire::to_worker;
use tokio::sync::mpsc;
use tonic::Status;

use crate::Error;
use crate::net::{Input, Orders};
use crate::reporter::Reporter;
use crate::run::{Capacity, Cut, Delivery, Run};
use crate::scheduler::{Command, Departure, Finding, Scheduler, WorkerId};
use crate::search::News;
use crate::store::Store;
use crate::task::{Task, TaskId};

/// The most inputs that wait for the driver, and that it takes between two commits.
pub const BACKLOG: usize = 4096;

pub struct Driver {
    pub run: Run,
    pub store: Store,
    /// Set once a time limit has ended the search.
    pub cut: Option<Cut>,
    /// The tasks that are due and not yet with the scheduler.
    due: Vec<Task>,
    reporter: Reporter,
    scheduler: Scheduler,
    inputs: mpsc::Receiver<Input>,
    workers: HashMap<WorkerId, Orders>,
    started: Instant,
}

/// A run as its store left it.
pub struct Restored {
    pub run: Run,
    pub store: Store,
    pub cut: Option<Cut>,
    pub due: Vec<Task>,
}

impl Driver {
    /// A time limit counts from `started`.
    pub fn new(
        restored: Restored,
        reporter: Reporter,
        inputs: mpsc::Receiver<Input>,
        worker_timeout: Duration,
        started: Instant,
    ) -> Self {
        let Restored { run, store, cut, due } = restored;
        let scheduler = Scheduler::new(worker_timeout);
        Self { run, store, cut, due, reporter, scheduler, inputs, workers: HashMap::new(), started }
    }

    /// Takes the run to its end.
    pub fn drive(&mut self) -> Result<Delivery, Error> {
        loop {
            self.due.extend(self.run.unanswered(|key, job| self.store.product(key, job))?);
            if let Some(result) = self.run.result() {
                return Ok(result.clone()?);
            }
            self.reporter.submitted(&self.run, &self.due);
            self.due.drain(..).for_each(|task| self.scheduler.submit(task));
            self.step()?;
            self.keep_time_limit()?;
        }
    }

    /// Handles one batch of inputs.
    fn step(&mut self) -> Result<(), Error> {
        let mut findings = Vec::new();
        let mut fate = self.obey(&mut findings);
        let mut batch = Vec::new();
        if self.inputs.blocking_recv_many(&mut batch, BACKLOG) == 0 {
            return Err(Error::Interrupted);
        }
        let now = self.started.elapsed();
        let mut ticked = false;
        for input in batch {
            match input {
                Input::Opened(id, orders) => drop(self.workers.insert(id, orders)),
                Input::Event(id, event) => self.scheduler.handle(id, event, now),
                Input::Tick => ticked = true,
                Input::Stop => fate = Err(Error::Interrupted),
            }
        }
        if ticked {
            self.scheduler.tick(now);
        }
        // Freed slots get new work before the commit, so that they never wait for the disk.
        fate = fate.and(self.obey(&mut findings));
        self.commit(findings)?;
        let news = self.run.search.news();
        // A generation's line in the log gives the time left, which needs fresh loads.
        let refresh = ticked || news.iter().any(|item| matches!(item, News::Generation(_)));
        self.reporter.post(&news, &self.run);
        if refresh {
            self.reporter.tick(&self.scheduler, &self.run, self.started.elapsed());
        }
        self.reporter.log(&news);
        fate
    }

    /// Stores `findings`, and only then lets them count.
    fn commit(&mut self, findings: Vec<Finding>) -> Result<(), Error> {
        let records: Vec<_> = findings.iter().filter_map(Finding::record).collect();
        if !records.is_empty() {
            self.store.put_records(&records)?;
            for record in records {
                self.run.search.tell(record).expect("the scheduler accepts each task once");
            }
            return Ok(());
        }
        for finding in findings {
            // A failed final training ends the run, and the next start may try it again.
            if finding.task.id != TaskId::Model || matches!(finding.product, Product::Model(_)) {
                self.store.put_product(&self.run.key(&finding.task), &finding.product)?;
            }
            self.reporter.finished(&finding);
            self.run.tell(finding.task.id, finding.product);
        }
        Ok(())
    }

    fn keep_time_limit(&mut self) -> Result<(), Error> {
        let Some(limit) = self.run.search.settings().time_limit.filter(|_| self.cut.is_none())
        else {
            return Ok(());
        };
        let capacity =
            Capacity { slots: self.reporter.slots(), pace: self.scheduler.pace().unwrap_or(0.0) };
        let elapsed = self.started.elapsed().as_secs_f64();
        if let Some(cut) = self.run.due_cut(elapsed, capacity) {
            self.store.put_cut(limit, cut)?;
            self.cut = Some(cut);
            self.run.search.cut(cut.max_trials, cut.finalists);
            self.scheduler.withdraw_all();
            self.reporter.cut(cut, elapsed + self.run.seconds_after_phase(capacity) - limit);
        }
        Ok(())
    }

    /// Carries out the scheduler's commands, and collects the results that it accepts.
    fn obey(&mut self, findings: &mut Vec<Finding>) -> Result<(), Error> {
        let mut fate = Ok(());
        for command in self.scheduler.poll(self.started.elapsed()) {
            self.reporter.command(&command);
            match command {
                Command::Start(worker, attempt, Task { genome, job, .. }) => {
                    for message in (Order { attempt: attempt.0, genome, job }).messages() {
                        self.order(worker, Ok(message));
                    }
                }
                Command::Cancel(worker, attempt) => {
                    self.order(worker, Ok(to_worker::Kind::Cancel(attempt.0)));
                }
                Command::Dismiss { worker, why, .. } => {
                    let status = match why {
                        Departure::Misbehaved(reason) => Status::failed_precondition(reason),
                        _ => Status::unavailable("the coordinator gave up this session"),
                    };
                    self.order(worker, Err(status));
                    self.workers.remove(&worker);
                }
                Command::Accept(finding) => findings.push(finding),
                Command::Halt { task, losses } => {
                    fate = Err(Error::KeepsLosingWorkers { task: task.to_string(), losses })
                }
                Command::Retry { .. } | Command::Disagreement { .. } => {}
            }
        }
        fate
    }

    /// A session that has just ended takes no order, and its departure is on its way.
    fn order(&self, worker: WorkerId, order: Result<to_worker::Kind, Status>) {
        let _ = self.workers[&worker].send(order.map(Into::into));
    }
}
