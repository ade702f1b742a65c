//! Every trial of a search, and which of them share one training.

use std::collections::HashMap;

use dbso_common::{Genome, Outcome};

use super::news::{EndedTrial, Origin};
use crate::task::{Record, TrialId};

pub struct Entry {
    pub genome: Genome,
    pub weights: usize,
    pub cutoff: Option<f64>,
    /// False for a repeat, which takes the outcome of an earlier trial.
    pub trained: bool,
    pub outcome: Option<Outcome>,
    pub pilot: Option<f64>,
}

impl Entry {
    pub fn failure(&self) -> Option<&str> {
        if let Some(Outcome::Failed(reason)) = &self.outcome { Some(reason) } else { None }
    }
}

/// A result that the search did not ask for.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("trial {} is not an open trial of {}", .0.0, .1)]
pub struct UnaskedResult(TrialId, Genome);

pub struct Ledger {
    population: usize,
    reuse: bool,
    pub entries: Vec<Entry>,
    /// The number of trials before the first that has no outcome.
    ended: usize,
    /// Each genome's training.
    tried: HashMap<Genome, TrialId>,
    /// The repeats that wait for a training to end.
    followers: HashMap<TrialId, Vec<TrialId>>,
    /// The trials that have ended since this was last emptied.
    pub fresh: Vec<EndedTrial>,
}

impl Ledger {
    pub fn new(population: usize, reuse: bool) -> Self {
        Self {
            population,
            reuse,
            entries: Vec::new(),
            ended: 0,
            tried: HashMap::new(),
            followers: HashMap::new(),
            fresh: Vec::new(),
        }
    }

    /// The number of generations that have trials.
    pub fn generations(&self) -> usize {
        self.entries.len() / self.population
    }

    /// The trials before the first that has no outcome.
    pub fn ended(&self) -> &[Entry] {
        &self.entries[..self.ended]
    }

    pub fn has_tried(&self, genome: &Genome) -> bool {
        self.tried.contains_key(genome)
    }

    pub fn add(&mut self, genome: Genome, weights: usize, cutoff: Option<f64>) {
        let id = TrialId(self.entries.len());
        let source = *self.tried.entry(genome.clone()).or_insert(id);
        let trained = source == id || !self.reuse;
        self.entries.push(Entry { genome, weights, cutoff, trained, outcome: None, pilot: None });
        match &self.entries[source.0] {
            _ if trained => {}
            Entry { outcome: Some(outcome), pilot, .. } => {
                self.end(id, outcome.clone(), *pilot, Origin::Repeat(source));
            }
            _ => self.followers.entry(source).or_default().push(id),
        }
    }

    pub fn record(&mut self, record: Record) -> Result<(), UnaskedResult> {
        let Record { trial: id, genome, outcome, pilot, worker, seconds } = record;
        let awaits = |e: &Entry| e.trained && e.outcome.is_none() && e.genome == genome;
        if !self.entries.get(id.0).is_some_and(awaits) {
            return Err(UnaskedResult(id, genome));
        }
        self.end(id, outcome.clone(), pilot, Origin::Trained { worker, seconds });
        for repeat in self.followers.remove(&id).unwrap_or_default() {
            self.end(repeat, outcome.clone(), pilot, Origin::Repeat(id));
        }
        Ok(())
    }

    fn end(&mut self, id: TrialId, outcome: Outcome, pilot: Option<f64>, origin: Origin) {
        let entry = &mut self.entries[id.0];
        entry.outcome = Some(outcome.clone());
        entry.pilot = pilot;
        self.fresh.push(EndedTrial {
            id,
            generation: id.0 / self.population,
            genome: entry.genome.clone(),
            weights: entry.weights,
            outcome,
            origin,
        });
        self.ended += self.entries[self.ended..].iter().take_while(|e| e.outcome.is_some()).count();
    }
}
