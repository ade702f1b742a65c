//! Trains the guard.

use dbso_network::kernels::{Strip, Tensor};
use dbso_network::layer::Layer;

use super::{TrainError, Trainer};
use dbso_sdae::networks::Guard;
use dbso_sdae::observation::{Autoencoder, Residuals};

/// No input's residuals are taken to spread less than this.
const LEAST_SPREAD: f32 = 0.02;

impl Trainer<'_> {
    /// The guard that learns from the normal ones among `rows`. With `training.guard` off there is
    /// none, unless members need it to measure noise.
    pub fn guard(&self, rows: &[u32]) -> Result<Option<Guard>, TrainError> {
        if !self.settings.guard && self.settings.members == 0 {
            return Ok(None);
        }
        let guard = self.bare_guard(rows)?;
        let density = self.settings.guard.then(|| self.density(&guard, &self.normal(rows)));
        Ok(Some(Guard { density: density.transpose()?, ..guard }))
    }

    /// The same without its density.
    pub(super) fn bare_guard(&self, rows: &[u32]) -> Result<Guard, TrainError> {
        let normal = self.normal(rows);
        let depth = if self.has_attacks() { 1 } else { self.individual.layers() };
        // Residuals that measure noise must be small on known attacks too, or those would pass for it.
        let is_gauge = self.gauged_residuals(rows) == Some(Residuals::Autoencoder);
        let layers = self.guard_layers(if is_gauge { rows } else { &normal }, depth)?;
        Ok(Guard { gains: self.gains(&layers, &normal), layers, density: None })
    }

    /// The inverse of each input's root-mean-square residual on `normal` rows. A lost cell cannot
    /// be told from an unset one, so being unset is never novel.
    fn gains(&self, layers: &[Layer], normal: &[u32]) -> Tensor {
        let (set, ones) = (self.set, vec![1.0; self.layout.inputs()]);
        let mut autoencoder = Autoencoder::new(set, layers);
        let mut gains = self.mean(&self.data.cells, normal, |loader| {
            let residuals = autoencoder.residuals(&loader.inputs, &loader.target);
            set.novelty(residuals, &Strip::ZERO, &ones);
            residuals.to_vec()
        });
        gains
            .iter_mut()
            .for_each(|gain| *gain = 1.0 / (*gain + LEAST_SPREAD * LEAST_SPREAD).sqrt());
        for (_, inputs) in self.layout.fields().iter().filter(|(field, _)| field.unset_input) {
            gains[inputs.end - 1] = 0.0;
        }
        gains
    }
}
