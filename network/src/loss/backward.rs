//! Back-propagation through a stack of layers.

use crate::kernels::{InstructionSet, Lookups, Panel, Strip, Transposed};
use crate::layer::{Layer, output_panels};

/// Room for the backward pass of one panel.
pub struct Backward {
    set: InstructionSet,
    /// The loss's derivative with respect to each layer's sums.
    deltas: Vec<Panel>,
    room: Transposed,
}

impl Backward {
    pub fn new(set: InstructionSet, layers: &[Layer]) -> Self {
        Self { set, deltas: output_panels(layers), room: Transposed::default() }
    }

    /// The top layer's delta, from which `through_encoder` starts.
    pub fn top(&mut self) -> &mut Panel {
        self.deltas.last_mut().expect("a network has a layer")
    }

    /// After `through_encoder`, adds the gradient of a table whose `lookups` the first layer summed.
    pub fn through_lookups(&mut self, gradient: &mut [f32], lookups: &Lookups) {
        self.set.add_lookup_gradient(gradient, &self.deltas[0], lookups, &mut self.room);
    }

    /// Adds the gradient of the pass from `input` through `outputs`.
    pub fn through_encoder(
        &mut self,
        layers: &[Layer],
        gradients: &mut [Layer],
        input: &Panel,
        outputs: &[Panel],
    ) {
        for (depth, (layer, gradient)) in layers.iter().zip(gradients).enumerate().rev() {
            let (lower, upper) = self.deltas.split_at_mut(depth);
            let (below, delta) = (outputs[..depth].last().unwrap_or(input), &upper[0]);
            self.set.add_outer_products(&mut gradient.weights, below, delta, &mut self.room);
            self.set.add_sums(&mut gradient.bias, delta, &Strip::ONE);
            if let Some(next) = lower.last_mut() {
                self.set.transposed_product(next, &layer.weights, None, delta);
                self.set.through(layers[depth - 1].activation, next, below);
            }
        }
    }

    /// Adds the gradient of the pass from `code` through `decoded`, whose first panel by now holds
    /// its delta. Leaves the derivative with respect to `code` on top.
    pub fn through_decoder(
        &mut self,
        layers: &[Layer],
        gradients: &mut [Layer],
        code: &Panel,
        decoded: &[Panel],
    ) {
        for (depth, (layer, gradient)) in layers.iter().zip(gradients).enumerate() {
            let (lower, upper) = self.deltas.split_at_mut(depth);
            let (above, delta) = (decoded.get(depth + 1), lower.last().unwrap_or(&decoded[0]));
            let source = above.unwrap_or(code);
            self.set.add_outer_products(&mut gradient.weights, delta, source, &mut self.room);
            self.set.add_sums(&mut gradient.decoder_bias, delta, &Strip::ONE);
            self.set.product(&mut upper[0], &layer.weights, None, delta);
            if let Some(above) = above {
                self.set.through(layer.activation, &mut upper[0], above);
            }
        }
    }
}
