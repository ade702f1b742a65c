//! The finals: the best trials and the baseline are scored again on fresh seeds, since the best of
//! many trials owes part of its fitness to luck.

use dbso_common::job::{Job, Payload, Product};
use dbso_common::{Genome, Scores};
use serde::Serialize;

use super::gain::Gain;
use crate::search::{Domain, Scored, Search};
use crate::task::{Task, TaskId};

struct Finalist {
    trial: Option<usize>,
    genome: Genome,
    /// False for a baseline that the search's bounds exclude, which is only a yardstick.
    may_win: bool,
    reruns: Vec<Option<Product>>,
}

pub struct Finals {
    /// The baseline comes last. Without finals there are none.
    finalists: Vec<Finalist>,
    /// The winner if no finalist comes through.
    best_trial: Scored,
    /// The baseline's own trial, if it had one.
    baseline_trial: Option<Scored>,
}

/// How the finals came out. Scores are means over the fresh seeds, or without finals the trials'.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Standings {
    #[serde(rename = "best")]
    pub winner: Scored,
    pub baseline: Option<Scored>,
    pub gain: Option<Gain>,
    /// Those that may win and never failed, best first.
    pub finalists: Vec<Scored>,
}

/// The genomes that `count` finalists come to, with the baseline last.
pub fn entrants(search: &Search, count: usize) -> impl Iterator<Item = (Option<usize>, &Genome)> {
    let baseline = search.domain().space.baseline();
    let leaders = search.leaders().iter().take(count).filter(move |one| one.genome != *baseline);
    leaders.map(|one| (one.trial, &one.genome)).chain((count > 0).then_some((None, baseline)))
}

impl Finals {
    /// For a search that is over and has a finished trial.
    pub fn new(search: &Search) -> Self {
        let settings = search.settings();
        let baseline = search.domain().space.baseline();
        let baseline_trial = search.finished().find(|trial| trial.genome == *baseline);
        let finalist = |(trial, genome): (Option<usize>, &Genome)| {
            let trial = trial.or_else(|| baseline_trial.as_ref()?.trial);
            let reruns = vec![None; settings.reruns];
            Finalist { trial, genome: genome.clone(), may_win: trial.is_some(), reruns }
        };
        let finalists = entrants(search, settings.finalists).map(finalist).collect();
        Self { finalists, best_trial: search.leaders()[0].clone(), baseline_trial }
    }

    pub fn tasks(&self, domain: &Domain) -> Vec<Task> {
        let mut tasks = Vec::new();
        for (finalist, Finalist { genome, reruns, .. }) in self.finalists.iter().enumerate() {
            tasks.extend((0..reruns.len()).map(|round| {
                super::task(domain, TaskId::Rerun { finalist, round }, genome, Job::Rerun { round })
            }));
        }
        tasks
    }

    pub fn tell(&mut self, finalist: usize, round: usize, product: Product) {
        self.finalists[finalist].reruns[round] = Some(product);
    }

    /// Once every rerun has ended.
    pub fn standings(&self, domain: &Domain) -> Standings {
        let scored = |finalist: &Finalist| {
            let runs = finalist.results()?;
            let mean = |pick: fn(&Scores) -> f64| {
                runs.iter().map(|(scores, _)| pick(scores)).sum::<f64>() / runs.len() as f64
            };
            let scores = Scores {
                ac_clean: mean(|scores| scores.ac_clean),
                ac_noise: mean(|scores| scores.ac_noise),
                fitness: mean(|scores| scores.fitness),
            };
            let weights = Some(domain.problem.weights(&finalist.genome));
            Some(Scored { trial: finalist.trial, genome: finalist.genome.clone(), scores, weights })
        };
        let mut finalists: Vec<_> = self.contenders().filter_map(scored).collect();
        finalists.sort_by(Scored::rank);
        Standings {
            winner: finalists.first().unwrap_or(&self.best_trial).clone(),
            baseline: self.finalists.last().map_or(self.baseline_trial.clone(), scored),
            gain: finalists.first().and_then(|winner| self.gain(&winner.genome)),
            finalists,
        }
    }

    /// The predictions of every rerun that could lead to a member, each with its genome.
    pub fn predictions(&self) -> Vec<(&Genome, Payload)> {
        let each = self.contenders().flat_map(|finalist| {
            let results = finalist.results().into_iter().flatten();
            results.map(|(_, predictions)| (&finalist.genome, predictions.clone()))
        });
        each.collect()
    }

    fn contenders(&self) -> impl Iterator<Item = &Finalist> {
        self.finalists.iter().filter(|finalist| finalist.may_win)
    }

    fn gain(&self, winner: &Genome) -> Option<Gain> {
        // There is no gain over a baseline that failed.
        self.finalists.last()?.results()?;
        let rows = self.finalists.iter().filter_map(|finalist| {
            let fitness = finalist.results()?.iter().map(|(scores, _)| scores.fitness).collect();
            Some((&finalist.genome, fitness))
        });
        let (genomes, table): (Vec<_>, Vec<_>) = rows.unzip();
        Some(Gain::of(&table, genomes.iter().position(|genome| *genome == winner)?))
    }
}

impl Finalist {
    /// `None` if a rerun failed: a genome that does so on one seed may do so in the final model.
    fn results(&self) -> Option<Vec<(Scores, &Payload)>> {
        let results = self.reruns.iter().map(|rerun| match rerun {
            Some(Product::Validated { scores, predictions }) => Some((*scores, predictions)),
            _ => None,
        });
        results.collect()
    }
}
