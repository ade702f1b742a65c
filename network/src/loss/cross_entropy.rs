//! A softmax classifier's loss: `cross-entropy + λ/2 · ‖θ‖²`, where `θ` is the head's weights.

use super::backward::Backward;
use crate::kernels::{InstructionSet, Panel, Strip};
use crate::layer::{Layer, classify, output_panels};

/// The room to find the cross-entropy's gradient for one panel.
pub struct CrossEntropy {
    set: InstructionSet,
    outputs: Vec<Panel>,
    backward: Backward,
}

impl CrossEntropy {
    pub fn new(set: InstructionSet, layers: &[Layer]) -> Self {
        Self { set, outputs: output_panels(layers), backward: Backward::new(set, layers) }
    }

    pub fn add_gradient(
        &mut self,
        layers: &[Layer],
        gradients: &mut [Layer],
        input: &Panel,
        class: &Strip,
        weight: &Strip,
    ) {
        classify(self.set, layers, input, &mut self.outputs);
        std::mem::swap(self.backward.top(), &mut self.outputs[layers.len() - 1]);
        self.set.softmax_delta(self.backward.top(), class, weight);
        self.backward.through_encoder(layers, gradients, input, &self.outputs);
    }
}

/// Adds the gradient of `λ/2 · ‖θ‖²`.
pub fn add_head_decay(layers: &[Layer], gradients: &mut [Layer], lambda: f32) {
    let head = layers.len() - 1;
    for (sum, weight) in gradients[head].weights.iter_mut().zip(layers[head].weights.iter()) {
        *sum += lambda * weight;
    }
}
