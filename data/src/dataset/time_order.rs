//! Puts the rows of a series in the order of their times.

use dbso_common::text::quoted;
use dbso_network::Cells;

use super::raw::Labelled;
use super::series::is_series;
use crate::time::Clock;

/// Times that repeat in more than one row of so many are those of several machines.
const ROWS_PER_REPEAT: usize = 100;

fn reordered(cells: &Cells, order: &[usize]) -> Cells {
    Cells::new(cells.width(), order.iter().flat_map(|&row| cells.row(row)).copied().collect())
}

impl Labelled {
    /// Sorts the rows if they are out of order, and are a series once they are sorted. Historians
    /// export the newest first, and files are given in any order.
    pub fn sort_by_time(&mut self) {
        let Some((column, times)) = &mut self.times else { return };
        let mut clock = Clock::default();
        if times.iter().all(|&time| clock.reach(time) >= 0.0) {
            return;
        }
        let Some(seconds) = times.iter().map(|time| time.seconds()).collect::<Option<Vec<_>>>()
        else {
            return;
        };
        let mut order = Vec::from_iter(0..seconds.len());
        order.sort_by(|&a, &b| seconds[a].total_cmp(&seconds[b]));
        let repeats = order.windows(2).filter(|pair| seconds[pair[0]] == seconds[pair[1]]).count();
        if repeats * ROWS_PER_REPEAT > order.len() {
            return;
        }
        let (cells, classes) = (
            reordered(&self.cells, &order),
            Vec::from_iter(order.iter().map(|&row| self.classes[row])),
        );
        if !is_series(&self.columns, &cells, &classes) {
            return;
        }
        tracing::info!(
            "the rows were not in the order of {}, and are sorted by it",
            quoted(&column.name)
        );
        *times = order.iter().map(|&row| times[row]).collect();
        (self.cells, self.classes) = (cells, classes);
        if !self.conventions.derivation.is_empty() {
            self.derived = reordered(&self.derived, &order);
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
