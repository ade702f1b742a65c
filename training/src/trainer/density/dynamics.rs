//! Fits the forecast of a series, and the usual energy of its errors.

use dbso_network::forecast::{self, Forecast, REGRESSORS};
use dbso_network::kernels::Tensor;
use dbso_network::layer::Layer;
use ndarray::{Array1, ArrayView1, Axis};

use super::fitting::{Fitting, column_means};
use crate::trainer::Trainer;
use dbso_sdae::rows::wandering;
use dbso_sdae::terms::density::{DensityTerm, Dynamics};

/// The ridge of each coordinate, as a multiple of `V / (1 − V)`.
const RIDGE_PER_MASKING: f32 = 0.03;
/// The ridge also holds this many times the variance that rounding to three digits adds. An error
/// has that of the row and of those that it is forecast from.
const ROUNDING_MARGIN: f32 = 4.0;
/// A sensor that wanders will reach levels that training never saw. Its level gets this many times
/// its slow variance as a further ridge, while its forecast is held to the same standard as any.
const WANDERING_MARGIN: f32 = 20.0;
/// The share of the masking's ridge that an energy has as its floor, besides that for rounding.
const ENERGY_FLOOR: f32 = 0.4;
/// No energy is taken to vary less than this.
const LEAST_ENERGY_VARIANCE: f32 = 0.05;

fn tensor(values: Array1<f32>) -> Tensor {
    Tensor::from(&values.to_vec()[..])
}

/// The ridge that a coordinate with these `values` gets for wandering.
pub fn slow_variance(values: ArrayView1<f32>) -> f32 {
    let known = values.iter().filter(|value| !value.is_nan());
    WANDERING_MARGIN * wandering(&Vec::from_iter(known.map(|&value| value.into()))) as f32
}

impl Fitting<'_> {
    /// Returns the ridge of each coordinate, and then of each one's error. Each machine's relations
    /// take their own sample of all `normal` rows.
    pub fn add_dynamics(&mut self, normal: &[u32]) -> Array1<f32> {
        let Trainer { set, data, settings, .. } = *self.trainer;
        let masking = RIDGE_PER_MASKING * self.masking_odds();
        let rounding = ROUNDING_MARGIN * self.variances_from(|rows| rows.rounded(&data.encoder));
        let levels = self.collect(|term| term.point.clone());
        let (ridge, slow) = (&rounding + masking, levels.matrix().map_axis(Axis(0), slow_variance));
        let level_ridge = &ridge + &slow;
        self.density.relations = self.relations(normal, &rounding);

        let (history, size) = (settings.history(), ridge.len());
        let span = Dynamics::forecast_span(history);
        let zeros = |units: usize| {
            Layer::from_parts(Tensor::zeros(REGRESSORS * units * units), Tensor::zeros(units))
        };
        let mut dynamics = Dynamics {
            history,
            forecast: Forecast {
                span,
                layers: forecast::groups(size).map(|group| zeros(group.len())).collect(),
            },
            energy_floors: tensor(rounding + ENERGY_FLOOR * masking),
            energy_means: Tensor::zeros(size),
            energy_gains: Tensor::zeros(size),
        };
        self.density.dynamics = Some(dynamics.clone());
        let examples = self.collect(|term: &DensityTerm| {
            let tape = &term.past.as_ref().expect("there are dynamics").values;
            let regressors = (0..size).flat_map(|unit| forecast::regressors(tape, unit, span));
            regressors.chain((0..size).map(|unit| tape.lagged(unit, 0))).collect()
        });
        dynamics.forecast = Forecast::fit(set, &examples, span, masking.into());

        self.density.dynamics = Some(dynamics.clone());
        let energies =
            self.collect(|term| term.past.iter().flat_map(|past| past.energies.clone()).collect());
        let means = column_means(energies.matrix().to_owned());
        let variances = column_means((&energies.matrix() - &means).pow2());
        dynamics.energy_gains = tensor((variances + LEAST_ENERGY_VARIANCE).sqrt().recip());
        dynamics.energy_means = tensor(means);
        self.density.dynamics = Some(dynamics);
        ndarray::concatenate![Axis(0), level_ridge, ridge]
    }
}
