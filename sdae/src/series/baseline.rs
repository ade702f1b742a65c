//! The offsets of one machine's sensors from training, which follow a drift or a step that has held.
//!
//! They follow the residuals under the machine's modes, and not the readings, since a pump that runs
//! more often has not changed. Sensors move one at a time, the worst first, so that few are named.

use std::collections::VecDeque;

use dbso_network::Cells;
use ndarray::{ArrayView1, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use super::misfit::{Modes, column_medians, median};
use super::{BLOCK, HOLD_BLOCKS};

/// Every so many rows of a block stand for it, and it needs a quarter of those to have no blank.
const STRIDE: usize = 4;
const LEAST_SAMPLES: usize = BLOCK / STRIDE / 4;
/// A sensor moves once its residual has held at this many standard deviations, which noise never does.
const LEAST_MOVE: f32 = 0.25;
/// Sensors are back at their trained baseline as soon as that lowers a row's cost by this much.
const RETURN: f32 = 4.0;
/// A move is told once it is this many standard deviations, and this share of what was told before.
const NEWS: (f32, f32) = (2.0, 0.5);

#[derive(Clone, Serialize, Deserialize)]
struct Block {
    /// Raw rows.
    samples: Vec<f32>,
    /// Each coordinate's median under the present offsets, and that of its studentised residual.
    levels: Vec<f32>,
    residuals: Vec<f32>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Baseline {
    /// For each coordinate, in its sensor's unit: now, and when it was last told.
    offsets: Vec<f32>,
    told: Vec<f32>,
    /// The rows of the present block so far, and its samples.
    rows: usize,
    samples: Vec<f32>,
    /// The latest blocks, back to one that may not become normal.
    blocks: VecDeque<Block>,
}

/// What a block has done to a baseline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Unchanged,
    Moved,
    /// A sensor is stuck or wild in it, so it must never become normal.
    Refused,
}

/// How far all of these `values` reach to one side of 0, with its sign.
fn held(values: impl Iterator<Item = f32>) -> f32 {
    let (low, high) =
        values.fold((f32::MAX, f32::MIN), |(low, high), it| (low.min(it), high.max(it)));
    low.max(0.0) + high.min(0.0)
}

impl Baseline {
    /// Takes the next raw `row`, of which `readings` are not derived. Returns whether that ends a block.
    pub fn add(&mut self, row: &[f32], readings: usize) -> bool {
        if self.rows.is_multiple_of(STRIDE) && row[..readings].iter().all(|cell| cell.is_finite()) {
            self.samples.extend(&row[..readings]);
        }
        self.rows = (self.rows + 1) % BLOCK;
        self.rows == 0
    }

    /// Ends a block of rows with this many `readings`.
    pub fn end_block(&mut self, modes: Option<&mut Modes>, readings: usize) -> Outcome {
        let samples = Cells::new(readings, std::mem::take(&mut self.samples));
        let Some(modes) = modes.filter(|_| samples.rows() >= LEAST_SAMPLES) else {
            self.blocks.clear();
            return Outcome::Unchanged;
        };
        if !modes.may_accept(&samples) {
            self.blocks.clear();
            return Outcome::Refused;
        }
        self.offsets.resize(modes.coordinates.len(), 0.0);
        self.told.resize(modes.coordinates.len(), 0.0);
        let before = self.offsets.clone();
        self.return_to_training(modes, &samples);
        if self.offsets != before {
            // They show a change that is over.
            self.blocks.clear();
        }
        self.blocks.push_back(Block {
            samples: samples.values().to_vec(),
            levels: Vec::new(),
            residuals: Vec::new(),
        });
        self.blocks.retain_back(HOLD_BLOCKS);
        let points = modes.points(&samples, &self.offsets);
        self.sum_up(
            self.blocks.len() - 1,
            readings,
            points.view(),
            modes.misfit(&points).studentised.view(),
        );
        if self.blocks.len() == HOLD_BLOCKS {
            self.follow(modes, readings);
        }
        if self.offsets == before { Outcome::Unchanged } else { Outcome::Moved }
    }

    /// Renews the summaries of the blocks from the `first` on.
    fn sum_up(
        &mut self,
        first: usize,
        readings: usize,
        mut points: ArrayView2<f32>,
        mut studentised: ArrayView2<f32>,
    ) {
        for block in self.blocks.range_mut(first..) {
            let (levels, residuals);
            (levels, points) = points.split_at(Axis(0), block.samples.len() / readings);
            (residuals, studentised) = studentised.split_at(Axis(0), levels.nrows());
            [block.levels, block.residuals] =
                [levels.view(), residuals.view()].map(|it| column_medians(it).to_vec());
        }
    }

    /// The end of a change needs no waiting, since what training saw is normal in any case.
    fn return_to_training(&mut self, modes: &mut Modes, samples: &Cells) {
        if self.offsets.iter().all(|&offset| offset == 0.0) {
            return;
        }
        let excess = |at: usize, offset: f32| {
            modes.excess(at, median(modes.coordinate(samples, at, offset).view())).abs()
        };
        let gains = Vec::from_iter(
            self.offsets
                .iter()
                .enumerate()
                .map(|(at, &offset)| excess(at, offset) - excess(at, 0.0)),
        );
        let without = |is_dropped: fn(f32) -> bool| {
            Vec::from_iter(
                self.offsets
                    .iter()
                    .zip(&gains)
                    .map(|(&offset, &gain)| if is_dropped(gain) { 0.0 } else { offset }),
            )
        };
        // The sensors that their offsets now put out of range, or else all that do not need theirs.
        let candidates = [without(|gain| gain > 0.0), without(|gain| gain >= 0.0)];
        let mut cost =
            |offsets: &[f32]| median(modes.misfit(&modes.points(samples, offsets)).costs.view());
        let mut least = cost(&self.offsets) - RETURN;
        for candidate in candidates {
            if candidate != self.offsets
                && let cost = cost(&candidate)
                && cost < least
            {
                (least, self.offsets) = (cost, candidate);
            }
        }
    }

    /// Moves the sensors that have been out of their range in every block, and then those that have
    /// been at odds with the others. Nothing moves unless the rows then fit better.
    fn follow(&mut self, modes: &mut Modes, readings: usize) {
        let size = self.offsets.len();
        let is_out =
            |at: usize| held(self.blocks.iter().map(|it| modes.excess(at, it.levels[at]))) != 0.0;
        let out = Vec::from_iter((0..size).filter(|&at| modes.unit(at) > 0.0 && is_out(at)));
        let movable =
            Vec::from_iter((0..size).filter(|&at| modes.unit(at) > 0.0 && !out.contains(&at)));
        if out.is_empty() && self.worst(&movable).is_none() {
            return;
        }
        let samples = self.blocks.iter().flat_map(|block| &block.samples);
        let window = Cells::new(readings, samples.copied().collect());
        let mut points = modes.points(&window, &self.offsets);
        let mut misfit = modes.misfit(&points);
        let (before, cost) =
            ((self.offsets.clone(), self.blocks.clone()), median(misfit.costs.view()));
        let into_range = |&at: &usize| {
            let step = self.step(misfit.deviations.column(at), readings);
            (at, modes.with_swing(at, points.column(at), step))
        };
        let mut steps = Vec::from_iter(out.iter().map(into_range));
        for _ in 0..size {
            let worst = self.worst(&movable).filter(|_| steps.is_empty());
            steps.extend(worst.map(|at| (at, self.step(misfit.residuals.column(at), readings))));
            // Where no shift explains a change, the others must not be pushed out of range to fit it.
            steps.retain(|&(at, step)| {
                let level = median(points.column(at));
                step != 0.0 && modes.excess(at, level - step).abs() <= modes.excess(at, level).abs()
            });
            if steps.is_empty() {
                break;
            }
            for (at, step) in steps.drain(..) {
                self.offsets[at] += step * modes.unit(at);
                points.column_mut(at).assign(&modes.coordinate(&window, at, self.offsets[at]));
            }
            misfit = modes.misfit(&points);
            self.sum_up(0, readings, points.view(), misfit.studentised.view());
        }
        if median(misfit.costs.view()) >= cost {
            (self.offsets, self.blocks) = before;
        }
    }

    /// How far to move a sensor with these `residuals`, one for each sample: by no more than every
    /// block shows, so that a short attack cannot ride on a drift, and only if the latest still do.
    fn step(&self, mut residuals: ArrayView1<f32>, readings: usize) -> f32 {
        let latest = median(residuals.slice(s![residuals.len() - LEAST_SAMPLES..]));
        let medians = self.blocks.iter().map(|block| {
            let own;
            (own, residuals) = residuals.split_at(Axis(0), block.samples.len() / readings);
            median(own)
        });
        held(medians.chain([latest]))
    }

    /// The one of these `coordinates` whose residual has held furthest out, if that is far enough.
    fn worst(&self, coordinates: &[usize]) -> Option<usize> {
        let sizes = coordinates
            .iter()
            .map(|&at| (at, held(self.blocks.iter().map(|it| it.residuals[at])).abs()));
        sizes
            .filter(|&(_, size)| size > LEAST_MOVE)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(at, _)| at)
    }

    /// Each column that has an offset, the most unusual first.
    pub fn offsets(&self, modes: &Modes) -> Vec<(u32, f32)> {
        let mut moved =
            Vec::from_iter(self.offsets.iter().enumerate().filter(|(_, offset)| **offset != 0.0));
        moved.sort_by(|a, b| {
            (b.1.abs() / modes.noise(b.0)).total_cmp(&(a.1.abs() / modes.noise(a.0)))
        });
        moved
            .into_iter()
            .map(|(at, &offset)| (modes.coordinates[at].column as u32, offset))
            .collect()
    }

    /// If the offsets are news since they were last told, whether a sensor has moved for the first time.
    pub fn take_news(&mut self, modes: &Modes) -> Option<bool> {
        let is_news = |&at: &usize| {
            let (now, told) = (self.offsets[at], self.told[at]);
            (now - told).abs() > (NEWS.0 * modes.noise(at)).max(NEWS.1 * told.abs())
                || now == 0.0 && told != 0.0
        };
        let news = Vec::from_iter((0..self.offsets.len()).filter(is_news));
        let is_new = news.iter().any(|&at| self.told[at] == 0.0);
        news.iter().for_each(|&at| self.told[at] = self.offsets[at]);
        (!news.is_empty()).then_some(is_new)
    }

    /// Whether a stored one is for rows with this many `readings`, and this many `coordinates`.
    pub fn suits(&self, readings: usize, coordinates: usize) -> bool {
        let is_sound = |block: &Block| {
            !block.samples.is_empty()
                && block.samples.len().is_multiple_of(readings)
                && [block.levels.len(), block.residuals.len()] == [coordinates; 2]
        };
        self.samples.len().is_multiple_of(readings) && self.blocks.iter().all(is_sound)
    }
}
