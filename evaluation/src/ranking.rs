//! The figures and the curve that come from trying every threshold.

use dbso_data::UNLABELLED;
use serde::{Deserialize, Serialize};

use crate::metrics::ratio;

/// The curve gets a point once the false alarms have grown by this factor, or the detection rate by
/// this much. Both are about a pixel.
const FALSE_ALARM_STEP: f64 = 1.02;
const DETECTION_STEP: f64 = 0.002;

/// The alerts at each threshold, from the highest score down. Tied scores raise them together.
pub(crate) struct Ranking(Vec<Alerts>);

#[derive(Clone, Copy, Default)]
struct Alerts {
    on_normal: u64,
    on_attacks: u64,
}

/// The best detection rate of any threshold whose false-alarm rate on this file is at most this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperatingPoint {
    pub false_alarm_rate: f64,
    /// `None` without attacks, or with too few normal rows to allow one false alarm.
    pub detection_rate: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CurvePoint {
    false_alarm_rate: f32,
    detection_rate: f32,
    precision: f32,
}

impl Alerts {
    fn precision(self) -> f64 {
        self.on_attacks as f64 / (self.on_attacks + self.on_normal) as f64
    }
}

impl Ranking {
    pub fn of(classes: &[u16], scores: &[f32]) -> Self {
        let labelled = scores.iter().zip(classes).filter(|(_, class)| **class != UNLABELLED);
        let mut rows: Vec<_> = labelled.map(|(&score, &class)| (score, class > 0)).collect();
        rows.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut alerts = Alerts::default();
        let mut steps = vec![alerts];
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            let attacks = tied.iter().filter(|(_, is_attack)| *is_attack).count() as u64;
            alerts.on_attacks += attacks;
            alerts.on_normal += tied.len() as u64 - attacks;
            steps.push(alerts);
        }
        Self(steps)
    }

    /// At the lowest threshold, every row raises an alert.
    fn all(&self) -> Alerts {
        self.0[self.0.len() - 1]
    }

    fn has_both_classes(&self) -> bool {
        self.all().on_normal > 0 && self.all().on_attacks > 0
    }

    /// The chance that an attack outscores a normal row, with ties as half.
    pub fn roc_auc(&self) -> Option<f64> {
        let trapezoid = |[from, to]: &[Alerts; 2]| {
            (to.on_normal - from.on_normal) * (from.on_attacks + to.on_attacks)
        };
        let all = self.all();
        ratio(self.0.array_windows().map(trapezoid).sum(), 2 * all.on_normal * all.on_attacks)
    }

    /// The mean, over the attacks, of the precision at each one's score.
    pub fn average_precision(&self) -> Option<f64> {
        let step =
            |[from, to]: &[Alerts; 2]| (to.on_attacks - from.on_attacks) as f64 * to.precision();
        let sum: f64 = self.0.array_windows().map(step).sum();
        self.has_both_classes().then(|| sum / self.all().on_attacks as f64)
    }

    /// With a false alarm in at most `one_in` normal rows.
    pub fn operating_point(&self, one_in: u64) -> OperatingPoint {
        let allowed = self.all().on_normal / one_in;
        let best = self.0[self.0.partition_point(|alerts| alerts.on_normal <= allowed) - 1];
        OperatingPoint {
            false_alarm_rate: 1.0 / one_in as f64,
            detection_rate: ratio(best.on_attacks, self.all().on_attacks).filter(|_| allowed > 0),
        }
    }

    /// At most about 1,500 points, and none unless there are rows of both classes.
    pub fn curve(&self) -> Vec<CurvePoint> {
        let all = self.all();
        let mut last = Alerts::default();
        let is_far = |alerts: &&Alerts| {
            let is_far = alerts.on_normal as f64 > last.on_normal as f64 * FALSE_ALARM_STEP
                || (alerts.on_attacks - last.on_attacks) as f64
                    >= DETECTION_STEP * all.on_attacks as f64
                || alerts.on_normal + alerts.on_attacks == all.on_normal + all.on_attacks;
            if is_far {
                last = **alerts;
            }
            is_far
        };
        let point = |alerts: &Alerts| CurvePoint {
            false_alarm_rate: alerts.on_normal as f32 / all.on_normal as f32,
            detection_rate: alerts.on_attacks as f32 / all.on_attacks as f32,
            precision: alerts.precision() as f32,
        };
        self.0.iter().filter(|_| self.has_both_classes()).filter(is_far).map(point).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLASSES: [u16; 8] = [0, 0, 0, 0, 1, 2, 2, UNLABELLED];
    const SCORES: [f32; 8] = [0.0, 1.0, 2.0, 5.0, 2.0, 3.0, 9.0, 9.0];

    #[test]
    fn tied_rows_raise_their_alerts_together() {
        let ranking = Ranking::of(&CLASSES, &SCORES);
        assert_eq!(ranking.roc_auc(), Some((2.5 + 3.0 + 4.0) / 12.0));
        assert_eq!(ranking.average_precision(), Some((1.0 + 2.0 / 3.0 + 3.0 / 5.0) / 3.0));
        let rates = [2, 4, 5].map(|one_in| ranking.operating_point(one_in).detection_rate);
        assert_eq!(rates, [Some(1.0), Some(2.0 / 3.0), None]);
    }

    #[test]
    fn one_class_alone_has_no_figures() {
        for rows in [0..4, 4..8] {
            let ranking = Ranking::of(&CLASSES[rows.clone()], &SCORES[rows]);
            assert_eq!([ranking.roc_auc(), ranking.average_precision()], [None; 2]);
            assert!(
                ranking.operating_point(2).detection_rate.is_none() && ranking.curve().is_empty()
            );
        }
    }
}
