//! An evaluation as tables for people.

use std::fmt;

use dbso_common::text::printable;

use crate::figures::Evaluation;
use crate::intervals::Interval;
use crate::types::TypeConfusion;

/// More types would not fit on a line, and are left to the JSON and the report.
const MOST_CALLED: usize = 10;

pub fn percent(rate: impl Into<Option<f64>>) -> String {
    rate.into().map_or_else(|| "-".to_owned(), |rate| format!("{:.2}%", 100.0 * rate))
}

fn fraction(value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| format!("{value:.4}"))
}

fn span(interval: Interval, show: fn(Option<f64>) -> String) -> String {
    interval.map_or_else(String::new, |ends| ends.map(|end| show(Some(end))).join(" to "))
}

impl Evaluation {
    fn write_figures(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>49}", "95% interval")?;
        let mut line = |name: &str, value, interval, show: fn(Option<f64>) -> String| {
            let line = format!("{name:<20}{:>8}{:>21}", show(value), span(interval, show));
            writeln!(f, "{}", line.trim_end())
        };
        let Self { rates, intervals, .. } = self;
        line("accuracy", Some(rates.accuracy), intervals.accuracy, percent)?;
        line("detection rate", rates.detection_rate, intervals.detection_rate, percent)?;
        line("false-alarm rate", rates.false_alarm_rate, intervals.false_alarm_rate, percent)?;
        line("precision", self.precision, intervals.precision, percent)?;
        line("F1", self.f1, intervals.f1, fraction)?;
        line("unseen types caught", self.unseen_detection_rate, None, percent)?;
        line("known types macro-F1", self.macro_f1, None, fraction)?;
        line("ROC AUC", self.roc_auc, None, fraction)?;
        line("average precision", self.average_precision, None, fraction)?;
        for point in &self.detection_at {
            let budget = 100.0 * point.false_alarm_rate;
            writeln!(
                f,
                "{:<20}{:>8}",
                format!("caught at {budget}% false"),
                percent(point.detection_rate)
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for TypeConfusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_used = |column: &usize| self.counts.iter().any(|line| line[*column] > 0);
        let used: Vec<_> = (0..self.called.len()).filter(is_used).collect();
        if used.len() > MOST_CALLED {
            return writeln!(
                f,
                "\nThe confusion matrix of the types is in the JSON and the report."
            );
        }
        writeln!(f)?;
        let mut line = |cell: &dyn Fn(usize) -> String, label: &str| {
            for &column in &used {
                let width = self.called[column].chars().count().max(7) + 2;
                write!(f, "{:>width$}", cell(column))?;
            }
            writeln!(f, "  {}", printable(label))
        };
        line(&|column| printable(&self.called[column]).into_owned(), "was the verdict on")?;
        let mut lines = self.labels.iter().zip(&self.counts);
        lines.try_for_each(|(label, counts)| line(&|column| counts[column].to_string(), label))
    }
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
        self.write_figures(f)?;
        write!(f, "{}", self.incidents)?;

        if !self.attack_types.is_empty() {
            writeln!(f, "\n{:>9}{:>10}{:>21}  attack type", "rows", "caught", "95% interval")?;
        }
        for kind in &self.attack_types {
            let (rate, name) = (percent(kind.detection_rate), printable(&kind.name));
            let mark = if kind.unseen { " (unseen)" } else { "" };
            writeln!(
                f,
                "{:>9}{rate:>10}{:>21}  {name}{mark}",
                kind.rows,
                span(kind.interval, percent)
            )?;
        }
        self.type_confusion.iter().try_for_each(|confusion| confusion.fmt(f))?;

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
