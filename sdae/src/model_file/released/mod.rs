//! Converts models of formats 1 and 2 as they are read.

mod strata;

use dbso_common::Individual;
use dbso_data::Encoder;
use dbso_network::kernels::InstructionSet;
use serde::Deserialize;

use self::strata::{Allowances, Conversion, Strata};
use super::networks::{DensityShape, EnsembleShape, NetworksShape};
use super::{ModelError, Stored, damaged};
use crate::calibration::{Quantiles, Thresholds};
use crate::model::Description;
use crate::networks::{Limits, Networks};
use crate::observation::{Bounds, NoiseGauge, Preprocessing, Residuals};
use crate::score::Scorer;
use crate::terms::range::RangeLimit;
use crate::terms::stuck::{RepeatLimits, SCALED_SLACK};

/// In format 1 a guard without a classifier allows for noise from this many inputs on.
const LEAST_GAUGED_INPUTS: usize = 16;

#[derive(Deserialize)]
struct Metadata {
    individual: Individual,
    attack_types: Vec<String>,
    encoder: Encoder,
    thresholds: StoredThresholds,
    /// Format 1 has none.
    networks: Option<StoredNetworks>,
}

#[derive(Deserialize)]
struct StoredThresholds {
    merger: Option<Strata>,
    window: usize,
    quantiles: Quantiles,
    false_alarms: Option<f64>,
    limits: Option<StoredLimits>,
    #[serde(default)]
    allowances: Allowances,
}

#[derive(Deserialize)]
struct StoredNetworks {
    gauge: StoredGauge,
    ensemble: Option<EnsembleShape>,
    density: Option<DensityShape>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredGauge {
    Off,
    Residuals,
    Binary(Vec<usize>),
}

#[derive(Deserialize)]
struct StoredLimits {
    ranges: Vec<StoredRange>,
    #[serde(flatten)]
    repeats: RepeatLimits,
}

#[derive(Deserialize)]
struct StoredRange {
    #[serde(flatten)]
    limit: RangeLimit,
    /// Values that are allowed too.
    rounded_ends: [f32; 2],
}

impl From<StoredLimits> for Limits {
    fn from(StoredLimits { ranges, repeats }: StoredLimits) -> Self {
        let widened = |StoredRange { limit, rounded_ends: [low, high] }| RangeLimit {
            low: limit.low.min(low - SCALED_SLACK),
            high: limit.high.max(high + SCALED_SLACK),
            ..limit
        };
        Self { ranges: ranges.into_iter().map(widened).collect(), repeats }
    }
}

pub(super) fn read(stored: &Stored) -> Result<(Description, Networks), ModelError> {
    let Metadata { individual, attack_types, encoder, thresholds, networks } = stored.metadata()?;
    let StoredThresholds { merger, window, quantiles, false_alarms, limits, allowances } =
        thresholds;
    let layout = encoder.layout();
    let StoredNetworks { gauge, ensemble, mut density } = networks.unwrap_or_else(|| {
        let is_gauged = stored.has("classifier.usual") || layout.inputs() >= LEAST_GAUGED_INPUTS;
        let gauge = if is_gauged { StoredGauge::Residuals } else { StoredGauge::Off };
        StoredNetworks { gauge, ensemble: None, density: None }
    });
    let (residuals, gauged) = match gauge {
        StoredGauge::Off => (None, 0),
        StoredGauge::Residuals => (Some(Residuals::Autoencoder), layout.inputs()),
        StoredGauge::Binary(inputs) => (Some(Residuals::Binary(inputs.clone())), inputs.len()),
    };
    let gauge = residuals.zip(merger.as_ref());
    let gauge = gauge.map(|(residuals, strata)| NoiseGauge { residuals, quiet: strata.quiet() });
    for density in density.iter_mut().filter(|it| !it.weights.is_empty() && !it.medians.is_empty())
    {
        density.reconstruction = Some([density.weights.remove(0), density.medians.remove(0)]);
    }
    let shape = NetworksShape {
        preprocessing: Preprocessing { bounds: Bounds::none(&layout), gauge, denoiser: None },
        ensemble,
        prototypes: None,
        density,
        limits: limits.map(Limits::from),
    };
    let networks = shape.read(stored, individual, &attack_types, &encoder)?;
    let scorer = Scorer::new(InstructionSet::SCALAR, &networks, &encoder, &layout, None);
    let conversion = Conversion {
        names: scorer.names(),
        kinds: scorer.kinds.clone(),
        columns: encoder.columns().len(),
        gauged,
        breach_score: (quantiles.highest() + 1.0).max(4.0),
        allowances,
    };
    drop(scorer);
    let score =
        merger.map(|strata| conversion.score(&strata).ok_or("its thresholds make no sense"));
    let score = score.transpose().map_err(damaged)?;
    let thresholds = Thresholds { score, window, quantiles, false_alarms };
    // It lacks the relations that a baseline is followed by.
    Ok((
        Description { individual, attack_types, encoder, thresholds, fixed_baseline: true },
        networks,
    ))
}
