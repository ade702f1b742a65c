//! Fine-tuning: a softmax head on the pre-trained stack, and all of it trained together.

use dbso_common::random::stream;
use dbso_network::batch::{Mix, parts};
use dbso_network::descent::Batch;
use dbso_network::kernels::{ROWS, Strip, prefetch};
use dbso_network::layer::Layer;
use dbso_network::loader::{Loader, Target};
use dbso_network::loss::{CrossEntropy, add_head_decay};

use super::crossing::Crossing;
use super::{TrainError, Trainer};

/// A row of a rare attack type never outweighs one of a common type by more than this, so that a
/// type with a few rows cannot fill a batch's gradient.
const MOST_LIFT: f64 = 30.0;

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
        let descent = self.descent("fine-tuning", depth, rows, settings.finetune_epochs());
        let parts = parts(descent.batch, mix);
        let mut loader = Loader::new(set, self.layout, self.units(), Target::None);
        let mut loss = CrossEntropy::new(set, &layers);
        descent.run(&mut layers, |layers, gradients, Batch { rows, upcoming, noise }| {
            prefetch(self.cells, upcoming);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rare_attack_types_gain_weight_only_from_common_ones() {
        let classes = || [[0; 50].as_slice(), &[1; 90], &[2; 10]].concat().into_iter();
        assert_eq!(class_weights(classes(), 0.0), [1.0; 3]);
        for (weight, expected) in
            class_weights(classes(), 0.5).into_iter().zip([1.0, 5.0 / 6.0, 2.5])
        {
            assert!((weight - expected).abs() < 1e-6, "{weight} is not {expected}");
        }
    }
}
