//! The networks as tensors, and as the JSON that says how those fit together.

use dbso_common::Individual;
use dbso_common::settings::MOST_HISTORY;
use dbso_data::Encoder;
use dbso_network::Layout;
use dbso_network::embedding::{Embedding, Position};
use dbso_network::forecast::{self, Forecast, REGRESSORS};
use dbso_network::gaussians::Gaussians;
use dbso_network::kernels::{Activation, LANES};
use dbso_network::layer::Layer;
use dbso_network::mixture::{Components, Mixture};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::{ModelError, Stored, Tensors, damaged};
use crate::networks::{Guard, Limits, Networks};
use crate::observation::Preprocessing;
use crate::terms::density::{Coordinate, Density, Dynamics};
use crate::terms::relations::Relations;
use crate::terms::votes::classifier::Classifier;
use crate::terms::votes::ensemble::{BinnedNetwork, Ensemble};
use crate::terms::votes::prototypes::Prototypes;
use dbso_data::encoder::MOST_INPUTS;

#[derive(Serialize, Deserialize)]
pub(super) struct NetworksShape {
    #[serde(flatten)]
    pub preprocessing: Preprocessing,
    pub ensemble: Option<EnsembleShape>,
    pub prototypes: Option<PrototypesShape>,
    pub density: Option<DensityShape>,
    pub limits: Option<Limits>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PrototypesShape {
    normal: usize,
    variance: f32,
}

#[derive(Serialize, Deserialize)]
pub struct EnsembleShape {
    /// Each number's input, the edges of its finest bins, and whether it is sparse.
    edges: Vec<(usize, Vec<f32>, bool)>,
    /// For each member, the most bins of a number.
    bins: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct DensityShape {
    coordinates: Vec<Coordinate>,
    history: usize,
    #[serde(default)]
    machines: usize,
    mixtures: usize,
    pub weights: Vec<f32>,
    pub medians: Vec<f32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reconstruction: Option<[f32; 2]>,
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
        let prototypes = networks.prototypes.as_ref().map(|prototypes| {
            tensors.add("prototypes.means", &prototypes.means);
            tensors.add("prototypes.log_rows", &prototypes.log_rows);
            PrototypesShape { normal: prototypes.normal, variance: prototypes.variance }
        });
        let density = networks.guard.as_ref().and_then(|Guard { layers, gains, density }| {
            tensors.add_layers("guard", layers);
            tensors.add("guard.gains", &gains[..]);
            density.as_ref().map(|density| DensityShape::write(density, tensors))
        });
        let (preprocessing, limits) = (networks.preprocessing.clone(), networks.limits.clone());
        Self { preprocessing, ensemble, prototypes, density, limits }
    }

    pub fn read(
        self,
        stored: &Stored,
        individual: Individual,
        attack_types: &[String],
        encoder: &Encoder,
    ) -> Result<Networks, ModelError> {
        let Self { preprocessing, ensemble, prototypes, density, limits } = self;
        let layout = encoder.layout();
        let inputs = layout.inputs();
        let has_classifier = stored.has("classifier.usual");
        let is_shaped = |hidden: &[Layer], depth| {
            hidden.len() == depth
                && hidden.iter().all(|layer| layer.outputs() == individual.nodes())
        };

        let classifier = has_classifier.then(|| {
            let layers = stored.layers("classifier", Activation::Sigmoid)?;
            let (head, hidden) = layers.split_last().expect("a stack has a layer");
            let classes = [2, (attack_types.len() + 1).max(2)];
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
                layer.decoder_bias =
                    stored.tensor(&format!("guard.{depth}.decoder_bias"), &[rebuilt])?;
            }
            ensure(
                is_shaped(&layers, if has_classifier { 1 } else { individual.layers() }),
                "the guard",
            )?;
            let density = density.map(|density| density.read(stored, &layout)).transpose()?;
            Ok::<_, ModelError>(Guard {
                layers,
                gains: stored.tensor("guard.gains", &[inputs])?,
                density,
            })
        });
        let ensemble = ensemble.map(|ensemble| ensemble.read(stored));
        let prototypes = prototypes.map(|PrototypesShape { normal, variance }| {
            let (means, log_rows) =
                (stored.array("prototypes.means")?, stored.array("prototypes.log_rows")?);
            Ok::<_, ModelError>(Prototypes { means, normal, log_rows, variance })
        });
        let networks = Networks {
            preprocessing,
            classifier: classifier.transpose()?,
            ensemble: ensemble.transpose()?,
            prototypes: prototypes.transpose()?,
            guard: guard.transpose()?,
            limits,
        };
        ensure(networks.fits(encoder), "a network")?;
        Ok(networks)
    }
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
        let Density {
            coordinates,
            dynamics,
            mixtures,
            weights,
            medians,
            reconstruction,
            relations,
        } = density.clone();
        for (machine, relations) in relations.iter().enumerate() {
            let Some(Relations { modes, gains, ranges }) = relations else { continue };
            let name = |part| format!("relations.{machine}.{part}");
            tensors.add(name("means"), &modes.means);
            tensors.add(name("precisions"), &modes.precisions);
            tensors.add(name("costs"), &modes.costs);
            tensors.add(name("gains"), gains);
            tensors.add(name("ranges"), ranges);
        }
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
        Self {
            coordinates,
            history,
            machines: relations.len(),
            mixtures: mixtures.len(),
            weights,
            medians,
            reconstruction,
        }
    }

    fn read(self, stored: &Stored, layout: &Layout) -> Result<Density, ModelError> {
        let Self { coordinates, history, machines, mixtures, weights, medians, reconstruction } =
            self;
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
            relations: (0..machines.min(MOST_INPUTS))
                .map(|machine| relations(stored, machine, coordinates.len()))
                .collect::<Result<_, _>>()?,
            coordinates,
            weights,
            medians,
            reconstruction,
        };
        let in_its_column = |Coordinate { column, measure }: &Coordinate| {
            let (inputs, field) = (measure.inputs(), layout.fields().get(*column));
            field.is_some_and(|(_, own)| {
                own.contains(&inputs.start) && (inputs.start..=own.end).contains(&inputs.end)
            })
        };
        let terms = usize::from(history > 0) + mixtures;
        let fits = density.coordinates.iter().all(in_its_column)
            && density.mixtures.iter().all(|mixture| mixture.dimensions() == density.dimensions())
            && [density.weights.len(), density.medians.len()] == [terms; 2]
            && mixtures > 0;
        ensure(fits, "the guard's density").map(|()| density)
    }
}

/// Those of one `machine`, if it has any, in at most this many `coordinates`.
fn relations(
    stored: &Stored,
    machine: usize,
    coordinates: usize,
) -> Result<Option<Relations>, ModelError> {
    let name = |part| format!("relations.{machine}.{part}");
    if !stored.has(&name("gains")) {
        return Ok(None);
    }
    let modes = Gaussians {
        means: stored.array(&name("means"))?,
        precisions: stored.array(&name("precisions"))?,
        costs: stored.array(&name("costs"))?,
    };
    let relations = Relations {
        modes,
        gains: stored.array(&name("gains"))?,
        ranges: stored.array(&name("ranges"))?,
    };
    let size = relations.gains.len();
    ensure(
        size <= coordinates
            && relations.modes.are_sound(size)
            && relations.ranges.dim() == (2, size),
        "a mode",
    )
    .map(|()| Some(relations))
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
