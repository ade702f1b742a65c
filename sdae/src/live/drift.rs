//! Notices when alerts, missing cells or unknown categories move far from what training saw.
//!
//! Rows are counted in fixed stretches, so a warning does not depend on how the rows arrived.

use std::cmp::Reverse;

use dbso_common::text::{listed, quoted};
use dbso_data::intake::Batch;
use dbso_data::{Column, Values};
use dbso_network::cells::UNKNOWN_CATEGORY;

use super::verdicts::Verdict;
use crate::{Model, Source};

const STRETCH: u64 = 1000;
/// A stretch with fewer rows than this that count is judged with the next, or not at all.
const LEAST_ROWS: u32 = 100;
/// The columns that a warning names for each kind of drift.
const MOST_NAMED: usize = 8;

/// Counts over consecutive rows of one stretch.
#[derive(Clone)]
pub(super) struct DriftCounts {
    length: usize,
    /// The numbers of its first and last row.
    first: u64,
    last: u64,
    /// The rows that could be read.
    rows: u32,
    alerts: u32,
    guard_alerts: u32,
    /// For each column: its blanks, its unknown categories, and the alerts that it led.
    blanks: Vec<u32>,
    unknown: Vec<u32>,
    led: Vec<u32>,
}

impl DriftCounts {
    fn new(width: usize) -> Self {
        let zeros = vec![0; width];
        let (blanks, unknown) = (zeros.clone(), zeros.clone());
        Self {
            length: 0,
            first: u64::MAX,
            last: 0,
            rows: 0,
            alerts: 0,
            guard_alerts: 0,
            blanks,
            unknown,
            led: zeros,
        }
    }

    /// A tally for each stretch that a `batch` reaches into.
    pub fn of_batch(batch: &Batch) -> Vec<Self> {
        let Batch { cells, bad_rows, numbers, .. } = batch;
        let mut good_rows = cells.values().chunks_exact(cells.width());
        let mut bad_rows = bad_rows.iter().peekable();
        let (mut tallies, mut start) = (Vec::new(), 0);
        while let Some(&first) = numbers.get(start) {
            let end = first.next_multiple_of(STRETCH);
            let length = numbers[start..].partition_point(|&number| number <= end);
            let last = numbers[start + length - 1];
            let mut tally = Self { length, first, last, ..Self::new(cells.width()) };
            for row in start..start + length {
                if bad_rows.next_if(|bad| bad.row == row).is_none() {
                    tally.add_row(good_rows.next().expect("each row is good or bad"));
                }
            }
            tallies.push(tally);
            start += length;
        }
        tallies
    }

    fn add_row(&mut self, cells: &[f32]) {
        self.rows += 1;
        for ((cell, blanks), unknown) in cells.iter().zip(&mut self.blanks).zip(&mut self.unknown) {
            *blanks += u32::from(cell.is_nan());
            *unknown += u32::from(*cell == UNKNOWN_CATEGORY);
        }
    }

    /// Adds the `verdicts` of the block that the `tallies` are of.
    pub fn add_alerts(tallies: &mut [Self], verdicts: &[Verdict]) {
        let mut verdicts = verdicts.iter();
        for tally in tallies {
            for verdict in verdicts.by_ref().take(tally.length) {
                let Verdict::Attack(alert) = verdict else { continue };
                tally.alerts += 1;
                tally.guard_alerts += u32::from(alert.source == Source::Guard);
                alert.columns[0].iter().for_each(|&column| tally.led[column as usize] += 1);
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        self.first = self.first.min(other.first);
        self.last = other.last;
        self.rows += other.rows;
        self.alerts += other.alerts;
        self.guard_alerts += other.guard_alerts;
        let ours = [&mut self.blanks, &mut self.unknown, &mut self.led].into_iter().flatten();
        let theirs = [&other.blanks, &other.unknown, &other.led].into_iter().flatten();
        ours.zip(theirs).for_each(|(count, more)| *count += more);
    }

    fn share(&self, count: u32) -> f32 {
        count as f32 / self.rows as f32
    }

    /// The columns whose share of `counts` is far from their `usual` one.
    fn moved(
        &self,
        columns: &[Column],
        counts: &[u32],
        usual: fn(&Column) -> Option<f32>,
    ) -> Option<String> {
        let mut moved = columns.iter().zip(counts).filter_map(|(column, &count)| {
            let (now, usual) = (self.share(count), usual(column)?);
            (is_far_above(now, usual) || now < usual - 0.5).then(|| {
                format!(
                    "{} ({}, in training {})",
                    quoted(&column.name),
                    percent(now),
                    percent(usual)
                )
            })
        });
        let named = moved.by_ref().take(MOST_NAMED).collect::<Vec<_>>().join(", ");
        match moved.count() {
            0 => Some(named).filter(|named| !named.is_empty()),
            more => Some(format!("{named} and {more} more columns")),
        }
    }

    fn missing_cells(&self, model: &Model) -> Option<String> {
        let columns =
            self.moved(model.encoder().columns(), &self.blanks, |c| Some(c.blank_share))?;
        Some(format!("missing cells in {columns}"))
    }

    fn unknown_categories(&self, model: &Model) -> Option<String> {
        let usual = |c: &Column| matches!(c.values, Values::Category(_)).then_some(c.unknown_share);
        let columns = self.moved(model.encoder().columns(), &self.unknown, usual)?;
        Some(format!("unknown categories in {columns}"))
    }

    fn alerts(&self, model: &Model) -> Option<String> {
        let (budget, attacks) =
            (model.false_alarms().unwrap_or(0.0) as f32, model.encoder().attack_share());
        // Training's attacks are the classifier's to catch, so they do not excuse the guard's alerts.
        let kinds = [
            ("alerts", self.share(self.alerts), attacks + (1.0 - attacks) * budget),
            ("alerts from the guard", self.share(self.guard_alerts), budget),
        ];
        let (kind, now, usual) =
            kinds.into_iter().find(|&(_, now, usual)| is_far_above(now, usual))?;
        let mut leaders: Vec<_> = model.encoder().columns().iter().zip(&self.led).collect();
        leaders.retain(|&(_, &led)| 10 * led >= self.alerts);
        leaders.sort_by_key(|&(_, &led)| Reverse(led));
        let leaders = match leaders.len() {
            0 => "many columns".to_owned(),
            _ => listed(leaders.iter().map(|(column, _)| &column.name)),
        };
        Some(format!(
            "{kind} on {} of rows (in training {}), led by {leaders}; {}",
            percent(now),
            percent(usual),
            model.advice_on_change()
        ))
    }
}

/// Three times the usual share and then 5 points, or 30 points above it.
fn is_far_above(now: f32, usual: f32) -> bool {
    now > (3.0 * usual + 0.05).min(usual + 0.3)
}

fn percent(share: f32) -> String {
    format!("{:.0}%", 100.0 * share)
}

type Check = fn(&DriftCounts, &Model) -> Option<String>;

/// Warns once of each kind of drift.
pub(super) struct Drift {
    stretch: DriftCounts,
    /// The checks that have not warned yet.
    checks: Vec<Check>,
}

impl Drift {
    pub fn new(model: &Model) -> Self {
        let checks: Vec<Check> =
            vec![DriftCounts::missing_cells, DriftCounts::unknown_categories, DriftCounts::alerts];
        Self { stretch: DriftCounts::new(model.encoder().columns().len()), checks }
    }

    pub fn add(&mut self, tally: DriftCounts, model: &Model) {
        // The last row of a stretch may have been skipped.
        if tally.first > self.stretch.last.next_multiple_of(STRETCH)
            && self.stretch.rows >= LEAST_ROWS
        {
            self.end_stretch(model);
        }
        self.stretch.merge(&tally);
        if tally.last.is_multiple_of(STRETCH) && self.stretch.rows >= LEAST_ROWS {
            self.end_stretch(model);
        }
    }

    pub fn end_stretch(&mut self, model: &Model) {
        let next = DriftCounts::new(self.stretch.led.len());
        let stretch = std::mem::replace(&mut self.stretch, next);
        let DriftCounts { first, last, .. } = stretch;
        let mut findings = Vec::new();
        if stretch.rows >= LEAST_ROWS {
            self.checks
                .retain(|check| check(&stretch, model).map(|found| findings.push(found)).is_none());
        }
        if !findings.is_empty() {
            tracing::warn!("drift in rows {first} to {last}: {}", findings.join("; "));
        }
    }
}
