//! A density that is built up step by step, each from what it makes of the rows so far.

use dbso_network::Cells;
use dbso_network::kernels::{Noise, Strip};
use dbso_network::loader::Corruption;
use ndarray::{Array1, Array2, Axis};

use crate::trainer::{JITTER, SAMPLE, Trainer};
use dbso_sdae::calibration::Quantiles;
use dbso_sdae::networks::Guard;
use dbso_sdae::observation::{Bounds, Observation, Preprocessing};
use dbso_sdae::rows::{Excerpt, panels, sample};
use dbso_sdae::terms::Term;
use dbso_sdae::terms::density::{Coordinate, Density, DensityTerm};
use dbso_sdae::terms::reconstruction::ReconstructionTerm;

/// The rows that show what rounding or jitter does to each coordinate.
const PERTURBED_ROWS: usize = 512;
/// The ridge of each coordinate, as a multiple of `V / (1 − V)`.
const RIDGE_PER_MASKING: f32 = 0.018;
/// Jitter adds at most this variance to the ridge. A sensor that it would move further is
/// steadier than any flow, and there such a change is worth an alert.
const MOST_JITTER_VARIANCE: f32 = 0.01;
/// The weight of the energies, beside 1 for all mixtures together.
const ENERGY_WEIGHT: f32 = 0.7;
/// A distance's spread is the way from its median to where this share of the rows lie above, and at
/// least `LEAST_SPREAD`.
const HIGH_SHARE: f64 = 0.03;
const LEAST_SPREAD: f32 = 0.1;

pub struct Fitting<'a> {
    pub trainer: &'a Trainer<'a>,
    rows: &'a [u32],
    guard: &'a Guard,
    pub density: Density,
}

/// The mean of each column, with blanks as 0.
pub fn column_means(values: Array2<f32>) -> Array1<f32> {
    let rows = values.nrows() as f32;
    values.mapv_into(|value| if value.is_nan() { 0.0 } else { value }).sum_axis(Axis(0)) / rows
}

impl<'a> Fitting<'a> {
    pub fn new(
        trainer: &'a Trainer,
        guard: &'a Guard,
        coordinates: Vec<Coordinate>,
        rows: &'a [u32],
    ) -> Self {
        let density = Density {
            coordinates,
            dynamics: None,
            mixtures: Vec::new(),
            weights: Vec::new(),
            medians: Vec::new(),
            reconstruction: None,
            relations: Vec::new(),
        };
        Self { trainer, rows, guard, density }
    }

    /// For each row, the values that `pick` takes from the density at work.
    pub fn collect(&self, pick: impl Fn(&DensityTerm) -> Vec<Strip>) -> Cells {
        self.collect_from(&self.trainer.data.cells, self.rows, pick)
    }

    pub fn collect_from(
        &self,
        cells: &Cells,
        rows: &[u32],
        pick: impl Fn(&DensityTerm) -> Vec<Strip>,
    ) -> Cells {
        let (Trainer { set, layout, .. }, layers) = (*self.trainer, &self.guard.layers[..]);
        let plain = Preprocessing { bounds: Bounds::none(layout), gauge: None, denoiser: None };
        let mut seen = Observation::new(set, layout, self.trainer.units(), &plain, Some(layers));
        let reconstruction = ReconstructionTerm::new(set, layout, layers, &self.guard.gains);
        let mut term = DensityTerm::new(set, layout, &self.density, reconstruction);
        let history = self.density.dynamics.as_ref().map_or(0, |dynamics| dynamics.history);
        let mut values = Vec::new();
        for panel in panels(cells, rows, history) {
            if panel.is_first {
                term.restart();
            }
            seen.loader.load(
                cells,
                &panel.rows,
                &Corruption::default(),
                &mut Noise::UNUSED.clone(),
            );
            seen.observe(panel.rows.len());
            term.values(&seen);
            let strips = if panel.is_past { Vec::new() } else { pick(&term) };
            (0..panel.rows.len())
                .for_each(|lane| values.extend(strips.iter().map(|strip| strip.0[lane])));
        }
        Cells::new(values.len() / rows.len(), values)
    }

    /// `V / (1 − V)`. Masking a linear auto-encoder's inputs amounts to a ridge in proportion to it.
    pub fn masking_odds(&self) -> f32 {
        let masking = self.trainer.individual.masking().ratio().clamp(0.01, 0.9) as f32;
        masking / (1.0 - masking)
    }

    /// The variance that `change` adds to each coordinate.
    pub fn variances_from(&self, change: impl FnOnce(Excerpt) -> Excerpt) -> Array1<f32> {
        let rows = sample(self.rows, PERTURBED_ROWS, 0);
        let copy = || Excerpt::of(&self.trainer.data.cells, &rows, 0);
        let point = |term: &DensityTerm| term.point.clone();
        let [exact, changed] =
            [copy(), change(copy())].map(|copy| self.collect_from(&copy.cells, &copy.rows, point));
        column_means((&changed.matrix() - &exact.matrix()).pow2())
    }

    /// The ridge of each coordinate, for rows that are no series.
    pub fn ridge_for_jitter(&self) -> Array1<f32> {
        let Trainer { set, data, seed, .. } = *self.trainer;
        let mut noise = Noise::new(seed, "ridge", &[]);
        let jitter =
            self.variances_from(|rows| rows.jittered(&data.encoder, JITTER, set, &mut noise));
        jitter.mapv(|variance| variance.min(MOST_JITTER_VARIANCE))
            + RIDGE_PER_MASKING * self.masking_odds()
    }

    /// Puts the distances on one scale, on which normal rows have a median of about 0.
    pub fn finish(mut self) -> Density {
        let rows = sample(self.rows, SAMPLE, self.trainer.settings.history());
        let distances =
            self.collect_from(&self.trainer.data.cells, &rows, |term| term.distances.clone());
        let density = &mut self.density;
        let mut weights = Vec::from_iter(density.dynamics.as_ref().map(|_| ENERGY_WEIGHT));
        weights.resize(distances.width(), 1.0 / density.mixtures.len() as f32);
        let total: f32 = weights.iter().sum();
        for (distance, weight) in distances.matrix().columns().into_iter().zip(weights) {
            let [median, high] =
                [0.5, HIGH_SHARE].map(|share| Quantiles::of_sample(distance.to_vec(), share));
            density.medians.push(median);
            density.weights.push(weight / total / (high - median + LEAST_SPREAD));
        }
        self.density
    }
}
