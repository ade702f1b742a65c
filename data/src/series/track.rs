//! Follows each machine from row to row. It never looks ahead.

use std::sync::Arc;

use dbso_network::Cells;
use serde::{Deserialize, Serialize};

use super::{Pace, Total, Trend};
use crate::Encoder;
use crate::encoder::Categories;
use crate::time::{Clock, Moment};

/// Where a row stands in its series. The default is the next row of the only machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// Its machine's category plus 1, or 0 for none that training had.
    pub machine: usize,
    /// It does not follow on from that machine's last row.
    pub is_fresh: bool,
}

/// What a [`Track`] reads and writes, by the places of the columns.
#[derive(Clone, Default)]
pub(crate) struct TrackedColumns {
    pub pace: Option<Pace>,
    pub machine: Option<usize>,
    pub totals: Vec<(usize, Total)>,
    /// Each with its cell.
    pub interludes: Vec<(usize, f32)>,
    /// The readings that have a trend. Those come last in a row.
    pub trends: Vec<usize>,
}

impl TrackedColumns {
    /// `None` unless each row takes something from those before it.
    pub fn of(encoder: &Encoder) -> Option<Self> {
        let series = &encoder.conventions.series;
        let total = |total: &Total| Some((encoder.place(&total.column)?, total.clone()));
        let totals = series.totals.iter().filter_map(total).collect();
        let trends =
            encoder.derivation().trends.iter().filter_map(|it| encoder.place(it)).collect();
        let interlude = |(name, value): &(String, String)| {
            let column = encoder.place(name)?;
            Some((column, Categories::of(&encoder.columns()[column])?.cell(value)))
                .filter(|it| it.1 >= 0.0)
        };
        let interludes = series.interludes.iter().filter_map(interlude).collect();
        let columns = Self {
            pace: series.pace.clone(),
            machine: encoder.machine(),
            totals,
            interludes,
            trends,
        };
        (!series.is_plain() || !columns.trends.is_empty()).then_some(columns)
    }
}

/// What one machine's rows leave to its next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Track {
    clock: Option<Clock>,
    /// The one that its last row was in.
    interlude: Option<usize>,
    totals: Vec<Option<f64>>,
    trends: Vec<Trend>,
}

impl Track {
    /// Moves on to a row at this `time`. Returns the seconds since the last, if both are known.
    pub fn reach(&mut self, time: Moment) -> Option<f64> {
        let has_started = self.clock.is_some();
        let seconds = time.is_known().then(|| self.clock.get_or_insert_default().reach(time));
        seconds.filter(|_| has_started)
    }

    /// Completes that `row`, which came after these `seconds`. Returns whether it starts afresh: after
    /// a gap, or where an interlude begins or ends. It takes its totals from `exact`, if that has them.
    pub fn complete(
        &mut self,
        columns: &TrackedColumns,
        row: &mut [f32],
        exact: &[f64],
        seconds: Option<f64>,
    ) -> bool {
        let timed = columns.pace.as_ref().zip(seconds);
        let steps = timed.map_or(Some(1.0), |(pace, seconds)| pace.steps_in(seconds));
        let interlude = columns.interludes.iter().position(|&(column, cell)| row[column] == cell);
        let is_fresh = steps.is_none() || interlude != self.interlude;
        if is_fresh {
            *self = Self { clock: self.clock, interlude, ..Self::default() };
        }
        self.totals.resize(columns.totals.len(), None);
        for (index, ((column, total), before)) in
            columns.totals.iter().zip(&mut self.totals).enumerate()
        {
            let cell = &mut row[*column];
            let now =
                exact.get(index).copied().filter(|_| cell.is_finite()).unwrap_or((*cell).into());
            *cell = total.cell(*before, now, steps);
            *before = now.is_finite().then_some(now);
        }
        self.trends.resize_with(columns.trends.len(), Trend::default);
        let (readings, derived) =
            row.split_at_mut(row.len() - Trend::FEATURES.len() * self.trends.len());
        for ((&column, trend), cells) in
            columns.trends.iter().zip(&mut self.trends).zip(derived.as_chunks_mut().0)
        {
            *cells = trend.next(readings[column]);
        }
        is_fresh
    }
}

/// The track of each machine. A copy shares those that do not change.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tracks {
    machines: Vec<Arc<Track>>,
    /// The first steps of this run, which show its pace.
    #[serde(skip)]
    first_steps: Vec<f64>,
    #[serde(skip)]
    has_met_stranger: bool,
}

impl Tracks {
    /// Completes the next rows of a stream, which have these raw `cells` and, if any, these `times`
    /// and exact `totals`.
    pub(crate) fn advance(
        &mut self,
        columns: &TrackedColumns,
        cells: &mut Cells,
        times: &[Moment],
        totals: &[Vec<f64>],
    ) -> Vec<Place> {
        let count = cells.rows();
        let advance = |index: usize| {
            let row = cells.row_mut(index);
            let machine = columns.machine.map_or(0, |column| (row[column] + 1.0) as usize);
            if machine == 0 && columns.machine.is_some() {
                self.meet_stranger();
                Track::default().complete(columns, row, &[], None);
                return Place { machine, is_fresh: true };
            }
            self.machines.resize_with(self.machines.len().max(machine + 1), Arc::default);
            let track = Arc::make_mut(&mut self.machines[machine]);
            let seconds = times.get(index).and_then(|&time| track.reach(time));
            if let Some((pace, seconds)) = columns.pace.as_ref().zip(seconds) {
                pace.check(&mut self.first_steps, seconds);
            }
            Place {
                machine,
                is_fresh: track.complete(
                    columns,
                    row,
                    totals.get(index).map_or(&[], Vec::as_slice),
                    seconds,
                ),
            }
        };
        (0..count).map(advance).collect()
    }

    fn meet_stranger(&mut self) {
        if !std::mem::replace(&mut self.has_met_stranger, true) {
            tracing::warn!(
                "some rows are of no machine that training had, so they have no history and may \
                 all raise alerts: train again with rows of theirs"
            );
        }
    }
}

/// The rows with these `places` machine by machine, and where among them each history starts.
pub fn by_machine(places: &[Place]) -> (Vec<usize>, Vec<u32>) {
    let mut order = Vec::from_iter(0..places.len());
    order.sort_by_key(|&row| places[row].machine);
    let is_start = |&at: &usize| {
        places[order[at]].is_fresh || places[order[at]].machine != places[order[at - 1]].machine
    };
    let starts = (1..order.len()).filter(is_start).map(|at| at as u32).collect();
    (order, starts)
}
