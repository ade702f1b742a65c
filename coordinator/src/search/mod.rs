//! Difference brain storm optimisation as ask and tell, without I/O.
//!
//! What it asks depends on the seed, the settings and the outcomes, never on their order.

mod breeding;
mod clusters;
mod ledger;
mod news;
mod regression;
mod space;
mod surrogate;

use std::cmp::Reverse;

use dbso_common::random::stream;
use dbso_common::settings::{SearchSettings, Strategy};
use dbso_common::{Individual, Outcome};

use self::breeding::Breeder;
use self::clusters::Cluster;
use self::ledger::Ledger;
pub use self::ledger::UnaskedResult;
pub use self::news::{Best, EndedGeneration, EndedTrial, News, Origin};
use self::surrogate::{Evidence, Surrogate};
use crate::task::{Record, Task, TaskId, TrialId};

/// Raised whenever the same seed and outcomes would lead to other trials.
pub const SEARCH_VERSION: u32 = 1;

/// So many failures without one success show that the settings or the data are at fault.
const HOPELESS: usize = 20;

/// One candidate in this many is random. Without them a choosy search settles on the first peak.
const RANDOM_EVERY: usize = 4;

#[derive(Clone, Copy)]
struct Member {
    individual: Individual,
    /// None, which ranks last, if its trial failed.
    fitness: Option<f64>,
}

/// How a search ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Winner(Best),
    AllFailed { trials: usize, first_reason: String },
}

pub struct Search {
    seed: u64,
    settings: SearchSettings,
    inputs: usize,
    ledger: Ledger,
    /// The number of generations whose children have taken their places.
    settled: usize,
    members: Vec<Member>,
    clusters: Vec<Cluster>,
    evidence: Evidence,
    /// The number of trials that `ask` has gone through.
    asked: usize,
    best: Option<Best>,
}

impl Search {
    /// A search for networks with this many `inputs`.
    pub fn new(seed: u64, settings: SearchSettings, inputs: usize) -> Self {
        let mut search = Self {
            seed,
            ledger: Ledger::new(settings.population, settings.reuse_results),
            settings,
            inputs,
            settled: 0,
            members: Vec::new(),
            clusters: Vec::new(),
            evidence: Evidence::default(),
            asked: 0,
            best: None,
        };
        search.advance();
        search
    }

    /// The trials that have become due since the last call and still need training.
    pub fn ask(&mut self) -> Vec<Task> {
        let from = std::mem::replace(&mut self.asked, self.ledger.trials.len());
        let trials = self.ledger.trials[from..].iter().zip(from..);
        let open = trials.filter(|(trial, _)| trial.trained && trial.outcome.is_none());
        // Older generations go first, except the last few, for which no breeding waits.
        let last_stage = self.settings.generations.saturating_sub(self.settings.overlap);
        open.map(|(trial, number)| Task {
            id: TaskId::Trial(TrialId(number)),
            stage: last_stage.min(number / self.settings.population),
            individual: trial.individual,
            cutoff: trial.cutoff,
            cost: Task::cost_of(trial.individual, self.inputs),
        })
        .collect()
    }

    /// Takes a result. Telling stored results in trial order restores an earlier search.
    pub fn tell(&mut self, record: Record) -> Result<(), UnaskedResult> {
        let found =
            record.outcome.scores().map(|scores| Best { individual: record.individual, scores });
        self.ledger.record(record)?;
        // Of equals the smallest wins, so that the order of results cannot matter.
        let merit = |best: Best| {
            (best.scores.fitness, Reverse((best.individual.weights(self.inputs), best.individual)))
        };
        if found.map(merit) > self.best.map(merit) {
            self.best = found;
        }
        self.advance();
        Ok(())
    }

    /// What has happened since the last call.
    pub fn news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.ledger.news)
    }

    pub fn best(&self) -> Option<Best> {
        self.best
    }

    /// None while the search goes on.
    pub fn verdict(&self) -> Option<Verdict> {
        let over = self.settled > self.settings.generations;
        let trials = self.settled * self.settings.population;
        if self.members.iter().any(|member| member.fitness.is_some()) {
            return self.best.filter(|_| over).map(Verdict::Winner);
        }
        match &self.ledger.trials[0].outcome {
            Some(Outcome::Failed(reason)) if over || trials >= HOPELESS => {
                Some(Verdict::AllFailed { trials, first_reason: reason.clone() })
            }
            _ => None,
        }
    }

    /// The training of the final model.
    pub fn model_task(&self, individual: Individual) -> Task {
        let cost = Task::cost_of(individual, self.inputs);
        Task { id: TaskId::Model, stage: self.settled, individual, cutoff: None, cost }
    }

    /// Breeds after every single settling, so that a generation's parents do not depend on timing.
    fn advance(&mut self) {
        loop {
            let last_due = self.settings.generations.min(self.settled + self.settings.overlap);
            (self.ledger.generations()..=last_due).for_each(|generation| self.breed(generation));
            if !self.settle() {
                return;
            }
        }
    }

    fn breed(&mut self, generation: usize) {
        let Self { settings, ledger, members, .. } = self;
        let random = &mut stream(self.seed, "breeding", &[generation as u64]);
        if members.is_empty() {
            for _ in 0..settings.population {
                ledger.add(space::random_individual(random), None, 0);
            }
            return;
        }
        let points = members.iter().map(|member| space::point(member.individual)).collect();
        let breeder = Breeder::new(settings, generation, points, &self.clusters, random);
        let choosy = settings.candidates > 1 && settings.strategy != Strategy::Random;
        let mut surrogate = choosy.then(|| Surrogate::new(&self.evidence, self.inputs));
        for member in members {
            let chosen = surrogate.as_mut().and_then(|surrogate| {
                let children =
                    (1..=settings.candidates).map(|number| match number % RANDOM_EVERY {
                        0 => space::random_individual(random),
                        _ => breeder.child(random),
                    });
                surrogate.choose(children.filter(|&child| !ledger.has_tried(child)))
            });
            let child = chosen.unwrap_or_else(|| breeder.child(random));
            ledger.add(child, member.fitness.filter(|_| settings.early_stopping), self.settled);
        }
    }

    /// Lets the children of the oldest generation take their places, if all have ended.
    fn settle(&mut self) -> bool {
        let Some(trials) = self.ledger.complete(self.settled) else { return false };
        for (place, trial) in trials.iter().enumerate() {
            let fitness = trial.outcome.as_ref().and_then(Outcome::scores).map(|s| s.fitness);
            let child = Member { individual: trial.individual, fitness };
            match self.members.get_mut(place) {
                Some(member) if child.fitness > member.fitness => *member = child,
                Some(_) => {}
                None => self.members.push(child),
            }
        }
        let trained = trials.iter().filter(|trial| trial.trained);
        self.evidence
            .extend(trained.filter_map(|t| Some((t.individual, t.cutoff, t.outcome.as_ref()?))));

        // Fitness is never negative, so failed members form the last cluster.
        let levels: Vec<f64> = self.members.iter().map(|m| m.fitness.unwrap_or(-1.0)).collect();
        self.clusters = clusters::cluster(&levels, self.settings.clusters);
        let fit: Vec<f64> = self.members.iter().filter_map(|member| member.fitness).collect();
        self.ledger.news.push(News::Generation(EndedGeneration {
            generation: self.settled,
            best: fit.iter().copied().reduce(f64::max),
            mean: (!fit.is_empty()).then(|| fit.iter().sum::<f64>() / fit.len() as f64),
            clusters: self.clusters.iter().map(Vec::len).collect(),
        }));
        self.settled += 1;
        true
    }
}
