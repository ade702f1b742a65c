//! What the trials so far have shown, as far as the search keeps it in mind.

use dbso_common::Outcome;
use dbso_common::space::Point;

/// The most trials that are kept, which bounds the surrogate's time.
pub const MOST_OBSERVATIONS: usize = 96;
/// A pilot must beat this share of the last generation's, as in successive halving with η = 3.
const STOPPED_SHARE: f64 = 2.0 / 3.0;
/// This many of the fittest trials show what a good pilot is, and what the rest of a trial adds.
const LEADERS: usize = 5;

#[derive(Clone)]
struct Observation {
    point: Point,
    /// The fitness; an estimate for a stopped trial, and minus infinity for a failed one.
    level: f64,
    /// Its pilot's fitness, if the trial went on to the end.
    passed_pilot: Option<f64>,
}

#[derive(Default)]
pub struct Observations {
    /// The best trials so far and an even sample of the others, from best to worst.
    kept: Vec<Observation>,
    /// What the best pilots of the last generation reached.
    recent_pilots: f64,
}

impl Observations {
    /// Takes a generation's trials with their pilots' fitness.
    pub fn extend<'a>(&mut self, trials: impl Iterator<Item = (Point, &'a Outcome, Option<f64>)>) {
        let trials: Vec<_> = trials.collect();
        let pilots = trials.iter().filter_map(|&(_, _, pilot)| pilot);
        self.recent_pilots = quantile(pilots.collect(), STOPPED_SHARE).unwrap_or(0.0);
        let observation = |(point, outcome, pilot): (_, &Outcome, _)| Observation {
            point,
            level: self.level(outcome, pilot).unwrap_or(f64::NEG_INFINITY),
            passed_pilot: pilot.filter(|_| outcome.scores().is_some()),
        };
        let observations: Vec<_> = trials.into_iter().map(observation).collect();
        self.kept.extend(observations);
        self.kept.sort_by(|a, b| b.level.total_cmp(&a.level));
        if self.kept.len() > MOST_OBSERVATIONS {
            let half = MOST_OBSERVATIONS / 2;
            let rest = self.kept.split_off(half);
            self.kept.extend((1..=half).map(|i| rest[i * rest.len() / half - 1].clone()));
        }
    }

    /// A trial's fitness. A stopped one is taken to gain on its pilot as the leaders' median did.
    pub fn level(&self, outcome: &Outcome, pilot: Option<f64>) -> Option<f64> {
        if *outcome != Outcome::Stopped {
            return outcome.scores().map(|scores| scores.fitness);
        }
        let gains = self.leaders().map(|(fitness, pilot)| fitness - pilot);
        Some(pilot? + quantile(gains.collect(), 0.5).unwrap_or(0.0))
    }

    /// The fitness that the next pilots must reach. A poor generation does not lower it below the
    /// weakest pilot of the leaders.
    pub fn cutoff(&self) -> f64 {
        let weakest = self.leaders().map(|(_, pilot)| pilot).reduce(f64::min);
        self.recent_pilots.max(weakest.unwrap_or(0.0))
    }

    /// The fitness and the pilot's fitness of the fittest trials.
    fn leaders(&self) -> impl Iterator<Item = (f64, f64)> {
        self.kept.iter().filter_map(|seen| Some((seen.level, seen.passed_pilot?))).take(LEADERS)
    }

    /// Each trial's rank as a score of about unit variance. Ranks keep a few collapsed networks
    /// from drowning the small differences among the good ones.
    pub fn samples(&self) -> Vec<(Point, f64)> {
        let count = self.kept.len() as f64;
        let sample = |seen: &Observation| {
            let above = self.kept.partition_point(|other| other.level > seen.level);
            let not_below = self.kept.partition_point(|other| other.level >= seen.level);
            let rank = 1.0 - (above + not_below) as f64 / 2.0 / count;
            (seen.point.clone(), (rank - 0.5) * 12_f64.sqrt())
        };
        self.kept.iter().map(sample).collect()
    }
}

fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get((share * values.len() as f64) as usize).copied()
}

#[cfg(test)]
mod tests {
    use dbso_common::Scores;

    use super::*;

    /// Finished trials with this fitness and this pilot.
    fn of(trials: impl Iterator<Item = (f64, f64)>) -> Observations {
        let finished =
            |(fitness, pilot)| (Outcome::Finished(Scores::new(fitness, 0.0, 0.0)), pilot);
        let trials: Vec<_> = trials.map(finished).collect();
        let mut observations = Observations::default();
        observations.extend(trials.iter().map(|(outcome, pilot)| (vec![], outcome, Some(*pilot))));
        observations
    }

    #[test]
    fn it_is_bounded_and_keeps_both_ends() {
        let observations = of((0..1000).map(|i| (f64::from(i) / 1000.0, 0.0)));
        let ends = [0, MOST_OBSERVATIONS - 1].map(|i| observations.kept[i].level);
        assert_eq!((observations.kept.len(), ends), (MOST_OBSERVATIONS, [0.999, 0.0]));
    }

    #[test]
    fn the_best_third_of_pilots_go_on_and_the_rest_count_as_if_they_had() {
        let pilots = (0..16).map(|i| f64::from(i) / 16.0);
        let observations = of(pilots.map(|pilot| (pilot + 0.0625, pilot)));
        assert_eq!((observations.recent_pilots, observations.cutoff()), (10.0 / 16.0, 11.0 / 16.0));
        assert_eq!(observations.level(&Outcome::Stopped, Some(0.25)), Some(0.3125));
    }
}
