//! An evaluation as tables for people.

use std::fmt;

use dbso_common::text::printable;

use super::Evaluation;

pub fn percent(rate: impl Into<Option<f64>>) -> String {
    rate.into().map_or_else(|| "-".to_owned(), |rate| format!("{:.2}%", 100.0 * rate))
}

fn fraction(value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| format!("{value:.4}"))
}

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rows", self.rows)?;
        if self.unlabelled > 0 {
            write!(f, " ({} more have no label)", self.unlabelled)?;
        }
        if let Some(budget) = self.false_alarms {
            write!(f, ", false-alarm budget {}", percent(budget))?;
        }
        if self.window > 1 {
            write!(f, ", window {}", self.window)?;
        }
        let counts = &self.confusion;
        writeln!(f, "\n\n{:<14}{:>14}{:>14}", "", "called normal", "called attack")?;
        writeln!(
            f,
            "{:<14}{:>14}{:>14}",
            "normal rows", counts.true_negatives, counts.false_positives
        )?;
        writeln!(
            f,
            "{:<14}{:>14}{:>14}\n",
            "attacks", counts.false_negatives, counts.true_positives
        )?;
        for (name, value) in [
            ("accuracy", percent(self.rates.accuracy)),
            ("detection rate", percent(self.rates.detection_rate)),
            ("false-alarm rate", percent(self.rates.false_alarm_rate)),
            ("unseen types caught", percent(self.unseen_detection_rate)),
            ("F1", fraction(self.f1)),
            ("ROC AUC", fraction(self.roc_auc)),
        ] {
            writeln!(f, "{name:<20}{value:>8}")?;
        }
        write!(f, "{}", self.incidents)?;

        if !self.attack_types.is_empty() {
            writeln!(f, "\n{:>9}{:>10}  attack type", "rows", "caught")?;
        }
        for kind in &self.attack_types {
            let (rate, name) = (percent(kind.detection_rate), printable(&kind.name));
            let mark = if kind.unseen { " (unseen)" } else { "" };
            writeln!(f, "{:>9}{rate:>10}  {name}{mark}", kind.rows)?;
        }

        writeln!(f, "\nfault      level  accuracy  detection  false alarms  deviation D")?;
        for figures in &self.faults {
            writeln!(
                f,
                "{:<9}{:>7}{:>10}{:>11}{:>14}{:>13}",
                figures.fault.name(),
                figures.level,
                percent(figures.rates.accuracy),
                percent(figures.rates.detection_rate),
                percent(figures.rates.false_alarm_rate),
                percent(figures.deviation),
            )?;
        }
        Ok(())
    }
}
