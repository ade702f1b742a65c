//! What a detector learns from the training rows.

use dbso_network::Layout;
use dbso_network::embedding::{Embedding, Position};
use dbso_network::kernels::Tensor;
use dbso_network::layer::Layer;

use crate::guard::Guard;

/// The sparse denoising auto-encoder under its softmax head. Class 0 is normal.
#[derive(Clone, Debug, PartialEq)]
pub struct Classifier {
    /// The hidden layers, then the head.
    pub layers: Vec<Layer>,
    /// The inputs of the mean normal row, against which an alert is explained.
    pub usual: Tensor,
}

/// One of the networks that classify rows without noise. It looks each number up in a table of
/// bins, which tells values apart far more finely than the noise would allow.
#[derive(Clone, Debug, PartialEq)]
pub struct BinnedNetwork {
    pub embedding: Embedding,
    /// The hidden layers, then the head.
    pub layers: Vec<Layer>,
}

/// At least one member. Their log-odds are averaged.
#[derive(Clone, Debug, PartialEq)]
pub struct Ensemble {
    pub positions: Vec<Position>,
    pub members: Vec<BinnedNetwork>,
}

/// There is a classifier or a guard, and an ensemble only beside both.
#[derive(Clone, Debug, PartialEq)]
pub struct Networks {
    pub classifier: Option<Classifier>,
    pub ensemble: Option<Ensemble>,
    pub guard: Option<Guard>,
}

impl Networks {
    /// Whether there is a whole detector here, all of whose networks take the `layout`'s inputs and
    /// tell the same classes apart.
    pub fn fits(&self, layout: &Layout) -> bool {
        let members = self.ensemble.iter().flat_map(|ensemble| &ensemble.members);
        let classifying =
            self.classifier.iter().map(|net| &net.layers).chain(members.map(|net| &net.layers));
        let mut classes = Vec::from_iter(
            classifying.clone().filter_map(|layers| layers.last()).map(Layer::outputs),
        );
        let mut inputs = Vec::from_iter(
            classifying
                .chain(self.guard.iter().map(|net| &net.layers))
                .map(|layers| layers[0].inputs()),
        );
        classes.dedup();
        inputs.dedup();
        let has_company = |ensemble: &Ensemble| {
            let positions = ensemble.positions.iter();
            self.classifier.is_some()
                && self.guard.is_some()
                && positions.map(|position| position.input).all(|input| input < layout.inputs())
        };
        let flagged = layout.inputs() + layout.fields().len();
        classes.len() <= 1
            && (inputs == [layout.inputs()] || inputs == [flagged])
            && self.ensemble.iter().all(has_company)
    }

    /// The rows before a row that its signals depend on.
    pub fn history(&self) -> usize {
        let density = self.guard.as_ref().and_then(|guard| guard.density.as_ref());
        density.and_then(|density| density.dynamics.as_ref()).map_or(0, |dynamics| dynamics.history)
    }
}
