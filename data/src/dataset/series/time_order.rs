//! Puts the rows of a series in the order of their times.

use dbso_common::text::quoted;
use dbso_network::Cells;

use super::is_series;
use crate::dataset::raw::Labelled;
use crate::series::steps_between;
use crate::time::Moment;

/// Sorting may make the readings this many times as jumpy, as where it joins files. More than that is
/// the sign of several machines, whose rows it has interleaved.
const MOST_JUMPINESS: f64 = 1.2;

/// Labelled rows are often shuffled on purpose, and so will those be that the model is tried on. They
/// are sorted only if at most this share of their steps go against the others.
const MOST_DISORDER: f64 = 0.1;

/// How many of the steps between these `rows` go back in their `times`.
fn steps_back<'a>(rows: impl Iterator<Item = &'a usize>, times: &[Moment]) -> usize {
    steps_between(rows.map(|&row| times[row])).filter(|&step| step < 0.0).count()
}

/// The `rows` by their `times`, if each is known. Failing that, they can still be seen to run one way.
fn time_order(mut rows: Vec<usize>, times: &[Moment]) -> Option<Vec<usize>> {
    if steps_back(rows.iter(), times) == 0 {
        return Some(rows);
    }
    if steps_back(rows.iter().rev(), times) == 0 {
        rows.reverse();
        return Some(rows);
    }
    rows.iter().all(|&row| times[row].seconds().is_some()).then(|| {
        rows.sort_by(|&a, &b| times[a].roughly().total_cmp(&times[b].roughly()));
        rows
    })
}

/// The sum of the steps of one `column` from row to row.
fn variation(cells: &Cells, column: usize) -> f64 {
    let step = |row: usize| (cells.row(row)[column] - cells.row(row - 1)[column]).abs();
    (1..cells.rows()).map(step).filter(|step| step.is_finite()).map(f64::from).sum()
}

impl Labelled {
    /// Brings each machine's rows together, and sorts them if they are one series once they are sorted.
    /// Historians export the newest first, and files are given in any order.
    pub fn sort_by_time(&mut self, sorts_shuffled_rows: bool) {
        if self.machine().is_some() {
            self.reorder(&self.rows_by_machine().concat());
        }
        let Some((column, times)) = &self.times else { return };
        let machines = self.rows_by_machine();
        let back: usize = machines.iter().map(|rows| steps_back(rows.iter(), times)).sum();
        let is_shuffled = back.min(times.len() - back) as f64 > MOST_DISORDER * times.len() as f64;
        if back == 0 || is_shuffled && !sorts_shuffled_rows {
            return;
        }
        let name = quoted(&column.name);
        let order =
            machines.into_iter().map(|rows| time_order(rows, times)).collect::<Option<Vec<_>>>();
        match order.map(|order| order.concat()).filter(|order| self.is_series_in(order)) {
            Some(order) => {
                tracing::info!("the rows were not in the order of {name}, and are sorted by it");
                self.reorder(&order);
            }
            None if is_series(&self.columns, &self.cells, &self.classes) => tracing::warn!(
                "the rows are not in the order of {name}, but stay as they are, since some times \
                 are in doubt or they may be of several machines; if a column names those, give \
                 it with --key"
            ),
            None => {}
        }
    }

    fn is_series_in(&self, order: &[usize]) -> bool {
        let cells = self.cells.select(order.iter().copied());
        let classes = Vec::from_iter(order.iter().map(|&row| self.classes[row]));
        let is_jumpier = |&column: &usize| {
            variation(&cells, column) > MOST_JUMPINESS * variation(&self.cells, column)
        };
        4 * (0..cells.width()).filter(is_jumpier).count() < cells.width()
            && is_series(&self.columns, &cells, &classes)
    }

    /// Puts the rows in this `order`.
    pub(super) fn reorder(&mut self, order: &[usize]) {
        self.cells = self.cells.select(order.iter().copied());
        self.classes = order.iter().map(|&row| self.classes[row]).collect();
        if let Some((_, times)) = &mut self.times {
            *times = order.iter().map(|&row| times[row]).collect();
        }
        if self.derived.rows() > 0 {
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
