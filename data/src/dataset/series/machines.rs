//! Finds the column that tells several machines in one table apart.

use dbso_common::Settings;
use dbso_common::text::{quoted, shell_word};
use dbso_network::Cells;
use dbso_network::cells::ordered;
use foldhash::HashMap;

use super::is_series;
use crate::dataset::counters::EXACT;
use crate::dataset::finding_keys::has_no_keys;
use crate::dataset::raw::Labelled;
use crate::encoder::RawColumn;

/// The earliest rows settle the question.
const MOST_ROWS: usize = 50_000;
/// A machine has this many rows at least.
const LEAST_ROWS: usize = 20;
/// It is logged at a steady pace: this share of its steps lie between half the median and twice that.
const STEADY: f64 = 0.8;
/// Two machines that run side by side have rows half a step apart, where modes that take turns have
/// a whole step.
const MOST_POOLED_STEP: f64 = 0.75;

/// The earliest rows of a table, in order, and their seconds.
struct Timeline(Vec<(usize, f64)>);

impl Timeline {
    fn of(table: &Labelled) -> Self {
        let times = table.times.iter().flat_map(|(_, times)| times).enumerate();
        let mut rows = Vec::from_iter(
            times.filter(|(_, time)| time.is_known()).map(|(row, time)| (row, time.roughly())),
        );
        rows.sort_by(|a, b| a.1.total_cmp(&b.1));
        rows.truncate(MOST_ROWS);
        Self(rows)
    }

    /// The shortest step at which the rows of one `key` come, if each has a steady one.
    fn steady_step(&self, key: impl Fn(usize) -> f32) -> Option<f64> {
        let mut times = HashMap::<u32, Vec<f64>>::default();
        self.0
            .iter()
            .for_each(|&(row, time)| times.entry(key(row).to_bits()).or_default().push(time));
        let (mut shortest, mut steady) = (f64::INFINITY, 0);
        for times in times.values().filter(|times| times.len() >= LEAST_ROWS) {
            let mut steps = Vec::from_iter(times.array_windows().map(|[before, now]| now - before));
            let step = *steps.select_nth_unstable_by(times.len() / 2, f64::total_cmp).1;
            steady += steps.iter().filter(|it| (step / 2.0..=2.0 * step).contains(it)).count();
            shortest = shortest.min(step);
        }
        (shortest > 0.0 && steady > 0 && steady as f64 >= STEADY * self.0.len() as f64)
            .then_some(shortest)
    }

    /// Whether the rows of each `key` have a steady step, and those of several share the same time.
    fn is_shared_by(&self, key: impl Fn(usize) -> f32) -> bool {
        self.steady_step(key).is_some_and(|step| {
            let pooled: f64 = self.0.windows(2).map(|pair| (pair[1].1 - pair[0].1).min(step)).sum();
            pooled < MOST_POOLED_STEP * step * self.0.len() as f64
        })
    }
}

impl Labelled {
    /// Makes a category of the column that tells machines apart, if there is one: the `lone_key` with
    /// these cells, or else a feature. Returns whether there is.
    pub fn find_machines(
        &mut self,
        lone_key: Option<(RawColumn, Vec<f32>)>,
        settings: &Settings,
    ) -> Result<bool, String> {
        if !settings.may_be_series() || has_no_keys(&settings.data) {
            return Ok(false);
        }
        let (timeline, is_given) = (Timeline::of(self), !settings.data.key.is_empty());
        let fits = |key: &dyn Fn(usize) -> f32| {
            let is_timed = match is_given {
                true => self.times.is_none() || timeline.steady_step(key).is_some(),
                false => timeline.is_shared_by(key),
            };
            is_timed && self.is_series_by(key, &timeline)
        };
        let feature = || {
            let mut columns = Vec::from_iter(
                (0..self.columns.len()).filter(|&at| !is_given && self.holds_names(at)),
            );
            columns.sort_by_key(|&at| self.columns[at].values.is_none());
            columns
                .into_iter()
                .find(|&at| fits(&|row| self.cells.row(row)[at]))
                .map(|at| self.as_category(at))
        };
        let Some((column, cells)) =
            lone_key.filter(|(_, cells)| fits(&|row| cells[row])).or_else(feature)
        else {
            return Ok(false);
        };
        let (count, most) = (distinct(cells.iter().copied()).len(), settings.data.most_categories);
        if count > most {
            return Err(format!(
                "{} names {count} machines, and the limit is {most}: raise data.most_categories, or train on fewer with --where",
                quoted(&column.name)
            ));
        }
        let is_rounded = |name: &String| name.parse::<f32>().is_ok_and(|code| code.abs() >= EXACT);
        let was_number =
            self.columns.iter().any(|it| it.name == column.name && it.values.is_none());
        if !is_given && was_number && column.values.iter().flatten().any(is_rounded) {
            return Err(format!(
                "{} seems to name machines, by codes that are too long for numbers: say so with --key {}",
                quoted(&column.name),
                shell_word(&column.name)
            ));
        }
        self.conventions.series.machine = Some(column.name.clone());
        self.put_column(column, cells);
        Ok(true)
    }

    /// Whether a column holds text or whole numbers.
    fn holds_names(&self, column: usize) -> bool {
        self.times.is_some()
            && (0..self.cells.rows().min(MOST_ROWS)).all(|row| {
                let cell = self.cells.row(row)[column];
                cell.is_nan() || cell.fract() == 0.0
            })
    }

    /// Whether the rows are a series once those of each `key` stand together.
    fn is_series_by(&self, key: impl Fn(usize) -> f32, timeline: &Timeline) -> bool {
        let mut rows = match self.times {
            Some(_) => Vec::from_iter(timeline.0.iter().map(|&(row, _)| row)),
            None => Vec::from_iter(0..self.cells.rows().min(MOST_ROWS)),
        };
        rows.sort_by_key(|&row| ordered(key(row)));
        let classes = Vec::from_iter(rows.iter().map(|&row| self.classes[row]));
        is_series(&self.columns, &self.cells.select(rows.into_iter()), &classes)
    }

    fn as_category(&self, at: usize) -> (RawColumn, Vec<f32>) {
        let (mut column, mut cells) =
            (self.columns[at].clone(), self.cells.matrix().column(at).to_vec());
        if column.values.is_none() {
            let codes = distinct(cells.iter().copied());
            for cell in cells.iter_mut().filter(|cell| !cell.is_nan()) {
                *cell = codes.partition_point(|code| code < cell) as f32;
            }
            column.values = Some(codes.iter().map(f32::to_string).collect());
        }
        (column, cells)
    }

    /// Adds a `column` with these `cells`, or replaces the one of its name.
    fn put_column(&mut self, column: RawColumn, cells: Vec<f32>) {
        match self.columns.iter().position(|other| other.name == column.name) {
            Some(at) => {
                self.columns[at] = column;
                cells
                    .into_iter()
                    .enumerate()
                    .for_each(|(row, cell)| self.cells.row_mut(row)[at] = cell);
            }
            None => {
                self.columns.push(column);
                self.trusted.push(false);
                self.cells.widen(&Cells::new(1, cells));
            }
        }
    }

    /// The place of the column that tells machines apart.
    pub(super) fn machine(&self) -> Option<usize> {
        let name = self.conventions.series.machine.as_ref()?;
        self.columns.iter().position(|column| column.name == *name)
    }

    /// Each machine's rows, in the order in which they stand.
    pub(super) fn rows_by_machine(&self) -> Vec<Vec<usize>> {
        let mut rows = Vec::from_iter(0..self.cells.rows());
        let Some(at) = self.machine() else { return vec![rows] };
        // By name, since the numbers of the categories follow the order of the file.
        let names = self.columns[at].values.as_deref().unwrap_or_default();
        let name = |&row: &usize| {
            Some(self.cells.row(row)[at])
                .filter(|&cell| cell >= 0.0)
                .map(|cell| &names[cell as usize])
        };
        rows.sort_by_key(name);
        rows.chunk_by(|a, b| name(a) == name(b)).map(<[usize]>::to_vec).collect()
    }
}

/// Rising, and without blanks.
fn distinct(cells: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut values = Vec::from_iter(cells.filter(|cell| !cell.is_nan()));
    dbso_network::cells::sort(&mut values);
    values.dedup();
    values
}
