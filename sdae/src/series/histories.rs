//! Gives each row the rows before it, and the baseline that those have left.

use std::sync::Arc;

use dbso_data::series::Place;
use dbso_network::Cells;
use dbso_network::kernels::InstructionSet;
use serde::{Deserialize, Serialize};

use super::baseline::{Baseline, Outcome};
use super::misfit::Modes;
use super::of_machine;
use crate::Model;

#[derive(Clone, Default, Serialize, Deserialize)]
struct History {
    /// The raw cells of the latest rows, as bits, since JSON has no number for a blank.
    past: Vec<u32>,
    baseline: Baseline,
    /// The baseline's, by column.
    offsets: Vec<(u32, f32)>,
}

/// One for each machine of a stream. A copy shares those that do not change.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Histories(Vec<Arc<History>>);

/// Rows of one machine that follow each other, under one baseline.
pub(crate) struct Run {
    pub rows: Vec<usize>,
    /// Raw cells.
    pub past: Vec<f32>,
    pub offsets: Vec<(u32, f32)>,
}

/// What has become of a baseline at one row.
pub(super) enum Event {
    Refused,
    /// With its offsets. If those are news, it says whether a sensor has moved for the first time.
    Moved(Vec<(u32, f32)>, Option<bool>),
}

/// How the rows of a block are to be scored.
#[derive(Default)]
pub struct Plan {
    pub places: Vec<Place>,
    /// None for a model without a history.
    pub(crate) runs: Vec<Run>,
    /// By rising row.
    pub(super) events: Vec<(usize, Event)>,
}

impl Run {
    pub fn shift(&self, row: &mut [f32]) {
        self.offsets.iter().for_each(|&(column, offset)| row[column as usize] -= offset);
    }
}

impl Plan {
    /// For rows that are judged one by one.
    pub fn without_history(places: Vec<Place>) -> Self {
        Self { places, ..Self::default() }
    }

    /// The block's raw `cells` less their baselines, if any has moved.
    pub fn shifted(&self, cells: &Cells) -> Option<Cells> {
        let mut shifted = None;
        for run in self.runs.iter().filter(|run| !run.offsets.is_empty()) {
            let cells = shifted.get_or_insert_with(|| cells.clone());
            run.rows.iter().for_each(|&row| run.shift(cells.row_mut(row)));
        }
        shifted
    }
}

impl Histories {
    /// Those of a single machine with this `past`, as bits.
    pub(crate) fn with_past(past: Vec<u32>) -> Self {
        Self(vec![Arc::new(History { past, ..History::default() })])
    }

    /// Takes the next rows of a stream, which have these raw `cells` and these `places`.
    pub fn plan(
        &mut self,
        set: InstructionSet,
        model: &Model,
        cells: &Cells,
        places: Vec<Place>,
    ) -> Plan {
        let mut plan = Plan::without_history(places);
        if model.history() == 0 {
            return plan;
        }
        let (kept, readings) =
            (model.history() * cells.width(), model.encoder().table_columns().len());
        let mut rows = Vec::from_iter(0..cells.rows());
        rows.sort_by_key(|&row| plan.places[row].machine);
        for rows in rows.chunk_by(|&a, &b| plan.places[a].machine == plan.places[b].machine) {
            let machine = plan.places[rows[0]].machine;
            let History { past, baseline, offsets } =
                of_machine(&mut self.0, machine, History::default);
            if !model.follows_baseline() {
                (*baseline, *offsets) = Default::default();
            }
            let (mut modes, mut is_run_over) = (None, true);
            for &row in rows {
                if plan.places[row].is_fresh {
                    past.clear();
                }
                if is_run_over || past.is_empty() {
                    past.drain(..past.len().saturating_sub(kept));
                    let past = bytemuck::cast_slice(past).to_vec();
                    plan.runs.push(Run { rows: Vec::new(), past, offsets: offsets.clone() });
                }
                plan.runs.last_mut().expect("there is a run").rows.push(row);
                past.extend(bytemuck::cast_slice::<_, u32>(cells.row(row)));
                is_run_over = false;
                if !model.follows_baseline() || !baseline.add(cells.row(row), readings) {
                    continue;
                }
                let modes = modes.get_or_insert_with(|| Modes::of(set, model, machine));
                match (baseline.end_block(modes.as_mut(), readings), modes) {
                    (Outcome::Refused, _) => plan.events.push((row, Event::Refused)),
                    (Outcome::Moved, Some(modes)) => {
                        (*offsets, is_run_over) = (baseline.offsets(modes), true);
                        plan.events
                            .push((row, Event::Moved(offsets.clone(), baseline.take_news(modes))));
                    }
                    _ => {}
                }
            }
            *past = past[past.len().saturating_sub(kept)..].to_vec();
        }
        plan.events.sort_by_key(|&(row, _)| row);
        plan
    }

    /// Whether stored ones are for this `model`.
    pub(crate) fn suit(&self, model: &Model) -> bool {
        let (encoder, density) = (model.encoder(), model.networks.density());
        let coordinates = density
            .and_then(|it| it.relations.iter().flatten().next())
            .map_or(0, |it| it.gains.len());
        let readings = encoder.table_columns().len();
        self.0.iter().all(|history| {
            history.past.len().is_multiple_of(encoder.columns().len())
                && history.offsets.iter().all(|&(column, _)| (column as usize) < readings)
                && history.baseline.suits(readings, coordinates)
        })
    }
}
