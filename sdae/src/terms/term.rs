//! What every term of the score can do.

use dbso_network::Cells;
use dbso_network::kernels::Strip;

use crate::assessment::Assessment;
use crate::graph::Value;
use crate::observation::{Observation, ObservationGraph};

/// How a term's value enters the score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The log-odds of a known attack. The votes are pooled by their weights.
    Vote,
    /// How unlike the normal rows a row is, on any scale. It counts by how rare that is.
    Novelty,
    /// How far a row is beyond a limit, and 0 within it. Beyond it, a row is an alert in any case.
    Limit,
}

/// Each column's part in a term's value for one row.
#[derive(Clone, Debug, Default)]
pub struct Blame {
    pub parts: Vec<f32>,
    /// The scaled value that would have fitted in, or NaN. It is empty if the term expects none.
    pub expected: Vec<f32>,
}

/// A term at work on one stream, with its own scratch memory.
pub trait Term: Send {
    /// What the model file calls it.
    fn name(&self) -> &'static str;

    fn kind(&self) -> Kind;

    /// Its value for each row of the next panel. Higher is more suspicious.
    fn values(&mut self, rows: &Observation) -> Strip;

    /// The same as a column of an ONNX graph.
    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g>;

    /// How much a novelty must rise at least to become twice as rare, beyond the normal rows at hand.
    fn least_tail_step(&self) -> f32 {
        0.0
    }

    /// Whether a row beyond this limit is the guard's alert even if the votes raise one too.
    fn overrules_votes(&self) -> bool {
        true
    }

    /// Whether it remembers the rows, and so must see every panel.
    fn has_memory(&self) -> bool {
        false
    }

    /// Forgets the past: the next row is the first of a stream.
    fn restart(&mut self) {}

    /// The reasons of a novelty or a limit, for the row in one `lane` of the latest panel.
    fn blame(&self, _rows: &Observation, _lane: usize) -> Blame {
        Blame::default()
    }

    /// Names the attack types of the `alerts` that a vote raised, each given by its lane in the
    /// latest panel and by its row among `assessments`.
    fn name_types(&mut self, _alerts: &[(usize, u32)], _assessments: &mut [Assessment]) {}

    /// Names the columns of those alerts, once all of `cells` are scored.
    fn name_columns(&mut self, _cells: &Cells, _assessments: &mut [Assessment]) {}
}
