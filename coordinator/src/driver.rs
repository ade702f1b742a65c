//! The loop that joins the search, the scheduler and the store. It has a thread of its own, since
//! it waits for the disk.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use dbso_common::Outcome;
use dbso_proto::wire::{Start, to_worker};
use tokio::sync::mpsc;
use tonic::Status;

use crate::Error;
use crate::net::{Input, Orders};
use crate::reporter::Reporter;
use crate::scheduler::{Command, Departure, Finding, Product, Scheduler, WorkerId};
use crate::search::{Best, News, Search, Verdict};
use crate::store::Store;
use crate::task::TaskId;

/// The most inputs that wait for the driver, and that it takes between two commits.
pub const BACKLOG: usize = 4096;

pub struct Driver {
    search: Search,
    store: Store,
    reporter: Reporter,
    scheduler: Scheduler,
    inputs: mpsc::Receiver<Input>,
    workers: HashMap<WorkerId, Orders>,
    started: Instant,
}

impl Driver {
    pub fn new(
        search: Search,
        store: Store,
        reporter: Reporter,
        inputs: mpsc::Receiver<Input>,
        worker_timeout: Duration,
    ) -> Self {
        let (scheduler, workers) = (Scheduler::new(worker_timeout), HashMap::new());
        Self { search, store, reporter, scheduler, inputs, workers, started: Instant::now() }
    }

    /// Runs the search to its end and returns the winner with its model.
    pub fn run(mut self) -> Result<(Best, Vec<u8>), Error> {
        let best = loop {
            match self.search.verdict() {
                Some(Verdict::Winner(best)) => break best,
                Some(Verdict::AllFailed { trials, first_reason: reason }) => {
                    return Err(Error::AllFailed { trials, reason });
                }
                None => self.search.ask().into_iter().for_each(|task| self.scheduler.submit(task)),
            }
            self.step()?;
        };
        if let Some(model) = self.store.model(best.individual)? {
            return Ok((best, model));
        }
        let task = self.search.model_task(best.individual);
        self.reporter.winner(best);
        self.scheduler.submit(task);
        loop {
            match self.step()? {
                Some(Product::Model(model)) => {
                    self.store.put_model(best.individual, &model)?;
                    return Ok((best, model.to_vec()));
                }
                Some(Product::Outcome(Outcome::Failed(reason))) => {
                    return Err(Error::ModelFailed { task, reason });
                }
                _ => {}
            }
        }
    }

    /// Handles one batch of inputs. Returns what the final training gave, if that has come.
    fn step(&mut self) -> Result<Option<Product>, Error> {
        let (mut findings, mut batch) = (Vec::new(), Vec::new());
        let mut fate = self.obey(&mut findings);
        if self.inputs.blocking_recv_many(&mut batch, BACKLOG) == 0 {
            return Err(Error::Interrupted);
        }
        let (now, mut ticked) = (self.started.elapsed(), false);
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
        let records: Vec<_> = findings.iter().filter_map(Finding::record).collect();
        if !records.is_empty() {
            self.store.put_records(&records)?;
            for record in records {
                self.search.tell(record).expect("the scheduler accepts each task once");
            }
        }
        let news = self.search.news();
        // A generation's line in the log gives the time left, which needs fresh loads.
        if ticked || news.iter().any(|item| matches!(item, News::Generation(_))) {
            self.reporter.tick(self.scheduler.loads(), now);
        }
        self.reporter.news(news, self.search.best());
        fate?;
        Ok(findings.pop().filter(|last| last.task.id == TaskId::Model).map(|last| last.product))
    }

    /// Carries out the scheduler's commands, and collects the results that it accepts.
    fn obey(&mut self, findings: &mut Vec<Finding>) -> Result<(), Error> {
        let mut fate = Ok(());
        for command in self.scheduler.poll(self.started.elapsed()) {
            self.reporter.command(&command);
            match command {
                Command::Start(worker, attempt, task) => {
                    let model = task.id == TaskId::Model;
                    let start = Start::new(attempt.0, task.individual, task.cutoff, model);
                    self.order(worker, Ok(to_worker::Kind::Start(start)));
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
                    fate = Err(Error::KeepsLosingWorkers { task, losses })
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
