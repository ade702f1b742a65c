//! A network with a softmax head, whose class 0 is normal.

use dbso_network::kernels::{InstructionSet, Panel, Strip};
use dbso_network::layer::{Layer, classify, output_panels};

use crate::graph::Value;

/// One classifying network at work.
pub struct Classification<'a> {
    layers: &'a [Layer],
    outputs: Vec<Panel>,
}

impl<'a> Classification<'a> {
    pub fn new(layers: &'a [Layer]) -> Self {
        Self { layers, outputs: output_panels(layers) }
    }

    /// The log-odds of an attack. `add_first` adds what else the first layer sums.
    pub fn log_odds(
        &mut self,
        set: InstructionSet,
        inputs: &Panel,
        add_first: impl Fn(&mut Panel),
    ) -> Strip {
        classify(set, self.layers, inputs, &mut self.outputs, |depth, sums| {
            if depth == 0 {
                add_first(sums);
            }
        });
        let logits = self.logits();
        set.log_sum_exp(&logits[1..]).zip(&logits[0], |attack, normal| attack - normal)
    }

    /// Those of the last panel.
    pub fn logits(&self) -> &Panel {
        &self.outputs[self.layers.len() - 1]
    }

    /// The log-odds, from the `sums` of the first layer.
    pub fn graph<'g>(&self, sums: Value<'g>) -> Value<'g> {
        let layers = self.layers;
        let logits = layers
            .windows(2)
            .fold(sums, |sums, pair| sums.activate(pair[0].activation).through(&pair[1]));
        let classes = layers[layers.len() - 1].outputs() as i64;
        logits.columns(1, classes).reduce("ReduceLogSumExp") - logits.columns(0, 1)
    }
}
