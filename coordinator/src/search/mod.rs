//! Difference brain storm optimisation as ask and tell, without I/O.
//!
//! What it asks depends on the seed, the settings and the outcomes, never on their order.

mod breeding;
mod clusters;
mod domain;
mod front;
mod gaussian_process;
mod ledger;
mod news;
mod observations;
mod surrogate;

use std::collections::BTreeMap;

use dbso_common::Genome;
use dbso_common::job::Job;
use dbso_common::random::stream;
use dbso_common::settings::{SearchSettings, Strategy};
use dbso_common::space::Point;

use self::breeding::Breeder;
use self::clusters::Cluster;
pub use self::domain::Domain;
pub use self::ledger::UnaskedResult;
use self::ledger::{Entry, Ledger};
pub use self::news::{EndedGeneration, EndedTrial, News, Origin, Scored};
use self::observations::Observations;
use self::surrogate::Surrogate;
use crate::task::{Record, Task, TaskId, TrialId};

/// Raised whenever the same seed and outcomes would lead to other trials.
pub const SEARCH_VERSION: u32 = 2;

/// So many failures without one success show that the settings or the data are at fault.
const HOPELESS: usize = 20;
/// One candidate in this many is random. Without them a choosy search settles on the first peak.
const RANDOM_EVERY: usize = 4;
/// The pairs of points that a gene's importance is estimated on, to about a tenth of its value.
const IMPORTANCE_PAIRS: usize = 256;

/// One place of the population.
struct Parent {
    point: Point,
    /// None, which ranks last, if its trial failed.
    fitness: Option<f64>,
}

pub struct Search {
    seed: u64,
    settings: SearchSettings,
    domain: Domain,
    ledger: Ledger,
    /// The number of generations whose children have taken their places.
    settled: usize,
    parents: Vec<Parent>,
    clusters: Vec<Cluster>,
    observations: Observations,
    /// The number of trials that `ask` has gone through.
    asked: usize,
    /// The fittest trials, best first: as many as there are finalists, and at least one.
    leaders: Vec<Scored>,
    news: Vec<News>,
}

impl Search {
    pub fn new(seed: u64, settings: SearchSettings, domain: Domain) -> Self {
        let mut search = Self {
            seed,
            ledger: Ledger::new(settings.population, settings.reuse_results),
            settings,
            domain,
            settled: 0,
            parents: Vec::new(),
            clusters: Vec::new(),
            observations: Observations::default(),
            asked: 0,
            leaders: Vec::new(),
            news: Vec::new(),
        };
        search.advance();
        search
    }

    pub fn settings(&self) -> &SearchSettings {
        &self.settings
    }

    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    /// The trials that have become due since the last call and still need training.
    pub fn ask(&mut self) -> Vec<Task> {
        let from = std::mem::replace(&mut self.asked, self.ledger.entries.len());
        let settings = &self.settings;
        let due = self.ledger.entries[from..].iter().zip(from..settings.trials());
        // Older generations go first, except the last few, for which no breeding waits.
        let last_stage = settings.generations.saturating_sub(settings.overlap);
        let stage = |number: usize| match settings.time_limit {
            // A time limit keeps only an unbroken run of trials, so they start in their order.
            Some(_) => number,
            None => last_stage.min(number / settings.population),
        };
        due.filter(|(entry, _)| entry.trained && entry.outcome.is_none())
            .map(|(entry, number)| {
                let job = Job::Trial { cutoff: entry.cutoff };
                Task {
                    id: TaskId::Trial(TrialId(number)),
                    stage: stage(number),
                    genome: entry.genome.clone(),
                    cost: self.domain.problem.cost(&entry.genome, &job),
                    job,
                }
            })
            .collect()
    }

    /// Takes a result. Telling stored results in trial order restores an earlier search.
    pub fn tell(&mut self, record: Record) -> Result<(), UnaskedResult> {
        let number = record.trial.0;
        if number >= self.settings.trials() {
            return Ok(());
        }
        self.ledger.record(record)?;
        self.consider(number);
        self.advance();
        Ok(())
    }

    /// Ends the search as if it had been given these settings from the start. The first `trials`
    /// must have ended.
    pub fn cut(&mut self, trials: usize, finalists: usize) {
        self.settings.max_trials = Some(trials);
        self.settings.finalists = finalists;
        self.leaders.clear();
        (0..trials).for_each(|number| self.consider(number));
    }

    /// What has happened since the last call.
    pub fn news(&mut self) -> Vec<News> {
        let mut news = std::mem::take(&mut self.news);
        news.retain(|item| !matches!(item, News::Trial(t) if t.id.0 >= self.settings.trials()));
        news
    }

    /// The fittest trials so far, best first.
    pub fn leaders(&self) -> &[Scored] {
        &self.leaders
    }

    /// The number of trials before the first that has not ended.
    pub fn unbroken(&self) -> usize {
        self.ended().len()
    }

    pub fn is_over(&self) -> bool {
        self.unbroken() == self.settings.trials() || self.all_failed().is_some()
    }

    /// The number of trials and the first one's reason, once it is clear that none will succeed.
    pub fn all_failed(&self) -> Option<(usize, &str)> {
        let settled = self.settled * self.settings.population;
        let trials = if self.unbroken() == self.settings.trials() {
            self.unbroken()
        } else {
            Some(settled).filter(|&settled| settled >= HOPELESS)?
        };
        let mut reasons = self.ended()[..trials].iter().map(Entry::failure);
        let first = reasons.next()??;
        reasons.all(|reason| reason.is_some()).then_some((trials, first))
    }

    /// The trials up to [`Self::unbroken`] that were trained and finished.
    pub fn finished(&self) -> impl Iterator<Item = Scored> {
        (0..self.unbroken()).filter_map(|number| self.scored(number))
    }

    /// The same that were trained, with the reason for each that failed.
    pub fn trained(&self) -> impl Iterator<Item = (usize, &Genome, Option<&str>)> {
        let trained = self.ended().iter().enumerate().filter(|(_, entry)| entry.trained);
        trained.map(|(number, entry)| (number, &entry.genome, entry.failure()))
    }

    /// The finished trials that no other beats in clean score, noisy score and size at once.
    pub fn front(&self) -> Vec<Scored> {
        front::front(self.finished().collect())
    }

    /// Each varied gene's share of the differences in fitness; empty before a generation has ended.
    pub fn importance(&self) -> BTreeMap<String, f64> {
        if self.settled == 0 {
            return BTreeMap::new();
        }
        let random = &mut stream(self.seed, "importance", &[]);
        let mut draw = || self.domain.point(&self.domain.shrink(self.domain.space.draw(random)));
        let pairs: Vec<_> = (0..IMPORTANCE_PAIRS).map(|_| [draw(), draw()]).collect();
        let shares = surrogate::importance(&self.observations, &pairs);
        let varied = self.domain.space.axes().iter().zip(shares).filter(|(axis, _)| axis.varies());
        varied.map(|(axis, share)| (axis.name.clone(), share)).collect()
    }

    fn ended(&self) -> &[Entry] {
        let ended = self.ledger.ended();
        &ended[..ended.len().min(self.settings.trials())]
    }

    fn scored(&self, number: usize) -> Option<Scored> {
        let entry = Some(&self.ledger.entries[number]).filter(|entry| entry.trained)?;
        let scores = entry.outcome.as_ref()?.scores()?;
        let genome = entry.genome.clone();
        Some(Scored { trial: Some(number), genome, scores, weights: Some(entry.weights) })
    }

    /// Gives trial `number` its rank among the leaders, where each genome stands once.
    fn consider(&mut self, number: usize) {
        let Some(trial) = self.scored(number) else { return };
        let place = self.leaders.partition_point(|leader| leader.rank(&trial).is_lt());
        if self.leaders[..place].iter().all(|leader| leader.genome != trial.genome) {
            self.leaders.retain(|leader| leader.genome != trial.genome);
            self.leaders.insert(place, trial);
        }
        self.leaders.truncate(self.settings.finalists.max(1));
    }

    /// Breeds after every single settling, so that a generation's parents do not depend on timing.
    fn advance(&mut self) {
        let last = (self.settings.trials() - 1) / self.settings.population;
        loop {
            let last_due = last.min(self.settled + self.settings.overlap);
            (self.ledger.generations()..=last_due).for_each(|generation| self.breed(generation));
            self.news.extend(self.ledger.fresh.drain(..).map(News::Trial));
            if self.unbroken() < (self.settled + 1) * self.settings.population {
                return;
            }
            self.settle();
        }
    }

    fn breed(&mut self, generation: usize) {
        let Self { settings, domain, ledger, parents, .. } = self;
        let space = &domain.space;
        let random = &mut stream(self.seed, "breeding", &[generation as u64]);
        let cutoff = settings.early_stopping.then(|| self.observations.cutoff());
        let add = |ledger: &mut Ledger, genome: Genome| {
            let weights = domain.problem.weights(&genome);
            ledger.add(genome, weights, cutoff);
        };
        if parents.is_empty() {
            let tries_baseline =
                generation == 0 && settings.try_baseline && domain.contains(space.baseline());
            let baseline = tries_baseline.then(|| space.baseline().clone());
            let draws = std::iter::repeat_with(|| domain.shrink(space.draw(random)));
            let first = baseline.into_iter().chain(draws).take(settings.population);
            return first.for_each(|genome| add(ledger, genome));
        }
        let points = parents.iter().map(|parent| parent.point.clone()).collect();
        let breeder = Breeder::new(settings, space, generation, points, &self.clusters, random);
        let choosy = settings.candidates > 1 && settings.strategy != Strategy::Random;
        let mut surrogate = choosy.then(|| Surrogate::new(&self.observations));
        for _ in 0..settings.population {
            let chosen = surrogate.as_mut().and_then(|surrogate| {
                let children =
                    (1..=settings.candidates).map(|number| match number % RANDOM_EVERY {
                        0 => domain.shrink(space.draw(random)),
                        _ => domain.shrink(breeder.child(random)),
                    });
                surrogate.choose(children.filter(|child| !ledger.has_tried(child)).map(|child| {
                    let point = domain.point(&child);
                    let cost = domain.trial_cost(&child);
                    (child, point, cost)
                }))
            });
            add(ledger, chosen.unwrap_or_else(|| domain.shrink(breeder.child(random))));
        }
    }

    /// Lets the children of the oldest generation take their places.
    fn settle(&mut self) {
        let population = self.settings.population;
        let children = &self.ledger.entries[self.settled * population..][..population];
        let ended = |entry| {
            let &Entry { ref genome, ref outcome, pilot, .. } = entry;
            (self.domain.point(genome), outcome.as_ref().expect("the generation has ended"), pilot)
        };
        for (place, (point, outcome, pilot)) in children.iter().map(ended).enumerate() {
            let child = Parent { point, fitness: self.observations.level(outcome, pilot) };
            match self.parents.get_mut(place) {
                Some(parent) if child.fitness > parent.fitness => *parent = child,
                Some(_) => {}
                None => self.parents.push(child),
            }
        }
        self.observations.extend(children.iter().filter(|child| child.trained).map(ended));

        // Fitness is never this low, so failed trials form the last cluster.
        let levels: Vec<f64> = self.parents.iter().map(|p| p.fitness.unwrap_or(-1.0)).collect();
        self.clusters = clusters::cluster(&levels, self.settings.clusters);
        let fit: Vec<f64> = self.parents.iter().filter_map(|parent| parent.fitness).collect();
        self.news.push(News::Generation(EndedGeneration {
            generation: self.settled,
            best: fit.iter().copied().reduce(f64::max),
            mean: (!fit.is_empty()).then(|| fit.iter().sum::<f64>() / fit.len() as f64),
            clusters: self.clusters.iter().map(Vec::len).collect(),
        }));
        self.settled += 1;
    }
}
