//! 95% intervals for the rates on a file.
//!
//! They are Wilson's. Neighbours in time are often right or wrong together, so rows in time order
//! count as fewer: as many independent rows as would give the spread between stretches of the file.

use serde::{Deserialize, Serialize};

use crate::metrics::{AlertCounts, Confusion, ratio};
use dbso_common::statistics::wilson;

/// Fewer stretches would tell the spread poorly, and shorter ones would not be independent.
const STRETCHES: usize = 20;

pub type Interval = Option<[f64; 2]>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Intervals {
    pub accuracy: Interval,
    pub detection_rate: Interval,
    pub false_alarm_rate: Interval,
    pub precision: Interval,
    pub f1: Interval,
}

/// The alerts in each stretch of a file. Rows in no order are one stretch.
pub(crate) struct Stretches(Vec<AlertCounts>);

impl Stretches {
    pub fn of(classes: &[u16], scores: &[f32], threshold: f32, in_time_order: bool) -> Self {
        let length = classes.len().div_ceil(if in_time_order { STRETCHES } else { 1 });
        let stretches = classes.chunks(length).zip(scores.chunks(length));
        Self(
            stretches
                .map(|(classes, scores)| AlertCounts::of(classes, scores, threshold))
                .collect(),
        )
    }

    pub fn intervals(&self) -> Intervals {
        let of =
            |cells: fn(Confusion) -> [u64; 2]| self.interval(|counts| cells(counts.confusion()));
        let detection_rate = of(|it| [it.true_positives, it.false_negatives]);
        // F1 rises with the share of hits among hits and errors, which is a plain proportion.
        let hits = of(|it| [it.true_positives, it.false_negatives + it.false_positives]);
        Intervals {
            accuracy: of(|it| {
                [it.true_positives + it.true_negatives, it.false_positives + it.false_negatives]
            }),
            detection_rate,
            false_alarm_rate: of(|it| [it.false_positives, it.true_negatives]),
            precision: of(|it| [it.true_positives, it.false_positives]),
            f1: detection_rate.and(hits).map(|ends| ends.map(|share| 2.0 * share / (1.0 + share))),
        }
    }

    /// For the detection rate of the attack type with this `index`.
    pub fn of_type(&self, index: usize) -> Interval {
        self.interval(|counts| {
            counts.attacks.get(index).map_or([0; 2], |it| [it.alerts, it.rows - it.alerts])
        })
    }

    /// For the share of the first among the two kinds of rows that `count` gives.
    fn interval(&self, count: impl Fn(&AlertCounts) -> [u64; 2]) -> Interval {
        let counts: Vec<_> = self.0.iter().map(count).filter(|pair| *pair != [0; 2]).collect();
        let rows = counts.iter().flatten().sum();
        let rate = ratio(counts.iter().map(|pair| pair[0]).sum(), rows)?;
        let (rows, stretches) = (rows as f64, counts.len() as f64);
        // The variance of a ratio under cluster sampling, times the square of the rows.
        let excess = |&[part, rest]: &[u64; 2]| (part as f64 - rate * (part + rest) as f64).powi(2);
        let spread = counts.iter().map(excess).sum::<f64>() * stretches / (stretches - 1.0);
        let has_spread = counts.len() > 1 && spread > 0.0;
        let design_effect = if has_spread { spread / (rows * rate * (1.0 - rate)) } else { 1.0 };
        Some(wilson(rate, rows / design_effect.max(1.0)))
    }
}

#[cfg(test)]
mod tests {
    use dbso_common::random::stream;
    use rand::RngExt;

    use super::*;

    #[test]
    fn independent_rows_get_wilsons_interval_and_no_rows_get_none() {
        // 81 of 263.
        let scores: Vec<_> = (0..263).map(|row| f32::from(row < 81)).collect();
        let intervals = Stretches::of(&[0; 263], &scores, 0.5, false).intervals();
        let ends = intervals.false_alarm_rate.unwrap().map(|end| (end * 1e4).round());
        assert_eq!(ends, [2553.0, 3662.0]);
        assert_eq!([intervals.detection_rate, intervals.f1], [None; 2]);
    }

    #[test]
    fn alarms_in_bursts_are_covered_only_if_the_order_counts() {
        let covered = |in_time_order: bool| {
            let covers = |seed: &u64| {
                let mut random = stream(*seed, "bursts", &[]);
                let bursts = (0..200).flat_map(|_| [f32::from(random.random_bool(0.2)); 25]);
                let stretches =
                    Stretches::of(&[0; 5000], &Vec::from_iter(bursts), 0.5, in_time_order);
                stretches
                    .intervals()
                    .false_alarm_rate
                    .is_some_and(|[low, high]| low < 0.2 && 0.2 < high)
            };
            (0..400).filter(covers).count()
        };
        // 95% of 400 is 380, with a standard deviation of 4.4.
        assert!(covered(true) >= 362 && covered(false) < 200, "{}", covered(true));
    }
}
