//! The Bayes rule for a row under Gaussian noise, with the training rows thinned to cluster means.
//!
//! Heavy noise blurs all detail within a cluster, so little is lost, and a network comes nowhere
//! near this rule there.

use dbso_network::kernels::{InstructionSet, Panel, Strip};
use dbso_network::layer::Layer;
use ndarray::{Array1, Array2, Axis};

use crate::graph::Value;
use crate::observation::{Observation, ObservationGraph};
use crate::terms::{Kind, Term};

/// Under slight noise the rule is far too sure of itself, so its log-odds stop here.
const MOST_LOG_ODDS: f32 = 30.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Prototypes {
    /// A row of inputs for each cluster. The first `normal` are of normal rows.
    pub means: Array2<f32>,
    pub normal: usize,
    /// The logarithm of the number of rows in each.
    pub log_rows: Array1<f32>,
    /// The variance of an input within a cluster.
    pub variance: f32,
}

pub struct PrototypesTerm<'a> {
    set: InstructionSet,
    prototypes: &'a Prototypes,
    /// From a row `x` to `x·m − ‖m‖²/2` for each mean `m`.
    closeness: Layer,
    logits: Panel,
}

impl Prototypes {
    pub fn suit(&self, inputs: usize) -> bool {
        self.means.dim() == (self.log_rows.len(), inputs)
            && (1..self.log_rows.len()).contains(&self.normal)
            && self.variance > 0.0
    }
}

impl<'a> PrototypesTerm<'a> {
    /// For a panel of this many `units`, of which the flags of blanks do not count.
    pub fn new(set: InstructionSet, prototypes: &'a Prototypes, units: usize) -> Self {
        let means = &prototypes.means;
        let weights = Array2::from_shape_fn((units, means.nrows()), |(unit, cluster)| {
            means.get((cluster, unit)).copied().unwrap_or(0.0)
        });
        let offsets = -0.5 * means.pow2().sum_axis(Axis(1));
        let closeness = Layer::from_matrix(&weights, &offsets.to_vec());
        Self { set, prototypes, closeness, logits: Panel::new(means.nrows()) }
    }
}

impl Term for PrototypesTerm<'_> {
    fn name(&self) -> &'static str {
        "prototypes"
    }

    fn kind(&self) -> Kind {
        Kind::Vote
    }

    fn values(&mut self, rows: &Observation) -> Strip {
        let Prototypes { normal, log_rows, variance, .. } = self.prototypes;
        self.closeness.sums(self.set, &rows.loader.inputs, &mut self.logits);
        let precision = rows.noise.map(|noise| 1.0 / (noise * noise + variance));
        for (logits, log_rows) in self.logits.iter_mut().zip(log_rows) {
            *logits =
                logits.zip(&precision, |closeness, precision| closeness * precision + log_rows);
        }
        let (normal, attack) = self.logits.split_at(*normal);
        let [normal, attack] = [normal, attack].map(|logits| self.set.log_sum_exp(logits));
        attack.zip(&normal, |attack, normal| (attack - normal).clamp(-MOST_LOG_ODDS, MOST_LOG_ODDS))
    }

    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g> {
        let Prototypes { normal, log_rows, variance, .. } = self.prototypes;
        let closeness = rows.flagged(rows.seen.inputs, &self.closeness).through(&self.closeness);
        let logits = closeness / (rows.noise * rows.noise + *variance)
            + closeness.graph.list(&log_rows.to_vec());
        let [normal, attack] = [0..*normal, *normal..log_rows.len()]
            .map(|clusters| logits.pick(clusters).reduce("ReduceLogSumExp"));
        (attack - normal).clip(-MOST_LOG_ODDS, MOST_LOG_ODDS)
    }
}
