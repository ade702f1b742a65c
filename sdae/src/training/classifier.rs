//! Fine-tuning: a softmax head on the pre-trained stack, and all of it trained on
//! `cross-entropy + λ/2 · ‖θ‖²`, where `θ` is the head's weights.

use dbso_common::random::stream;

use super::batch::{Mix, parts};
use super::crossing::Crossing;
use super::descent::Stage;
use super::{TrainError, Trainer};
use dbso_network::backward::Backward;
use dbso_network::kernels::{InstructionSet, Panel, ROWS, Strip};
use dbso_network::layer::{Layer, classify, output_panels};
use dbso_network::loader::{Loader, Target};

/// A row of a rare attack type never outweighs one of a common type by more than this.
const MOST_LIFT: f64 = 30.0;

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

/// The weight of each class's rows. Rare attack types gain by their rarity to the `power`, while
/// attacks as a whole keep their weight against normal rows.
pub(super) fn class_weights(classes: impl Iterator<Item = u16>, power: f64) -> Vec<f32> {
    let mut counts = vec![0.0];
    for class in classes.map(usize::from) {
        counts.resize(counts.len().max(class + 1), 0.0);
        counts[class] += 1.0;
    }
    let attacks: f64 = counts[1..].iter().sum();
    let lift = |count: f64| libm::pow(attacks / count.max(1.0), power).min(MOST_LIFT);
    let scale = attacks / counts[1..].iter().map(|&count| count * lift(count)).sum::<f64>();
    [1.0].into_iter().chain(counts[1..].iter().map(|&count| (scale * lift(count)) as f32)).collect()
}

impl Trainer<'_> {
    /// A network that tells `count` classes apart. Higher `classes` are merged into the last.
    pub fn classifier_layers(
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
        let class_weights =
            class_weights(rows.iter().map(|&row| classes[row as usize]), settings.type_balance);
        let crossing = Crossing::new(settings.crossed_rows, rows, classes);
        let parts = parts(self.batch_size(rows), mix);
        let mut loader = Loader::new(set, self.layout, self.units(), Target::None);
        let mut loss = CrossEntropy::new(set, &layers);
        let stage = Stage { name: "fine-tuning", depth, rows, epochs: settings.finetune_epochs() };
        self.descend(&mut layers, &stage, |layers, gradients, rows, noise| {
            for (panel, (part, rows)) in parts.iter().zip(rows.chunks(ROWS)).enumerate() {
                set.gather(&mut loader.cells, self.cells, rows);
                let (mut class, mut weight) = (Strip::ZERO, part.weight);
                for (lane, &row) in rows.iter().enumerate() {
                    let own = if crossing.takes(panel * ROWS + lane) {
                        let attack =
                            crossing.cross(set, &mut loader.cells, lane, self.cells, noise);
                        classes[attack as usize]
                    } else {
                        weight.0[lane] *= class_weights[usize::from(classes[row as usize])];
                        classes[row as usize]
                    };
                    class.0[lane] = usize::from(own).min(count - 1) as f32;
                }
                loader.expand(&part.draw(set, noise), noise);
                loss.add_gradient(layers, gradients, &loader.inputs, &class, &weight);
            }
            add_head_decay(layers, gradients, settings.head_decay as f32);
        })?;
        Ok(layers)
    }
}
