//! A softmax classifier's loss: `cross-entropy + λ/2 · ‖θ‖²`, where `θ` is the head's weights.

use super::backward::Backward;
use crate::kernels::{InstructionSet, Lookups, Panel, Strip};
use crate::layer::{Layer, classify, output_panels};

/// Each row's class, and its share of the batch's loss.
pub struct Targets {
    pub class: Strip,
    pub weight: Strip,
}

/// An [embedding](crate::embedding) in training.
pub struct Table<'a> {
    pub rows: &'a [f32],
    pub gradient: &'a mut [f32],
    pub lookups: &'a Lookups,
}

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

    /// `table` is what the first layer looks up besides its `input`, if anything.
    pub fn add_gradient(
        &mut self,
        layers: &[Layer],
        gradients: &mut [Layer],
        input: &Panel,
        table: Option<Table>,
        targets: &Targets,
    ) {
        classify(self.set, layers, input, &mut self.outputs, |depth, sums| {
            if let (0, Some(table)) = (depth, &table) {
                self.set.add_lookups(sums, table.rows, table.lookups);
            }
        });
        std::mem::swap(self.backward.top(), &mut self.outputs[layers.len() - 1]);
        self.set.softmax_delta(self.backward.top(), &targets.class, &targets.weight);
        self.backward.through_encoder(layers, gradients, input, &self.outputs);
        if let Some(table) = table {
            self.backward.through_lookups(table.gradient, table.lookups);
        }
    }
}

/// Adds the gradient of `λ/2 · ‖θ‖²`.
pub fn add_head_decay(layers: &[Layer], gradients: &mut [Layer], lambda: f32) {
    let head = layers.len() - 1;
    for (sum, weight) in gradients[head].weights.iter_mut().zip(layers[head].weights.iter()) {
        *sum += lambda * weight;
    }
}
