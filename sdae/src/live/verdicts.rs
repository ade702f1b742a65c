//! The verdicts on a block of rows, and how many a stream has had of each.

use std::fmt;

use dbso_common::text::{printable, quoted};
use dbso_data::derive::Conduct;
use dbso_data::follow::Lost;
use dbso_data::table::{BadRow, Rows};
use dbso_data::{ContextColumns, ContextNames, Encoder};

use crate::Assessment;
use crate::series::{Change, Plan};

#[derive(Clone, Copy)]
pub enum Verdict {
    Normal(f32),
    Attack(Assessment),
    /// An alert that a rule covers.
    Muted(Assessment),
    /// With its place among the block's bad rows.
    Error(usize),
}

impl Verdict {
    pub fn score(&self) -> Option<f32> {
        match self {
            Self::Normal(score) => Some(*score),
            _ => self.alert().map(|alert| alert.score),
        }
    }

    /// The reasons of an alert, muted or not.
    pub fn alert(&self) -> Option<&Assessment> {
        match self {
            Self::Attack(alert) | Self::Muted(alert) => Some(alert),
            Self::Normal(_) | Self::Error(_) => None,
        }
    }
}

/// The rows of a block that count, each with its number in the stream and its verdict.
pub struct Verdicts {
    pub rows: Rows,
    pub numbers: Vec<u64>,
    pub verdicts: Vec<Verdict>,
    pub bad_rows: Vec<BadRow>,
    /// How the other rows were scored.
    pub plan: Plan,
    /// The changes that baselines have taken up, each with the row at which it did.
    pub changes: Vec<(usize, Change)>,
    /// For each row that has a score, if the model follows hosts.
    pub conducts: Vec<Conduct>,
    /// Their derived columns row by row, if the options ask for those.
    pub derived: Vec<f32>,
    /// The stream has several files, so a line number needs the file's name.
    pub names_file: bool,
}

impl Verdicts {
    pub fn error(&self, index: usize) -> String {
        let error = self.rows.describe(&self.bad_rows[index]);
        if self.names_file { format!("{}, {error}", self.rows.header().file()) } else { error }
    }

    /// The change that a baseline took up at this `row`.
    pub fn change_at(&self, row: usize) -> Option<&Change> {
        self.changes.iter().find(|(at, _)| *at == row).map(|(_, change)| change)
    }

    /// A line of the log for each of its changes.
    pub(super) fn notices(&self, encoder: &Encoder) -> Vec<String> {
        let header = self.rows.header();
        let notice = |(row, change): &(usize, Change)| {
            let time =
                ContextColumns::of(header, &ContextNames::of(encoder)).time(&self.rows, *row);
            let time = time.map(|time| format!(" ({})", printable(&time))).unwrap_or_default();
            let machine = encoder.series().machine.as_ref().and_then(|name| header.find(name));
            let machine = machine.map(|column| {
                format!(" of {}", quoted(&String::from_utf8_lossy(&self.rows.cell(*row, column))))
            });
            let advice = if change.is_new {
                "; if nobody meant this change, treat it as an attack"
            } else {
                ""
            };
            let dulled = if change.floor > 0.0 {
                "; small faults now go unnoticed until you train again"
            } else {
                ""
            };
            format!(
                "from row {}{time} on, the baseline{} is: {}{advice}{dulled}",
                self.numbers[*row],
                machine.unwrap_or_default(),
                printable(
                    &change.describe(&Vec::from_iter(
                        encoder.columns().iter().map(|it| it.name.clone())
                    ))
                )
            )
        };
        self.changes.iter().map(notice).collect()
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        for verdict in &self.verdicts {
            summary.normal += u64::from(matches!(verdict, Verdict::Normal(_)));
            summary.attacks += u64::from(matches!(verdict, Verdict::Attack(_)));
            summary.muted += u64::from(matches!(verdict, Verdict::Muted(_)));
        }
        Summary { errors: self.bad_rows.len() as u64, ..summary }
    }
}

/// How many rows got each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub normal: u64,
    pub attacks: u64,
    /// Rows that could not be read.
    pub errors: u64,
    /// Alerts that a mute rule covers, which are not among the `attacks`.
    pub muted: u64,
    /// Rows without a verdict, since they are not selected.
    pub skipped: u64,
    /// The incidents that were opened, if they are looked for.
    pub incidents: Option<u64>,
    pub lost: Lost,
}

impl Summary {
    pub fn rows(&self) -> u64 {
        self.normal + self.attacks + self.errors + self.muted + self.skipped
    }

    pub(super) fn add(&mut self, more: Self) {
        self.normal += more.normal;
        self.attacks += more.attacks;
        self.errors += more.errors;
        self.muted += more.muted;
        self.skipped += more.skipped;
        if let Some(incidents) = more.incidents {
            *self.incidents.get_or_insert(0) += incidents;
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { normal, attacks, errors, muted, skipped, incidents, lost } = *self;
        let rows = self.rows();
        write!(f, "{rows} rows: {normal} normal, {attacks} attacks, {errors} errors")?;
        for (count, what) in [(muted, "muted"), (skipped, "skipped")] {
            if count > 0 {
                write!(f, ", {count} {what}")?;
            }
        }
        incidents.map_or(Ok(()), |count| write!(f, "; {count} incidents"))?;
        if lost.bytes > 0 {
            write!(f, "; {} bytes lost", lost.bytes)?;
        }
        if lost.files > 0 {
            write!(f, "; the end of a file lost")?;
        }
        Ok(())
    }
}
