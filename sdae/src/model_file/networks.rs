//! The networks as tensors, and as the JSON that says how those fit together.

use dbso_common::settings::MOST_HISTORY;
use dbso_network::Layout;
use dbso_network::embedding::{Embedding, Position};
use dbso_network::forecast::{self, Forecast, REGRESSORS};
use dbso_network::kernels::{Activation, LANES};
use dbso_network::layer::Layer;
use dbso_network::mixture::{Components, Mixture};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::{ModelError, Stored, Tensors, damaged};
use crate::guard::{Coordinate, Density, Dynamics, Guard, NoiseGauge};
use crate::model::Description;
use crate::networks::{BinnedNetwork, Classifier, Ensemble, Networks};

/// In format 1 a guard without a classifier allows for noise from this many inputs on.
const LEAST_GAUGED_INPUTS: usize = 16;

#[derive(Serialize, Deserialize)]
pub(super) struct NetworksShape {
    gauge: NoiseGauge,
    ensemble: Option<EnsembleShape>,
    density: Option<DensityShape>,
}

#[derive(Serialize, Deserialize)]
pub struct EnsembleShape {
    /// Each number's input, the edges of its finest bins, and whether it is sparse.
    edges: Vec<(usize, Vec<f32>, bool)>,
    /// For each member, the most bins of a number.
    bins: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
struct DensityShape {
    coordinates: Vec<Coordinate>,
    history: usize,
    mixtures: usize,
    weights: Vec<f32>,
    medians: Vec<f32>,
}

fn ensure(holds: bool, part: &str) -> Result<(), ModelError> {
    if holds { Ok(()) } else { Err(damaged(format!("{part} does not fit the rest"))) }
}

impl NetworksShape {
    pub fn write(networks: &Networks, tensors: &mut Tensors) -> Self {
        if let Some(Classifier { layers, usual }) = &networks.classifier {
            tensors.add_layers("classifier", layers);
            tensors.add("classifier.usual", &usual[..]);
        }
        let ensemble =
            networks.ensemble.as_ref().map(|ensemble| EnsembleShape::write(ensemble, tensors));
        let Some(Guard { layers, gains, gauge, density }) = &networks.guard else {
            return Self { gauge: NoiseGauge::Off, ensemble, density: None };
        };
        tensors.add_layers("guard", layers);
        tensors.add("guard.gains", &gains[..]);
        let density = density.as_ref().map(|density| DensityShape::write(density, tensors));
        Self { gauge: gauge.clone(), ensemble, density }
    }
}

pub(super) fn read(
    stored: &Stored,
    shape: Option<NetworksShape>,
    description: &Description,
) -> Result<Networks, ModelError> {
    let layout = description.encoder.layout();
    let (inputs, individual) = (layout.inputs(), description.individual);
    let has_classifier = stored.has("classifier.usual");
    let NetworksShape { gauge, ensemble, density } = shape.unwrap_or_else(|| {
        let is_gauged = has_classifier || inputs >= LEAST_GAUGED_INPUTS;
        NetworksShape {
            gauge: if is_gauged { NoiseGauge::Residuals } else { NoiseGauge::Off },
            ensemble: None,
            density: None,
        }
    });
    let is_shaped = |hidden: &[Layer], depth| {
        hidden.len() == depth && hidden.iter().all(|layer| layer.outputs() == individual.nodes())
    };

    let classifier = has_classifier.then(|| {
        let layers = stored.layers("classifier", Activation::Sigmoid)?;
        let (head, hidden) = layers.split_last().expect("a stack has a layer");
        let classes = [2, (description.attack_types.len() + 1).max(2)];
        ensure(
            is_shaped(hidden, individual.layers()) && classes.contains(&head.outputs()),
            "the classifier",
        )?;
        Ok::<_, ModelError>(Classifier {
            layers,
            usual: stored.tensor("classifier.usual", &[inputs])?,
        })
    });
    let guard = stored.has("guard.gains").then(|| {
        let mut layers = stored.layers("guard", Activation::Sigmoid)?;
        for (depth, layer) in layers.iter_mut().enumerate() {
            let rebuilt = if depth == 0 { inputs } else { layer.inputs() };
            layer.decoder_bias = stored.tensor(&format!("guard.{depth}.decoder_bias"), &[rebuilt])?;
        }
        let is_gauged = !matches!(&gauge, NoiseGauge::Binary(binary) if binary.is_empty() || binary.iter().any(|&input| input >= inputs));
        ensure(is_gauged && is_shaped(&layers, if has_classifier { 1 } else { individual.layers() }), "the guard")?;
        let density = density.map(|density| density.read(stored, &layout)).transpose()?;
        Ok::<_, ModelError>(Guard { layers, gains: stored.tensor("guard.gains", &[inputs])?, gauge, density })
    });
    let ensemble = ensemble.map(|ensemble| ensemble.read(stored));
    let networks = Networks {
        classifier: classifier.transpose()?,
        ensemble: ensemble.transpose()?,
        guard: guard.transpose()?,
    };
    ensure(networks.fits(&layout), "a network")?;
    Ok(networks)
}

impl EnsembleShape {
    pub fn write(Ensemble { positions, members }: &Ensemble, tensors: &mut Tensors) -> Self {
        for (index, BinnedNetwork { embedding, layers }) in members.iter().enumerate() {
            let width = layers[0].outputs();
            let table =
                ArrayView2::from_shape((embedding.table.len() / width, width), &embedding.table);
            tensors.add(format!("member.{index}.table"), table.expect("rows are whole"));
            tensors.add_layers(&format!("member.{index}"), layers);
        }
        Self {
            edges: positions
                .iter()
                .map(|position| (position.input, position.line.xs().to_vec(), position.is_sparse))
                .collect(),
            bins: members.iter().map(|member| member.embedding.bins).collect(),
        }
    }

    pub fn read(self, stored: &Stored) -> Result<Ensemble, ModelError> {
        let positions: Option<Vec<_>> = self
            .edges
            .into_iter()
            .map(|(input, edges, is_sparse)| Position::new(input, edges, is_sparse))
            .collect();
        let positions = positions.ok_or_else(|| damaged("the edges of its bins do not rise"))?;
        let member = |(index, &bins): (usize, &usize)| {
            let layers = stored.layers(&format!("member.{index}"), Activation::Relu)?;
            let width = layers[0].outputs();
            ensure(layers.len() > 1 && width % LANES == 0, "a member")?;
            // A width of 1 gives the number of rows, without memory for what the file may lack.
            let mut embedding = Embedding::new(&positions, bins, 1);
            if !positions.is_empty() {
                embedding.table = stored
                    .tensor(&format!("member.{index}.table"), &[embedding.table.len(), width])?;
            }
            Ok::<_, ModelError>(BinnedNetwork { embedding, layers })
        };
        let members: Vec<_> = self.bins.iter().enumerate().map(member).collect::<Result<_, _>>()?;
        ensure(!members.is_empty(), "the ensemble")?;
        Ok(Ensemble { positions, members })
    }
}

impl DensityShape {
    fn write(density: &Density, tensors: &mut Tensors) -> Self {
        let Density { coordinates, dynamics, mixtures, weights, medians } = density.clone();
        for (index, Mixture { components, .. }) in mixtures.iter().enumerate() {
            let name = |part| format!("mixture.{index}.{part}");
            tensors.add(name("means"), &components.means);
            tensors.add(name("gains"), &components.gains);
            tensors.add(name("loadings"), &components.loadings);
            tensors.add(name("shares"), &components.shares);
            tensors.add(name("log_determinants"), &components.log_determinants);
        }
        if let Some(dynamics) = &dynamics {
            for (group, layer) in dynamics.forecast.layers.iter().enumerate() {
                tensors.add_layers(&format!("forecast.{group}"), std::slice::from_ref(layer));
            }
            tensors.add("energy.floors", &dynamics.energy_floors[..]);
            tensors.add("energy.means", &dynamics.energy_means[..]);
            tensors.add("energy.gains", &dynamics.energy_gains[..]);
        }
        let history = dynamics.map_or(0, |dynamics| dynamics.history);
        Self { coordinates, history, mixtures: mixtures.len(), weights, medians }
    }

    fn read(self, stored: &Stored, layout: &Layout) -> Result<Density, ModelError> {
        let Self { coordinates, history, mixtures, weights, medians } = self;
        let mixture = |index: usize| {
            let name = |part| format!("mixture.{index}.{part}");
            let components = Components {
                means: stored.array(&name("means"))?,
                gains: stored.array(&name("gains"))?,
                loadings: stored.array(&name("loadings"))?,
                shares: stored.array(&name("shares"))?,
                log_determinants: stored.array(&name("log_determinants"))?,
            };
            Mixture::new(components).ok_or_else(|| damaged("a mixture is no density"))
        };
        let density = Density {
            mixtures: (0..mixtures).map(mixture).collect::<Result<_, _>>()?,
            dynamics: (history > 0)
                .then(|| dynamics(stored, history, coordinates.len()))
                .transpose()?,
            coordinates,
            weights,
            medians,
        };
        let in_its_column = |Coordinate { column, measure }: &Coordinate| {
            let (inputs, field) = (measure.inputs(), layout.fields().get(*column));
            field.is_some_and(|(_, own)| {
                own.contains(&inputs.start) && (inputs.start..=own.end).contains(&inputs.end)
            })
        };
        let terms = 1 + usize::from(history > 0) + mixtures;
        let fits = density.coordinates.iter().all(in_its_column)
            && density.coordinates.is_sorted_by_key(|coordinate| coordinate.column)
            && density.mixtures.iter().all(|mixture| mixture.dimensions() == density.dimensions())
            && [density.weights.len(), density.medians.len()] == [terms; 2]
            && mixtures > 0;
        ensure(fits, "the guard's density").map(|()| density)
    }
}

fn dynamics(stored: &Stored, history: usize, size: usize) -> Result<Dynamics, ModelError> {
    ensure(history <= MOST_HISTORY, "the history")?;
    let layer = |(group, units): (usize, std::ops::Range<usize>)| {
        let part =
            |part, shape: &[usize]| stored.tensor(&format!("forecast.{group}.0.{part}"), shape);
        let weights = part("weights", &[REGRESSORS * units.len(), units.len()])?;
        Ok::<_, ModelError>(Layer::from_parts(weights, part("bias", &[units.len()])?))
    };
    let layers = forecast::groups(size).enumerate().map(layer).collect::<Result<_, _>>()?;
    Ok(Dynamics {
        history,
        forecast: Forecast { span: Dynamics::forecast_span(history), layers },
        energy_floors: stored.tensor("energy.floors", &[size])?,
        energy_means: stored.tensor("energy.means", &[size])?,
        energy_gains: stored.tensor("energy.gains", &[size])?,
    })
}
