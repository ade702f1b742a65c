//! Scores rows under noise, missing cells and jitter.

use dbso_data::{LabelledRows, UNLABELLED};
use dbso_network::{Cells, FieldKind};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::EvaluationError;
use crate::Model;
use crate::metrics::{AlertCounts, Rates};
use crate::signals::Scorer;
use dbso_network::kernels::{InstructionSet, Noise, ROWS, Strip, instruction_set};
use dbso_network::loader::Corruption;

const MOST_DRAWS: usize = 10;
/// Draws stop once they cover this many rows, when a rate's standard error is under 0.04 points.
const ENOUGH_ROWS: usize = 2_000_000;
/// Rows that one thread takes at a time. Each block has its own random stream.
const BLOCK: usize = 16 * ROWS;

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
    set: InstructionSet,
    pub model: &'a Model,
    pub rows: &'a LabelledRows,
    scaled: Cells,
}

impl<'a> Bench<'a> {
    pub fn new(model: &'a Model, rows: &'a LabelledRows) -> Result<Self, EvaluationError> {
        if rows.classes.iter().all(|&class| class == UNLABELLED) {
            return Err(EvaluationError::NoLabels);
        }
        let mut scaled = rows.cells.clone();
        model.encoder().scale(&mut scaled);
        Ok(Self { set: instruction_set()?, model, rows, scaled })
    }

    pub fn clean_scores(&self) -> Vec<f32> {
        self.scores(None, 0)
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
        let scorer = || Scorer::new(self.set, &model.networks, &model.layout);
        scores.par_chunks_mut(BLOCK).enumerate().for_each_init(
            scorer,
            |scorer, (block, scores)| {
                let mut noise = Noise::new(0, "evaluation", &[draw, block as u64]);
                let (mut faults, mut first, mut jittered) =
                    (Corruption::default(), block * BLOCK, None);
                match fault {
                    Some((Fault::Gaussian, level)) => {
                        faults.deviation = Some(Strip([level.sqrt(); ROWS]))
                    }
                    Some((Fault::Missing, level)) => faults.blank = Some(Strip([level; ROWS])),
                    Some((Fault::Jitter, level)) => {
                        jittered = Some(self.jitter(first, scores.len(), level.sqrt(), &mut noise));
                        first = 0;
                    }
                    None => {}
                }
                let rows: Vec<_> = (first..first + scores.len()).map(|row| row as u32).collect();
                let cells = jittered.as_ref().unwrap_or(&self.scaled);
                let signals = scorer.read_all(cells, &rows, &mut noise, |_| faults);
                for (score, row) in scores.iter_mut().zip(&signals) {
                    *score = model.parts(row).score();
                }
            },
        );
        model.smoother().all(scores.into_iter())
    }

    /// `count` rows from `first` on, jittered and then scaled.
    fn jitter(&self, first: usize, count: usize, deviation: f32, noise: &mut Noise) -> Cells {
        let width = self.scaled.width();
        let mut values = self.rows.cells.values()[first * width..][..count * width].to_vec();
        let fields = self.model.layout.fields().iter().enumerate();
        for (column, _) in fields.filter(|(_, (field, _))| field.kind == FieldKind::Number) {
            for rows in values.chunks_mut(ROWS * width) {
                for (row, draw) in rows.chunks_mut(width).zip(self.set.normal(noise).0) {
                    row[column] *= 1.0 + deviation * draw;
                }
            }
        }
        let mut cells = Cells::new(width, values);
        self.model.encoder().scale(&mut cells);
        cells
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
