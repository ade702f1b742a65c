//! How well a model names the types of attacks.

use std::collections::BTreeMap;

use dbso_data::UNLABELLED;
use dbso_network::Cells;
use dbso_network::kernels::InstructionSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::faults::Bench;
use crate::metrics::ratio;
use dbso_sdae::{Assessment, Detector, Model};

/// Rows that one thread takes at a time.
const BLOCK: usize = 8192;

/// Rows by their label, and by what `detect` calls them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypeConfusion {
    /// `normal`, and the file's attack types.
    pub labels: Vec<String>,
    /// `normal`, the model's attack types, and `unknown`.
    pub called: Vec<String>,
    /// For each of `labels`, a count for each of `called`.
    pub counts: Vec<Vec<u64>>,
}

impl TypeConfusion {
    /// `None` unless both the model and the file have attack types.
    pub(crate) fn of(bench: &Bench) -> Option<Self> {
        let (model, rows) = (bench.model, &bench.rows);
        if model.attack_types().is_empty() || !rows.has_attack_types() {
            return None;
        }
        let normal = || std::iter::once("normal".to_owned());
        let types = model.attack_types().iter().cloned();
        let called: Vec<_> = normal().chain(types).chain(["unknown".to_owned()]).collect();
        let mut counts = BTreeMap::new();
        let likely = match &bench.followed {
            Some(followed) => {
                Vec::from_iter(followed.assessments.iter().map(|row| (row.score, row.attack_type)))
            }
            None => likely_types(bench.set, model, &rows.cells),
        };
        for ((score, attack_type), &class) in likely.into_iter().zip(&rows.classes) {
            let named = attack_type.map_or(called.len() - 1, |index| 1 + usize::from(index));
            if class != UNLABELLED {
                let line = counts.entry(class).or_insert_with(|| vec![0; called.len()]);
                line[if score >= model.threshold() { named } else { 0 }] += 1;
            }
        }
        let normal_counts = counts.remove(&0).unwrap_or_else(|| vec![0; called.len()]);
        let labels = counts.keys().map(|&class| rows.attack_types[usize::from(class) - 1].clone());
        let labels = normal().chain(labels).collect();
        Some(Self {
            labels,
            called,
            counts: [normal_counts].into_iter().chain(counts.into_values()).collect(),
        })
    }

    /// The mean F1 of the attack types that both the file and the model have.
    pub fn macro_f1(&self) -> Option<f64> {
        let types = &self.called[1..self.called.len() - 1];
        let f1 = |(label, line): (&String, &Vec<u64>)| {
            let column = 1 + types.iter().position(|name| name == label)?;
            let called: u64 = self.counts.iter().map(|line| line[column]).sum();
            ratio(2 * line[column], called + line.iter().sum::<u64>())
        };
        let scores: Vec<_> = self.labels.iter().zip(&self.counts).skip(1).filter_map(f1).collect();
        (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64)
    }
}

/// The smoothed score of each row of the raw `cells` and its likely type, for a model without a history.
fn likely_types(set: InstructionSet, model: &Model, cells: &Cells) -> Vec<(f32, Option<u16>)> {
    let assess = |detector: &mut Detector, block: &[f32]| {
        let mut rows = Vec::new();
        detector.assess_raw(Cells::new(cells.width(), block.to_vec()), &mut rows);
        Vec::from_iter(rows.iter().map(|row| (row.score, row.attack_type)))
    };
    let blocks = cells
        .values()
        .par_chunks(BLOCK * cells.width())
        .map_init(|| Detector::on(set, model), assess);
    let mut smoother = model.smoother();
    let smooth = |(score, attack_type)| {
        let row = smoother.push(Assessment { score, attack_type, ..Assessment::default() });
        (row.score, row.attack_type)
    };
    blocks.collect::<Vec<_>>().into_iter().flatten().map(smooth).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macro_f1_is_over_the_types_that_both_sides_have() {
        let names = |names: &str| names.split(' ').map(str::to_owned).collect();
        let confusion = TypeConfusion {
            labels: names("normal scan new flood"),
            called: names("normal flood absent scan unknown"),
            counts: [[9, 1, 0, 0, 0], [1, 0, 1, 2, 0], [0, 0, 0, 2, 5], [0, 3, 0, 0, 0]]
                .map(Vec::from)
                .into(),
        };
        assert_eq!(confusion.macro_f1(), Some((4.0 / 8.0 + 6.0 / 7.0) / 2.0));
    }
}
