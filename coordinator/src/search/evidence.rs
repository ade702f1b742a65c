//! What the trials so far have shown, as far as the search keeps it in mind.

use dbso_common::Outcome;
use dbso_common::space::Point;

/// The most trials that are kept, which bounds the surrogate's time.
pub const MOST_EVIDENCE: usize = 96;
/// The cut-off would have let this many of the fittest trials through.
const PROTECTED: usize = 5;

#[derive(Clone)]
struct Observation {
    point: Point,
    /// The fitness; an estimate for a stopped trial, and minus infinity for a failed one.
    level: f64,
    /// Its pilot's fitness, if the trial went on to the end.
    passed_pilot: Option<f64>,
}

/// The best trials so far and an even sample of the others, from best to worst.
#[derive(Default)]
pub struct Evidence(Vec<Observation>);

impl Evidence {
    /// Takes trials with their pilots' fitness.
    pub fn extend<'a>(&mut self, trials: impl Iterator<Item = (Point, &'a Outcome, Option<f64>)>) {
        let trials: Vec<_> = trials
            .map(|(point, outcome, pilot)| Observation {
                point,
                level: self.level(outcome, pilot).unwrap_or(f64::NEG_INFINITY),
                passed_pilot: pilot.filter(|_| outcome.scores().is_some()),
            })
            .collect();
        self.0.extend(trials);
        self.0.sort_by(|a, b| b.level.total_cmp(&a.level));
        if self.0.len() > MOST_EVIDENCE {
            let half = MOST_EVIDENCE / 2;
            let rest = self.0.split_off(half);
            self.0.extend((1..=half).map(|i| rest[i * rest.len() / half - 1].clone()));
        }
    }

    /// A trial's fitness. A stopped one is taken to gain on its pilot as the leaders' median did.
    pub fn level(&self, outcome: &Outcome, pilot: Option<f64>) -> Option<f64> {
        if *outcome != Outcome::Stopped {
            return outcome.scores().map(|scores| scores.fitness);
        }
        let mut gains: Vec<_> = self.leaders().map(|(fitness, pilot)| fitness - pilot).collect();
        gains.sort_by(f64::total_cmp);
        Some(pilot? + gains.get(gains.len() / 2).unwrap_or(&0.0))
    }

    /// The weakest pilot among the fittest trials. Where pilots say little about the result, that is
    /// a poor one, and few trials are stopped.
    pub fn cutoff(&self) -> f64 {
        self.leaders().map(|(_, pilot)| pilot).reduce(f64::min).unwrap_or(0.0)
    }

    /// Each trial's rank as a score of about unit variance. Ranks keep a few collapsed networks
    /// from drowning the small differences among the good ones.
    pub fn samples(&self) -> Vec<(Point, f64)> {
        let count = self.0.len() as f64;
        let sample = |seen: &Observation| {
            let above = self.0.partition_point(|other| other.level > seen.level);
            let not_below = self.0.partition_point(|other| other.level >= seen.level);
            let rank = 1.0 - (above + not_below) as f64 / 2.0 / count;
            (seen.point.clone(), (rank - 0.5) * 12_f64.sqrt())
        };
        self.0.iter().map(sample).collect()
    }

    /// The fitness and the pilot's fitness of the fittest trials.
    fn leaders(&self) -> impl Iterator<Item = (f64, f64)> {
        self.0.iter().filter_map(|seen| Some((seen.level, seen.passed_pilot?))).take(PROTECTED)
    }
}

#[cfg(test)]
mod tests {
    use dbso_common::Scores;

    use super::*;

    /// Finished trials with this fitness and this pilot.
    fn of(trials: impl Iterator<Item = (f64, f64)>) -> Evidence {
        let finished =
            |(fitness, pilot)| (Outcome::Finished(Scores::new(fitness, 0.0, 0.0)), pilot);
        let trials: Vec<_> = trials.map(finished).collect();
        let mut evidence = Evidence::default();
        evidence.extend(trials.iter().map(|(outcome, pilot)| (vec![], outcome, Some(*pilot))));
        evidence
    }

    #[test]
    fn it_is_bounded_and_keeps_both_ends() {
        let evidence = of((0..1000).map(|i| (f64::from(i) / 1000.0, 0.0)));
        let ends = [0, MOST_EVIDENCE - 1].map(|i| evidence.0[i].level);
        assert_eq!((evidence.0.len(), ends), (MOST_EVIDENCE, [0.999, 0.0]));
    }

    #[test]
    fn the_cutoff_is_high_only_where_pilots_foretell_the_result() {
        let levels = || (0..16).map(|i| f64::from(i) / 16.0);
        let telling = of(levels().map(|level| (level + 0.0625, level)));
        assert_eq!(telling.cutoff(), 11.0 / 16.0);
        assert_eq!(telling.level(&Outcome::Stopped, Some(0.25)), Some(0.3125));
        assert_eq!(of(levels().zip(levels().rev())).cutoff(), 0.0);
    }
}
