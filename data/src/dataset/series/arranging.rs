//! Gives the sorted rows of a series what a stream will give later ones: gaps, rates and trends.

use dbso_network::Cells;

use crate::dataset::raw::Labelled;
use crate::series::{Pace, Total, Track, TrackedColumns, Trend, steps_between};
use crate::time::Moment;

/// Trends make four columns of each reading, so a wider series does without.
const MOST_TRENDS: usize = 128;
/// Several machines take turns, so that each part of the table has all of them at about the same
/// time. A turn has at least this many rows, since it starts without a history.
const TURN_ROWS: usize = 500;
/// The turns of each machine can be dealt evenly to three folds.
const TURNS: (usize, usize) = (3, 15);
/// A category is an interlude if at most one row in so many has it, in runs of this many on average.
const ROWS_PER_INTERLUDE_ROW: usize = 10;
const LEAST_INTERLUDE: usize = 12;

impl Labelled {
    /// For rows that [`sort_by_time`](Self::sort_by_time) has been through.
    pub fn arrange_as_series(&mut self) {
        let machines = self.rows_by_machine();
        let tracked = self.tracked_columns(&machines);
        let name = |&column: &usize| self.columns[column].name.clone();
        self.conventions.series.totals =
            tracked.totals.iter().map(|(_, total)| total.clone()).collect();
        self.conventions.derivation.trends = tracked.trends.iter().map(name).collect();
        let named = |&(at, cell): &(usize, f32)| {
            Some((name(&at), self.columns[at].values.as_ref()?[cell as usize].clone()))
        };
        self.conventions.series.interludes = tracked.interludes.iter().filter_map(named).collect();
        self.conventions.series.pace.clone_from(&tracked.pace);
        let is_fresh = self.track(&machines, &tracked);

        let turns = (self.cells.rows() / machines.len() / TURN_ROWS / TURNS.0 * TURNS.0)
            .clamp(TURNS.0, TURNS.1);
        let turn = |turn: usize| {
            machines.iter().flat_map(move |rows| {
                &rows[turn * rows.len() / turns..(turn + 1) * rows.len() / turns]
            })
        };
        let order = Vec::from_iter((0..turns).flat_map(turn).copied());
        if machines.len() > 1 {
            self.reorder(&order);
            self.file_starts = vec![0];
        }
        let is_start =
            |&place: &usize| is_fresh[order[place]] || order[place] != order[place - 1] + 1;
        let starts = (1..order.len()).filter(is_start).map(|place| place as u32).collect();
        self.cells = std::mem::take(&mut self.cells).with_starts(starts);
    }

    fn tracked_columns(&self, machines: &[Vec<usize>]) -> TrackedColumns {
        let pace = self.times.as_ref().and_then(|(column, times)| {
            let steps =
                |rows: &Vec<usize>| steps_between(rows.iter().map(|&row| times[row])).collect();
            Pace::of(column.clone(), machines.iter().map(steps).collect())
        });
        let numbers = || (0..self.columns.len()).filter(|&at| self.columns[at].values.is_none());
        let pairs = |column: usize| {
            let pairs = machines.iter().flat_map(|rows| rows.array_windows());
            pairs.map(move |pair: &[usize; 2]| pair.map(|row| self.cells.row(row)[column]))
        };
        let total = |at: usize| {
            let name =
                Some(&self.columns[at].name).filter(|it| !self.conventions.kept.contains(it))?;
            Some((at, Total::of(name, pairs(at))?))
        };
        let mut trends =
            Vec::from_iter(numbers().filter(|&at| pairs(at).any(|[before, now]| before < now)));
        let is_flows = self.conventions.derivation.behaviour.is_some();
        if self.attack_types.is_empty() || is_flows || trends.len() > MOST_TRENDS {
            trends.clear();
        }
        TrackedColumns {
            pace,
            machine: self.machine(),
            totals: numbers().filter_map(total).collect(),
            interludes: self.interludes(),
            trends,
        }
    }

    fn interludes(&self) -> Vec<(usize, f32)> {
        let mut interludes = Vec::new();
        for (at, column) in
            self.columns.iter().enumerate().filter(|&(at, _)| Some(at) != self.machine())
        {
            let Some(values) = &column.values else { continue };
            let mut counts = vec![[0; 2]; values.len()];
            for run in self
                .cells
                .matrix()
                .column(at)
                .to_vec()
                .chunk_by(|a, b| a == b)
                .filter(|run| run[0] >= 0.0)
            {
                let [rows, runs] = &mut counts[run[0] as usize];
                (*rows, *runs) = (*rows + run.len(), *runs + 1);
            }
            let is_interlude = |&cell: &usize| {
                let [rows, runs] = counts[cell];
                (LEAST_INTERLUDE * runs.max(1)..=self.cells.rows() / ROWS_PER_INTERLUDE_ROW)
                    .contains(&rows)
            };
            let mut cells = Vec::from_iter((0..values.len()).filter(is_interlude));
            cells.sort_by_key(|&cell| &values[cell]);
            interludes.extend(cells.into_iter().map(|cell| (at, cell as f32)));
        }
        interludes
    }

    /// Completes the rows of all `machines`, and returns whether each starts afresh.
    fn track(&mut self, machines: &[Vec<usize>], tracked: &TrackedColumns) -> Vec<bool> {
        let (width, added) = (self.cells.width(), tracked.trends.len() * Trend::FEATURES.len());
        let (mut is_fresh, mut trends) =
            (vec![false; self.cells.rows()], vec![0.0; self.cells.rows() * added]);
        let mut whole = vec![0.0; width + added];
        for rows in machines {
            let mut track = Track::default();
            for &row in rows {
                let time = self.times.as_ref().map_or(Moment::UNKNOWN, |(_, times)| times[row]);
                whole[..width].copy_from_slice(self.cells.row(row));
                let seconds = track.reach(time);
                is_fresh[row] = track.complete(tracked, &mut whole, &[], seconds) || row == rows[0];
                self.cells.row_mut(row).copy_from_slice(&whole[..width]);
                trends[row * added..][..added].copy_from_slice(&whole[width..]);
            }
        }
        match (self.derived.rows(), added) {
            (_, 0) => {}
            (0, _) => self.derived = Cells::new(added, trends),
            _ => self.derived.widen(&Cells::new(added, trends)),
        }
        is_fresh
    }
}
