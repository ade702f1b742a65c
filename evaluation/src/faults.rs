//! Scores rows under noise, missing cells and jitter.

use std::borrow::Cow;
use std::sync::Arc;

use dbso_data::{LabelledRows, UNLABELLED};
use dbso_network::Cells;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::metrics::{AlertCounts, Rates};
use dbso_network::kernels::{
    InstructionSet, InstructionSetError, Noise, ROWS, Strip, instruction_set,
};
use dbso_network::loader::Corruption;
use dbso_sdae::Model;
use dbso_sdae::rows::{Excerpt, jitter};
use dbso_sdae::series::Followed;

const MOST_DRAWS: usize = 10;
/// Draws stop once they cover this many rows, when a rate's standard error is under 0.04 points.
const ENOUGH_ROWS: usize = 2_000_000;
/// Rows that one thread takes at a time. Each block has its own random stream.
const BLOCK: usize = 16 * ROWS;

#[derive(Debug, thiserror::Error)]
pub enum EvaluationError {
    #[error(
        "no row has a label to compare with: name the column with --label, or use `dbso detect`"
    )]
    NoLabels,
    #[error(transparent)]
    InstructionSet(#[from] InstructionSetError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    /// Noise with the level as its variance is added to every encoded input, unclipped.
    Gaussian,
    /// Each cell is blanked with the level as its chance.
    Missing,
    /// Each raw number is multiplied by 1 plus noise with the level as its variance.
    Jitter,
}

impl Fault {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gaussian => "gaussian",
            Self::Missing => "missing",
            Self::Jitter => "jitter",
        }
    }
}

/// A model and the labelled rows that it is tried on.
pub struct Bench<'a> {
    pub(crate) set: InstructionSet,
    pub model: &'a Model,
    /// Machine by machine, and where each was in its file if that was elsewhere.
    pub rows: Cow<'a, LabelledRows>,
    pub(crate) order: Option<Vec<usize>>,
    /// For a series, what `detect` makes of them. Faults are tried under the same baselines.
    pub(crate) followed: Option<Followed>,
    scaled: Cells,
    unshifted: Option<Arc<Cells>>,
}

impl<'a> Bench<'a> {
    pub fn new(model: &'a Model, rows: &'a LabelledRows) -> Result<Self, EvaluationError> {
        if rows.classes.iter().all(|&class| class == UNLABELLED) {
            return Err(EvaluationError::NoLabels);
        }
        let set = instruction_set()?;
        let (sorted, order) = rows.by_machine().unzip();
        let rows = sorted.map_or(Cow::Borrowed(rows), Cow::Owned);
        let followed =
            (model.history() > 0).then(|| Followed::of(set, model, &rows.cells, &rows.places));
        let scale = |cells: &Cells| {
            let mut scaled = cells.clone();
            model.encoder().scale(&mut scaled);
            scaled
        };
        let shifted = followed.as_ref().and_then(|followed| followed.shifted.as_ref());
        let scaled = scale(shifted.unwrap_or(&rows.cells));
        let unshifted = shifted.map(|_| Arc::new(scale(&rows.cells)));
        Ok(Self { set, model, rows, order, followed, scaled, unshifted })
    }

    pub fn clean_scores(&self) -> Vec<f32> {
        match &self.followed {
            Some(followed) => followed.assessments.iter().map(|row| row.score).collect(),
            None => self.scores(None, 0),
        }
    }

    pub(crate) fn shifted(&self) -> Option<&Cells> {
        self.followed.as_ref()?.shifted.as_ref()
    }

    /// The mean rates over all draws.
    pub fn under(&self, fault: Fault, level: f64) -> Rates {
        let mut tally = AlertCounts::default();
        let labelled = self.rows.classes.iter().filter(|&&class| class != UNLABELLED);
        for draw in 0..draws(labelled.count()) {
            let scores = self.scores(Some((fault, level as f32)), draw);
            tally.add(&self.rows.classes, &scores, self.model.threshold());
        }
        tally.confusion().rates()
    }

    fn scores(&self, fault: Option<(Fault, f32)>, draw: u64) -> Vec<f32> {
        let (model, mut scores) = (self.model, vec![0.0; self.scaled.rows()]);
        scores.par_chunks_mut(BLOCK).enumerate().for_each_init(
            || model.scorer(self.set),
            |scorer, (block, scores)| {
                let mut noise = Noise::new(0, "evaluation", &[draw, block as u64]);
                let mut rows =
                    Vec::from_iter((block * BLOCK..).take(scores.len()).map(|row| row as u32));
                let mut corruption = Corruption::default();
                let mut jittered = None;
                match fault {
                    Some((Fault::Gaussian, level)) => {
                        corruption.deviation = Some(Strip([level.sqrt(); ROWS]))
                    }
                    Some((Fault::Missing, level)) => corruption.blank = Some(Strip([level; ROWS])),
                    Some((Fault::Jitter, level)) => {
                        let mut raw = Excerpt::of(
                            self.shifted().unwrap_or(&self.rows.cells),
                            &rows,
                            model.history(),
                        );
                        jitter(&mut raw.cells, model.encoder(), level.sqrt(), self.set, &mut noise);
                        (jittered, rows) = (Some(raw.cells), raw.rows);
                    }
                    None => {}
                }
                scorer.unshifted = self.unshifted.clone().filter(|_| jittered.is_none());
                let cells = jittered.as_ref().unwrap_or(&self.scaled);
                for (score, row) in
                    scores.iter_mut().zip(scorer.corrupted(cells, &rows, &mut noise, &corruption))
                {
                    *score = scorer.score(&row);
                }
            },
        );
        let floors = self.followed.iter().flat_map(|followed| &followed.floors);
        scores.iter_mut().zip(floors).for_each(|(score, &floor)| *score -= floor);
        model.smoother().all(scores.into_iter())
    }
}

fn draws(labelled_rows: usize) -> u64 {
    ENOUGH_ROWS.div_ceil(labelled_rows).min(MOST_DRAWS) as u64
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_large_files_get_fewer_than_ten_draws() {
        assert_eq!([1, 200_000, 1_000_000, 9_000_000].map(super::draws), [10, 10, 2, 1]);
    }
}
