//! Puts the rows of a series in the order of their times.

use dbso_common::text::quoted;
use dbso_network::Cells;

use super::raw::Labelled;
use super::series::is_series;
use crate::time::{Clock, Moment};

/// Sorting may make the readings this many times as jumpy, as where it joins files. More than that is
/// the sign of several machines, whose rows it has interleaved.
const MOST_JUMPINESS: f64 = 1.2;

/// How many of these `times` step back.
fn steps_back<'a>(times: impl Iterator<Item = &'a Moment>) -> usize {
    let mut clock = Clock::default();
    times.filter(|&&time| clock.reach(time) < 0.0).count()
}

/// The rows by their `times`, if each is known. Failing that, a file can still be seen to run backwards.
fn time_order(times: &[Moment]) -> Option<Vec<usize>> {
    if steps_back(times.iter().rev()) == 0 {
        return Some((0..times.len()).rev().collect());
    }
    let seconds = times.iter().map(|time| time.seconds()).collect::<Option<Vec<_>>>()?;
    let mut order = Vec::from_iter(0..times.len());
    order.sort_by(|&a, &b| seconds[a].total_cmp(&seconds[b]));
    Some(order)
}

/// The sum of the steps of one `column` from row to row.
fn variation(cells: &Cells, column: usize) -> f64 {
    let step = |row: usize| (cells.row(row)[column] - cells.row(row - 1)[column]).abs();
    (1..cells.rows()).map(step).filter(|step| step.is_finite()).map(f64::from).sum()
}

impl Labelled {
    /// Sorts the rows if they are out of order, and are one series once they are sorted. Historians
    /// export the newest first, and files are given in any order.
    pub fn sort_by_time(&mut self) {
        let Some((column, times)) = &mut self.times else { return };
        if steps_back(times.iter()) == 0 {
            return;
        }
        let name = quoted(&column.name);
        let sorted = time_order(times).and_then(|order| {
            let cells = self.cells.select(order.iter().copied());
            let classes = Vec::from_iter(order.iter().map(|&row| self.classes[row]));
            let is_jumpier = |&column: &usize| {
                variation(&cells, column) > MOST_JUMPINESS * variation(&self.cells, column)
            };
            let is_one = 4 * (0..cells.width()).filter(is_jumpier).count() < cells.width();
            (is_one && is_series(&self.columns, &cells, &classes))
                .then_some((order, cells, classes))
        });
        let Some((order, cells, classes)) = sorted else {
            if is_series(&self.columns, &self.cells, &self.classes) {
                tracing::warn!(
                    "the rows are not in the order of {name}, but stay as they are, since they may be \
                     of several machines or some times are in doubt"
                );
            }
            return;
        };
        tracing::info!("the rows were not in the order of {name}, and are sorted by it");
        *times = order.iter().map(|&row| times[row]).collect();
        (self.cells, self.classes) = (cells, classes);
        if !self.conventions.derivation.is_empty() {
            self.derived = self.derived.select(order.iter().copied());
        }
        // Files whose times overlap are no longer apart.
        let file = |place: usize| {
            self.file_starts.partition_point(|&start| start as usize <= order[place])
        };
        let starts = (0..order.len()).filter(|&place| place == 0 || file(place) != file(place - 1));
        let starts = Vec::from_iter(starts.map(|place| place as u32));
        self.file_starts = if starts.len() == self.file_starts.len() { starts } else { vec![0] };
    }
}
