//! Trains the guard.

use dbso_network::kernels::{Strip, Tensor};
use dbso_network::layer::{Layer, decode, decoder_panels, encode, output_panels};

use super::{TrainError, Trainer};
use dbso_sdae::guard::{Guard, NoiseGauge};

/// No input's residuals are taken to spread less than this.
const LEAST_SPREAD: f32 = 0.02;
/// An input is binary if it is 0 or 1 in this share of the training rows.
const BINARY_SHARE: f32 = 0.9;
/// The median of fewer binary inputs would be moved by an attack on two or three of them.
const LEAST_BINARY: usize = 7;

impl Trainer<'_> {
    /// The guard that learns from the normal ones among `rows`. With `training.guard` off there is
    /// none, unless members need it to measure noise.
    pub fn guard(&self, rows: &[u32]) -> Result<Option<Guard>, TrainError> {
        if !self.settings.guard && self.settings.members == 0 {
            return Ok(None);
        }
        let normal = self.normal(rows);
        let depth = if self.has_attacks() { 1 } else { self.individual.layers() };
        let gauge = self.gauge(rows);
        // Residuals that measure noise must be small on known attacks too, or those would pass for it.
        let layers =
            self.guard_layers(if gauge == NoiseGauge::Residuals { rows } else { &normal }, depth)?;
        let gains = self.gains(&layers, &normal);
        let guard = Guard { layers, gains, gauge, density: None };
        if self.settings.guard {
            self.with_density(guard, &normal).map(Some)
        } else {
            Ok(Some(guard))
        }
    }

    /// Without attacks to tell it from, noise on every reading is itself worth an alert.
    fn gauge(&self, rows: &[u32]) -> NoiseGauge {
        if !self.has_attacks() {
            return NoiseGauge::Off;
        }
        let [zeros, ones] = [0.0, 1.0].map(|value| {
            let holds = |inputs: &Strip| inputs.map(|x| f32::from(x == value));
            self.mean(&self.data.cells, rows, |loader| loader.target.iter().map(holds).collect())
        });
        let is_binary = |&input: &usize| {
            zeros[input] > ones[input] && zeros[input] + ones[input] >= BINARY_SHARE
        };
        let binary = Vec::from_iter((0..zeros.len()).filter(is_binary));
        if binary.len() >= LEAST_BINARY {
            NoiseGauge::Binary(binary)
        } else {
            NoiseGauge::Residuals
        }
    }

    /// The inverse of each input's root-mean-square residual on `normal` rows. A lost cell cannot
    /// be told from an unset one, so being unset is never novel.
    fn gains(&self, layers: &[Layer], normal: &[u32]) -> Tensor {
        let (set, ones) = (self.set, vec![1.0; self.layout.inputs()]);
        let (mut hidden, mut decoded) = (output_panels(layers), decoder_panels(layers));
        let mut gains = self.mean(&self.data.cells, normal, |loader| {
            decode(set, layers, encode(set, layers, &loader.inputs, &mut hidden), &mut decoded);
            set.residuals(&mut decoded[0], &loader.target);
            set.novelty(&mut decoded[0], &Strip::ZERO, &ones);
            decoded[0].to_vec()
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
