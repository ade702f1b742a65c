//! Fine-tuning: a softmax head on the pre-trained stack, and all of it trained together.

use dbso_common::random::stream;
use dbso_network::batch::{Mix, Part, parts};
use dbso_network::descent::Batch;
use dbso_network::kernels::{Noise, ROWS, Strip, prefetch};
use dbso_network::layer::Layer;
use dbso_network::loader::{Loader, Target};
use dbso_network::loss::{CrossEntropy, Targets, add_head_decay};

use super::crossing::Crossing;
use super::{TrainError, Trainer};
use dbso_sdae::terms::votes::classifier::Classifier;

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

/// Brings labelled rows to a classifier's inputs, some of them crossed with attacks.
pub(super) struct Examples<'a> {
    trainer: &'a Trainer<'a>,
    crossing: Crossing,
    class_weights: Vec<f32>,
    crossed_weight: f32,
    pub loader: Loader<'a>,
}

impl<'a> Examples<'a> {
    /// A crossed row weighs `crossed_weight` of a normal one.
    pub fn new(trainer: &'a Trainer, rows: &[u32], crossed_weight: f32) -> Self {
        let Trainer { set, data, layout, settings, .. } = *trainer;
        let classes = rows.iter().map(|&row| data.classes[row as usize]);
        Self {
            trainer,
            crossed_weight,
            crossing: Crossing::new(settings.crossed_rows, rows, &data.classes),
            class_weights: class_weights(classes, settings.type_balance),
            loader: Loader::new(set, layout, trainer.units(), Target::None),
        }
    }

    /// Finishes loading the `panel` of a batch. The loader holds the cells of its `rows`, or a
    /// changed copy of them.
    pub fn finish(
        &mut self,
        rows: &[u32],
        panel: usize,
        part: &Part,
        noise: &mut Noise,
    ) -> Targets {
        let Trainer { set, data, .. } = *self.trainer;
        let (mut class, mut weight) = (Strip::ZERO, part.weight);
        for (lane, &row) in rows.iter().enumerate() {
            let own = if self.crossing.takes(panel * ROWS + lane) {
                let attack =
                    self.crossing.cross(set, &mut self.loader.cells, lane, &data.cells, noise);
                weight.0[lane] *= self.crossed_weight;
                data.classes[attack as usize]
            } else {
                weight.0[lane] *= self.class_weights[usize::from(data.classes[row as usize])];
                data.classes[row as usize]
            };
            class.0[lane] = usize::from(own).min(self.trainer.classes() - 1) as f32;
        }
        self.loader.expand(&part.draw(set, noise), noise);
        Targets { class, weight }
    }
}

impl Trainer<'_> {
    /// The classifier that learns from `rows`.
    pub fn classifier(&self, rows: &[u32]) -> Result<Classifier, TrainError> {
        let Self { set, data, settings, individual, .. } = *self;
        let stack = self.pretrain(rows, individual.layers(), settings.pretrain_epochs())?;
        let head =
            Layer::new(individual.nodes(), 0, self.classes(), &mut stream(self.seed, "head", &[]));
        let mut layers: Vec<_> =
            stack.into_iter().chain([head]).map(Layer::without_decoder).collect();

        let mix = Mix {
            blank_rows: settings.blank_rows,
            noisy_rows: settings.noisy_rows,
            most_variance: settings.most_noise_variance,
        };
        let descent =
            self.descent("fine-tuning", individual.layers(), rows, settings.finetune_epochs());
        let parts = parts(descent.batch, mix);
        let mut examples = Examples::new(self, rows, 1.0);
        let mut loss = CrossEntropy::new(set, &layers);
        descent.run(&mut layers, |layers, gradients, Batch { rows, upcoming, noise }| {
            prefetch(&data.cells, upcoming);
            for (panel, (part, rows)) in parts.iter().zip(rows.chunks(ROWS)).enumerate() {
                set.gather(&mut examples.loader.cells, &data.cells, rows);
                let targets = examples.finish(rows, panel, part, noise);
                loss.add_gradient(layers, gradients, &examples.loader.inputs, None, &targets);
            }
            add_head_decay(layers, gradients, settings.head_decay as f32);
        })?;
        let usual = self.mean(&data.cells, &self.normal(rows), |loader| loader.inputs.to_vec());
        Ok(Classifier { layers, usual })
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
