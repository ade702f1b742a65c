//! Adam over shuffled batches.

use std::sync::atomic::Ordering;

use dbso_common::random::stream;
use rand::seq::SliceRandom;

use super::{TrainError, Trainer};
use dbso_network::kernels::{Moments, Noise, prefetch};
use dbso_network::layer::Layer;

/// One run of the optimiser.
pub struct Stage<'a> {
    /// With `depth`, names the stage's random streams.
    pub name: &'a str,
    pub depth: usize,
    pub rows: &'a [u32],
    pub epochs: usize,
}

impl Trainer<'_> {
    /// Rows in each batch of a stage on these `rows`.
    pub(super) fn batch_size(&self, rows: &[u32]) -> usize {
        self.settings.batch.min(rows.len())
    }

    /// Trains `layers`. `add_gradient` adds a batch's gradient to its second argument.
    pub(super) fn descend(
        &self,
        layers: &mut [Layer],
        stage: &Stage,
        mut add_gradient: impl FnMut(&[Layer], &mut [Layer], &[u32], &mut Noise),
    ) -> Result<(), TrainError> {
        let mut gradients: Vec<_> = layers.iter().map(Layer::zeroed).collect();
        let tensors = layers.iter().flat_map(Layer::tensors);
        let mut moments: Vec<_> = tensors.map(|tensor| Moments::new(tensor.len())).collect();
        let mut shuffler = stream(self.seed, stage.name, &[stage.depth as u64, 0]);
        let mut noise = Noise::new(self.seed, stage.name, &[stage.depth as u64, 1]);
        let (mut order, size) = (stage.rows.to_vec(), self.batch_size(stage.rows));
        let batches = order.len() / size;
        let steps = ((stage.epochs * batches) as f64 * self.effort).ceil() as usize;
        let (mut mean_bias, mut square_bias) = (1.0, 1.0);

        for step in 0..steps {
            if self.cancel.load(Ordering::Relaxed) {
                return Err(TrainError::Cancelled);
            }
            if step % batches == 0 {
                order.shuffle(&mut shuffler);
            }
            let (batch, rest) = order[step % batches * size..].split_at(size);
            prefetch(self.cells, &rest[..size.min(rest.len())]);
            add_gradient(layers, &mut gradients, batch, &mut noise);

            mean_bias *= f64::from(Moments::MEAN_DECAY);
            square_bias *= f64::from(Moments::SQUARE_DECAY);
            let left = 1.0 - step as f64 / steps as f64;
            let decay = if left < self.settings.decay { left / self.settings.decay } else { 1.0 };
            let rate = self.settings.rate * decay * (1.0 - square_bias).sqrt() / (1.0 - mean_bias);
            let values = layers.iter_mut().flat_map(Layer::tensors_mut);
            let sums = gradients.iter_mut().flat_map(Layer::tensors_mut);
            for ((values, gradient), moments) in values.zip(sums).zip(&mut moments) {
                self.set.adam(values, gradient, moments, rate as f32);
            }
        }
        let mut values = layers.iter().flat_map(Layer::tensors).flat_map(|tensor| tensor.iter());
        if values.all(|value| value.is_finite()) {
            return Ok(());
        }
        Err(TrainError::Failed(format!("the weights became NaN or infinite in {}", stage.name)))
    }
}
