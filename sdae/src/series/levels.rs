//! Turns each machine's scores into those that its verdicts rest on, and tells of its changes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::histories::Event;
use super::noise_floor::NoiseFloor;
use super::{Change, Plan, of_machine};
use crate::score::WILD_SCORE;
use crate::{Assessment, Model, Smoother};

#[derive(Clone, Serialize, Deserialize)]
struct Level {
    smoother: Smoother,
    floor: NoiseFloor,
    /// The baseline's, for the records of the floor.
    offsets: Vec<(u32, f32)>,
}

impl Level {
    fn new(smoother: Smoother) -> Self {
        Self { smoother, floor: NoiseFloor::default(), offsets: Vec::new() }
    }
}

/// One for each machine of a stream. A copy shares those that do not change.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Levels(Vec<Arc<Level>>);

#[derive(Default)]
pub struct Settled {
    /// Each with the row at which it was accepted.
    pub changes: Vec<(usize, Change)>,
    /// What was taken off each row's score, if the model follows its baseline.
    pub floors: Vec<f32>,
}

impl Levels {
    /// Those of a single machine with this `smoother`.
    pub(crate) fn with_smoother(smoother: Smoother) -> Self {
        Self(vec![Arc::new(Level::new(smoother))])
    }

    /// Settles the scores of the next `rows`, which were assessed by this `plan`, and smooths them over
    /// a `window`.
    pub fn settle(
        &mut self,
        model: &Model,
        window: usize,
        plan: &Plan,
        rows: &mut [Assessment],
    ) -> Settled {
        let (mut settled, mut events) = (Settled::default(), plan.events.iter().peekable());
        if window == 1 && !model.follows_baseline() {
            return settled;
        }
        for (index, (row, place)) in rows.iter_mut().zip(&plan.places).enumerate() {
            let level =
                of_machine(&mut self.0, place.machine, || Level::new(Smoother::new(window)));
            if place.is_fresh {
                level.smoother = Smoother::new(window);
            }
            let mut news = None;
            match events.next_if(|(row, _)| *row == index) {
                Some((_, Event::Moved(offsets, is_news))) => {
                    (level.offsets, news) = (offsets.clone(), *is_news)
                }
                Some((_, Event::Refused)) => level.floor.refuse_block(),
                None => {}
            }
            if model.follows_baseline() {
                let own = row.score;
                news = news.max(level.floor.lower(row, news.is_some()));
                settled.floors.push(own - row.score);
            }
            *row = level.smoother.push(*row);
            if let Some(is_new) = news {
                let (floor, mut restless) = level.floor.as_told();
                let (columns, machine) =
                    (model.encoder().columns().len(), model.encoder().machine());
                restless.retain(|&it| (it as usize) < columns && Some(it as usize) != machine);
                let change = Change { offsets: level.offsets.clone(), floor, restless, is_new };
                if is_new {
                    // A drift may be followed before any row stands out. So this row opens an incident,
                    // unless one is open.
                    let score = row.score.max(WILD_SCORE).max(model.threshold());
                    *row = Assessment { behaviour: row.behaviour, ..change.assessment(score) };
                }
                settled.changes.push((index, change));
            }
        }
        settled
    }

    /// Whether stored ones are for this `model`.
    pub(crate) fn suit(&self, model: &Model) -> bool {
        let columns = model.encoder().columns().len() as u32;
        self.0.iter().all(|level| level.offsets.iter().all(|&(column, _)| column < columns))
    }
}
