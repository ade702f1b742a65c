//! The guard's denoising auto-encoder.

use dbso_network::kernels::{Activation, InstructionSet, Panel, Strip};
use dbso_network::layer::{Layer, decode, decoder_panels, encode, output_panels};

use crate::graph::Value;

/// An auto-encoder at work.
pub struct Autoencoder<'a> {
    set: InstructionSet,
    pub layers: &'a [Layer],
    hidden: Vec<Panel>,
    decoded: Vec<Panel>,
}

impl<'a> Autoencoder<'a> {
    pub fn new(set: InstructionSet, layers: &'a [Layer]) -> Self {
        Self { set, layers, hidden: output_panels(layers), decoded: decoder_panels(layers) }
    }

    fn sums(&mut self, inputs: &Panel) -> &mut Panel {
        let code = encode(self.set, self.layers, inputs, &mut self.hidden);
        decode(self.set, self.layers, code, &mut self.decoded);
        &mut self.decoded[0]
    }

    pub fn rebuild(&mut self, inputs: &Panel) -> &Panel {
        let (set, sums) = (self.set, self.sums(inputs));
        set.activate(Activation::Sigmoid, sums);
        sums
    }

    /// The rebuilt `inputs` less the `target`.
    pub fn residuals(&mut self, inputs: &Panel, target: &[Strip]) -> &mut Panel {
        let (set, sums) = (self.set, self.sums(inputs));
        set.residuals(sums, target);
        sums
    }

    /// What the last call gave.
    pub fn latest(&self) -> &Panel {
        &self.decoded[0]
    }

    /// The rebuilt `inputs`.
    pub fn graph<'g>(&self, inputs: Value<'g>) -> Value<'g> {
        let graph = inputs.graph;
        let encode = |below: Value<'g>, layer| below.through(layer).activate(Activation::Sigmoid);
        let code = self.layers.iter().fold(inputs, encode);
        self.layers.iter().rev().fold(code, |above, layer| {
            let shape = [layer.decoder_bias.len(), layer.outputs()];
            let weights = graph.numbers(&shape, &layer.weights[..shape[0] * shape[1]]);
            let sums = above.op("MatMul", &[weights.op("Transpose", &[])]);
            (sums + graph.list(&layer.decoder_bias)).activate(Activation::Sigmoid)
        })
    }
}
