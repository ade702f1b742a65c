//! Free text that is longer or stranger than usual, such as data in a DNS name or SQL in a path.
//!
//! Among a row's other cells a text's few numbers would count for little. Here the highest of them
//! speaks alone, by its rank among the training values or its distance beyond them.

use std::ops::Range;

use dbso_network::Layout;
use dbso_network::kernels::Strip;

use super::{Blame, Kind, Term};
use crate::graph::Value;
use crate::observation::{Observation, ObservationGraph};

/// A number is among the reasons if it is this near to the highest.
const NEAR: f32 = 0.05;

pub struct TextTerm<'a> {
    pub layout: &'a Layout,
    /// The columns that are derived from texts.
    pub columns: Range<usize>,
}

impl TextTerm<'_> {
    fn inputs(&self) -> impl Iterator<Item = usize> {
        self.layout.fields()[self.columns.clone()].iter().map(|(_, inputs)| inputs.start)
    }
}

impl Term for TextTerm<'_> {
    fn name(&self) -> &'static str {
        "text"
    }

    fn kind(&self) -> Kind {
        Kind::Novelty
    }

    fn values(&mut self, rows: &Observation) -> Strip {
        self.inputs().fold(Strip::ZERO, |most, at| most.zip(&rows.loader.target[at], f32::max))
    }

    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g> {
        rows.seen.target.pick(self.inputs()).or_zero().reduce("ReduceMax").at_least(0.0)
    }

    fn blame(&self, rows: &Observation, lane: usize) -> Blame {
        let values = Vec::from_iter(self.inputs().map(|at| rows.loader.target[at].0[lane]));
        let least = values.iter().copied().fold(0.0, f32::max).min(1.0) - NEAR;
        let mut parts = vec![0.0; self.layout.fields().len()];
        for (column, value) in self.columns.clone().zip(values) {
            parts[column] = (value - least).max(0.0);
        }
        Blame { parts, ..Blame::default() }
    }
}
