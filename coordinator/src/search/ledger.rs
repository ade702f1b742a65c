//! Every trial of a search, and which of them share one training.

use std::collections::HashMap;

use dbso_common::{Individual, Outcome};

use super::news::{EndedTrial, News, Origin};
use crate::task::{Record, TrialId};

pub struct Trial {
    pub individual: Individual,
    pub cutoff: Option<f64>,
    /// False for a repeat, which takes the outcome of an earlier trial.
    pub trained: bool,
    pub outcome: Option<Outcome>,
}

/// A result that the search did not ask for.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("trial {} is not an open trial of {}", .0.0, .1)]
pub struct UnaskedResult(TrialId, Individual);

pub struct Ledger {
    population: usize,
    reuse: bool,
    pub trials: Vec<Trial>,
    /// How many trials of each generation have no outcome yet.
    open: Vec<usize>,
    /// Each individual's latest training.
    latest: HashMap<Individual, TrialId>,
    /// The repeats that wait for a training to end.
    followers: HashMap<TrialId, Vec<TrialId>>,
    pub news: Vec<News>,
}

impl Ledger {
    pub fn new(population: usize, reuse: bool) -> Self {
        let (latest, followers) = Default::default();
        Self { population, reuse, trials: vec![], open: vec![], latest, followers, news: vec![] }
    }

    /// The number of generations that have trials.
    pub fn generations(&self) -> usize {
        self.open.len()
    }

    /// The trials of `generation`, once all have ended.
    pub fn complete(&self, generation: usize) -> Option<&[Trial]> {
        let start = generation * self.population;
        (*self.open.get(generation)? == 0).then(|| &self.trials[start..start + self.population])
    }

    pub fn has_tried(&self, individual: Individual) -> bool {
        self.latest.contains_key(&individual)
    }

    /// Adds the next trial. Only the outcomes of the first `settled` generations may decide
    /// whether it is trained, since which later ones are known depends on timing.
    pub fn add(&mut self, individual: Individual, cutoff: Option<f64>, settled: usize) {
        let id = TrialId(self.trials.len());
        let generation = id.0 / self.population;
        self.open.resize(generation + 1, self.population);
        let source = self.latest.get(&individual).copied().filter(|source| {
            let earlier = &self.trials[source.0];
            let stopped =
                source.0 / self.population < settled && earlier.outcome == Some(Outcome::Stopped);
            self.reuse && !(stopped && cutoff < earlier.cutoff)
        });
        self.trials.push(Trial { individual, cutoff, trained: source.is_none(), outcome: None });
        let Some(source) = source else {
            self.latest.insert(individual, id);
            return;
        };
        let earlier = &mut self.trials[source.0];
        // Twins in one generation share a training, which must serve the lower cut-off.
        if source.0 / self.population == generation && cutoff < earlier.cutoff {
            earlier.cutoff = cutoff;
        }
        match earlier.outcome.clone() {
            Some(outcome) => self.end(id, outcome, Origin::Repeat(source)),
            None => self.followers.entry(source).or_default().push(id),
        }
    }

    pub fn record(&mut self, record: Record) -> Result<(), UnaskedResult> {
        let Record { trial: id, individual, outcome, worker, seconds } = record;
        let awaits = |t: &Trial| t.trained && t.outcome.is_none() && t.individual == individual;
        if !self.trials.get(id.0).is_some_and(awaits) {
            return Err(UnaskedResult(id, individual));
        }
        self.end(id, outcome.clone(), Origin::Trained { worker, seconds });
        for repeat in self.followers.remove(&id).unwrap_or_default() {
            self.end(repeat, outcome.clone(), Origin::Repeat(id));
        }
        Ok(())
    }

    fn end(&mut self, id: TrialId, outcome: Outcome, origin: Origin) {
        let (generation, individual) = (id.0 / self.population, self.trials[id.0].individual);
        self.trials[id.0].outcome = Some(outcome.clone());
        self.open[generation] -= 1;
        self.news.push(News::Trial(EndedTrial { id, generation, individual, outcome, origin }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stopped_individual_is_trained_again_only_for_a_lower_cutoff() {
        let (mut ledger, individual) = (Ledger::new(2, true), Individual::PAPER);
        ledger.add(individual, Some(0.9), 0);
        ledger.add(individual, Some(0.8), 0);
        assert_eq!(ledger.trials[0].cutoff, Some(0.8));
        let (outcome, worker) = (Outcome::Stopped, "w".into());
        let record = Record { trial: TrialId(0), individual, outcome, worker, seconds: 1.0 };
        assert_eq!(ledger.record(record.clone()), Ok(()));
        assert!(ledger.complete(0).is_some() && ledger.record(record).is_err());
        ledger.add(individual, Some(0.8), 1);
        ledger.add(individual, Some(0.7), 1);
        let trained: Vec<_> = ledger.trials.iter().map(|trial| trial.trained).collect();
        assert_eq!(trained, [true, false, false, true]);
    }
}
