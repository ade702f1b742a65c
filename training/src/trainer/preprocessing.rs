//! Fits what is done to a row before the terms see it: its bounds, the noise gauge and the denoiser.

use dbso_network::FieldKind;
use dbso_network::kernels::Strip;
use dbso_sdae::calibration::{NOISY_SHARE, raise_quiet_level};
use dbso_sdae::networks::Networks;
use dbso_sdae::observation::{Bounds, Denoiser, NoiseGauge, Preprocessing, Prior, Residuals};
use dbso_sdae::rows::sample;

use super::{LEAST_SHARED_ROWS, SAMPLE, Trainer};

/// An input is binary if it is 0 or 1 in this share of the training rows.
const BINARY_SHARE: f32 = 0.9;
/// The median of fewer binary inputs would be moved by an attack on two or three of them.
const LEAST_BINARY: usize = 7;
/// At most this share of the known attacks count as noisy when they are not. One that does is judged
/// more leniently, and so may be missed.
const NOISY_ATTACKS: f64 = 0.004;
/// The commonest values of a number that the denoiser knows.
const SPIKES: usize = 4;
/// The least prior chance of any other value, which attacks may well have.
const LEAST_SLAB: f32 = 0.002;

impl Trainer<'_> {
    /// For networks that learn from `rows`, and measure no noise.
    pub fn bounded(&self, rows: &[u32]) -> Preprocessing {
        let bounds = Bounds::fit(self.layout, &self.data.cells, rows);
        Preprocessing { bounds, gauge: None, denoiser: None }
    }

    /// Lets the `networks`, which learnt from `rows`, measure and undo noise, if they can tell it
    /// from an attack.
    pub fn allow_for_noise(&self, networks: &mut Networks, rows: &[u32]) {
        let Some(residuals) = self.gauged_residuals(rows).filter(|_| networks.guard.is_some())
        else {
            return;
        };
        networks.preprocessing.gauge = Some(NoiseGauge { residuals, quiet: 0.0 });
        let (normal, attacks) =
            (self.normal(self.held_out()), sample(&self.attacks(rows), SAMPLE, 0));
        for (rows, share) in [(normal, NOISY_SHARE), (attacks, NOISY_ATTACKS)] {
            raise_quiet_level(networks, self.set, self.layout, &self.data.cells, &rows, share);
        }
        networks.preprocessing.denoiser = Some(self.denoiser(&self.normal(rows)));
    }

    /// Without attacks to tell it from, noise on every reading is itself worth an alert. So it is in a
    /// series, whose guard an allowance for noise would blind to a sensor that is slightly off.
    pub(super) fn gauged_residuals(&self, rows: &[u32]) -> Option<Residuals> {
        if !self.has_attacks() || self.is_series() {
            return None;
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
            Some(Residuals::Binary(binary))
        } else {
            Some(Residuals::Autoencoder)
        }
    }

    fn denoiser(&self, normal: &[u32]) -> Denoiser {
        let rows = sample(normal, SAMPLE, 0);
        let mut priors = vec![None; self.layout.inputs()];
        for (column, (field, inputs)) in self.layout.fields().iter().enumerate() {
            if field.kind == FieldKind::Number {
                let values = rows.iter().map(|&row| self.data.cells.row(row as usize)[column]);
                priors[inputs.start] =
                    Some(prior(values.filter(|value| !value.is_nan()).collect()));
            }
        }
        Denoiser(priors)
    }
}

fn prior(mut values: Vec<f32>) -> Prior {
    dbso_network::cells::sort(&mut values);
    let runs = values.chunk_by(|a, b| a == b).filter(|run| run.len() >= LEAST_SHARED_ROWS);
    let mut spikes =
        Vec::from_iter(runs.map(|run| [run[0], run.len() as f32 / values.len() as f32]));
    spikes.sort_by(|a, b| b[1].total_cmp(&a[1]));
    spikes.truncate(SPIKES);
    let slab = 1.0 - spikes.iter().map(|[_, share]| share).sum::<f32>();
    Prior { spikes, slab: slab.max(LEAST_SLAB) }
}
