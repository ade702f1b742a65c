//! Counts and rates of right and wrong verdicts.

use dbso_data::UNLABELLED;
use serde::{Deserialize, Serialize};

/// Verdicts against labels, with an attack as positive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confusion {
    pub true_positives: u64,
    pub false_negatives: u64,
    pub false_positives: u64,
    pub true_negatives: u64,
}

/// A rate is `None` if no row could count towards it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub accuracy: f64,
    pub detection_rate: Option<f64>,
    pub false_alarm_rate: Option<f64>,
}

pub(crate) fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Confusion {
    pub fn rows(&self) -> u64 {
        self.true_positives + self.false_negatives + self.false_positives + self.true_negatives
    }

    pub fn rates(&self) -> Rates {
        let Self { true_positives, false_negatives, false_positives, true_negatives } = *self;
        Rates {
            accuracy: ratio(true_positives + true_negatives, self.rows()).unwrap_or(0.0),
            detection_rate: ratio(true_positives, true_positives + false_negatives),
            false_alarm_rate: ratio(false_positives, false_positives + true_negatives),
        }
    }

    pub fn precision(&self) -> Option<f64> {
        ratio(self.true_positives, self.true_positives + self.false_positives)
    }

    /// `None` without attacks.
    pub fn f1(&self) -> Option<f64> {
        let hits = 2 * self.true_positives;
        self.rates()
            .detection_rate
            .and(ratio(hits, hits + self.false_positives + self.false_negatives))
    }
}

/// Rows, and those of them that raised an alert.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Count {
    pub rows: u64,
    pub alerts: u64,
}

impl Count {
    pub fn rate(self) -> Option<f64> {
        ratio(self.alerts, self.rows)
    }
}

impl std::iter::Sum for Count {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |a, b| Self {
            rows: a.rows + b.rows,
            alerts: a.alerts + b.alerts,
        })
    }
}

/// Alerts by class. Unlabelled rows count nowhere.
#[derive(Clone, Debug, Default)]
pub struct AlertCounts {
    pub normal: Count,
    pub attacks: Vec<Count>,
}

impl AlertCounts {
    pub fn add(&mut self, classes: &[u16], scores: &[f32], threshold: f32) {
        for (&class, &score) in
            classes.iter().zip(scores).filter(|(class, _)| **class != UNLABELLED)
        {
            let class = usize::from(class);
            self.attacks.resize(self.attacks.len().max(class), Count::default());
            let count = if class == 0 { &mut self.normal } else { &mut self.attacks[class - 1] };
            count.rows += 1;
            count.alerts += u64::from(score >= threshold);
        }
    }

    pub fn of(classes: &[u16], scores: &[f32], threshold: f32) -> Self {
        let mut tally = Self::default();
        tally.add(classes, scores, threshold);
        tally
    }

    pub fn confusion(&self) -> Confusion {
        let attacks: Count = self.attacks.iter().copied().sum();
        Confusion {
            true_positives: attacks.alerts,
            false_negatives: attacks.rows - attacks.alerts,
            false_positives: self.normal.alerts,
            true_negatives: self.normal.rows - self.normal.alerts,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLASSES: [u16; 8] = [0, 0, 0, 0, 1, 2, 2, UNLABELLED];
    const SCORES: [f32; 8] = [0.0, 1.0, 2.0, 5.0, 2.0, 3.0, 9.0, 9.0];

    #[test]
    fn rates_follow_their_definitions_and_skip_unlabelled_rows() {
        let confusion = AlertCounts::of(&CLASSES, &SCORES, 3.0).confusion();
        let rates = Rates {
            accuracy: 5.0 / 7.0,
            detection_rate: Some(2.0 / 3.0),
            false_alarm_rate: Some(0.25),
        };
        assert_eq!((confusion.rows(), confusion.rates()), (7, rates));
        assert_eq!([confusion.f1(), confusion.precision()], [Some(2.0 / 3.0); 2]);
    }

    #[test]
    fn without_attacks_there_is_no_f1_and_without_alerts_no_precision() {
        assert_eq!(AlertCounts::of(&CLASSES[..4], &SCORES, 3.0).confusion().f1(), None);
        assert_eq!(AlertCounts::of(&CLASSES, &SCORES, 10.0).confusion().precision(), None);
    }
}
