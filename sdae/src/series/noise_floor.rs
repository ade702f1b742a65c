//! Follows the part of a lasting change that no offset explains, such as a sensor that has grown noisy.
//!
//! That raises all scores, and so the same is taken off again. It dulls the detector to every fault,
//! which is why offsets come first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::{BLOCK, HOLD_BLOCKS};
use crate::calibration::Quantiles;
use crate::score::WILD_SCORE;
use crate::{Assessment, Source};

/// A block is judged by the score that this share of its rows reach, which short attacks do not move.
const SHARE: f64 = 0.25;
/// Its excess must have been reached in `HOLD_BLOCKS` of this many, since a change may come and go
/// with the load.
const BLOCKS: usize = 2 * HOLD_BLOCKS - 1;
/// Chance gives a smaller excess.
const LEAST_EXCESS: f32 = 0.1;
/// A floor above this would hide all but wild faults, so such a change goes on raising alerts.
const MOST_FLOOR: f32 = 2.5;
/// It is told when it has risen this far, which is threefold in rarity.
const NEWS: f32 = 0.5;
const MOST_NAMED: usize = 3;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Block {
    median: f32,
    /// How far it scored above what is usual.
    excess: f32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct NoiseFloor {
    floor: f32,
    told: f32,
    scores: Vec<f32>,
    blocks: VecDeque<Block>,
    /// The blocks since it was last above 0.
    idle: usize,
    /// The alerts that each column has led, which fade from block to block.
    leads: BTreeMap<u32, u32>,
}

impl NoiseFloor {
    /// Lowers the score of the next `row`, unless it is wild. Neither such rows nor known attacks raise the floor. If the floor has then become news, returns whether it has just
    /// left 0. It does not rise while the `offsets_move`, since those may explain the change, or
    /// if the change has just ended.
    pub fn lower(&mut self, row: &mut Assessment, offsets_move: bool) -> Option<bool> {
        // A stuck sensor scores as a wild reading does.
        let is_wild = row.score >= WILD_SCORE;
        let is_known_attack = row.source == Source::Classifier && row.columns[0].is_some();
        self.scores.push(if is_wild || is_known_attack { 0.0 } else { row.score });
        if !is_wild {
            row.score -= self.floor.min(row.score.max(0.0));
            row.columns[0].inspect(|&column| *self.leads.entry(column).or_default() += 1);
        }
        (self.scores.len() >= BLOCK).then(|| self.end_block(offsets_move))?
    }

    /// Keeps the present block from raising the floor.
    pub fn refuse_block(&mut self) {
        self.scores.fill(0.0);
    }

    fn end_block(&mut self, offsets_move: bool) -> Option<bool> {
        let [median, high] =
            [0.5, SHARE].map(|share| Quantiles::of_sample(self.scores.clone(), share));
        let lately = Quantiles::of_sample(self.scores.split_off(BLOCK - BLOCK / 4), 0.5);
        self.scores.clear();
        self.blocks.push_back(Block { median, excess: high + libm::log10(SHARE) as f32 });
        self.blocks.retain_back(BLOCKS);
        self.leads.retain(|_, count| {
            *count -= count.div_ceil(HOLD_BLOCKS as u32);
            *count > 0
        });
        let mut excesses = Vec::from_iter(self.blocks.iter().map(|block| block.excess));
        excesses.sort_by(|a, b| b.total_cmp(a));
        let held = excesses
            .get(HOLD_BLOCKS - 1)
            .copied()
            .filter(|&held| held >= LEAST_EXCESS)
            .unwrap_or(0.0);
        // A pause ends a change, so faults that follow each other never become one.
        let latest = self.blocks.iter().rev().take(HOLD_BLOCKS);
        let floor = latest.fold(held, |floor, block| floor.min(block.median)).max(0.0);
        let may_rise = !offsets_move && floor <= MOST_FLOOR.min(lately);
        self.floor = if may_rise { floor } else { floor.min(self.floor) };

        self.idle = if self.floor > 0.0 { 0 } else { self.idle.saturating_add(1) };
        let is_news = self.floor >= self.told + NEWS || self.idle >= BLOCKS && self.told > 0.0;
        is_news.then(|| std::mem::replace(&mut self.told, self.floor) == 0.0)
    }

    /// The floor if it is high enough to have been told, and the columns that have led most alerts.
    pub fn as_told(&self) -> (f32, Vec<u32>) {
        let mut leads = Vec::from_iter(self.leads.iter().filter(|_| self.told > 0.0));
        leads.sort_by_key(|&(_, count)| Reverse(count));
        let most = leads.first().map_or(0, |lead| *lead.1);
        let columns = leads.into_iter().take(MOST_NAMED).filter(|lead| 4 * lead.1 >= most);
        (
            if self.told > 0.0 { self.floor } else { 0.0 },
            columns.map(|(&column, _)| column).collect(),
        )
    }
}
