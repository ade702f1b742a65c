//! Fine-tuning: a softmax head on the pre-trained stack, and all of it trained on
//! `cross-entropy + λ/2 · ‖θ‖²`, where `θ` is the head's weights.

use dbso_common::random::stream;

use super::backward::Backward;
use super::batch::{Mix, parts};
use super::descent::Stage;
use super::{TrainError, Trainer};
use crate::kernels::{InstructionSet, Panel, ROWS, Strip};
use crate::loader::{Loader, Target};
use crate::network::{Layer, classify, output_panels};

/// The room to find the cross-entropy's gradient for one panel.
pub(super) struct CrossEntropy {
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
pub(super) fn add_head_decay(layers: &[Layer], gradients: &mut [Layer], lambda: f32) {
    let head = layers.len() - 1;
    for (sum, weight) in gradients[head].weights.iter_mut().zip(layers[head].weights.iter()) {
        *sum += lambda * weight;
    }
}

impl Trainer<'_> {
    /// A network that tells `count` classes apart. Higher `classes` are merged into the last.
    pub fn classifier(
        &self,
        rows: &[u32],
        classes: &[u16],
        count: usize,
    ) -> Result<Vec<Layer>, TrainError> {
        let (set, settings, depth) = (self.set, self.settings, self.individual.layers());
        let stack = self.pretrain(rows, depth, settings.pretrain_epochs())?;
        let head =
            Layer::new(self.individual.nodes(), 0, count, &mut stream(self.seed, "head", &[]));
        let mut layers: Vec<_> =
            stack.into_iter().chain([head]).map(Layer::without_decoder).collect();

        let mix = Mix {
            blank_rows: settings.blank_rows,
            noisy_rows: settings.noisy_rows,
            most_variance: settings.most_noise_variance,
        };
        let parts = parts(self.batch_size(rows), mix);
        let mut loader = Loader::new(set, self.layout, self.units(), Target::None);
        let mut loss = CrossEntropy::new(set, &layers);
        let stage = Stage { name: "fine-tuning", depth, rows, epochs: settings.finetune_epochs() };
        self.descend(&mut layers, &stage, |layers, gradients, rows, noise| {
            for (part, rows) in parts.iter().zip(rows.chunks(ROWS)) {
                let mut class = Strip::ZERO;
                for (class, &row) in class.0.iter_mut().zip(rows) {
                    *class = usize::from(classes[row as usize]).min(count - 1) as f32;
                }
                loader.load(self.cells, rows, &part.draw(set, noise), noise);
                loss.add_gradient(layers, gradients, &loader.inputs, &class, &part.weight);
            }
            add_head_decay(layers, gradients, settings.head_decay as f32);
        })?;
        Ok(layers)
    }
}
