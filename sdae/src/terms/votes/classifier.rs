//! The paper's network. Under the robust recipe it learns under Gaussian noise.

use dbso_network::kernels::{InstructionSet, Strip, Tensor};
use dbso_network::layer::Layer;
use dbso_network::{Cells, Layout};

use super::network::Classification;
use super::reasons::Reasons;
use crate::assessment::Assessment;
use crate::graph::Value;
use crate::observation::{Observation, ObservationGraph};
use crate::terms::{Kind, Term};

/// The sparse denoising auto-encoder under its softmax head. Class 0 is normal.
#[derive(Clone, Debug, PartialEq)]
pub struct Classifier {
    /// The hidden layers, then the head.
    pub layers: Vec<Layer>,
    /// The inputs of the mean normal row, against which an alert is explained.
    pub usual: Tensor,
}

pub struct ClassifierTerm<'a> {
    set: InstructionSet,
    classifier: &'a Classifier,
    network: Classification<'a>,
    reasons: Reasons<'a>,
}

impl<'a> ClassifierTerm<'a> {
    pub const NAME: &'static str = "classifier";

    pub fn new(set: InstructionSet, layout: &'a Layout, classifier: &'a Classifier) -> Self {
        let Classifier { layers, usual } = classifier;
        let reasons = Reasons::new(set, layout, layers, None, usual);
        Self { set, classifier, network: Classification::new(layers), reasons }
    }
}

impl Term for ClassifierTerm<'_> {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn kind(&self) -> Kind {
        Kind::Vote
    }

    fn values(&mut self, rows: &Observation) -> Strip {
        self.network.log_odds(self.set, &rows.loader.inputs, |_| ())
    }

    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g> {
        let first = &self.classifier.layers[0];
        self.network.graph(rows.flagged(rows.seen.inputs, first).through(first))
    }

    fn name_types(&mut self, alerts: &[(usize, u32)], assessments: &mut [Assessment]) {
        self.reasons.name_types(self.network.logits(), alerts, assessments);
    }

    fn name_columns(&mut self, cells: &Cells, assessments: &mut [Assessment]) {
        self.reasons.name_columns(cells, assessments);
    }
}
