//! The guard's memory of where normal rows lie, and how far from there a row is.

mod coordinates;
mod dynamics;
mod mixture_graph;

use dbso_network::Layout;
use dbso_network::kernels::{InstructionSet, Points, Strip};
use dbso_network::mixture::{Deviation, Mixture, Room};

pub use self::coordinates::{Coordinate, Measure};
pub use self::dynamics::{Dynamics, Past};
use super::reconstruction::ReconstructionTerm;
use super::relations::Relations;
use super::{Blame, Kind, Term};
use crate::graph::{Series, Value};
use crate::observation::{Bounds, Observation, ObservationGraph};

/// Reasons come from this many mixtures, since further ones name the same columns.
const EXPLAINING_MIXTURES: usize = 2;

/// Mixtures over a row's coordinates and, with dynamics, the errors of their forecast.
///
/// Its value is a weighted sum of distances. Each mixture's is the root of a row's cost, which far
/// from the data is its Mahalanobis distance. The dynamics add the size of their energies.
#[derive(Clone, Debug, PartialEq)]
pub struct Density {
    pub coordinates: Vec<Coordinate>,
    pub dynamics: Option<Dynamics>,
    pub mixtures: Vec<Mixture>,
    /// For each distance: the energies' if any, and the mixtures'.
    pub weights: Vec<f32>,
    /// Each distance's median on normal rows.
    pub medians: Vec<f32>,
    /// The same two for the auto-encoder's residuals, which a model from format 2 has among them.
    pub reconstruction: Option<[f32; 2]>,
    /// For a term of their own, which shares the coordinates: those of each machine that had enough rows.
    pub relations: Vec<Option<Relations>>,
}

impl Density {
    /// The dimensions of the mixtures.
    pub fn dimensions(&self) -> usize {
        self.coordinates.len() * (1 + usize::from(self.dynamics.is_some()))
    }
}

pub struct DensityTerm<'a> {
    set: InstructionSet,
    layout: &'a Layout,
    density: &'a Density,
    /// Its auto-encoder fills in the blanks that later rows are forecast from.
    reconstruction: ReconstructionTerm<'a>,
    pub past: Option<Past<'a>>,
    /// The latest panel's coordinates within their bounds, and then the errors of their forecast.
    pub point: Vec<Strip>,
    /// The coordinates that a row of it has beyond their bounds, and by how much.
    beyond: Vec<(usize, Strip)>,
    /// Its distances before their weights.
    pub distances: Vec<Strip>,
    /// For each mixture, the component that explains each of its rows best.
    components: Vec<Strip>,
    points: Points,
    rooms: Vec<Room>,
    filled: Vec<Strip>,
}

impl<'a> DensityTerm<'a> {
    pub const NAME: &'static str = "density";

    pub fn new(
        set: InstructionSet,
        layout: &'a Layout,
        density: &'a Density,
        reconstruction: ReconstructionTerm<'a>,
    ) -> Self {
        Self {
            set,
            layout,
            density,
            reconstruction,
            past: density.dynamics.as_ref().map(Past::new),
            point: vec![Strip::ZERO; density.dimensions()],
            beyond: Vec::new(),
            distances: Vec::new(),
            components: vec![Strip::ZERO; density.mixtures.len()],
            points: Points::new(density.dimensions()),
            rooms: density.mixtures.iter().map(Mixture::room).collect(),
            filled: Vec::new(),
        }
    }

    fn find_coordinates(&mut self, inputs: &[Strip], bounds: &Bounds) {
        self.beyond.clear();
        for (index, Coordinate { measure, .. }) in self.density.coordinates.iter().enumerate() {
            let seen = measure.of(self.set, inputs);
            self.point[index] = seen;
            if let Some(within) = measure.within(self.set, inputs, bounds) {
                self.point[index] = within;
                let excess =
                    |seen: f32, within: f32| if seen.is_nan() { 0.0 } else { seen - within };
                self.beyond.push((index, seen.zip(&within, excess)));
            }
        }
    }

    /// Forecasts the rows of a series, and returns the size of their energies.
    fn follow_series(&mut self, rows: &Observation) -> Option<Strip> {
        let (past, coordinates) = (self.past.as_mut()?, &self.density.coordinates);
        let (seen, errors) = self.point.split_at_mut(coordinates.len());
        seen.clone_into(&mut self.filled);
        if seen.iter().any(Strip::has_blanks) {
            let rebuilt = self.reconstruction.autoencoder.rebuild(&rows.loader.inputs);
            for (filled, coordinate) in self.filled.iter_mut().zip(coordinates) {
                let rebuilt = coordinate.measure.of(self.set, rebuilt);
                *filled = filled
                    .zip(&rebuilt, |seen, rebuilt| if seen.is_nan() { rebuilt } else { seen });
            }
        }
        Some(past.advance(self.set, seen, &self.filled, rows.rows, errors))
    }

    /// How one row deviates from its component of the mixture with this `index`.
    fn deviations(&self, index: usize, lane: usize) -> Vec<Deviation> {
        let mixture = &self.density.mixtures[index];
        let point = Vec::from_iter(self.point.iter().map(|strip| strip.0[lane]));
        let component = self.components[index].0[lane] as usize;
        let mut deviations = Vec::from_iter(mixture.deviations(&point, component));
        for (coordinate, excess) in self.beyond.iter().map(|(at, excess)| (*at, excess.0[lane])) {
            deviations[coordinate].weight += mixture.mean_precisions[coordinate] * excess * excess;
        }
        deviations
    }

    /// What each number of a series would have had to read to fit in: with the other readings or
    /// with the past, whichever it strays from more.
    fn expected(&self, deviations: &[Deviation], lane: usize) -> Vec<f32> {
        let coordinates = &self.density.coordinates;
        let mut expected = vec![f32::NAN; self.layout.fields().len()];
        let (levels, changes) = deviations.split_at(coordinates.len());
        for (index, (level, change)) in levels.iter().zip(changes).enumerate() {
            let (Coordinate { column, measure }, seen) =
                (&coordinates[index], self.point[index].0[lane]);
            if let Measure::Number { line, .. } = measure
                && !seen.is_nan()
            {
                let excess =
                    if change.weight > level.weight { change.excess } else { level.excess };
                expected[*column] = line.inverse(seen - excess) as f32;
            }
        }
        expected
    }
}

impl Term for DensityTerm<'_> {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn kind(&self) -> Kind {
        Kind::Novelty
    }

    fn has_memory(&self) -> bool {
        self.past.is_some()
    }

    fn restart(&mut self) {
        self.past.iter_mut().for_each(Past::restart);
    }

    fn values(&mut self, rows: &Observation) -> Strip {
        let Density { mixtures, weights, medians, .. } = self.density;
        self.find_coordinates(rows.denoised_target(), rows.bounds());
        let energies = self.follow_series(rows);
        self.distances.clear();
        self.distances.extend(energies);
        self.set.load_points(&mut self.points, &self.point);
        for (index, mixture) in mixtures.iter().enumerate() {
            let costs = mixture.costs(self.set, &self.points, &mut self.rooms[index]);
            self.components[index] = costs.component;
            let add = |cost: Strip, (coordinate, excess): &(usize, Strip)| {
                let precision = mixture.mean_precisions[*coordinate];
                cost.zip(excess, |cost, excess| cost + precision * excess * excess)
            };
            let within = costs.cost.map(|cost| cost.max(0.0));
            self.distances.push(self.beyond.iter().fold(within, add).map(f32::sqrt));
        }
        let add = |sum: Strip, (distance, (weight, median))| {
            sum.zip(distance, |sum, distance| sum + weight * (distance - median))
        };
        let start = self.density.reconstruction.map_or(Strip::ZERO, |[weight, median]| {
            self.reconstruction.values(rows).map(|distance| weight * (distance - median))
        });
        self.distances.iter().zip(weights.iter().zip(medians)).fold(start, add)
    }

    fn graph<'g>(&self, rows: &ObservationGraph<'g>) -> Value<'g> {
        let Density { coordinates, dynamics, mixtures, weights, medians, reconstruction, .. } =
            self.density;
        let graph = rows.noise.graph;
        let locate = |inputs| Coordinate::graph(coordinates, inputs);
        let mut blanks = rows.seen.flags.pick(coordinates.iter().map(|at| at.column));
        let known = blanks.negated();
        let mut point = locate(rows.denoised_target.within(&rows.bounds)) * known;
        let beyond = locate(rows.denoised_target) * known - point;
        let mut distances = Vec::new();
        if let Some(dynamics) = dynamics {
            let series = Series::of(blanks);
            let filled = point + locate(rows.rebuilt(&self.reconstruction.autoencoder)) * blanks;
            let has_past = (series.row - (dynamics.forecast.span - 1) as f32).clip(0.0, 1.0);
            let known = known * series.lagged(known, 1) * has_past;
            let errors = (point - dynamics.forecast_graph(series, filled)) * known;
            distances.push(dynamics.energy_graph(series, errors));
            point = Value::side_by_side(&[point, errors]);
            blanks = Value::side_by_side(&[blanks, known.negated()]);
        }
        distances.extend(mixtures.iter().map(|mixture| {
            let precisions = graph.list(&mixture.mean_precisions.to_vec()[..coordinates.len()]);
            let further = (beyond * beyond * precisions).reduce("ReduceSum");
            (mixture_graph::least_cost(mixture, point, blanks) + further).op("Sqrt", &[])
        }));
        let weighted =
            (Value::side_by_side(&distances) - graph.list(medians)) * graph.list(weights);
        reconstruction.iter().fold(weighted.reduce("ReduceSum"), |sum, &[weight, median]| {
            sum + (self.reconstruction.graph(rows) - median) * weight
        })
    }

    /// Shares out each distance among the columns, in proportion to their part in it.
    fn blame(&self, _rows: &Observation, lane: usize) -> Blame {
        let Density { coordinates, mixtures, weights, medians, .. } = self.density;
        let mut blame = Blame { parts: vec![0.0; self.layout.fields().len()], ..Blame::default() };
        let mut sizes = (self.distances.iter().zip(weights).zip(medians))
            .map(|((distance, weight), median)| weight * (distance.0[lane] - median).max(0.01));
        let mut share_out = |parts: Vec<f32>| {
            let per_part = sizes.next().unwrap_or(0.0) / parts.iter().sum::<f32>().max(1e-9);
            // The errors of the coordinates follow the coordinates themselves.
            for (part, coordinate) in parts.iter().zip(coordinates.iter().cycle()) {
                blame.parts[coordinate.column] += part * per_part;
            }
        };
        if let Some(past) = &self.past {
            let excesses = past.excesses.iter().map(|excess| excess.0[lane]);
            share_out(excesses.map(|excess| (excess * excess) * (excess * excess)).collect());
        }
        let mut deviations = Vec::new();
        for index in 0..mixtures.len().min(EXPLAINING_MIXTURES) {
            deviations = self.deviations(index, lane);
            share_out(deviations.iter().map(|deviation| deviation.weight).collect());
        }
        if self.past.is_some() {
            blame.expected = self.expected(&deviations, lane);
        }
        blame
    }
}
