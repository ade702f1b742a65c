//! Adam over shuffled batches.

use std::sync::atomic::{AtomicBool, Ordering};

use dbso_common::random::stream;
use rand::seq::SliceRandom;

use crate::kernels::{InstructionSet, Moments, Noise};
use crate::layer::Layer;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DescentError {
    #[error("training was cancelled")]
    Cancelled,
    #[error("the weights became NaN or infinite in {0}")]
    Diverged(&'static str),
}

/// One run of the optimiser.
pub struct Descent<'a> {
    pub set: InstructionSet,
    pub seed: u64,
    /// With `index`, names the run's random streams.
    pub name: &'static str,
    pub index: usize,
    pub rows: &'a [u32],
    /// Rows in a batch, and at most all of them. An epoch drops its remainder.
    pub batch: usize,
    pub steps: usize,
    pub rate: f64,
    /// The rate falls linearly to zero over this last share of the steps.
    pub decay: f64,
    /// Each step takes this multiple of the rate off every weight, as AdamW does.
    pub weight_decay: f64,
    pub cancel: &'a AtomicBool,
}

/// The rows of one step.
pub struct Batch<'a> {
    pub rows: &'a [u32],
    /// Those that are likely to come next, which can be fetched from memory meanwhile.
    pub upcoming: &'a [u32],
    pub noise: &'a mut Noise,
}

impl Descent<'_> {
    /// Trains `layers`. `add_gradient` adds a batch's gradient to its second argument.
    pub fn run(
        &self,
        layers: &mut [Layer],
        mut add_gradient: impl FnMut(&[Layer], &mut [Layer], Batch),
    ) -> Result<(), DescentError> {
        let mut gradients: Vec<_> = layers.iter().map(Layer::zeroed).collect();
        let tensors = layers.iter().flat_map(Layer::tensors);
        let mut moments: Vec<_> = tensors.map(|tensor| Moments::new(tensor.len())).collect();
        let mut shuffler = stream(self.seed, self.name, &[self.index as u64, 0]);
        let mut noise = Noise::new(self.seed, self.name, &[self.index as u64, 1]);
        let mut order = self.rows.to_vec();
        let batches = order.len() / self.batch;
        let (mut mean_bias, mut square_bias) = (1.0, 1.0);

        for step in 0..self.steps {
            if self.cancel.load(Ordering::Relaxed) {
                return Err(DescentError::Cancelled);
            }
            if step % batches == 0 {
                order.shuffle(&mut shuffler);
            }
            let (rows, rest) = order[step % batches * self.batch..].split_at(self.batch);
            let upcoming = &rest[..self.batch.min(rest.len())];
            add_gradient(layers, &mut gradients, Batch { rows, upcoming, noise: &mut noise });

            mean_bias *= f64::from(Moments::MEAN_DECAY);
            square_bias *= f64::from(Moments::SQUARE_DECAY);
            let left = 1.0 - step as f64 / self.steps as f64;
            let decay = if left < self.decay { left / self.decay } else { 1.0 };
            let rate = self.rate * decay * (1.0 - square_bias).sqrt() / (1.0 - mean_bias);
            let kept = 1.0 - self.weight_decay * self.rate * decay;
            let values = layers.iter_mut().flat_map(Layer::tensors_mut);
            let sums = gradients.iter_mut().flat_map(Layer::tensors_mut);
            for ((values, gradient), moments) in values.zip(sums).zip(&mut moments) {
                self.set.adam(values, gradient, moments, rate as f32, kept as f32);
            }
        }
        let mut values = layers.iter().flat_map(Layer::tensors).flat_map(|tensor| tensor.iter());
        match values.all(|value| value.is_finite()) {
            true => Ok(()),
            false => Err(DescentError::Diverged(self.name)),
        }
    }
}
