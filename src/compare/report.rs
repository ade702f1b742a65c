//! A comparison's results, as a table for people and as CSV and SVG files.

use std::path::Path;
use std::{fmt, io};

use dbso_common::{Individual, Masking, atomic_file};
use dbso_evaluation::{Evaluation, FaultFigures, Rates, percent};
use serde::Serialize;

use super::charts::{Line, line_chart};

/// The variance at which the paper gives its deviations.
pub(super) const PAPER_VARIANCE: f64 = 0.4;

/// One detector's figures on the test rows.
pub struct Entry {
    pub name: &'static str,
    pub individual: Individual,
    /// Scoring the encoded test rows on one core.
    pub test_seconds: f64,
    pub evaluation: Evaluation,
}

/// The paper's SDAE at one width, for each masking ratio.
pub struct Curve {
    pub nodes: usize,
    pub points: Vec<(Masking, Evaluation)>,
}

pub struct Comparison {
    pub entries: Vec<Entry>,
    pub curves: Vec<Curve>,
}

fn noisy(evaluation: &Evaluation) -> &FaultFigures {
    let found = evaluation.faults.iter().find(|figures| figures.level == PAPER_VARIANCE);
    found.expect("every sweep includes the paper's variance")
}

impl Entry {
    /// The rates at each variance, from 0 on.
    fn sweep(&self) -> impl Iterator<Item = (f64, Rates)> {
        let faults = self.evaluation.faults.iter().map(|figures| (figures.level, figures.rates));
        [(0.0, self.evaluation.rates)].into_iter().chain(faults)
    }
}

fn table<Row: Serialize>(header: &str, rows: impl Iterator<Item = Row>) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    writer.write_record(header.split(','))?;
    for row in rows {
        writer.serialize(row)?;
    }
    writer.into_inner().map_err(|error| error.into_error())
}

impl Comparison {
    /// The files that [`Self::write`] makes, and how each starts.
    pub const FILES: [(&str, &str); 7] = [
        ("models.csv", "model,layers,nodes,masking,"),
        ("noise.csv", "model,variance,"),
        ("masking.csv", "nodes,masking,accuracy,"),
        ("noise-accuracy.svg", "<svg"),
        ("noise-detection.svg", "<svg"),
        ("noise-false-alarms.svg", "<svg"),
        ("masking.svg", "<svg"),
    ];

    /// Writes the CSV and SVG files into `folder`.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        const RATES: &str = "accuracy,detection_rate,false_alarm_rate";
        let write = |name: &str, bytes: &[u8]| atomic_file::write(&folder.join(name), bytes);

        let header =
            format!("model,layers,nodes,masking,{RATES},noisy_accuracy,deviation,test_seconds");
        let rows =
            self.entries.iter().map(|Entry { name, individual, test_seconds, evaluation }| {
                let noisy = noisy(evaluation);
                (
                    name,
                    individual,
                    evaluation.rates,
                    noisy.rates.accuracy,
                    noisy.deviation,
                    test_seconds,
                )
            });
        write("models.csv", &table(&header, rows)?)?;

        let rows =
            self.entries.iter().flat_map(|entry| entry.sweep().map(|point| (entry.name, point)));
        write("noise.csv", &table(&format!("model,variance,{RATES}"), rows)?)?;
        let charts: [(_, _, fn(Rates) -> _); 3] = [
            ("noise-accuracy.svg", "Accuracy", |rates| Some(rates.accuracy)),
            ("noise-detection.svg", "Detection rate", |rates| rates.detection_rate),
            ("noise-false-alarms.svg", "False-alarm rate", |rates| rates.false_alarm_rate),
        ];
        for (file, label, pick) in charts {
            let line = |entry: &Entry| -> Line {
                let points =
                    entry.sweep().filter_map(|(variance, rates)| Some((variance, pick(rates)?)));
                (entry.name.to_owned(), points.collect())
            };
            let lines: Vec<_> = self.entries.iter().map(line).collect();
            write(file, line_chart("Noise variance Q", label, &lines).as_bytes())?;
        }

        let rows = self.curves.iter().flat_map(|Curve { nodes, points }| {
            points.iter().map(move |(masking, evaluation)| {
                (nodes, masking, evaluation.rates.accuracy, noisy(evaluation).rates.accuracy)
            })
        });
        write("masking.csv", &table("nodes,masking,accuracy,noisy_accuracy", rows)?)?;
        let line = |Curve { nodes, points }: &Curve| -> Line {
            let points =
                points.iter().map(|(masking, test)| (masking.ratio(), test.rates.accuracy));
            (format!("N = {nodes}"), points.collect())
        };
        let lines: Vec<_> = self.curves.iter().map(line).collect();
        write("masking.svg", line_chart("Masking ratio V", "Accuracy", &lines).as_bytes())
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "model   individual      accuracy  detection  false alarms  ")?;
        writeln!(f, "at Q = {PAPER_VARIANCE}  deviation D  test time")?;
        for Entry { name, individual, test_seconds, evaluation } in &self.entries {
            let rates = evaluation.rates;
            let noisy = noisy(evaluation);
            writeln!(
                f,
                "{name:<8}{individual:<15}{:>9}{:>11}{:>14}{:>12}{:>13}{:>8.1} ms",
                percent(rates.accuracy),
                percent(rates.detection_rate),
                percent(rates.false_alarm_rate),
                percent(noisy.rates.accuracy),
                percent(noisy.deviation),
                1000.0 * test_seconds,
            )?;
        }
        Ok(())
    }
}
